# A client's requests go out 100 ms apart. One that would wait over 2 s is denied.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: orders-leaky-bucket
spec:
  targetRefs:
  - name: orders
  limits:
  - name: per-client
    algorithm: LeakyBucket
    limit: 10
    window: 1s
    maxDelay: 2s
    key: [{from: ClientIP}]
