# A client may send 20 requests at once, and earns another every 600 ms.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: orders-token-bucket
spec:
  targetRefs:
  - name: orders
  limits:
  - name: per-client
    algorithm: TokenBucket
    limit: 100
    window: 1m
    burst: 20
    key: [{from: ClientIP}]
