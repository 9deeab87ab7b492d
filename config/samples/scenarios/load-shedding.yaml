# At most 20 requests run at once. As they fill up, batch work is turned away first, and then background work.
# The gateway must set X-Priority, or clients choose their own.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: shedding}
spec:
  targetRefs: [{name: reports}]
  tiers:
  - {name: batch, match: [{where: [{from: Header, name: X-Priority, in: [batch]}]}]}
  - {name: background, match: [{where: [{from: Header, name: X-Priority, in: [background]}]}]}
  limits:
  - name: in-flight
    algorithm: Concurrency
    limit: 20
    tiers:
    - {name: batch, limit: 10}
    - {name: background, limit: 15}
