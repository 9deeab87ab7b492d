# 100 requests a minute for each client of the Service orders. Send traffic to orders-ratelimited.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: orders
spec:
  targetRefs:
  - name: orders
  limits:
  - {name: per-client, algorithm: SlidingWindowCounter, limit: 100, window: 1m, key: [{from: ClientIP}]}
