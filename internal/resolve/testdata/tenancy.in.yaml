# Only the namespaces that an enforcer selects may use it.
- namespaces: {red: {limits: shared}, green: {limits: shared}}
  enforcers:
    platform/shared:
      allowedNamespaces: &selected {from: Selector, selector: {matchLabels: {limits: shared}}}
      jwksHosts: [id.example.com]
  policies:
    red/api: {integration: Check, targetRefs: [{name: api}], enforcerRef: &shared {namespace: platform, name: shared}}
    blue/api: {integration: Check, targetRefs: [{name: api}], enforcerRef: *shared}
    blue/lost: {integration: Check, targetRefs: [{name: lost}], enforcerRef: {name: none}}
    green/api: {integration: Check, targetRefs: [{name: api}], enforcerRef: *shared, jwt: {issuer: id, jwksURI: "https://id.example.com/keys"}}
# No last good version outlasts a permission.
- namespaces: {red: {}}
  enforcers: {platform/shared: {allowedNamespaces: *selected}}
  policies: {blue/api: null, blue/lost: null}
