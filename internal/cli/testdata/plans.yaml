apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: plans, namespace: shop}
spec:
  integration: Check
  targetRefs: [{name: orders}]
  limits:
  - {name: burst, algorithm: TokenBucket, limit: 1000, window: 1s, key: [{from: Attribute, name: user}]}
  - name: monthly
    algorithm: FixedWindow
    limit: 10
    window: 30d
    key: [{from: Attribute, name: user}]
    history: {retention: 40d}
