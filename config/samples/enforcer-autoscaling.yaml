# From 2 to 10 pods, by CPU use. The cluster needs a metrics server.
# A policy picks it with enforcerRef: {name: autoscaled}.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata:
  name: autoscaled
spec:
  autoscaling: {minReplicas: 2, maxReplicas: 10, targetCPUUtilization: 70}
  pod:
    resources:
      requests: {cpu: 500m, memory: 128Mi}
