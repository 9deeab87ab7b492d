- enforcers: {shop/default: {}}
  services: {shop/web: {spec: {selector: {app: web}, ports: [{port: 80}]}}}
  policies: {shop/api: {targetRefs: [{name: web}]}}
# An invalid edit, a mistyped target and a mistyped enforcer each leave it in force.
- policies: {shop/api: {targetRefs: [{name: web}], limits: [{name: a, algorithm: FixedWindow, limit: 2}]}}
- policies: {shop/api: {targetRefs: [{name: wbe}]}}
- policies: {shop/api: {targetRefs: [{name: web}], enforcerRef: {name: typo}}}
# A good edit replaces it.
- policies: {shop/api: {targetRefs: [{name: web}], limits: [{name: a, algorithm: FixedWindow, limit: 2, window: 1m}]}}
# It ends with its enforcer.
- enforcers: {shop/default: null}
