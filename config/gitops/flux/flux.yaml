# Headgate first, then the teams' policies. With wait, a Kustomization is ready only once its
# policies are enforced, and fails at once on one that is Stalled.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: headgate
  namespace: flux-system
spec:
  url: https://git.example.com/platform/headgate.git
  ref: {branch: main}
  interval: 1m
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: headgate
  namespace: flux-system
spec:
  sourceRef: {kind: GitRepository, name: headgate}
  path: config/default
  images:
  - {name: headgate, newName: registry.example.com/platform/headgate, newTag: v1} # also for enforcers and sidecars
  interval: 10m
  prune: false # pruning the CRDs would delete every policy
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: shop
  namespace: flux-system
spec:
  dependsOn: [{name: headgate}]
  sourceRef: {kind: GitRepository, name: headgate}
  path: config/gitops/shop
  images:
  - {name: headgate-sample-app, newName: registry.example.com/platform/headgate-sample-app, newTag: v1}
  interval: 10m
  prune: true
  wait: true
  timeout: 3m
  # A policy that waits only for a rollout, or for a target that it has selected, is taken as ready.
  # Otherwise it would hold up the Kustomizations that depend on this one, and that may bring either.
  healthCheckExprs:
  - apiVersion: headgate.dev/v1alpha1
    kind: RateLimitPolicy
    failed: &failed >-
      has(status.conditions) && status.conditions.exists(c, c.type == 'Stalled' && c.status == 'True')
    current: &current >-
      has(status.conditions) && status.conditions.exists(c, c.type == 'Accepted' && c.status == 'True') &&
      status.conditions.exists(c, c.type == 'Ready' && (c.status == 'True' || c.reason == 'RolloutNeeded' ||
      has(status.selection) && c.reason in ['Conflicted', 'ExtensionConflict', 'FilterMissing', 'GatewayNotAdmitted',
      'NotAllowed', 'NotHTTP', 'NumericTargetPort', 'RouteNotAccepted', 'UnsupportedGateway', 'UnsupportedTarget']))
  - apiVersion: headgate.dev/v1alpha1
    kind: ClusterRateLimitPolicy
    failed: *failed
    current: *current
