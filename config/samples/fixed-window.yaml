# 100 requests in the minute that starts with a client's first.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: orders-fixed-window
spec:
  targetRefs:
  - name: orders
  limits:
  - name: per-client
    algorithm: FixedWindow
    limit: 100
    window: 1m
    key: [{from: ClientIP}]
