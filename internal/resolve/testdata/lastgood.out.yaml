--- # step 1
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/default
policy shop/api:
- limit 1 on [web] through shop/default
--- # step 2
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/default
policy shop/api:
- 'refused as Invalid - spec.limits[0].window: Required value: set a window, such
  as 1m'
- limit 1 on [web] through shop/default
--- # step 3
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/default
policy shop/api:
- 'refused as TargetNotFound - spec.targetRefs[0]: Service "wbe" does not exist'
- limit 1 on [web] through shop/default
--- # step 4
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/default
policy shop/api:
- 'refused as EnforcerNotFound - spec.enforcerRef: RateLimitEnforcer shop/typo does
  not exist'
- limit 1 on [web] through shop/default
--- # step 5
front shop/web-ratelimited:
- port 80 of Service shop/web to http://web.shop.svc:80 through shop/default
policy shop/api:
- limit 2 on [web] through shop/default
--- # step 6
policy shop/api:
- 'refused as EnforcerNotFound - spec.enforcerRef: RateLimitEnforcer shop/default
  does not exist'
