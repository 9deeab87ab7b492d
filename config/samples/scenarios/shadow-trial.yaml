# The live limit is 100 a minute. A limit of 20 runs beside it, and only reports whom it would deny.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: catalog}
spec:
  targetRefs: [{name: catalog}]
  limits:
  - name: live
    algorithm: SlidingWindowLog
    limit: 100
    window: 1m
    key: [{from: Header, name: X-Tenant, display: Plain}]
  - name: stricter
    mode: Shadow
    algorithm: SlidingWindowLog
    limit: 20
    window: 1m
    key: [{from: Header, name: X-Tenant, display: Plain}]
