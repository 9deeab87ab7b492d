apiVersion: v1
kind: Namespace
metadata:
  name: headgate-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
