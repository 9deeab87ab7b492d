rule_files: [../../../config/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
- name: a healthy enforcer raises nothing
  interval: 1m
  input_series:
  - {series: 'headgate_store_up{namespace="shop",enforcer="default"}', values: 1x5 0 1x20}
  - {series: 'headgate_overloaded_total{namespace="shop",enforcer="default"}', values: 0x30}
  - {series: 'headgate_config_faults{namespace="shop",enforcer="default"}', values: 0x30}
  - {series: 'headgate_decision_duration_seconds_bucket{namespace="shop",enforcer="default",le="0.001"}', values: 0+600x30}
  - {series: 'headgate_decision_duration_seconds_bucket{namespace="shop",enforcer="default",le="+Inf"}', values: 0+600x30}
  - {series: 'headgate_unknown_target_total{namespace="shop",enforcer="default",door="proxy"}', values: 0+60x30}
  - {series: 'headgate_unknown_target_total{namespace="shop",enforcer="default",door="sidecar"}', values: 0+60x30}
  - {series: 'headgate_rejected_checks_total{namespace="shop",enforcer="default",door="check",reason="token"}', values: 0x5 1x25}
  - {series: 'headgate_policy_condition{policy="shop/orders",condition="Ready"}', values: 0x2 1x28}
  - {series: 'headgate_policy_condition{policy="shop/orders",condition="Degraded"}', values: 0x30}
  - {series: 'headgate_decisions_total{policy="shop/orders",result="allowed"}', values: 0+600x30}
  - {series: 'headgate_decisions_total{policy="shop/orders",result="denied"}', values: 0+60x30}
  - {series: 'headgate_decisions_total{policy="shop/quiet",result="denied"}', values: 0+1x30}
  - {series: 'headgate_enforcer_condition{enforcer="shop/default",condition="Ready",reason="NoReadyPods"}', values: 0x2 stale}
  - {series: 'headgate_enforcer_condition{enforcer="shop/rolling",condition="Ready",reason="Pending"}', values: 0x60}
  - {series: 'headgate_enforcer_degraded{enforcer="shop/default",reason="RedisChangeHeld"}', values: 1x15 stale}
  - {series: 'headgate_sidecar_enforcer_up{namespace="shop",pod="orders-1",port="http"}', values: 1x5 0 1x54}
  - {series: 'headgate_memory_refusals_total{namespace="shop",pod="orders-1",holder="http"}', values: 0x5 3x55}
  - {series: 'headgate_lost_settlements_total{namespace="shop",enforcer="default"}', values: 7x60}
  - {series: 'headgate_notifications_total{namespace="shop",enforcer="default",result="delivered"}', values: 0+5x60}
  - {series: 'headgate_notifications_total{namespace="shop",enforcer="default",result="failed"}', values: 0+5x5 25x55}
  - {series: 'headgate_notifications_total{namespace="shop",enforcer="default",result="dropped"}', values: 0x60}
  promql_expr_test:
  - {expr: 'max_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 1h, exp_samples: []}
- name: every fault raises its alert
  interval: 1m
  input_series:
  - {series: 'headgate_store_up{namespace="shop",enforcer="default",pod="a"}', values: 1x30}
  - {series: 'headgate_store_up{namespace="shop",enforcer="default",pod="b"}', values: 0x30}
  - {series: 'headgate_overloaded_total{namespace="shop",enforcer="default"}', values: 0+60x30}
  - {series: 'headgate_config_faults{namespace="shop",enforcer="default"}', values: 1x30}
  - {series: 'headgate_decision_duration_seconds_bucket{namespace="shop",enforcer="default",le="0.025"}', values: 0+300x30}
  - {series: 'headgate_decision_duration_seconds_bucket{namespace="shop",enforcer="default",le="0.05"}', values: 0+600x30}
  - {series: 'headgate_decision_duration_seconds_bucket{namespace="shop",enforcer="default",le="+Inf"}', values: 0+600x30}
  - {series: 'headgate_unknown_target_total{namespace="shop",enforcer="default",door="rls"}', values: 0+60x30}
  - {series: 'headgate_rejected_checks_total{namespace="shop",enforcer="default",door="rls",reason="token"}', values: 0+60x30}
  - {series: 'headgate_policy_condition{policy="shop/orders",condition="Ready"}', values: 0x30}
  - {series: 'headgate_policy_degraded{policy="shop/orders",reason="UntrustedProxy"}', values: 1x30}
  - {series: 'headgate_decisions_total{policy="shop/orders",result="allowed"}', values: 0+60x30}
  - {series: 'headgate_decisions_total{policy="shop/orders",result="denied"}', values: 0+600x30}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 25m
    exp_samples:
    - {labels: '{alertname="HeadgateStoreDown"}', value: 1}
    - {labels: '{alertname="HeadgateOverloaded"}', value: 1}
    - {labels: '{alertname="HeadgateSlowDecisions"}', value: 1}
    - {labels: '{alertname="HeadgateConfigurationUnreadable"}', value: 1}
    - {labels: '{alertname="HeadgatePolicyNotReady"}', value: 1}
    - {labels: '{alertname="HeadgatePolicyDegraded"}', value: 1}
    - {labels: '{alertname="HeadgateUnknownTarget"}', value: 1}
    - {labels: '{alertname="HeadgateChecksRejected"}', value: 1}
    - {labels: '{alertname="HeadgateMostRequestsDenied"}', value: 1}
  alert_rule_test:
  - alertname: HeadgatePolicyDegraded
    eval_time: 25m
    exp_alerts:
    - exp_labels: {severity: warning, policy: shop/orders, reason: UntrustedProxy}
      exp_annotations:
        summary: "Policy shop/orders does not work as written: UntrustedProxy."
        description: Its Degraded condition names the fix.
- name: an enforcer that is scraped without the label enforcer is no sidecar
  interval: 1m
  input_series:
  - {series: 'headgate_memory_refusals_total{instance="a:9090",holder="extproc"}', values: 0+60x15}
  - {series: 'headgate_sidecar_enforcer_up{instance="b:18471",port="http"}', values: 1x15}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 15m
    exp_samples: [{labels: '{alertname="HeadgateOverloaded"}', value: 1}]

- name: an enforcer and a sidecar that are out of memory each raise their own alert
  interval: 1m
  input_series:
  - {series: 'headgate_memory_refusals_total{namespace="shop",enforcer="default",pod="a",holder="extproc"}', values: 0+60x15}
  - {series: 'headgate_memory_refusals_total{namespace="shop",pod="orders-1",holder="http"}', values: 0+60x15}
  - {series: 'headgate_sidecar_enforcer_up{namespace="shop",pod="orders-1",port="http"}', values: 1x15}
  promql_expr_test:
  - expr: count by (alertname, enforcer, pod) (ALERTS{alertstate="firing"})
    eval_time: 15m
    exp_samples:
    - {labels: '{alertname="HeadgateOverloaded",enforcer="default"}', value: 1}
    - {labels: '{alertname="HeadgateSidecarOverloaded",pod="orders-1"}', value: 1}
- name: an enforcer without pods is reported by the manager and by its sidecars
  interval: 1m
  input_series:
  - {series: 'headgate_enforcer_condition{enforcer="headgate-system/shared",condition="Ready",reason="NoReadyPods"}', values: 0x10}
  - {series: 'headgate_sidecar_enforcer_up{namespace="shop",pod="orders-1",port="http"}', values: 0x10}
  - {series: 'headgate_sidecar_enforcer_up{namespace="shop",pod="orders-2",port="http"}', values: 0x10}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 6m
    exp_samples:
    - {labels: '{alertname="HeadgateEnforcerDown"}', value: 1}
    - {labels: '{alertname="HeadgateSidecarCannotReachEnforcer"}', value: 1}
- name: a degraded enforcer is reported, unless another alert has the cause
  interval: 1m
  input_series:
  - {series: 'headgate_enforcer_degraded{enforcer="shop/default",reason="RedisChangeHeld"}', values: 1x40}
  - {series: 'headgate_enforcer_degraded{enforcer="shop/default",reason="StoreDown"}', values: 1x40}
  - {series: 'headgate_enforcer_degraded{enforcer="shop/default",reason="LoadFailed"}', values: 1x40}
  promql_expr_test:
  - expr: count by (alertname, reason) (ALERTS{alertstate="firing"})
    eval_time: 35m
    exp_samples:
    - {labels: '{alertname="HeadgateEnforcerDegraded",reason="RedisChangeHeld"}', value: 1}
- name: one lost cost and one dropped event are reported at once, and the alerts end by themselves
  interval: 1m
  input_series:
  - {series: 'headgate_lost_settlements_total{namespace="shop",enforcer="default"}', values: 0x4 1x30}
  - {series: 'headgate_notifications_total{namespace="shop",enforcer="default",result="dropped"}', values: 0x4 1x30}
  promql_expr_test:
  - expr: count by (alertname) (ALERTS{alertstate="firing"})
    eval_time: 6m
    exp_samples:
    - {labels: '{alertname="HeadgateUsageLost"}', value: 1}
    - {labels: '{alertname="HeadgateNotificationsDropped"}', value: 1}
  - {expr: ALERTS, eval_time: 25m, exp_samples: []}
- name: one event that fails every five minutes keeps its alert firing
  interval: 5m
  input_series:
  - {series: 'headgate_notifications_total{namespace="shop",enforcer="default",result="failed"}', values: 0+1x12}
  promql_expr_test:
  - expr: count by (alertname) (count_over_time(ALERTS{alertstate="firing"}[10m30s]) == 11)
    eval_time: 50m
    exp_samples:
    - {labels: '{alertname="HeadgateNotificationsFailing"}', value: 1}
