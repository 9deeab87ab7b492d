# Policies that use each feature with a metric of its own. The enforcer and the manager both get them.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: plans, namespace: default}
spec:
  targetRefs: [{name: plans}]
  consumers:
    key: {from: Header, name: Authorization}
    configMapRef: {name: customers}
  llm:
    prices: [{model: "*", input: "2.50", output: "10"}]
  limits:
  - {name: tokens, algorithm: TokenBucket, unit: Tokens, limit: 200000, window: 1m, key: [{from: Consumer}]}
  - {name: spend, algorithm: FixedWindow, budget: "50.00", calendar: {period: Month}, key: [{from: Consumer}]}
  - name: calls
    algorithm: FixedWindow
    limit: 2
    calendar: {period: Month}
    key: [{from: Consumer}]
    history: {retention: 100d}
    notifyAtPercent: [50]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: customers, namespace: default}
data: # the key is demo-search
  search: "{keySHA256: ec981bbad6e15352eb822af9546269f39107f4058cb51b68d9efb9c9964dbf6d}"
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: in-place, namespace: default}
spec:
  targetRefs: [{name: in-place}]
  integration: InPlace
  limits:
  - {name: overall, algorithm: TokenBucket, limit: 200000, window: 1s, prefetch: true}
---
# This one is in trouble. Forward-auth cannot apply Concurrency, no request has the header, and in a
# cluster the long window is counted in a Redis without storage.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: default}
spec:
  targetRefs: [{name: orders}]
  integration: Check
  limits:
  - {name: slots, algorithm: Concurrency, limit: 1}
  - {name: weekly, algorithm: FixedWindow, limit: 1, window: 7d, key: [{from: Expression, expression: 'request.headers["x-app"]'}]}
