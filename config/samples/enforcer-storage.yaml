# Counters outlast the Redis pod, as a daily or monthly quota needs.
# A policy picks it with enforcerRef: {name: durable}.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata:
  name: durable
spec:
  redis:
    managed:
      maxMemory: 256Mi
      storage: {size: 1Gi}
