# Between them, these have every field that has a bound. The first object with a field is used for it.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: gateway, namespace: default}
spec:
  targetRefs: [{kind: HTTPRoute, name: orders, sectionName: checkout}]
  jwtProvider: staff
  limits: [{name: plain, algorithm: TokenBucket, limit: 1, burst: 1, window: 1m}]
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: proxy, namespace: default}
spec:
  targetRefs: [{name: orders, sectionName: http, frontService: front, upstream: {host: example}}]
  clientIP: {trustedProxies: [10.0.0.0/8], header: Forwarded, ipv6Prefix: 56, ipv4Prefix: 24, trustedHops: 1}
  cors: {allowOrigins: ["https://example"]}
  jwt: {token: {from: Query, name: token}, issuer: id, audiences: [shop], jwksURI: "https://id.example.com/keys"}
  consumers: {key: {from: Header, name: X-Key}, configMapRef: {name: customers}}
  exempt: &matches
  - path: /a
    methods: [GET]
    hosts: [example]
    sourceCIDRs: [10.0.0.0/8]
    where: [{from: Query, name: q, in: [a]}, {from: Query, name: q, notIn: [b]}, {from: Query, name: q, regex: a}]
  - pathPrefix: /b
  - pathRegex: /c
  tiers: [{name: pro, match: *matches}]
  limits:
  - {name: plain, algorithm: TokenBucket, limit: 1, burst: 1, window: 1m}
  - name: rich
    algorithm: FixedWindow
    limit: 1
    calendar: {period: Day, timeZone: UTC}
    match: *matches
    key: [{from: Query, name: user}]
    costs: [{match: *matches, value: 1}]
    responseCost: {jsonPointers: [/usage]}
    countStatuses: [200]
    countStatusClasses: [4xx]
    ban: {afterDenials: 1, within: 1m, duration: 1m}
    history: {retention: 1d}
    notifyAtPercent: [1]
  - {name: paced, algorithm: LeakyBucket, limit: 1, window: 1m, maxDelay: 1s, queueSize: 1, responseCost: {header: X-Cost}}
  response: {status: 429, contentType: text/plain, body: later, denialHeaders: [{name: Link, value: here}]}
  usage: {topKeys: 1}
  quotaPath: /quota
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: check, namespace: default}
spec:
  integration: Check
  targetRefs: [{name: orders}]
  enforcerRef: {name: shared, namespace: platform}
  consumers: {key: {from: Header, name: X-Key}, configMapRef: {name: customers}}
  jwt: {issuer: id, jwks: '{"keys":[{"kty":"OKP","crv":"Ed25519","x":"11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo"}]}'}
  tiers: [{name: pro}]
  limits: [{name: tiered, algorithm: TokenBucket, limit: 1, window: 1m, tiers: [{name: pro, limit: 1, burst: 1}]}]
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: selecting, namespace: default}
spec:
  targetSelectors: [{kind: Service, selector: {matchLabels: {exposed: "true"}}}]
  countPer: Target
  limits: [{name: plain, algorithm: TokenBucket, limit: 1, window: 1m}]
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: models, namespace: default}
spec:
  targetRefs: [{name: orders}]
  llm: {prices: [{model: a, minInputTokens: 0, input: "1", cachedInput: "1", cacheWrite: "1", output: "1"}], maxOutputTokens: 1}
  consumers: {key: {from: Header, name: X-Api-Key}, configMapRef: {name: teams}}
  tiers: [{name: pro}]
  limits: [{name: spend, algorithm: FixedWindow, budget: "1", window: 1m, tiers: [{name: pro, budget: "2"}]}]
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: expressions, namespace: default}
spec:
  targetRefs: [{name: orders}]
  llm: {pricesFrom: {name: prices}}
  exempt: &tests [{expression: "true"}]
  tiers: [{name: pro, match: *tests}]
  limits:
  - name: worked-out
    algorithm: FixedWindow
    limit: 1
    window: 1m
    match: *tests
    key: [{from: Expression, expression: "1"}]
    costs: [{match: *tests, expression: "1"}]
    responseCost: {expression: "1"}
---
apiVersion: headgate.dev/v1alpha1
kind: ClusterRateLimitPolicy
metadata: {name: baseline}
spec:
  type: Default
  namespaceSelector: {}
  targetSelectors: [{kind: HTTPRoute}]
  countPer: Namespace
  enforcerRef: {name: shared, namespace: platform}
  limits: [{name: plain, algorithm: TokenBucket, limit: 1, window: 1m}]
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata: {name: managed, namespace: default}
spec:
  replicas: 1
  drainTimeout: 1m
  pod: &pod
    env:
    - {name: A, value: a}
    - {name: B, valueFrom: {secretKeyRef: {name: s, key: k}}}
    - {name: C, valueFrom: {configMapKeyRef: {name: c, key: k}}}
    - {name: D, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
    nodeSelector: {pool: a}
    tolerations: [{operator: Exists}]
    labels: {team: a}
    annotations: {note: a}
    priorityClassName: high
  clientIP: {trustedProxies: [10.0.0.0/8], header: Forwarded, ipv6Prefix: 56, ipv4Prefix: 24, trustedHops: 1}
  check: {tokenSecretRef: {name: token}}
  jwksHosts: [example]
  usageAPI: {readTokenSecretRef: {name: read}, grantTokenSecretRef: {name: grant}}
  bans: {tokenSecretRef: {name: bans}}
  notifications: {url: "https://billing.example/hook", signingSecretRef: {name: hook}}
  usageNamespaces: [shop]
  redis:
    timeout: 1s
    managed: {maxMemory: 1Gi, storage: {size: 1Gi, storageClassName: fast}, pod: *pod}
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata: {name: external, namespace: default}
spec:
  autoscaling: {minReplicas: 1, maxReplicas: 1000, targetCPUUtilization: 70}
  redis:
    external:
      topology: Sentinel
      addresses: ["redis:26379"]
      masterName: main
      database: 1
      credentialsSecretRef: {name: login}
      tls: {secretRef: {name: tls}, serverName: redis}
      keyPrefix: shop
