apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: shop}
spec:
  targetRefs: [{name: orders}]
  limits:
  - {name: per-client, algorithm: SlidingWindowCounter, limit: 100, window: 1m, key: [{from: ClientIP}]}
