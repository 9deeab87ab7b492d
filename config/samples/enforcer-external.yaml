# Counters in a Redis that you run. A policy picks it with enforcerRef: {name: external}.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata:
  name: external
spec:
  redis:
    external:
      addresses: [redis.data:6379]
      credentialsSecretRef: {name: redis-login}  # username, password
      tls:
        secretRef: {name: redis-tls}             # ca.crt, optionally tls.crt and tls.key
