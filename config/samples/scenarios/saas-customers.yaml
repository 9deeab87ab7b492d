# The customers of saas-plans.yaml. Their keys are demo-acme, demo-globex and demo-initech:
# replace them before real use. kubectl headgate key new makes a key and its entry.
# Use kubectl apply --server-side: a plain apply fails once the file passes 256 KiB.
apiVersion: v1
kind: ConfigMap
metadata:
  name: customers
  labels: {customers: plans}
  annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}
data:
  acme: '{tier: free, keySHA256: [0ee3d7e3ae154954f584999ee8a2898c17694d98ad7cf282281363b71fcec8ae]}'
  globex: '{tier: pro, keySHA256: [32ea828153d52fb0c4ab4e40da54f12be7ac880148da8ed08de2cb7d936c63a5]}'
  initech: '{tier: enterprise, keySHA256: [66e453550e4738f4ee471b49f0b275d22300039746f16e7272ca50acb456d461]}'
