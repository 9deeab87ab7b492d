show: [pods, autoscaler]
pullSecrets: [registry]
enforcer:
  autoscaling: {maxReplicas: 10}
  pod:
    resources: {limits: {memory: 1Gi}}
    labels: {team: shop, app.kubernetes.io/component: mine}
    annotations: {sidecar.istio.io/inject: "false"}
    env: [{name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://collector.tracing:4318"}]
    nodeSelector: {pool: edge}
    tolerations: [{key: edge, operator: Exists}]
    priorityClassName: critical
