apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata:
  name: orders
  namespace: shop
spec:
  targetRefs: [{name: orders}]
  integration: Check
  consumers:
    key: {from: Header, name: X-Api-Key}
    configMapRef: {name: customers}
  exempt:
  - {path: /healthz}
  tiers:
  - {name: pro}
  limits:
  - name: per-client
    algorithm: FixedWindow
    limit: 3
    window: 1h
    key: [{from: ClientIP}]
    tiers: [{name: pro, limit: 100}]
    ban: {afterDenials: 2, within: 1h, duration: 2h}
  - name: exports
    algorithm: FixedWindow
    limit: 1
    window: 1h
    match: [{path: /export, methods: [POST]}]
    key: [{from: Header, name: X-Api-Key}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: customers
  namespace: shop
data:
  # The key is "test".
  acme: '{tier: pro, keySHA256: [9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08]}'
