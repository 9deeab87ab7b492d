--- # step 1
policy shop/api:
- limit 1 on [api] through shop/default
- consumer revoked, following old
- consumer stays, following old
--- # step 2
policy shop/api:
- 'refused as ConsumersNotFound - spec.consumers.configMapRef: ConfigMap "new" does
  not exist'
- limit 1 on [api] through shop/default
- consumer stays, following old
- 'note InvalidConsumers - consumer "slip": left out: write {tier: NAME, keySHA256:
  [DIGEST]}, with at least one digest and no other field but periodStart and limits'
--- # step 3
policy shop/api:
- 'refused as ConsumersNotFound - spec.consumers.configMapRef: ConfigMap "new" does
  not exist'
- limit 1 on [api] through shop/default
- consumer stays, following old
--- # step 4
policy shop/api:
- 'refused as Invalid - spec.targetRefs: Required value: name at least one Service
  or route, as in targetRefs: [{name: orders}], or select them with targetSelectors'
- limit 1 on [api] through shop/default
- consumer newcomer, following old
--- # step 5
policy shop/api:
- 'refused as Invalid - spec.targetRefs: Required value: name at least one Service
  or route, as in targetRefs: [{name: orders}], or select them with targetSelectors'
- limit 1 on [api] through shop/default
- consumer stays, following old
