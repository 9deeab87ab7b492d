# A missing target, a port that is not HTTP, and a third party's API.
- enforcers: {shop/default: {}}
  services:
    shop/web: {spec: {selector: {app: web}, ports: [{name: http, port: 80}, {name: redis, port: 6379}]}}
    shop/vendor: {spec: {type: ExternalName, externalName: api.example.com}}
  policies:
    shop/partly: {targetRefs: [{name: gone}, {name: web}]}
    shop/nowhere: {targetRefs: [{name: gone}]}
    shop/vendor: {targetRefs: [{name: vendor, upstream: {}}]}
# A front Service without pods to select keeps its route when its policy goes.
- policies: {shop/partly: null, shop/nowhere: null, shop/vendor: null}
  services:
    shop/vendor-ratelimited:
      metadata:
        annotations:
          headgate.dev/record: '{"name":"vendor-ratelimited","target":"vendor","enforcer":"default","upstream":{"scheme":"HTTPS"}}'
