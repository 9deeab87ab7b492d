apiVersion: v1
kind: ConfigMap
metadata:
  name: routes
  namespace: default
  labels: {headgate.dev/enforcer: default}
data:
  routes.json: |-
    {"version":1,"routes":[{"target":"shop/orders","section":"http","servicePort":80,"port":10000,"upstream":"http://orders.shop:80"},{"target":"shop/vendor","servicePort":443,"port":10001,"upstream":"https://api.example.com:443","host":"api.example.com"}],"cursor":10001,"replicas":2,"reportTokenSHA256":"e3b0c44298fc1c149afbf4c80000000000000000000000000000000000000000"}
