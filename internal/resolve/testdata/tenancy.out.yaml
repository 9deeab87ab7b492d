--- # step 1
policy blue/api:
- 'refused as NotAllowed - spec.enforcerRef: the allowedNamespaces of RateLimitEnforcer
  platform/shared leave out "blue"'
policy blue/lost:
- 'refused as EnforcerNotFound - spec.enforcerRef: RateLimitEnforcer blue/none does
  not exist'
policy green/api:
- limit 1 on [api] through platform/shared
policy red/api:
- limit 1 on [api] through platform/shared
--- # step 2
policy green/api:
- 'refused as Invalid - spec.jwt.jwksURI: Forbidden: the enforcer platform/shared
  fetches no keys from "id.example.com": have it added to that enforcer''s spec.jwksHosts,
  or put the keys in jwks'
policy red/api:
- 'refused as NotAllowed - spec.enforcerRef: the allowedNamespaces of RateLimitEnforcer
  platform/shared leave out "red"'
