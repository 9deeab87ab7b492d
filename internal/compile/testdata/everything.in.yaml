apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata: {name: default, namespace: shop}
spec:
  clientIP: {trustedProxies: [10.1.2.3/8, 192.0.2.1], header: Forwarded}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: customers, namespace: shop}
data:
  acme: '{tier: pro, keySHA256: [9F86D081884C7D659A2FEAA0C55AD015A3BF4F1B2B0B822CD15D6C15B0F00A08]}'
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: orders, namespace: shop}
spec:
  targetRefs: [{name: orders, sectionName: http}]
  onStoreError: Deny
  clientIP: {ipv6Prefix: 56}
  jwt: {issuer: https://id.example.com, audiences: [shop], jwksURI: https://id.example.com/jwks}
  consumers: {key: {from: Header, name: X-Api-Key}, configMapRef: {name: customers}, whenUnknown: Deny}
  exempt: [{path: /healthz, hosts: ["*.example.com"], sourceCIDRs: [10.0.0.0/8]}]
  tiers:
  - {name: pro, match: [{where: [{from: JWTClaim, name: plan, in: [pro]}, {from: Query, name: trial, present: false}]}]}
  - {name: partner}
  limits:
  - name: per-user
    algorithm: TokenBucket
    limit: 100
    window: 1h30m
    burst: 20
    match: [{pathPrefix: /api, methods: [get]}]
    key: [{from: JWTClaim, name: sub}, {from: Cookie, name: session}]
    tiers: [{name: pro, limit: 1000}, {name: partner, unlimited: true}]
    costs: [{match: [{pathRegex: /api/export.*}], value: 500}]
  - {name: monthly, algorithm: FixedWindow, limit: 5000000, calendar: {period: Month, timeZone: Europe/Berlin}, responseCost: {jsonPointers: [/usage/total_tokens]}}
  - {name: logins, algorithm: SlidingWindowLog, limit: 5, window: 15m, key: [{from: ClientIP}], countStatuses: [403, 401], ban: {afterDenials: 10, within: 1m, duration: 7d}}
  - {name: paced, algorithm: LeakyBucket, limit: 10, window: 500ms, queueSize: 3, mode: Shadow, onStoreError: Allow}
  - {name: in-flight, algorithm: Concurrency, limit: 2, match: [{path: "/orders/{id}"}], key: [{from: PathParam, name: id}], whenKeyMissing: Skip}
  response: {rateLimitHeaders: IETFDraft12, status: 503, body: '{"error":"slow down"}'}
  usage: {topKeys: 0}
