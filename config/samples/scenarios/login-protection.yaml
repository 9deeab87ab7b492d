# Five failed logins in 15 minutes for each address. One that keeps trying is banned for an hour.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: login}
spec:
  targetRefs: [{name: accounts}]
  clientIP:
    trustedProxies: [10.0.0.0/8] # where your ingress runs
  limits:
  - name: failed-logins
    algorithm: SlidingWindowLog
    limit: 5
    window: 15m
    match: [{path: /login, methods: [POST]}]
    key: [{from: ClientIP}]
    countStatuses: [401, 403]
    ban: {afterDenials: 3, within: 15m, duration: 1h}
