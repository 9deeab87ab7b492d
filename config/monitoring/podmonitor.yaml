# For the Prometheus Operator. Enforcers run in the namespaces of their policies.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: headgate-enforcers
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {app.kubernetes.io/component: enforcer}
    matchExpressions: [{key: headgate.dev/enforcer, operator: Exists}]
  podMetricsEndpoints:
  - port: metrics
    relabelings:
    - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_headgate_dev_enforcer], targetLabel: enforcer}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: headgate-sidecars
spec:
  namespaceSelector: {any: true}
  selector:
    matchLabels: {headgate.dev/sidecar: "true"}
  podMetricsEndpoints:
  - port: headgate-stats
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: headgate-manager
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: headgate, app.kubernetes.io/component: manager}
  podMetricsEndpoints:
  - port: metrics
