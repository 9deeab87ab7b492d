# One enforcer for the Check policies of every namespace labelled rate-limits=shared.
# A policy picks it with enforcerRef: {name: shared, namespace: <this namespace>}.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata:
  name: shared
spec:
  replicas: 3
  allowedNamespaces:
    from: Selector
    selector:
      matchLabels: {rate-limits: shared}
  check:
    tokenSecretRef: {name: check-token}  # token
  jwksHosts: [id.example.com]
