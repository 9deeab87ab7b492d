# The same name in two namespaces is two targets.
- enforcers: {shop/default: {}, shop/other: {}, bank/default: {}}
  services:
    shop/web: {spec: {selector: {app: web}, ports: [{port: 80}]}}
    bank/web: {spec: {selector: {app: web}, ports: [{port: 81}]}}
  policies:
    shop/older: {targetRefs: [{name: web}]}
    bank/older: {targetRefs: [{name: web}]}
# The older policy wins, whatever their names.
- policies:
    shop/a-newer: {targetRefs: [{name: web}], enforcerRef: {name: other}}
    bank/a-newer: {targetRefs: [{name: web}]}
# The conflict ends with the older policy.
- policies: {shop/older: null, bank/older: null, bank/a-newer: null}
