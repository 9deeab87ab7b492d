# What only a cluster can have. There are no pods and no Gateway API, so none of it becomes ready.
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: route, namespace: default}
spec:
  targetRefs: [{kind: HTTPRoute, name: orders}]
  limits: [{name: overall, algorithm: FixedWindow, limit: 100, window: 1m}]
---
apiVersion: headgate.dev/v1alpha1
kind: ClusterRateLimitPolicy
metadata: {name: everyone}
spec:
  type: Default
  countPer: Target
  namespaceSelector: {}
  targetSelectors: [{kind: Service}]
  limits: [{name: overall, algorithm: FixedWindow, limit: 100, window: 1m}]
---
apiVersion: headgate.dev/v1alpha1
kind: RateLimitEnforcer
metadata: {name: stored, namespace: default}
spec:
  redis: {managed: {storage: {size: 1Gi}}}
