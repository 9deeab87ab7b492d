# At most 100 requests in any 60 seconds, exactly. Redis keeps an entry for each.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: orders-sliding-window-log
spec:
  targetRefs:
  - name: orders
  limits:
  - name: per-client
    algorithm: SlidingWindowLog
    limit: 100
    window: 1m
    key: [{from: ClientIP}]
