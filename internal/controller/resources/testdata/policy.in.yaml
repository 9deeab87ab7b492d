policy:
  metadata: {namespace: shop, name: orders.v2, uid: policy-uid}
  spec:
    targetRefs: [{name: orders, sectionName: http}]
    limits: [{name: all, algorithm: TokenBucket, limit: 100, window: 1m}]
target:
  metadata: {namespace: shop, name: orders, uid: service-uid}
  spec:
    type: NodePort
    selector: {app: orders}
    ports:
    - {name: http, port: 80, targetPort: web, nodePort: 30080, protocol: TCP}
    - {name: grpc, port: 9000, targetPort: 9000, appProtocol: kubernetes.io/h2c, protocol: TCP}
    - {name: stats, port: 8125, targetPort: 8125, protocol: UDP}
