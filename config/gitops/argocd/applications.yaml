# One Application installs Headgate. Each team's Application holds its Services and their policies.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: headgate
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/headgate.git
    targetRevision: main
    path: charts/headgate
    helm:
      valuesObject:
        image: registry.example.com/platform/headgate:v1
  destination: {server: https://kubernetes.default.svc, namespace: headgate-system}
  syncPolicy:
    automated: {selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/headgate.git
    targetRevision: main
    path: config/gitops/shop
  destination: {server: https://kubernetes.default.svc}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [ServerSideApply=true] # a long list of customers does not fit in an annotation
    retry: {limit: 5} # until the CRDs are there
