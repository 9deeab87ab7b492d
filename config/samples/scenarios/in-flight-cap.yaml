# At most 20 reports run at once, which is what the database can take, and 5 for any one tenant.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: reports}
spec:
  targetRefs: [{name: reports}]
  limits:
  - name: database
    algorithm: Concurrency
    limit: 20
    match: [{pathPrefix: /reports}]
  - name: per-tenant
    algorithm: Concurrency
    limit: 5
    match: [{pathPrefix: /reports}]
    key: [{from: Header, name: X-Tenant, display: Plain}]
