# At most 10 requests of a client in flight, over all replicas.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: orders-concurrency
spec:
  targetRefs:
  - name: orders
  limits:
  - name: per-client
    algorithm: Concurrency
    limit: 10
    key: [{from: ClientIP}]
