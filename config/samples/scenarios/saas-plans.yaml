# Three plans, each with a rate and a monthly quota that hold over all three Services together.
# The customers are in saas-customers.yaml, and history needs the enforcer of saas-enforcer.yaml.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: plans}
spec:
  targetRefs: [{name: orders}, {name: search}, {name: billing}]
  consumers:
    key: {from: Header, name: X-Api-Key}
    configMapSelector: {matchLabels: {customers: plans}}
    whenUnknown: Deny
  quotaPath: /v1/quota
  exempt:
  - {path: /healthz}
  tiers: [{name: free}, {name: pro}, {name: enterprise}]
  limits:
  - name: per-minute
    algorithm: FixedWindow
    limit: 100
    window: 1m
    key: [{from: Consumer}]
    tiers:
    - {name: pro, limit: 1000}
    - {name: enterprise, limit: 10000}
  - name: monthly
    algorithm: FixedWindow
    limit: 10000
    calendar: {period: Month, timeZone: Europe/Berlin, anchor: Consumer}
    key: [{from: Consumer}]
    tiers:
    - {name: pro, limit: 1000000}
    - {name: enterprise, unlimited: true}
    costs:
    - {match: [{path: /export}], value: 1000}
    history: {retention: 100d}
    notifyAtPercent: [80, 100]
