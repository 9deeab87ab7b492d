apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: shop}
spec:
  targetRefs: [{name: orders}]
  clientIP:
    trustedProxies: [10.244.0.0/16]  # the addresses of the gateway's pods
  limits:
  - {name: per-client, algorithm: SlidingWindowCounter, limit: 100, window: 1m, key: [{from: ClientIP}]}
