# The image of the manager and of the enforcers that it starts.
image: headgate:dev
# The image of a managed Redis.
redisImage: redis:8-alpine
# Secrets in the release's namespace with which to pull the manager's image, as [{name: ...}].
imagePullSecrets: []

# One manager works at a time; more stand by. Traffic flows while none runs.
replicas: 1
# More flags for the manager, such as --status-interval=30s.
extraArgs: []
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 512Mi}
podLabels: {}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

crds:
  # The CRDs are upgraded with the release, and kept when it is uninstalled.
  install: true

monitoring:
  # These two need the Prometheus Operator.
  podMonitor: false
  alerts: false
  # A ConfigMap that Grafana's dashboard sidecar picks up.
  dashboard: false
  # Labels for all three, for Prometheus to select them by.
  labels: {}
