apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: shop}
spec:
  integration: Check
  targetRefs: [{name: orders}]
  cors: {allowOrigins: ["https://app.example.com"]}
  consumers: {key: {from: Header, name: X-Api-Key}, configMapRef: {name: customers}, whenUnknown: Deny}
  exempt: [{path: /healthz}]
  quotaPath: /v1/quota
  limits:
  - {name: own, algorithm: FixedWindow, limit: 2, window: 1h, key: [{from: Consumer}], ban: {afterDenials: 2, within: 1h, duration: 1h}}
  - {name: shared, algorithm: FixedWindow, limit: 100, window: 1h}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: customers, namespace: shop}
data:
  # The keys are "test" and "other".
  acme: '{keySHA256: [9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08]}'
  globex: '{keySHA256: [d9298a10d1b0735837dc4bd85dac641b0f3cef27a47e5d53a54f2f3f5b2fcffa], limits: {own: 7}}'
