# Clients can still call the Service "orders" itself, past its limits. With this policy, and no
# other that admits more, only the enforcer reaches its pods.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: orders-only-through-headgate
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: orders}
  policyTypes: [Ingress]
  ingress:
  - from:
    - podSelector:
        matchLabels: {app.kubernetes.io/component: enforcer, headgate.dev/enforcer: default}
