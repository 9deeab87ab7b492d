# Between them, these policies make each vendor's export use every kind of test that it has.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: plain}
spec:
  targetRefs: [{name: plain}]
  limits:
  - {name: all, algorithm: TokenBucket, limit: 1, window: 1h, key: [{from: ClientIP}]}
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: paths}
spec:
  targetRefs: [{name: paths}]
  exempt: [{path: /healthz}, {pathPrefix: '/a"b\c'}, {path: '/%7B%7Bresolve:ssm:x%7D%7D/{id}'}]
  limits:
  - name: odd.paths
    algorithm: FixedWindow
    limit: 100
    window: 1m
    key: [{from: ClientIP}]
    match: [{path: '/") or (ip.src in \'}, {pathPrefix: /café}, {path: /}]
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: everything}
spec:
  targetRefs: [{name: everything}]
  clientIP: {ipv6Prefix: 128}
  cors: {allowOrigins: ["*"]}
  exempt:
  - {sourceCIDRs: [198.51.100.7/32, "2001:db8::/32"]}
  - {hosts: [status.example.com, "*.internal.example.com"], methods: [GET]}
  - {where: [{from: Header, name: X-Team, in: [ops, 'a "b" \ {{resolve:ssm:x}}']}]}
  limits:
  - name: users
    algorithm: LeakyBucket
    limit: 10
    window: 5m
    key: [{from: ClientIP}]
    match: [{path: '/users/{id}/a"b.c', methods: [POST, PUT], hosts: ["*.example.com"]}, {sourceCIDRs: [0.0.0.0/0], pathPrefix: /v1}]
  - {name: trial, mode: Shadow, algorithm: SlidingWindowCounter, limit: 500, window: 1h, key: [{from: ClientIP}]}
  - {name: failures, algorithm: SlidingWindowLog, limit: 5, window: 10m, key: [{from: ClientIP}], countStatuses: [401], countStatusClasses: [5xx]}
