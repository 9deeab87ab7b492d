--- # step 1
policy shop/all-ports:
- limit 1 on [web] through headgate-system/shared
- in place on shop/web [web admin]
policy shop/half:
- limit 1 on [half] through headgate-system/shared
- in place on shop/half [http]
- 'missing - port 8080 of Service shop/half has a numeric targetPort, but the sidecar
  needs a named one. Name the pods'' port, as in ports: [{name: http-direct, containerPort:
  8080}], roll them out, and then set targetPort: http-direct in the Service'
policy shop/no-such-port:
- 'refused as TargetNotFound - spec.targetRefs[0]: Service "web" has no port named
  "grpc"'
policy shop/numbered:
- 'refused as NumericTargetPort - spec.targetRefs[0]: port 80 of Service shop/numbered
  has a numeric targetPort, but the sidecar needs a named one. Name the pods'' port,
  as in ports: [{name: http, containerPort: 8080}], roll them out, and then set targetPort:
  http in the Service'
policy shop/one-port:
- limit 1 on [web] through headgate-system/shared
- in place on shop/web [admin]
policy shop/unfit:
- 'refused as UnsupportedTarget - spec.targetRefs[0]: Service "headless" is headless,
  so its clients call the pods'' own ports; use integration: Proxy; spec.targetRefs[1]:
  Service "outside" selects no pods that could get a sidecar; use integration: Proxy;
  spec.targetRefs[2]: port 6379/TCP of Service shop/cache is not marked as plain HTTP
  or gRPC; if it is one, set appProtocol: http on it'
--- # step 2
policy shop/selecting:
- limit 1 on [] through headgate-system/shared
- in place on shop/half [http]
- in place on shop/web [web]
- selects in [shop], 0 replaced, 3 skipped
- 'missing - port 8080 of Service shop/half has a numeric targetPort, but the sidecar
  needs a named one. Name the pods'' port, as in ports: [{name: http-direct, containerPort:
  8080}], roll them out, and then set targetPort: http-direct in the Service; port
  80/TCP of Service shop/numbered is not marked as plain HTTP or gRPC; if it is one,
  set appProtocol: http on it; port 9000/TCP of Service shop/unmarked is not marked
  as plain HTTP or gRPC; if it is one, set appProtocol: http on it'
--- # step 3
front shop/numbered-ratelimited:
- port 80 of Service shop/numbered to http://numbered.shop.svc:80 through shop/default
policy shop/moving:
- limit 1 on [numbered] through shop/default
--- # step 4
front shop/numbered-ratelimited:
- port 80 of Service shop/numbered to http://numbered.shop.svc:80 through shop/default
policy shop/moving:
- 'refused as NumericTargetPort - spec.targetRefs[0]: port 80 of Service shop/numbered
  has a numeric targetPort, but the sidecar needs a named one. Name the pods'' port,
  as in ports: [{name: http, containerPort: 8080}], roll them out, and then set targetPort:
  http in the Service'
- limit 1 on [numbered] through shop/default
