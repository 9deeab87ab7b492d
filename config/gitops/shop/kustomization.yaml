# A team's folder, which the Flux and Argo CD examples sync: the sample app and its policy.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../samples/app
- policy.yaml
