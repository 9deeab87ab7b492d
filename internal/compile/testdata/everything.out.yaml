clientIP:
  header: Forwarded
  ipv6Prefix: 56
  trustedProxies:
  - 10.0.0.0/8
  - 192.0.2.1/32
consumers:
  denyUnknown: true
  entries:
  - keySHA256:
    - 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
    name: acme
    tier: pro
  key:
    from: Header
    name: X-Api-Key
exempt:
- hosts:
  - '*.example.com'
  path: /healthz
  sourceCIDRs:
  - 10.0.0.0/8
integration: Proxy
jwt:
  audiences:
  - shop
  issuer: https://id.example.com
  jwksURI: https://id.example.com/jwks
limits:
- algorithm: TokenBucket
  burst: 20
  costs:
  - match:
    - pathRegex: /api/export.*
    value: 500
  key:
  - from: JWTClaim
    name: sub
  - from: Cookie
    hashed: true
    name: session
  limit: 100
  match:
  - methods:
    - GET
    pathPrefix: /api
  mode: Enforce
  name: per-user
  onStoreError: Deny
  tiers:
  - burst: 1000
    limit: 1000
    name: pro
  - name: partner
    unlimited: true
  whenKeyMissing: ClientIP
  windowMs: 5400000
- algorithm: FixedWindow
  calendar:
    period: Month
    timeZone: Europe/Berlin
  limit: 5000000
  mode: Enforce
  name: monthly
  onStoreError: Deny
  responseCost:
    jsonPointers:
    - /usage/total_tokens
  whenKeyMissing: ClientIP
- algorithm: SlidingWindowLog
  ban:
    afterDenials: 10
    durationMs: 604800000
    withinMs: 60000
  countStatuses:
  - 401
  - 403
  key:
  - from: ClientIP
  limit: 5
  mode: Enforce
  name: logins
  onStoreError: Deny
  whenKeyMissing: ClientIP
  windowMs: 900000
- algorithm: LeakyBucket
  limit: 10
  maxDelayMs: 5000
  mode: Shadow
  name: paced
  onStoreError: Allow
  queueSize: 3
  whenKeyMissing: ClientIP
  windowMs: 500
- algorithm: Concurrency
  key:
  - from: PathParam
    name: id
  limit: 2
  match:
  - path: /orders/{id}
  mode: Enforce
  name: in-flight
  onStoreError: Deny
  whenKeyMissing: Skip
mode: Enforce
name: orders
namespace: shop
response:
  body: '{"error":"slow down"}'
  contentType: application/json
  headers: IETFDraft12
  status: 503
targets:
- name: orders
  section: http
tiers:
- match:
  - where:
    - from: JWTClaim
      in:
      - pro
      name: plan
    - from: Query
      name: trial
      present: false
  name: pro
- name: partner
topKeys: 0
version: 1
