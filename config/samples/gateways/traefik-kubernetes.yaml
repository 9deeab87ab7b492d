apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata: {name: headgate-before, namespace: shop}
spec:
  headers:
    customRequestHeaders: {X-Forwarded-Uri: "", X-Forwarded-Method: ""}
---
apiVersion: traefik.io/v1alpha1
kind: Middleware
metadata: {name: headgate, namespace: shop}
spec:
  forwardAuth:
    address: http://headgate-default.shop.svc.cluster.local:8080/v1/forward-auth/traefik/shop/orders
    trustForwardHeader: true
    maxResponseBodySize: 65536
---
apiVersion: traefik.io/v1alpha1
kind: IngressRoute
metadata: {name: orders, namespace: shop}
spec:
  routes:
  - kind: Rule
    match: Host(`shop.example.com`)
    middlewares: [{name: headgate-before}, {name: headgate}]
    services: [{name: orders, port: 80}]
