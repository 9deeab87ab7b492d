apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: shop}
spec:
  targetRefs: [{name: orders}]
  clientIP:
    trustedProxies: [10.244.0.0/16]  # the addresses of the gateway's pods
  exempt:
  - sourceCIDRs: [192.0.2.0/24]      # limit-whitelist: 192.0.2.0/24
  limits:
  - name: rps                        # limit-rps: "10"
    algorithm: TokenBucket
    limit: 10
    window: 1s
    burst: 50
    key: [{from: ClientIP}]
  - name: connections                # limit-connections: "20"
    algorithm: Concurrency
    limit: 20
    key: [{from: ClientIP}]
