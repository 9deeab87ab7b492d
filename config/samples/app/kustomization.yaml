# A Service to try limits on: kubectl apply -k config/samples/app
# policy.yaml is left out, to be applied as a step of its own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
- namespace.yaml
- orders.yaml
