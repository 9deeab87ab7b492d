http:
  routers:
    orders:
      rule: PathPrefix(`/`)
      middlewares: [headgate-before, headgate, headgate-after]
      service: orders
  middlewares:
    headgate-before:
      headers:
        customRequestHeaders:
          # An empty value removes a header. A trusted load balancer may pass these on from a client.
          X-Forwarded-Uri: ""
          X-Forwarded-Method: ""
          X-Headgate-Token: replace-with-the-check-token
    headgate:
      forwardAuth:
        address: http://headgate-default.shop.svc.cluster.local:8080/v1/forward-auth/traefik/shop/orders
        trustForwardHeader: true
        maxResponseBodySize: 65536
    headgate-after:
      headers:
        customRequestHeaders:
          X-Headgate-Token: ""
  services:
    orders:
      loadBalancer:
        servers:
        - url: http://orders.shop.svc.cluster.local:80
