# What the pods of a Service "orders" that is limited in place need in a namespace that denies all
# ingress and egress.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: orders-in-place
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: orders}
  policyTypes: [Ingress, Egress]
  ingress:
  # By name, this is the sidecar's port where there is one, and the application's own port is closed.
  - from:
    - podSelector: {}
    ports:
    - {port: http}
  # Prometheus, for the sidecar's metrics.
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
    ports:
    - {port: headgate-stats}
  egress:
  - to:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: headgate-system}
      podSelector:
        matchLabels: {app.kubernetes.io/component: enforcer, headgate.dev/enforcer: shared}
    ports:
    - {port: 8083}
  # DNS.
  - ports:
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
