apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata: {name: orders-headgate, namespace: shop}
spec:
  selector:
    matchLabels: {app: orders}
  action: CUSTOM
  provider: {name: headgate-shop-orders}
  rules: [{}]
