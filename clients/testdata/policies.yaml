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
