# About 100 requests in any 60 seconds, from two counters per client.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: orders-sliding-window-counter
spec:
  targetRefs:
  - name: orders
  limits:
  - name: per-client
    algorithm: SlidingWindowCounter
    limit: 100
    window: 1m
    key: [{from: ClientIP}]
