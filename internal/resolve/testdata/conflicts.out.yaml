--- # step 1
front bank/web-ratelimited:
- port 81 of Service bank/web to http://web.bank.svc:81 through bank/default
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/default
policy bank/older:
- limit 1 on [web] through bank/default
policy shop/older:
- limit 1 on [web] through shop/default
--- # step 2
front bank/web-ratelimited:
- port 81 of Service bank/web to http://web.bank.svc:81 through bank/default
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/default
policy bank/a-newer:
- limit 1 on [web] through bank/default
policy bank/older:
- limit 1 on [web] through bank/default
policy shop/a-newer:
- 'refused as Conflicted - spec.targetRefs[0]: the older policy "older" names the
  target "web" with the enforcer shop/default; make them agree'
policy shop/older:
- limit 1 on [web] through shop/default
--- # step 3
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/other
policy shop/a-newer:
- limit 1 on [web] through shop/other
