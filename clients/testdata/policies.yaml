# What the middlewares' tests load into the real enforcer. Tests keep apart by their "user".
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: shop}
spec:
  targetRefs: [{name: orders}]
  integration: Check
  limits:
  - name: per-user
    algorithm: FixedWindow
    limit: 2
    window: 1h
    match: [{pathPrefix: /api}, {path: /grpc.health.v1.Health/Check}]
    key: [{from: Attribute, name: user}]
  - name: paced
    algorithm: LeakyBucket
    limit: 2
    window: 1s
    match: [{path: /paced}]
    key: [{from: Attribute, name: user}]
  - name: in-flight
    algorithm: Concurrency
    limit: 1
    match: [{path: /slot}, {path: /grpc.health.v1.Health/Watch}]
    key: [{from: Attribute, name: user}]
  - name: failed-logins
    algorithm: SlidingWindowLog
    limit: 2
    window: 1h
    match: [{path: /login}]
    key: [{from: Attribute, name: user}]
    countStatuses: [401]
  - name: tokens
    algorithm: FixedWindow
    limit: 100
    window: 1h
    match: [{path: /chat}]
    key: [{from: Attribute, name: user}]
    responseCost: {header: X-Cost}
  - name: deposit
    algorithm: FixedWindow
    limit: 100
    window: 1h
    match: [{path: /answer}]
    key: [{from: Attribute, name: user}]
    costs: [{match: [{path: /answer}], value: 60}]
    responseCost: {header: X-Cost}
    countStatuses: [200]
  - name: closed
    algorithm: FixedWindow
    limit: 0
    window: 1h
    match: [{path: /closed/door}]
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: models, namespace: shop}
spec:
  targetRefs: [{name: models}]
  integration: Check
  maxBodySize: 2Mi
  llm: {maxOutputTokens: 100, prices: [{model: large, input: "2", cachedInput: "1", output: "10"}]}
  limits:
  - {name: codes, algorithm: FixedWindow, limit: 1, window: 1h, match: [{path: /otp}], key: [{from: Body, name: /phone}], whenKeyMissing: Deny}
  - {name: spend, algorithm: FixedWindow, budget: "1", window: 1h, match: [{path: /ask}, {pathPrefix: /v1}]}
  - {name: requests, algorithm: FixedWindow, limit: 3, window: 1h, match: [{path: /rows}]}
  - {name: rows, algorithm: FixedWindow, limit: 50000, window: 1h, match: [{path: /rows}], responseCost: {header: X-Rows}}
---
# For the usage API.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: plans, namespace: shop}
spec:
  targetRefs: [{name: api}]
  integration: Check
  quotaPath: /v1/quota
  tiers: [{name: partner, match: [{path: /partners}]}]
  llm: {prices: [{model: large-1, input: "1.00", output: "2.00"}]}
  limits:
  - name: hourly
    algorithm: FixedWindow
    limit: 2
    window: 1h
    key: [{from: Attribute, name: user}]
    tiers: [{name: partner, unlimited: true}]
    history: {retention: 7d}
  - {name: spend, algorithm: FixedWindow, budget: "5.00", window: 1h, match: [{path: /chat}], key: [{from: Attribute, name: user}]}
