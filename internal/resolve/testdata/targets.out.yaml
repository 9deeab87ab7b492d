--- # step 1
front shop/vendor-ratelimited:
- port 80 of Service shop/vendor to https://api.example.com:443 through shop/default
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/default
policy shop/nowhere:
- 'refused as TargetNotFound - spec.targetRefs[0]: Service "gone" does not exist'
policy shop/partly:
- limit 1 on [gone web] through shop/default
- 'missing - spec.targetRefs[0]: Service "gone" does not exist'
- 'note NotHTTP - port 6379/TCP (redis) of Service "web" is left out of the front
  Service: the proxy serves plain HTTP, h2c and gRPC over TCP; set appProtocol: http
  on a port that is one of them; or name the HTTP port in sectionName'
policy shop/vendor:
- limit 1 on [vendor] through shop/default
--- # step 2
front shop/vendor-ratelimited:
- port 80 of Service shop/vendor to https://api.example.com:443 through shop/default,
  held
