groups:
- name: headgate
  rules:
  - alert: HeadgateStoreDown
    expr: min by (namespace, enforcer) (headgate_store_up) == 0
    for: 1m
    labels: {severity: critical}
    annotations:
      summary: Enforcer {{ $labels.namespace }}/{{ $labels.enforcer }} cannot use its Redis.
      description: Limits follow onStoreError and are not exact. The Degraded condition of its policies has the cause.
  - alert: HeadgateOverloaded
    expr: >-
      sum by (namespace, enforcer) (rate(headgate_overloaded_total[5m])) > 0.1
      or sum by (namespace, enforcer) (
      rate(headgate_memory_refusals_total[5m]) unless on (job, instance, namespace, pod) headgate_sidecar_enforcer_up
      ) > 0.1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Enforcer {{ $labels.namespace }}/{{ $labels.enforcer }} answers requests with 503.
      description: More requests are queued, waiting or open than it holds. Add replicas or memory, or give Redis more CPU or shards.
  - alert: HeadgateSlowDecisions
    expr: histogram_quantile(0.99, sum by (namespace, enforcer, le) (rate(headgate_decision_duration_seconds_bucket[5m]))) > 0.015
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: Enforcer {{ $labels.namespace }}/{{ $labels.enforcer }} takes over 15 ms for 1% of its decisions.
      description: Envoy stops waiting for a rate limit service after 20 ms by default. Check the CPU of Redis and of the enforcer.
  - alert: HeadgateConfigurationUnreadable
    expr: max by (namespace, enforcer) (headgate_config_faults) > 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: Enforcer {{ $labels.namespace }}/{{ $labels.enforcer }} cannot read a part of its configuration.
      description: It runs the last good version. Its log names the source.
  - alert: HeadgatePolicyNotReady
    expr: min by (policy) (headgate_policy_condition{condition="Ready"}) == 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The latest version of policy {{ $labels.policy }} is not in force.
      description: Its Accepted and Ready conditions say why.
  - alert: HeadgatePolicyDegraded
    expr: max by (policy, reason) (headgate_policy_degraded) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "Policy {{ $labels.policy }} does not work as written: {{ $labels.reason }}."
      description: Its Degraded condition names the fix.
  - alert: HeadgateUnknownTarget
    expr: sum by (namespace, enforcer, door) (rate(headgate_unknown_target_total{door!~"proxy|sidecar"}[5m])) > 0
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Enforcer {{ $labels.namespace }}/{{ $labels.enforcer }} is asked through {{ $labels.door }} about a target that has no policy.
      description: These requests pass unlimited. Correct the target in the gateway or application, or restore the policy.
  - alert: HeadgateChecksRejected
    expr: sum by (namespace, enforcer, door, reason) (rate(headgate_rejected_checks_total[5m])) > 0
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: "Enforcer {{ $labels.namespace }}/{{ $labels.enforcer }} rejects checks that arrive through {{ $labels.door }}: {{ $labels.reason }}."
      description: A gateway or application that fails open lets these requests pass unlimited. Correct its check token, or what it sends.
  - alert: HeadgateMostRequestsDenied
    expr: |
      sum by (policy) (rate(headgate_decisions_total{result="denied"}[5m]))
        / sum by (policy) (rate(headgate_decisions_total[5m])) > 0.5
      and sum by (policy) (rate(headgate_decisions_total[5m])) > 1
    for: 15m
    labels: {severity: info}
    annotations:
      summary: Policy {{ $labels.policy }} denies most of its requests.
      description: kubectl headgate top shows whether one key or everybody is denied.
  - alert: HeadgateEnforcerDown
    expr: min by (enforcer) (headgate_enforcer_condition{condition="Ready", reason="NoReadyPods"}) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Enforcer {{ $labels.enforcer }} has no ready pod.
      description: Requests through its proxy fail, and gateways and sidecars follow whenUnreachable. Its Ready condition has the cause.
  - alert: HeadgateEnforcerDegraded
    # HeadgateStoreDown and HeadgateConfigurationUnreadable report the reasons that are left out.
    expr: max by (enforcer, reason) (headgate_enforcer_degraded{reason!~"StoreDown|StoreFull|LoadFailed"}) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: "Enforcer {{ $labels.enforcer }} does not run as written: {{ $labels.reason }}."
      description: Its Degraded condition names the fix.
  - alert: HeadgateSidecarCannotReachEnforcer
    expr: min by (namespace, port) (headgate_sidecar_enforcer_up) == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: A sidecar in {{ $labels.namespace }} gets no answer from the enforcer of its port {{ $labels.port }}.
      description: >-
        Its requests pass unlimited, or get 503 if whenUnreachable is Deny and the enforcer's Service exists. Check the enforcer,
        and NetworkPolicies on the way to port 8083. If the enforcer was removed on purpose, replace the pod.
  - alert: HeadgateSidecarOverloaded
    expr: >-
      sum by (namespace, pod) (
      rate(headgate_memory_refusals_total[5m]) and on (job, instance, namespace, pod) headgate_sidecar_enforcer_up
      ) > 0.1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The sidecar of pod {{ $labels.namespace }}/{{ $labels.pod }} answers requests with 503.
      description: More requests are open than its memory holds. Add pods, or raise its limit with the annotation headgate.dev/sidecar-resources.
  - alert: HeadgateUsageLost
    expr: sum by (namespace, enforcer) (increase(headgate_lost_settlements_total[15m])) > 0
    labels: {severity: warning}
    annotations:
      summary: Enforcer {{ $labels.namespace }}/{{ $labels.enforcer }} dropped costs, refunds or history before Redis took them.
      description: Quotas, budgets and invoices may be wrong for this period. Check whether Redis was down or full, and the backlog on the dashboard.
  - alert: HeadgateNotificationsFailing
    # An event is tried again at least every 5 minutes, so a failure that lasts is always within the range.
    expr: sum by (namespace, enforcer) (increase(headgate_notifications_total{result="failed"}[10m])) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: Enforcer {{ $labels.namespace }}/{{ $labels.enforcer }} cannot deliver its notifications.
      description: Events wait in Redis, and are dropped after three days. Check the receiver.
  - alert: HeadgateNotificationsDropped
    expr: sum by (namespace, enforcer) (increase(headgate_notifications_total{result="dropped"}[15m])) > 0
    labels: {severity: warning}
    annotations:
      summary: Enforcer {{ $labels.namespace }}/{{ $labels.enforcer }} dropped notifications.
      description: They failed for three days, or too many were waiting. Your backend has missed thresholds or bans. Check the receiver.
