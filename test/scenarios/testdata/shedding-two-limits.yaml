# The obvious way to write load-shedding.yaml, which sheds nothing.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: shedding}
spec:
  targetRefs: [{name: reports}]
  limits:
  - {name: in-flight, algorithm: Concurrency, limit: 20}
  - {name: batch, algorithm: Concurrency, limit: 10, match: [{where: [{from: Header, name: X-Priority, in: [batch]}]}]}
