--- # step 1
policy /baseline:
- limit 1 on [] through headgate-system/shared
- in place on blog/web [http]
- in place on shop/web [http]
- selects in [blog shop], 0 replaced, 0 skipped
policy /cap:
- limit 100 on [] through headgate-system/shared
- in place on blog/web [http]
- in place on shop/web [http]
- selects in [blog shop], 0 replaced, 0 skipped
--- # step 2
policy /baseline:
- limit 1 on [] through headgate-system/shared
- in place on blog/web [http]
- selects in [blog shop], 1 replaced, 0 skipped
policy /cap:
- limit 100 on [] through headgate-system/shared
- in place on blog/web [http]
- in place on shop/web [http]
- selects in [blog shop], 0 replaced, 0 skipped
policy blog/trial:
- limit 1 on [web] through headgate-system/shared
- in place on blog/web [http]
- under cap in Enforce
policy shop/mine:
- limit 500 on [web] through headgate-system/shared
- in place on shop/web [http]
- under cap in Enforce
- 'note AboveCeiling - spec.limits[0]: "high" allows more than the 100/1m of "top"
  in ClusterRateLimitPolicy "cap", which applies as well; lower it, or ask a cluster
  administrator'
--- # step 3
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/default
policy /baseline:
- limit 1 on [] through headgate-system/shared
- in place on blog/web [http]
- selects in [blog shop], 1 replaced, 0 skipped
policy /cap:
- limit 100 on [] through headgate-system/shared
- in place on blog/web [http]
- in place on shop/web [http]
- selects in [blog shop], 0 replaced, 0 skipped
policy shop/escape:
- 'refused as Conflicted - spec.targetRefs[0]: ClusterRateLimitPolicy "cap" is a ceiling
  on Service shop/web through the enforcer headgate-system/shared, and a request can
  go to only one enforcer; name that one in enforcerRef'
policy shop/proxied:
- limit 1 on [web] through shop/default
- under cap in Enforce
--- # step 4
policy /baseline:
- limit 1 on [] through headgate-system/shared
- in place on blog/web [http]
- selects in [blog shop], 1 replaced, 0 skipped
policy /cap:
- limit 100 on [] through headgate-system/shared
- in place on blog/web [http]
- selects in [blog shop], 0 replaced, 0 skipped
- missing - the policy shop/escape limits Service shop/web through the enforcer shop/own,
  and a request can go to only one enforcer
policy shop/escape:
- limit 1 on [web] through shop/own
- in place on shop/web [http]
--- # step 5
policy /cap:
- 'refused as Invalid - spec.namespaceSelector.matchLabels: Invalid value: "not a
  label": name part must consist of alphanumeric characters, ''-'', ''_'' or ''.'',
  and must start and end with an alphanumeric character (e.g. ''MyName'',  or ''my.name'',  or
  ''123-abc'', regex used for validation is ''([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]'')'
- limit 100 on [] through headgate-system/shared
- in place on blog/web [http]
- in place on shop/web [http]
- in place on new/web [http]
- selects in [blog new shop], 0 replaced, 0 skipped
--- # step 6
policy /cap:
- 'refused as Invalid - spec.namespaceSelector.matchLabels: Invalid value: "not a
  label": name part must consist of alphanumeric characters, ''-'', ''_'' or ''.'',
  and must start and end with an alphanumeric character (e.g. ''MyName'',  or ''my.name'',  or
  ''123-abc'', regex used for validation is ''([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]'')'
- limit 100 on [] through headgate-system/shared
- selects in [], 0 replaced, 0 skipped
- 'missing - Service blog/web: the allowedNamespaces of RateLimitEnforcer headgate-system/shared
  leave out "blog"; Service shop/web: the allowedNamespaces of RateLimitEnforcer headgate-system/shared
  leave out "shop"; Service new/web: the allowedNamespaces of RateLimitEnforcer headgate-system/shared
  leave out "new"'
