--- # *v1.ConfigMap
data:
  policy.json: '{"version":1,"namespace":"shop","name":"orders.v2","uid":"policy-uid","targets":[{"name":"orders","section":"http"}],"integration":"Proxy","mode":"Enforce","clientIP":{"header":"X-Forwarded-For","ipv6Prefix":64},"limits":[{"name":"all","algorithm":"TokenBucket","mode":"Enforce","onStoreError":"Local","limit":100,"burst":100,"windowMs":60000,"whenKeyMissing":"ClientIP"}],"response":{"headers":"XRateLimit","status":429},"topKeys":5}'
metadata:
  annotations:
    headgate.dev/record: '{"namespace":"shop","name":"orders.v2","uid":"policy-uid","hash":"12857287082f005e5cf06cf1","targetRefs":[{"name":"orders","sectionName":"http"}]}'
  labels:
    app.kubernetes.io/component: policy
    app.kubernetes.io/managed-by: headgate
    app.kubernetes.io/name: headgate
    headgate.dev/enforcer: default
  name: headgate-default-shop-orders-v2-9cb936f093e61f41091c3edde1a23e51
  namespace: shop
  ownerReferences:
  - apiVersion: headgate.dev/v1alpha1
    controller: true
    kind: RateLimitEnforcer
    name: default
    uid: enforcer-uid
--- # *v1.ConfigMap
data:
  routes.json: '{"version":1,"routes":[{"target":"shop/orders","section":"http","servicePort":80,"port":18784,"upstream":"http://orders.shop.svc:80"},{"target":"shop/orders","section":"grpc","servicePort":9000,"port":18785,"upstream":"http://orders.shop.svc:9000"}],"cursor":18785,"replicas":2}'
metadata:
  annotations:
    headgate.dev/record: '{"hash":"a333bf0f7928e149b2972f6b"}'
  labels:
    app.kubernetes.io/component: routes
    app.kubernetes.io/managed-by: headgate
    app.kubernetes.io/name: headgate
    headgate.dev/enforcer: default
  name: headgate-default-routes
  namespace: shop
  ownerReferences:
  - apiVersion: headgate.dev/v1alpha1
    controller: true
    kind: RateLimitEnforcer
    name: default
    uid: enforcer-uid
--- # *v1.Service
metadata:
  annotations:
    headgate.dev/record: '{"name":"orders-ratelimited","target":"orders","enforcer":"default","enforcerUID":"enforcer-uid"}'
  labels:
    app.kubernetes.io/component: front
    app.kubernetes.io/managed-by: headgate
  name: orders-ratelimited
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    kind: Service
    name: orders
    uid: service-uid
spec:
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: 18784
  - appProtocol: kubernetes.io/h2c
    name: grpc
    port: 9000
    protocol: TCP
    targetPort: 18785
  selector:
    app.kubernetes.io/component: enforcer
    headgate.dev/enforcer: default
--- # *v1.Service
metadata:
  annotations:
    headgate.dev/record: '{"name":"orders-ratelimited","target":"orders"}'
  labels:
    app.kubernetes.io/component: front
    app.kubernetes.io/managed-by: headgate
  name: orders-ratelimited
  namespace: shop
  ownerReferences:
  - apiVersion: v1
    kind: Service
    name: orders
    uid: service-uid
spec:
  ports:
  - name: http
    port: 80
    protocol: TCP
    targetPort: web
  - appProtocol: kubernetes.io/h2c
    name: grpc
    port: 9000
    protocol: TCP
    targetPort: 9000
  - name: stats
    port: 8125
    protocol: UDP
    targetPort: 8125
  selector:
    app: orders
