show: [pods, autoscaler]
pullSecrets: [registry]
enforcer:
  autoscaling: {maxReplicas: 10}
  drainTimeout: 10m500ms
  pod:
    resources: {limits: {memory: 1Gi}}
    labels: {team: shop, app.kubernetes.io/component: mine}
    annotations: {sidecar.istio.io/inject: "false"}
    env:
    - {name: NODE, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
    - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://$(NODE):4318"}
    - {name: OTEL_EXPORTER_OTLP_HEADERS, valueFrom: {secretKeyRef: {name: tracing, key: headers}}}
    - {name: OTEL_TRACES_SAMPLER, valueFrom: {configMapKeyRef: {name: tracing, key: sampler}}}
    nodeSelector: {pool: edge}
    tolerations: [{key: edge, operator: Exists}]
    priorityClassName: critical
