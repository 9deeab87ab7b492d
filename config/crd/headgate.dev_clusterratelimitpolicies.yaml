---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    gateway.networking.k8s.io/policy: Inherited
  name: clusterratelimitpolicies.headgate.dev
spec:
  group: headgate.dev
  names:
    kind: ClusterRateLimitPolicy
    listKind: ClusterRateLimitPolicyList
    plural: clusterratelimitpolicies
    shortNames:
    - crlp
    singular: clusterratelimitpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.selection.selected
      name: Selected
      type: integer
    - jsonPath: .status.selection.limited
      name: Limited
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Degraded")].status
      name: Degraded
      type: string
    - jsonPath: .status.usage.requestsPerSecond
      name: Req/s
      type: string
    - jsonPath: .status.usage.allowed
      name: Allowed
      type: integer
    - jsonPath: .status.usage.denied
      name: Denied
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      priority: 1
      type: string
    - jsonPath: .status.summary.limits
      name: Limit
      priority: 1
      type: string
    - jsonPath: .status.summary.modes
      name: Mode
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterRateLimitPolicy limits the Services, routes and Gateways that it selects in many namespaces,
          either as a default that a team's own policy replaces, or as a ceiling that applies beside it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec says what is limited, and how.
            properties:
              clientIP:
                description: |-
                  clientIP says how to find the client's address behind proxies. Each field that is left out
                  comes from the enforcer's clientIP.
                properties:
                  header:
                    description: |-
                      header is where trusted proxies list addresses, nearest hop last. The default is
                      X-Forwarded-For. Forwarded is read as RFC 7239.
                    maxLength: 128
                    pattern: ^[-_.a-zA-Z0-9]+$
                    type: string
                  ipv4Prefix:
                    description: ipv4Prefix is how many leading bits of an IPv4 address
                      make one client. The default is 32.
                    format: int32
                    maximum: 32
                    minimum: 1
                    type: integer
                  ipv6Prefix:
                    description: ipv6Prefix is how many leading bits of an IPv6 address
                      make one client. The default is 64.
                    format: int32
                    maximum: 128
                    minimum: 1
                    type: integer
                  trustedHops:
                    description: |-
                      trustedHops is how many further entries of header to skip, after the trusted proxies. Set 1
                      for a load balancer that appends its own address after the client's, as Google Cloud's does.
                      The default is 0. A number that is too high lets clients choose their address.
                    format: int32
                    maximum: 8
                    minimum: 0
                    type: integer
                  trustedProxies:
                    description: |-
                      trustedProxies are the CIDRs or addresses whose forwarded header is believed. The client is
                      the nearest hop outside them. None is trusted by default, and in a policy an empty list
                      overrides the enforcer's. Degraded reports clients that all arrive through an untrusted proxy.
                    items:
                      maxLength: 43
                      type: string
                      x-kubernetes-validations:
                      - message: must be a CIDR such as 10.0.0.0/8 or 2001:db8::/32,
                          or one address
                        rule: isCIDR(self) || isIP(self)
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              consumers:
                description: consumers maps opaque API keys to named customers and
                  their tiers. The source Consumer needs it.
                properties:
                  configMapRef:
                    description: |-
                      configMapRef names a ConfigMap in this namespace with one entry per customer, such as
                      acme: '{tier: pro, keySHA256: [9f86...]}'. An entry may also have a periodStart, and limits of
                      its own. A bad entry is named in status and does not drop the others.
                    properties:
                      name:
                        description: name is the object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  configMapSelector:
                    description: |-
                      configMapSelector takes the customers from all ConfigMaps of this namespace that have these
                      labels, up to 200,000 in all. A ConfigMap that is deleted or no longer matches revokes its
                      customers. A name or a key that appears twice stays with whoever had it, and is named in status.
                    properties:
                      matchExpressions:
                        description: matchExpressions is a list of label selector
                          requirements. The requirements are ANDed.
                        items:
                          description: |-
                            A label selector requirement is a selector that contains values, a key, and an operator that
                            relates the key and values.
                          properties:
                            key:
                              description: key is the label key that the selector
                                applies to.
                              type: string
                            operator:
                              description: |-
                                operator represents a key's relationship to a set of values.
                                Valid operators are In, NotIn, Exists and DoesNotExist.
                              type: string
                            values:
                              description: |-
                                values is an array of string values. If the operator is In or NotIn,
                                the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                the values array must be empty. This array is replaced during a strategic
                                merge patch.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - key
                          - operator
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      matchLabels:
                        additionalProperties:
                          type: string
                        description: |-
                          matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                          map is equivalent to an element of matchExpressions, whose key field is "key", the
                          operator is "In", and the values array contains only "value". The requirements are ANDed.
                        type: object
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-validations:
                    - message: 'an empty selector would take every ConfigMap for customers:
                        name a label'
                      rule: has(self.matchLabels) && size(self.matchLabels) > 0 ||
                        has(self.matchExpressions) && size(self.matchExpressions)
                        > 0
                  key:
                    description: 'key says where a request carries its API key: a
                      Header, Query, Cookie or Attribute.'
                    properties:
                      from:
                        description: |-
                          from is the part of the request. JWTClaim needs spec.jwt or a gateway that verifies tokens, Consumer needs spec.consumers, and
                          Attribute, which an application or an RLS descriptor gives, needs integration: Check. Body is a value in a
                          JSON body or a form, and Model is the language model that the request calls. Expression is for keys alone.
                        enum:
                        - ClientIP
                        - Host
                        - Method
                        - Path
                        - Consumer
                        - Header
                        - Query
                        - Cookie
                        - PathParam
                        - JWTClaim
                        - Attribute
                        - Body
                        - Model
                        - Expression
                        type: string
                      name:
                        description: |-
                          name says which Header, Query, Cookie, PathParam, JWTClaim or Attribute. For Body it is a JSON pointer,
                          such as /phone. The other sources take none.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - from
                    type: object
                    x-kubernetes-validations:
                    - message: an API key comes from a Header, Query, Cookie or Attribute
                      rule: self.from in ['Header', 'Query', 'Cookie', 'Attribute']
                    - message: Header, Query, Cookie, PathParam, JWTClaim, Attribute
                        and Body need a name, and the other sources take none
                      rule: has(self.name) != (self.from in ['ClientIP', 'Host', 'Method',
                        'Path', 'Consumer', 'Model', 'Expression'])
                  whenUnknown:
                    description: |-
                      whenUnknown says what happens to a request with no API key or an unlisted one. With
                      Anonymous, the default, it goes on without a consumer. Deny answers 401.
                    enum:
                    - Anonymous
                    - Deny
                    type: string
                required:
                - key
                type: object
                x-kubernetes-validations:
                - message: set exactly one of configMapRef and configMapSelector
                  rule: has(self.configMapRef) != has(self.configMapSelector)
              cors:
                description: |-
                  cors lets web pages on other origins read denials and rate limit headers, and lets their
                  preflights through. Without it, a preflight is a request like any other.
                properties:
                  allowCredentials:
                    description: allowCredentials lets those pages read the answers
                      to requests that they sent with cookies.
                    type: boolean
                  allowOrigins:
                    description: |-
                      allowOrigins are origins such as https://app.example.com, without a path. A leading "*." in
                      the host stands for one or more labels, and "*" alone for every origin. A preflight from one
                      of them needs no credential, and counts only towards limits that name OPTIONS.
                    items:
                      maxLength: 300
                      pattern: ^(\*|[a-zA-Z][-+.a-zA-Z0-9]*://((\*\.)?[-_a-zA-Z0-9]+(\.[-_a-zA-Z0-9]+)*|\[[0-9a-fA-F:]+\])(:[0-9]{1,5})?)$
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - allowOrigins
                type: object
                x-kubernetes-validations:
                - message: 'browsers refuse credentials with the origin *: list the
                    origins, or remove allowCredentials'
                  rule: '!self.?allowCredentials.orValue(false) || !(''*'' in self.allowOrigins)'
              countPer:
                description: |-
                  countPer says which targets share a counter. With Target, each has its own. With Namespace, those
                  of one namespace share, and with Policy, all do. It is required with targetSelectors, and otherwise
                  the default is Policy. Changing it starts new counters.
                enum:
                - Target
                - Namespace
                - Policy
                type: string
              enforcerRef:
                description: |-
                  enforcerRef names the RateLimitEnforcer that runs this policy. For a Proxy or Check policy, the default
                  is the one named "default" in this namespace. For any other it is the one named "shared" in the
                  manager's. The manager creates either if it does not exist.
                properties:
                  name:
                    description: name is the enforcer's name.
                    maxLength: 37
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: |-
                      namespace is the enforcer's namespace, by default the policy's or, for a cluster policy, the
                      manager's. A Proxy policy may not set it, and the enforcer's allowedNamespaces must admit the policy.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              exempt:
                description: exempt selects requests that this policy neither limits
                  nor charges. Any entry may match.
                items:
                  description: |-
                    Match selects requests. All of its fields must hold. Paths are compared after normalising,
                    so no other spelling of a path slips past.
                  properties:
                    expression:
                      description: |-
                        expression must be true, such as request.body.channel == "sms". If it fails, a limit matches,
                        and an exemption or a tier does not.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    hosts:
                      description: hosts are host names without a port. Any of them
                        matches. A leading "*." stands for one or more labels.
                      items:
                        maxLength: 253
                        pattern: ^(\*\.)?[-_a-zA-Z0-9]+(\.[-_a-zA-Z0-9]+)*\.?$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    methods:
                      description: |-
                        methods are HTTP methods, such as GET and POST. Any of them matches. HEAD counts as GET,
                        unless the policy names HEAD somewhere.
                      items:
                        maxLength: 32
                        pattern: ^[a-zA-Z][-_a-zA-Z]*$
                        type: string
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    path:
                      description: |-
                        path is an exact path, without a query. A segment written {name} matches any one segment,
                        and the source PathParam reads it.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: must start with /
                        rule: self.startsWith('/')
                    pathPrefix:
                      description: 'pathPrefix matches whole leading segments: /api
                        matches /api and /api/users, not /apis.'
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: must start with /
                        rule: self.startsWith('/')
                    pathRegex:
                      description: |-
                        pathRegex is an RE2 expression. It must match the whole path, unless it starts with ^ or
                        ends with $. The source PathParam reads its named groups.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    sourceCIDRs:
                      description: sourceCIDRs are CIDRs or addresses. Any that holds
                        the client's address matches.
                      items:
                        maxLength: 43
                        type: string
                        x-kubernetes-validations:
                        - message: must be a CIDR such as 10.0.0.0/8 or 2001:db8::/32,
                            or one address
                          rule: 'self.contains(''/'') ? isCIDR(self) : isIP(self)'
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    where:
                      description: where tests other parts of the request. All of
                        its entries must hold.
                      items:
                        description: Where tests one value of a request with one of
                          in, notIn, regex and present.
                        properties:
                          from:
                            description: |-
                              from is the part of the request. JWTClaim needs spec.jwt or a gateway that verifies tokens, Consumer needs spec.consumers, and
                              Attribute, which an application or an RLS descriptor gives, needs integration: Check. Body is a value in a
                              JSON body or a form, and Model is the language model that the request calls. Expression is for keys alone.
                            enum:
                            - ClientIP
                            - Host
                            - Method
                            - Path
                            - Consumer
                            - Header
                            - Query
                            - Cookie
                            - PathParam
                            - JWTClaim
                            - Attribute
                            - Body
                            - Model
                            - Expression
                            type: string
                          in:
                            description: in holds if the value is one of these.
                            items:
                              maxLength: 1024
                              minLength: 1
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          name:
                            description: |-
                              name says which Header, Query, Cookie, PathParam, JWTClaim or Attribute. For Body it is a JSON pointer,
                              such as /phone. The other sources take none.
                            maxLength: 256
                            minLength: 1
                            type: string
                          notIn:
                            description: notIn holds if the value is none of these,
                              or is missing.
                            items:
                              maxLength: 1024
                              minLength: 1
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          present:
                            description: present holds, if true, when the request
                              has the value and, if false, when it has not.
                            type: boolean
                          regex:
                            description: regex is an RE2 expression. It must match
                              the whole value, unless it starts with ^ or ends with
                              $.
                            maxLength: 1024
                            minLength: 1
                            type: string
                        required:
                        - from
                        type: object
                        x-kubernetes-validations:
                        - message: set exactly one of in, notIn, regex and present
                          rule: '(has(self.__in__) ? 1 : 0) + (has(self.notIn) ? 1
                            : 0) + (has(self.regex) ? 1 : 0) + (has(self.present)
                            ? 1 : 0) == 1'
                        - fieldPath: .from
                          message: write the test in the match's own expression
                          rule: self.from != 'Expression'
                        - message: Header, Query, Cookie, PathParam, JWTClaim, Attribute
                            and Body need a name, and the other sources take none
                          rule: has(self.name) != (self.from in ['ClientIP', 'Host',
                            'Method', 'Path', 'Consumer', 'Model', 'Expression'])
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  type: object
                  x-kubernetes-validations:
                  - message: 'an empty entry is not allowed: give it a field, such
                      as pathPrefix: / for every path'
                    rule: has(self.path) || has(self.pathPrefix) || has(self.pathRegex)
                      || has(self.methods) || has(self.hosts) || has(self.sourceCIDRs)
                      || has(self.where) || has(self.expression)
                  - message: 'set only one of path, pathPrefix and pathRegex: list
                      several entries to match any of them'
                    rule: 'has(self.path) ? !has(self.pathPrefix) && !has(self.pathRegex)
                      : !has(self.pathPrefix) || !has(self.pathRegex)'
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              integration:
                description: |-
                  integration says how requests reach the enforcer. With Proxy, the default, clients call the
                  front Service. With InPlace, they call the Service itself, whose new pods get a sidecar that asks.
                  With Check, a gateway or an application asks, and no Service need exist. For routes and Gateways
                  it is always Gateway, and the manager has the gateway ask.
                enum:
                - Proxy
                - Check
                - Gateway
                - InPlace
                type: string
              jwt:
                description: |-
                  jwt says how to verify a request's token. The source JWTClaim needs it. A token that fails
                  counts as no token.
                properties:
                  audiences:
                    description: audiences must include one of the token's aud values.
                      Without it, any audience passes.
                    items:
                      maxLength: 512
                      minLength: 1
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  issuer:
                    description: issuer must equal the token's iss claim.
                    maxLength: 1024
                    minLength: 1
                    type: string
                  jwks:
                    description: jwks is a JSON Web Key Set of public keys, as a string.
                    maxLength: 65536
                    minLength: 1
                    type: string
                  jwksURI:
                    description: |-
                      jwksURI is where the enforcer fetches the issuer's public keys. It follows no redirects.
                      With an enforcer in another namespace, the host must be among that enforcer's jwksHosts.
                      Degraded reports keys that cannot be fetched.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be a URL that starts with https:// or http://
                      rule: self.startsWith('https://') || self.startsWith('http://')
                  token:
                    description: |-
                      token says where a request carries its token: a Header, Query, Cookie or Attribute. The default
                      is the Authorization header. A scheme before the token, such as Bearer, is ignored.
                    properties:
                      from:
                        description: |-
                          from is the part of the request. JWTClaim needs spec.jwt or a gateway that verifies tokens, Consumer needs spec.consumers, and
                          Attribute, which an application or an RLS descriptor gives, needs integration: Check. Body is a value in a
                          JSON body or a form, and Model is the language model that the request calls. Expression is for keys alone.
                        enum:
                        - ClientIP
                        - Host
                        - Method
                        - Path
                        - Consumer
                        - Header
                        - Query
                        - Cookie
                        - PathParam
                        - JWTClaim
                        - Attribute
                        - Body
                        - Model
                        - Expression
                        type: string
                      name:
                        description: |-
                          name says which Header, Query, Cookie, PathParam, JWTClaim or Attribute. For Body it is a JSON pointer,
                          such as /phone. The other sources take none.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - from
                    type: object
                    x-kubernetes-validations:
                    - message: a token comes from a Header, Query, Cookie or Attribute
                      rule: self.from in ['Header', 'Query', 'Cookie', 'Attribute']
                    - message: Header, Query, Cookie, PathParam, JWTClaim, Attribute
                        and Body need a name, and the other sources take none
                      rule: has(self.name) != (self.from in ['ClientIP', 'Host', 'Method',
                        'Path', 'Consumer', 'Model', 'Expression'])
                required:
                - issuer
                type: object
                x-kubernetes-validations:
                - message: set exactly one of jwksURI and jwks
                  rule: has(self.jwksURI) != has(self.jwks)
              jwtProvider:
                description: |-
                  jwtProvider names the gateway's JWT provider whose claims JWTClaim reads, in a policy on a route
                  or a Gateway that has no jwt of its own. It is needed only if the gateway has several providers.
                maxLength: 253
                minLength: 1
                type: string
              limits:
                description: |-
                  limits are the rules. Every one that matches a request applies, and a denied request is
                  charged to none.
                items:
                  description: |-
                    Limit is one rule of a policy. Its counters are named by namespace, policy name, limit name,
                    algorithm, window, anchor, unit and key, so an edit of anything else keeps what has been used.
                  properties:
                    algorithm:
                      description: |-
                        algorithm is the way of counting.

                        TokenBucket holds burst tokens, starts full, and refills limit per window continuously.

                        LeakyBucket lets one request out every window/limit. The others wait their turn.

                        FixedWindow admits limit per window, which starts at a key's first request or follows calendar.

                        SlidingWindowLog admits at most limit in any span of window, exactly.

                        SlidingWindowCounter keeps two counters, and weights the earlier one by its overlap.

                        Concurrency admits at most limit in flight, over all replicas.
                      enum:
                      - TokenBucket
                      - LeakyBucket
                      - FixedWindow
                      - SlidingWindowLog
                      - SlidingWindowCounter
                      - Concurrency
                      type: string
                    ban:
                      description: ban blocks a key that keeps being denied, on the
                        requests that this limit matches.
                      properties:
                        afterDenials:
                          description: afterDenials is how many denials by this limit
                            start a ban.
                          format: int64
                          maximum: 1000000
                          minimum: 1
                          type: integer
                        duration:
                          description: duration is how long the ban lasts, from 1ms
                            to 366d.
                          maxLength: 24
                          type: string
                          x-kubernetes-validations:
                          - message: must be at least 1ms
                            rule: '!self.matches(''^(0+[a-z]+)+$'')'
                          - message: must be a duration of at most 366d in whole d,
                              h, m, s and ms, such as 500ms, 90s, 1h30m or 7d
                            rule: 'size(self) > 0 && self.matches(''^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$'')
                              && (self.contains(''d'') ? int(self.find(''[0-9]+''))
                              <= 366 && timestamp(int(self.find(''[0-9]+'')) * 86400)
                              + duration(''0s'' + self.substring(self.indexOf(''d'')
                              + 1)) <= timestamp(366 * 86400) : duration(self) <=
                              duration(''8784h''))'
                        within:
                          description: within is the span in which they must fall,
                            from 1ms to 366d.
                          maxLength: 24
                          type: string
                          x-kubernetes-validations:
                          - message: must be at least 1ms
                            rule: '!self.matches(''^(0+[a-z]+)+$'')'
                          - message: must be a duration of at most 366d in whole d,
                              h, m, s and ms, such as 500ms, 90s, 1h30m or 7d
                            rule: 'size(self) > 0 && self.matches(''^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$'')
                              && (self.contains(''d'') ? int(self.find(''[0-9]+''))
                              <= 366 && timestamp(int(self.find(''[0-9]+'')) * 86400)
                              + duration(''0s'' + self.substring(self.indexOf(''d'')
                              + 1)) <= timestamp(366 * 86400) : duration(self) <=
                              duration(''8784h''))'
                      required:
                      - afterDenials
                      - duration
                      - within
                      type: object
                    budget:
                      description: |-
                        budget is the money that each key may spend on calls to a language model, such as "50.00", up to
                        1000000. It takes the place of limit and unit, and needs prices in spec.llm.
                      maxLength: 14
                      pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                      type: string
                    burst:
                      description: burst is how many tokens a TokenBucket holds or,
                        with a budget, how many millionths. The default is limit.
                      format: int64
                      maximum: 1000000000000
                      minimum: 1
                      type: integer
                    calendar:
                      description: calendar aligns a FixedWindow to the clock or the
                        calendar, in place of window.
                      properties:
                        anchor:
                          description: |-
                            anchor says on which day a Week, Month or Year starts. With Calendar, the default, that is Monday,
                            the 1st or 1 January. With Consumer it follows each consumer's periodStart, if it has one, and a
                            month that lacks that day starts its period on its last.
                          enum:
                          - Calendar
                          - Consumer
                          type: string
                        period:
                          description: period is Minute, Hour, Day, Week, Month or
                            Year. Days start at midnight, and weeks on Monday.
                          enum:
                          - Minute
                          - Hour
                          - Day
                          - Week
                          - Month
                          - Year
                          type: string
                        timeZone:
                          description: timeZone is an IANA name, such as Europe/Berlin.
                            The default is UTC.
                          maxLength: 64
                          minLength: 1
                          type: string
                      required:
                      - period
                      type: object
                      x-kubernetes-validations:
                      - fieldPath: .anchor
                        message: 'a consumer''s periodStart is a date, so it can only
                          move a Week, Month or Year: remove anchor'
                        rule: self.?anchor.orValue('Calendar') != 'Consumer' || self.period
                          in ['Week', 'Month', 'Year']
                    costs:
                      description: costs prices requests. The first entry that matches
                        wins, and other requests cost 1.
                      items:
                        description: Cost prices some requests.
                        properties:
                          expression:
                            description: |-
                              expression works the cost out, in place of value, such as size(request.body.recipients).
                              A request for which it fails gets 400.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          match:
                            description: match selects the requests. Any entry may
                              match. With an expression it may be left out, for every
                              request.
                            items:
                              description: |-
                                Match selects requests. All of its fields must hold. Paths are compared after normalising,
                                so no other spelling of a path slips past.
                              properties:
                                expression:
                                  description: |-
                                    expression must be true, such as request.body.channel == "sms". If it fails, a limit matches,
                                    and an exemption or a tier does not.
                                  maxLength: 2048
                                  minLength: 1
                                  type: string
                                hosts:
                                  description: hosts are host names without a port.
                                    Any of them matches. A leading "*." stands for
                                    one or more labels.
                                  items:
                                    maxLength: 253
                                    pattern: ^(\*\.)?[-_a-zA-Z0-9]+(\.[-_a-zA-Z0-9]+)*\.?$
                                    type: string
                                  maxItems: 32
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                                methods:
                                  description: |-
                                    methods are HTTP methods, such as GET and POST. Any of them matches. HEAD counts as GET,
                                    unless the policy names HEAD somewhere.
                                  items:
                                    maxLength: 32
                                    pattern: ^[a-zA-Z][-_a-zA-Z]*$
                                    type: string
                                  maxItems: 16
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                                path:
                                  description: |-
                                    path is an exact path, without a query. A segment written {name} matches any one segment,
                                    and the source PathParam reads it.
                                  maxLength: 1024
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must start with /
                                    rule: self.startsWith('/')
                                pathPrefix:
                                  description: 'pathPrefix matches whole leading segments:
                                    /api matches /api and /api/users, not /apis.'
                                  maxLength: 1024
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must start with /
                                    rule: self.startsWith('/')
                                pathRegex:
                                  description: |-
                                    pathRegex is an RE2 expression. It must match the whole path, unless it starts with ^ or
                                    ends with $. The source PathParam reads its named groups.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                sourceCIDRs:
                                  description: sourceCIDRs are CIDRs or addresses.
                                    Any that holds the client's address matches.
                                  items:
                                    maxLength: 43
                                    type: string
                                    x-kubernetes-validations:
                                    - message: must be a CIDR such as 10.0.0.0/8 or
                                        2001:db8::/32, or one address
                                      rule: 'self.contains(''/'') ? isCIDR(self) :
                                        isIP(self)'
                                  maxItems: 64
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                                where:
                                  description: where tests other parts of the request.
                                    All of its entries must hold.
                                  items:
                                    description: Where tests one value of a request
                                      with one of in, notIn, regex and present.
                                    properties:
                                      from:
                                        description: |-
                                          from is the part of the request. JWTClaim needs spec.jwt or a gateway that verifies tokens, Consumer needs spec.consumers, and
                                          Attribute, which an application or an RLS descriptor gives, needs integration: Check. Body is a value in a
                                          JSON body or a form, and Model is the language model that the request calls. Expression is for keys alone.
                                        enum:
                                        - ClientIP
                                        - Host
                                        - Method
                                        - Path
                                        - Consumer
                                        - Header
                                        - Query
                                        - Cookie
                                        - PathParam
                                        - JWTClaim
                                        - Attribute
                                        - Body
                                        - Model
                                        - Expression
                                        type: string
                                      in:
                                        description: in holds if the value is one
                                          of these.
                                        items:
                                          maxLength: 1024
                                          minLength: 1
                                          type: string
                                        maxItems: 256
                                        minItems: 1
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      name:
                                        description: |-
                                          name says which Header, Query, Cookie, PathParam, JWTClaim or Attribute. For Body it is a JSON pointer,
                                          such as /phone. The other sources take none.
                                        maxLength: 256
                                        minLength: 1
                                        type: string
                                      notIn:
                                        description: notIn holds if the value is none
                                          of these, or is missing.
                                        items:
                                          maxLength: 1024
                                          minLength: 1
                                          type: string
                                        maxItems: 256
                                        minItems: 1
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      present:
                                        description: present holds, if true, when
                                          the request has the value and, if false,
                                          when it has not.
                                        type: boolean
                                      regex:
                                        description: regex is an RE2 expression. It
                                          must match the whole value, unless it starts
                                          with ^ or ends with $.
                                        maxLength: 1024
                                        minLength: 1
                                        type: string
                                    required:
                                    - from
                                    type: object
                                    x-kubernetes-validations:
                                    - message: set exactly one of in, notIn, regex
                                        and present
                                      rule: '(has(self.__in__) ? 1 : 0) + (has(self.notIn)
                                        ? 1 : 0) + (has(self.regex) ? 1 : 0) + (has(self.present)
                                        ? 1 : 0) == 1'
                                    - fieldPath: .from
                                      message: write the test in the match's own expression
                                      rule: self.from != 'Expression'
                                    - message: Header, Query, Cookie, PathParam, JWTClaim,
                                        Attribute and Body need a name, and the other
                                        sources take none
                                      rule: has(self.name) != (self.from in ['ClientIP',
                                        'Host', 'Method', 'Path', 'Consumer', 'Model',
                                        'Expression'])
                                  maxItems: 8
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-validations:
                              - message: 'an empty entry is not allowed: give it a
                                  field, such as pathPrefix: / for every path'
                                rule: has(self.path) || has(self.pathPrefix) || has(self.pathRegex)
                                  || has(self.methods) || has(self.hosts) || has(self.sourceCIDRs)
                                  || has(self.where) || has(self.expression)
                              - message: 'set only one of path, pathPrefix and pathRegex:
                                  list several entries to match any of them'
                                rule: 'has(self.path) ? !has(self.pathPrefix) && !has(self.pathRegex)
                                  : !has(self.pathPrefix) || !has(self.pathRegex)'
                            maxItems: 4
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          value:
                            description: |-
                              value is how much of the allowance each takes. 0 makes them free. A request that costs more
                              than the whole allowance gets a denial that says so.
                            format: int64
                            maximum: 1000000000000
                            minimum: 0
                            type: integer
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .match
                          message: 'say which requests have this cost, such as match:
                            [{pathPrefix: /}] for all'
                          reason: FieldValueRequired
                          rule: has(self.match) || has(self.expression)
                        - fieldPath: .value
                          message: set what these requests cost, or 0 to make them
                            free
                          reason: FieldValueRequired
                          rule: has(self.value) || has(self.expression)
                        - fieldPath: .expression
                          message: 'expression takes the place of value: remove one
                            of them'
                          rule: '!has(self.value) || !has(self.expression)'
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    countStatusClasses:
                      description: |-
                        countStatusClasses are whole classes of statuses that count, such as 2xx. A response counts if
                        it is in one of these or in countStatuses.
                      items:
                        description: StatusClass is the hundred HTTP statuses that
                          start with one digit.
                        enum:
                        - 1xx
                        - 2xx
                        - 3xx
                        - 4xx
                        - 5xx
                        type: string
                      maxItems: 5
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    countStatuses:
                      description: |-
                        countStatuses are the response statuses that count. A request is charged up front, and
                        refunded for any other status. By default all count. Gateways never show Headgate the
                        response, so they skip the limit, which Degraded reports.
                      items:
                        format: int32
                        maximum: 599
                        minimum: 100
                        type: integer
                      maxItems: 128
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    history:
                      description: |-
                        history keeps the requests, cost and denials of each key and day in Redis, also for unlimited
                        tiers. A managed Redis needs storage for it. By default none is kept.
                      properties:
                        retention:
                          description: retention is how long a day's figures are kept
                            at least, from 1d to 366d. They go a month at a time.
                          maxLength: 24
                          type: string
                          x-kubernetes-validations:
                          - message: must be a number of days, such as 100d
                            rule: self.matches('^[1-9][0-9]*d$')
                          - message: must be a duration of at most 366d in whole d,
                              h, m, s and ms, such as 500ms, 90s, 1h30m or 7d
                            rule: 'size(self) > 0 && self.matches(''^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$'')
                              && (self.contains(''d'') ? int(self.find(''[0-9]+''))
                              <= 366 && timestamp(int(self.find(''[0-9]+'')) * 86400)
                              + duration(''0s'' + self.substring(self.indexOf(''d'')
                              + 1)) <= timestamp(366 * 86400) : duration(self) <=
                              duration(''8784h''))'
                      required:
                      - retention
                      type: object
                    key:
                      description: |-
                        key says whose allowance a request spends. Each combination of its parts has a counter.
                        The default is one counter for all.
                      items:
                        description: KeyPart is one part of a counter's key.
                        properties:
                          display:
                            description: |-
                              display says how the value appears in status, logs and the CLI. The default is Hashed for
                              Header, Query, Cookie, Body and Expression, which often hold secrets, and Plain for the others.
                            enum:
                            - Plain
                            - Hashed
                            type: string
                          expression:
                            description: 'expression gives the value, for from: Expression.
                              If it fails, the part is missing.'
                            maxLength: 2048
                            minLength: 1
                            type: string
                          from:
                            description: |-
                              from is the part of the request. JWTClaim needs spec.jwt or a gateway that verifies tokens, Consumer needs spec.consumers, and
                              Attribute, which an application or an RLS descriptor gives, needs integration: Check. Body is a value in a
                              JSON body or a form, and Model is the language model that the request calls. Expression is for keys alone.
                            enum:
                            - ClientIP
                            - Host
                            - Method
                            - Path
                            - Consumer
                            - Header
                            - Query
                            - Cookie
                            - PathParam
                            - JWTClaim
                            - Attribute
                            - Body
                            - Model
                            - Expression
                            type: string
                          ignoreCase:
                            description: |-
                              ignoreCase gives one counter to values that differ only in letter case or in the spaces around
                              them, as email addresses and user names do. Changing it starts new counters.
                            type: boolean
                          name:
                            description: |-
                              name says which Header, Query, Cookie, PathParam, JWTClaim or Attribute. For Body it is a JSON pointer,
                              such as /phone. The other sources take none.
                            maxLength: 256
                            minLength: 1
                            type: string
                        required:
                        - from
                        type: object
                        x-kubernetes-validations:
                        - fieldPath: .expression
                          message: 'from: Expression needs an expression, and the
                            other sources take none'
                          rule: has(self.expression) == (self.from == 'Expression')
                        - message: Header, Query, Cookie, PathParam, JWTClaim, Attribute
                            and Body need a name, and the other sources take none
                          rule: has(self.name) != (self.from in ['ClientIP', 'Host',
                            'Method', 'Path', 'Consumer', 'Model', 'Expression'])
                      maxItems: 8
                      type: array
                      x-kubernetes-list-type: atomic
                    limit:
                      description: |-
                        limit is the allowance of each key, in requests or in units of cost. 0 blocks every request
                        that matches. For SlidingWindowLog and Concurrency it is at most 10000. It is required,
                        unless the limit has a budget.
                      format: int64
                      maximum: 1000000000000
                      minimum: 0
                      type: integer
                    match:
                      description: |-
                        match selects the requests that the limit applies to. Any entry may match. The default is
                        every request.
                      items:
                        description: |-
                          Match selects requests. All of its fields must hold. Paths are compared after normalising,
                          so no other spelling of a path slips past.
                        properties:
                          expression:
                            description: |-
                              expression must be true, such as request.body.channel == "sms". If it fails, a limit matches,
                              and an exemption or a tier does not.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          hosts:
                            description: hosts are host names without a port. Any
                              of them matches. A leading "*." stands for one or more
                              labels.
                            items:
                              maxLength: 253
                              pattern: ^(\*\.)?[-_a-zA-Z0-9]+(\.[-_a-zA-Z0-9]+)*\.?$
                              type: string
                            maxItems: 32
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          methods:
                            description: |-
                              methods are HTTP methods, such as GET and POST. Any of them matches. HEAD counts as GET,
                              unless the policy names HEAD somewhere.
                            items:
                              maxLength: 32
                              pattern: ^[a-zA-Z][-_a-zA-Z]*$
                              type: string
                            maxItems: 16
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          path:
                            description: |-
                              path is an exact path, without a query. A segment written {name} matches any one segment,
                              and the source PathParam reads it.
                            maxLength: 1024
                            type: string
                            x-kubernetes-validations:
                            - message: must start with /
                              rule: self.startsWith('/')
                          pathPrefix:
                            description: 'pathPrefix matches whole leading segments:
                              /api matches /api and /api/users, not /apis.'
                            maxLength: 1024
                            type: string
                            x-kubernetes-validations:
                            - message: must start with /
                              rule: self.startsWith('/')
                          pathRegex:
                            description: |-
                              pathRegex is an RE2 expression. It must match the whole path, unless it starts with ^ or
                              ends with $. The source PathParam reads its named groups.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          sourceCIDRs:
                            description: sourceCIDRs are CIDRs or addresses. Any that
                              holds the client's address matches.
                            items:
                              maxLength: 43
                              type: string
                              x-kubernetes-validations:
                              - message: must be a CIDR such as 10.0.0.0/8 or 2001:db8::/32,
                                  or one address
                                rule: 'self.contains(''/'') ? isCIDR(self) : isIP(self)'
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          where:
                            description: where tests other parts of the request. All
                              of its entries must hold.
                            items:
                              description: Where tests one value of a request with
                                one of in, notIn, regex and present.
                              properties:
                                from:
                                  description: |-
                                    from is the part of the request. JWTClaim needs spec.jwt or a gateway that verifies tokens, Consumer needs spec.consumers, and
                                    Attribute, which an application or an RLS descriptor gives, needs integration: Check. Body is a value in a
                                    JSON body or a form, and Model is the language model that the request calls. Expression is for keys alone.
                                  enum:
                                  - ClientIP
                                  - Host
                                  - Method
                                  - Path
                                  - Consumer
                                  - Header
                                  - Query
                                  - Cookie
                                  - PathParam
                                  - JWTClaim
                                  - Attribute
                                  - Body
                                  - Model
                                  - Expression
                                  type: string
                                in:
                                  description: in holds if the value is one of these.
                                  items:
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  maxItems: 256
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  description: |-
                                    name says which Header, Query, Cookie, PathParam, JWTClaim or Attribute. For Body it is a JSON pointer,
                                    such as /phone. The other sources take none.
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                notIn:
                                  description: notIn holds if the value is none of
                                    these, or is missing.
                                  items:
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  maxItems: 256
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                                present:
                                  description: present holds, if true, when the request
                                    has the value and, if false, when it has not.
                                  type: boolean
                                regex:
                                  description: regex is an RE2 expression. It must
                                    match the whole value, unless it starts with ^
                                    or ends with $.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                              required:
                              - from
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of in, notIn, regex and present
                                rule: '(has(self.__in__) ? 1 : 0) + (has(self.notIn)
                                  ? 1 : 0) + (has(self.regex) ? 1 : 0) + (has(self.present)
                                  ? 1 : 0) == 1'
                              - fieldPath: .from
                                message: write the test in the match's own expression
                                rule: self.from != 'Expression'
                              - message: Header, Query, Cookie, PathParam, JWTClaim,
                                  Attribute and Body need a name, and the other sources
                                  take none
                                rule: has(self.name) != (self.from in ['ClientIP',
                                  'Host', 'Method', 'Path', 'Consumer', 'Model', 'Expression'])
                            maxItems: 8
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                        x-kubernetes-validations:
                        - message: 'an empty entry is not allowed: give it a field,
                            such as pathPrefix: / for every path'
                          rule: has(self.path) || has(self.pathPrefix) || has(self.pathRegex)
                            || has(self.methods) || has(self.hosts) || has(self.sourceCIDRs)
                            || has(self.where) || has(self.expression)
                        - message: 'set only one of path, pathPrefix and pathRegex:
                            list several entries to match any of them'
                          rule: 'has(self.path) ? !has(self.pathPrefix) && !has(self.pathRegex)
                            : !has(self.pathPrefix) || !has(self.pathRegex)'
                      maxItems: 32
                      type: array
                      x-kubernetes-list-type: atomic
                    maxDelay:
                      description: |-
                        maxDelay is the longest that a LeakyBucket makes a request wait, from 0s to 5m. One that
                        would wait longer is denied. The default is 5s.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be at most 5m
                        rule: '!self.matches(''[1-9][0-9]*d'') && duration(''0s''
                          + self.substring(self.indexOf(''d'') + 1)) <= duration(''5m'')'
                      - message: must be a duration of at most 366d in whole d, h,
                          m, s and ms, such as 500ms, 90s, 1h30m or 7d
                        rule: 'size(self) > 0 && self.matches(''^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$'')
                          && (self.contains(''d'') ? int(self.find(''[0-9]+'')) <=
                          366 && timestamp(int(self.find(''[0-9]+'')) * 86400) + duration(''0s''
                          + self.substring(self.indexOf(''d'') + 1)) <= timestamp(366
                          * 86400) : duration(self) <= duration(''8784h''))'
                    mode:
                      description: mode is Enforce, the default, Shadow or Disabled.
                        The milder of this and the policy's mode wins.
                      enum:
                      - Enforce
                      - Shadow
                      - Disabled
                      type: string
                    name:
                      description: name identifies the limit in status, headers and
                        denials. Renaming it starts new counters.
                      maxLength: 63
                      pattern: ^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                    notifyAtPercent:
                      description: |-
                        notifyAtPercent sends an event when a key has used this much of a FixedWindow's allowance, once
                        for each key and period. The enforcer needs spec.notifications, and Degraded reports one without.
                      items:
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    onStoreError:
                      description: onStoreError is Local, Allow or Deny. The default
                        is the policy's.
                      enum:
                      - Local
                      - Allow
                      - Deny
                      type: string
                    prefetch:
                      description: |-
                        prefetch lets each replica take allowance for a busy key from Redis ahead of need, and spend it
                        without a round trip. It never admits more than Redis gave, but may deny early by what other
                        replicas hold, and a bucket's burst may be larger by that much. It is for TokenBucket and FixedWindow.
                      type: boolean
                    queueSize:
                      description: |-
                        queueSize is how many requests of one key may wait in a LeakyBucket. By default only
                        maxDelay bounds the queue.
                      format: int64
                      maximum: 1000000
                      minimum: 1
                      type: integer
                    responseCost:
                      description: |-
                        responseCost says where a response states its cost. That replaces the up-front cost, and may
                        overdraw. When the response names none, the up-front cost stands. Gateways never show
                        Headgate the response, so they skip the limit, which Degraded reports.
                      properties:
                        expression:
                          description: |-
                            expression works the cost out, and may also read response.status, response.headers and
                            response.body, such as size(response.body.results). If it fails, the up-front cost stands.
                          maxLength: 2048
                          minLength: 1
                          type: string
                        header:
                          description: header names a response header that holds the
                            cost as a number.
                          maxLength: 128
                          pattern: ^[-_.a-zA-Z0-9]+$
                          type: string
                        jsonPointers:
                          description: |-
                            jsonPointers locate numbers in a JSON body or in each item of a stream, such as
                            /usage/total_tokens (RFC 6901). The cost is their sum. Tokens that an answer states under the
                            names of two LLM APIs count once.
                          items:
                            maxLength: 256
                            type: string
                            x-kubernetes-validations:
                            - message: must be a JSON pointer such as /usage/total_tokens,
                                with ~0 for ~ and ~1 for / in a name
                              rule: self.matches('^(/([^~/]|~[01])*)+$')
                          maxItems: 32
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: set
                      type: object
                      x-kubernetes-validations:
                      - message: set exactly one of header, jsonPointers and expression
                        rule: '(has(self.header) ? 1 : 0) + (has(self.jsonPointers)
                          ? 1 : 0) + (has(self.expression) ? 1 : 0) == 1'
                    tiers:
                      description: |-
                        tiers gives tiers from spec.tiers their own figures. Other requests get the limit's own.
                        A key that changes tier keeps what it has used.
                      items:
                        description: TierFigures replaces a limit's figures for one
                          tier.
                        properties:
                          budget:
                            description: budget takes the place of limit, if the limit
                              itself has a budget.
                            maxLength: 14
                            pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                            type: string
                          burst:
                            description: burst is how many tokens a TokenBucket holds
                              in this tier. The default is the tier's limit.
                            format: int64
                            maximum: 1000000000000
                            minimum: 1
                            type: integer
                          limit:
                            description: limit is the allowance of each key in this
                              tier. 0 blocks.
                            format: int64
                            maximum: 1000000000000
                            minimum: 0
                            type: integer
                          name:
                            description: name is a tier from spec.tiers.
                            maxLength: 63
                            pattern: ^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$
                            type: string
                          unlimited:
                            description: unlimited frees the tier from this limit.
                            type: boolean
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: 'set either limit, with an optional burst, or unlimited:
                            true'
                          rule: 'has(self.unlimited) && self.unlimited ? !has(self.limit)
                            && !has(self.budget) && !has(self.burst) : has(self.limit)
                            || has(self.budget)'
                      maxItems: 32
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    unit:
                      description: |-
                        unit is what limit counts: Requests, the default, or the Tokens, InputTokens or OutputTokens of
                        calls to a language model. Input includes cached tokens, and output includes reasoning.
                      enum:
                      - Requests
                      - Tokens
                      - InputTokens
                      - OutputTokens
                      type: string
                    whenKeyMissing:
                      description: |-
                        whenKeyMissing says what happens to a request that lacks a part of key. With ClientIP, the
                        default, it is counted by its address. Skip leaves it out of this limit, and Deny answers 403.
                      enum:
                      - ClientIP
                      - Skip
                      - Deny
                      type: string
                    window:
                      description: |-
                        window is the span that limit covers, from 1ms to 366d, such as 500ms, 90s, 1h30m or 7d.
                        It is required, except with calendar and for Concurrency, which take none.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be at least 1ms
                        rule: '!self.matches(''^(0+[a-z]+)+$'')'
                      - message: must be a duration of at most 366d in whole d, h,
                          m, s and ms, such as 500ms, 90s, 1h30m or 7d
                        rule: 'size(self) > 0 && self.matches(''^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$'')
                          && (self.contains(''d'') ? int(self.find(''[0-9]+'')) <=
                          366 && timestamp(int(self.find(''[0-9]+'')) * 86400) + duration(''0s''
                          + self.substring(self.indexOf(''d'') + 1)) <= timestamp(366
                          * 86400) : duration(self) <= duration(''8784h''))'
                  required:
                  - algorithm
                  - name
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .window
                    message: set a window, such as 1m
                    reason: FieldValueRequired
                    rule: self.algorithm == 'Concurrency' || has(self.window) || has(self.calendar)
                  - fieldPath: .window
                    message: 'Concurrency counts requests in flight: remove window'
                    rule: self.algorithm != 'Concurrency' || !has(self.window)
                  - fieldPath: .calendar
                    message: 'calendar is for FixedWindow: use that algorithm or remove
                      calendar'
                    rule: '!has(self.calendar) || self.algorithm == ''FixedWindow'''
                  - fieldPath: .calendar
                    message: 'calendar takes the place of window: remove one of them'
                    rule: '!has(self.calendar) || !has(self.window)'
                  - message: 'burst is for TokenBucket: use that algorithm or remove
                      burst'
                    rule: self.algorithm == 'TokenBucket' || (!has(self.burst) &&
                      (!has(self.tiers) || self.tiers.all(t, !has(t.burst))))
                  - message: 'maxDelay and queueSize are for LeakyBucket: use that
                      algorithm or remove them'
                    rule: self.algorithm == 'LeakyBucket' || (!has(self.maxDelay)
                      && !has(self.queueSize))
                  - message: 'SlidingWindowLog and Concurrency keep an entry per request,
                      so limit is at most 10000: lower it or use SlidingWindowCounter'
                    rule: '!(self.algorithm in [''SlidingWindowLog'', ''Concurrency''])
                      || ((!has(self.limit) || self.limit <= 10000) && (!has(self.tiers)
                      || self.tiers.all(t, !has(t.limit) || t.limit <= 10000)))'
                  - message: 'a request takes one Concurrency slot until it ends:
                      remove costs, responseCost and countStatuses'
                    rule: self.algorithm != 'Concurrency' || (!has(self.costs) &&
                      !has(self.responseCost) && !has(self.countStatuses))
                  - message: 'a request takes one Concurrency slot until it ends:
                      remove countStatusClasses'
                    rule: self.algorithm != 'Concurrency' || !has(self.countStatusClasses)
                  - fieldPath: .ban
                    message: 'a ban on a shared counter would block every client:
                      set key'
                    rule: '!has(self.ban) || (has(self.key) && size(self.key) > 0)'
                  - fieldPath: .limit
                    message: set how many requests to allow, or 0 to block them all
                    reason: FieldValueRequired
                    rule: has(self.limit) || has(self.budget)
                  - fieldPath: .budget
                    message: 'budget takes the place of limit and unit: remove those,
                      or remove budget'
                    rule: '!has(self.budget) || !has(self.limit) && !has(self.unit)'
                  - fieldPath: .tiers
                    message: 'a limit and its tiers count the same thing: write budget
                      in all of them, or in none'
                    rule: '!has(self.tiers) || self.tiers.all(t, has(self.budget)
                      ? !has(t.limit) : !has(t.budget))'
                  - fieldPath: .budget
                    message: 'SlidingWindowLog and Concurrency cannot count money:
                      use FixedWindow or SlidingWindowCounter'
                    rule: '!has(self.budget) || !(self.algorithm in [''SlidingWindowLog'',
                      ''Concurrency''])'
                  - fieldPath: .unit
                    message: 'Concurrency counts requests in flight: remove unit'
                    rule: self.algorithm != 'Concurrency' || self.?unit.orValue('Requests')
                      == 'Requests'
                  - message: 'tokens and money are read from the model call: remove
                      costs and responseCost'
                    rule: '!has(self.budget) && self.?unit.orValue(''Requests'') ==
                      ''Requests'' || !has(self.costs) && !has(self.responseCost)'
                  - fieldPath: .history
                    message: 'Concurrency charges nothing that lasts: keep history
                      on another limit'
                    rule: '!has(self.history) || self.algorithm != ''Concurrency'''
                  - fieldPath: .notifyAtPercent
                    message: 'a threshold is reached once in a period, which only
                      FixedWindow has: use that algorithm or remove notifyAtPercent'
                    rule: '!has(self.notifyAtPercent) || self.algorithm == ''FixedWindow'''
                  - fieldPath: .calendar.anchor
                    message: 'each consumer''s period needs a counter of its own:
                      add {from: Consumer} to key'
                    rule: self.?calendar.?anchor.orValue('Calendar') != 'Consumer'
                      || has(self.key) && self.key.exists(k, k.from == 'Consumer')
                  - fieldPath: .prefetch
                    message: 'prefetch is for TokenBucket and FixedWindow: use one
                      of those or remove prefetch'
                    rule: '!self.?prefetch.orValue(false) || self.algorithm in [''TokenBucket'',
                      ''FixedWindow'']'
                  - fieldPath: .prefetch
                    message: 'history, notifyAtPercent, ban, responseCost, countStatuses,
                      tokens and money need each charge in Redis: remove prefetch,
                      or move them to another limit'
                    rule: '!self.?prefetch.orValue(false) || !(has(self.history) ||
                      has(self.notifyAtPercent) || has(self.ban) || has(self.responseCost)
                      || has(self.countStatuses) || has(self.countStatusClasses) ||
                      has(self.budget) || self.?unit.orValue(''Requests'') != ''Requests'')'
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              llm:
                description: llm has the prices of language models, and says what
                  deposit a call to one pays.
                properties:
                  chatOutputCap:
                    description: |-
                      chatOutputCap is the member that caps a chat completion at the model server, for WorstCase. The
                      default is max_completion_tokens. Ollama and some other compatible servers heed only max_tokens.
                    enum:
                    - max_completion_tokens
                    - max_tokens
                    type: string
                  deposit:
                    description: |-
                      deposit says how much a call is charged until its usage is known. Estimate, the default, takes its
                      likely input and all of the output that it allows. WorstCase takes an upper bound, so that text
                      calls cannot overdraw a budget, and refuses the calls that have none.
                    enum:
                    - Estimate
                    - WorstCase
                    type: string
                  maxOutputTokens:
                    description: |-
                      maxOutputTokens is assumed for a call that does not cap its output. WorstCase writes it into
                      the call. The default is 4096.
                    format: int64
                    maximum: 10000000
                    minimum: 1
                    type: integer
                  prices:
                    description: prices are for a million tokens, all in one currency.
                      The first entry that matches a call wins.
                    items:
                      description: Price is what a million tokens of some models cost.
                      properties:
                        cacheWrite:
                          description: cacheWrite is the price of input that is written
                            to a cache. The default is input.
                          maxLength: 14
                          pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                          type: string
                        cachedInput:
                          description: cachedInput is the price of input that is read
                            from a cache. The default is input.
                          maxLength: 14
                          pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                          type: string
                        input:
                          description: input is the price of input that is neither
                            read from a cache nor written to one.
                          maxLength: 14
                          pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                          type: string
                        minInputTokens:
                          description: minInputTokens keeps the entry for calls with
                            at least this much input. Put it before the model's usual
                            entry.
                          format: int64
                          maximum: 1000000000000
                          minimum: 0
                          type: integer
                        model:
                          description: model is a model's name in any letter case.
                            A * stands for any text.
                          maxLength: 256
                          minLength: 1
                          type: string
                        output:
                          description: output is the price of output, reasoning included.
                            The default is input.
                          maxLength: 14
                          pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                          type: string
                      required:
                      - input
                      - model
                      type: object
                    maxItems: 1000
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  pricesFrom:
                    description: pricesFrom names a ConfigMap in this namespace, whose
                      key "prices" holds such a list in YAML.
                    properties:
                      name:
                        description: name is the object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  whenUnpriced:
                    description: |-
                      whenUnpriced says what a budget does with a call to a model that has no price. Deny, the default,
                      answers 403. HighestPrice charges each kind of token at the highest price that the list has for it.
                    enum:
                    - Deny
                    - HighestPrice
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .pricesFrom
                  message: 'pricesFrom takes the place of prices: remove one of them'
                  rule: '!has(self.prices) || !has(self.pricesFrom)'
              maxBodySize:
                anyOf:
                - type: integer
                - type: string
                description: |-
                  maxBodySize is the largest body that is read, up to 64Mi. A body is read only if a limit that could
                  match needs it, and a larger one then gets 413. The default is 1Mi.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a size of at most 64Mi, such as 4Mi
                  rule: '!quantity(string(self)).isLessThan(quantity(''1'')) && !quantity(string(self)).isGreaterThan(quantity(''64Mi''))'
              mode:
                description: |-
                  mode is Enforce, the default, Shadow or Disabled. Shadow counts and reports, and never
                  denies, delays or bans. A limit has a mode too, and the milder of the two wins.
                enum:
                - Enforce
                - Shadow
                - Disabled
                type: string
              namespaceSelector:
                description: |-
                  namespaceSelector goes by the namespace's labels. With {}, it chooses every namespace but the
                  manager's own and those whose names start with kube-.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              onStoreError:
                description: |-
                  onStoreError says what the limits do while Redis does not answer. With Local, the default,
                  each replica enforces its share of the limit from memory. Allow lets requests through, and
                  Deny answers 503. The Degraded condition reports the outage.
                enum:
                - Local
                - Allow
                - Deny
                type: string
              quotaPath:
                description: |-
                  quotaPath is a path, such as /v1/quota, at which Headgate itself answers a GET with what the caller
                  has left of its own limits, as JSON. Asking is free. Forward-auth and RLS cannot answer, so there
                  the request goes to the upstream as any other, which Degraded reports.
                maxLength: 256
                pattern: ^(/\.?[-_~a-zA-Z0-9][-._~a-zA-Z0-9]*)+$
                type: string
              response:
                description: response shapes denials and rate limit headers.
                properties:
                  body:
                    description: |-
                      body is sent as it is, in place of the standard denial:
                      {"error":"Too Many Requests","retryAfter":N,"limitName":"..."}, whose error names the status.
                    maxLength: 8192
                    minLength: 1
                    type: string
                  contentType:
                    description: |-
                      contentType is the media type of body. The default is application/json if body is JSON,
                      and otherwise text/plain.
                    maxLength: 256
                    minLength: 1
                    type: string
                  denialHeaders:
                    description: |-
                      denialHeaders are added to the response when a limit denies a request, such as a Link to
                      your pricing page.
                    items:
                      description: Header is a response header.
                      properties:
                        name:
                          description: |-
                            name is the header's name. It cannot be one that Headgate or HTTP itself sets, such as
                            Retry-After or Content-Length.
                          maxLength: 128
                          pattern: ^[-_.a-zA-Z0-9]+$
                          type: string
                        value:
                          description: value is sent as it is. It is printable ASCII.
                          maxLength: 1024
                          pattern: ^[!-~]([ -~]*[!-~])?$
                          type: string
                      required:
                      - name
                      - value
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  rateLimitHeaders:
                    description: |-
                      rateLimitHeaders picks the headers of allowed and denied responses. XRateLimit, the default,
                      sends X-RateLimit-Limit, -Remaining and -Reset (epoch seconds). IETFDraft11 and IETFDraft12
                      send RateLimit and RateLimit-Policy. None sends only Retry-After, which every style has on a denial.
                    enum:
                    - XRateLimit
                    - IETFDraft11
                    - IETFDraft12
                    - None
                    type: string
                  status:
                    description: status is the HTTP status of a denial. The default
                      is 429.
                    format: int32
                    maximum: 599
                    minimum: 400
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: 'contentType describes body: set body or remove contentType'
                  rule: '!has(self.contentType) || has(self.body)'
              targetRefs:
                description: |-
                  targetRefs are what to limit in this namespace: either Services, or HTTPRoutes, GRPCRoutes and
                  Gateways. They share the policy's counters, unless countPer says otherwise. To limit several sections of a target, but not all,
                  list it once for each sectionName. The policies of a Gateway and of its routes all apply.
                  A policy needs targetRefs, targetSelectors or both.
                items:
                  description: TargetRef names a Service, a route or a Gateway to
                    limit.
                  properties:
                    frontService:
                      description: |-
                        frontService names the Service that the manager creates for limited traffic, with the
                        target's ports. The default is <name>-ratelimited. Proxy only.
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    group:
                      description: group may be left out. It is gateway.networking.k8s.io
                        for a route or a Gateway, and empty for a Service.
                      enum:
                      - ""
                      - gateway.networking.k8s.io
                      type: string
                    kind:
                      description: kind is Service, the default, HTTPRoute, GRPCRoute
                        or Gateway.
                      enum:
                      - Service
                      - HTTPRoute
                      - GRPCRoute
                      - Gateway
                      type: string
                    name:
                      description: name is the target's name. Gateways and applications
                        ask about a Service as <namespace>/<name>.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    sectionName:
                      description: |-
                        sectionName is the name of the one part to limit: a port of a Service, a rule of a route, or a
                        listener of a Gateway. The default is all of the target. A Check policy takes none.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    upstream:
                      description: upstream says how to call the third-party API that
                        an ExternalName Service stands for. Proxy only.
                      properties:
                        host:
                          description: |-
                            host replaces the request's Host, and is the name that TLS verifies. The default is the
                            Service's externalName.
                          maxLength: 253
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: must be a lower-case host name such as api.example.com,
                              without a scheme, port or path
                            rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                        scheme:
                          description: scheme is HTTPS, the default, or HTTP. Clients
                            speak plain HTTP to the front Service either way.
                          enum:
                          - HTTP
                          - HTTPS
                          type: string
                      type: object
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: 'frontService is a new Service in front of the target:
                      give it another name'
                    rule: '!has(self.frontService) || self.frontService != self.name'
                  - message: 'group is gateway.networking.k8s.io for a route or a
                      Gateway, and empty for a Service: set kind, or remove group'
                    rule: '!has(self.group) || (size(self.group) == 0) == (self.?kind.orValue(''Service'')
                      == ''Service'')'
                  - message: 'a Service and its ports have names of at most 63 characters,
                      without dots: check the name, or set kind'
                    rule: self.?kind.orValue('Service') != 'Service' || size(self.name)
                      <= 63 && !self.name.contains('.') && (!has(self.sectionName)
                      || size(self.sectionName) <= 63 && !self.sectionName.contains('.'))
                  - message: 'frontService and upstream are for Services: remove them'
                    rule: self.?kind.orValue('Service') == 'Service' || !has(self.frontService)
                      && !has(self.upstream)
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: 'a target is listed twice: remove one entry or give each
                    its own sectionName'
                  rule: 'self.all(a, self.exists_one(b, a.name == b.name && (has(a.kind)
                    ? a.kind : ''Service'') == (has(b.kind) ? b.kind : ''Service'')
                    && (!has(a.sectionName) || !has(b.sectionName) || a.sectionName
                    == b.sectionName)))'
                - message: entries for one Service must have the same frontService
                    and upstream
                  rule: self.all(a, self.all(b, a.name != b.name || ((!has(a.frontService)
                    || (has(b.frontService) && a.frontService == b.frontService))
                    && has(a.upstream) == has(b.upstream))))
                - message: 'Services cannot be mixed with routes or Gateways: give
                    them a policy of their own'
                  rule: self.all(t, t.?kind.orValue('Service') == 'Service') || self.all(t,
                    t.?kind.orValue('Service') != 'Service')
              targetSelectors:
                description: |-
                  targetSelectors choose targets by kind and labels, also those that appear later. Selected Services
                  are limited in place. One target that cannot be limited is named in status.selection, and the
                  others are limited all the same.
                items:
                  description: TargetSelector chooses targets of one kind.
                  properties:
                    kind:
                      description: |-
                        kind is Service, HTTPRoute, GRPCRoute or Gateway. A Service is limited on the ports that its
                        appProtocol or their names mark as HTTP or gRPC.
                      enum:
                      - Service
                      - HTTPRoute
                      - GRPCRoute
                      - Gateway
                      type: string
                    selector:
                      description: selector goes by the target's labels. The default
                        is all of the kind.
                      properties:
                        matchExpressions:
                          description: matchExpressions is a list of label selector
                            requirements. The requirements are ANDed.
                          items:
                            description: |-
                              A label selector requirement is a selector that contains values, a key, and an operator that
                              relates the key and values.
                            properties:
                              key:
                                description: key is the label key that the selector
                                  applies to.
                                type: string
                              operator:
                                description: |-
                                  operator represents a key's relationship to a set of values.
                                  Valid operators are In, NotIn, Exists and DoesNotExist.
                                type: string
                              values:
                                description: |-
                                  values is an array of string values. If the operator is In or NotIn,
                                  the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                  the values array must be empty. This array is replaced during a strategic
                                  merge patch.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: |-
                            matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                            map is equivalent to an element of matchExpressions, whose key field is "key", the
                            operator is "In", and the values array contains only "value". The requirements are ANDed.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                  required:
                  - kind
                  type: object
                maxItems: 16
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              tiers:
                description: |-
                  tiers declares the plans that limits can give their own figures. A request has its
                  consumer's tier, else the first one here that matches, else none.
                items:
                  description: Tier is a named plan.
                  properties:
                    match:
                      description: |-
                        match selects the tier's requests. Any entry may match. Without it, the tier is reached
                        only through a consumer's entry.
                      items:
                        description: |-
                          Match selects requests. All of its fields must hold. Paths are compared after normalising,
                          so no other spelling of a path slips past.
                        properties:
                          expression:
                            description: |-
                              expression must be true, such as request.body.channel == "sms". If it fails, a limit matches,
                              and an exemption or a tier does not.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          hosts:
                            description: hosts are host names without a port. Any
                              of them matches. A leading "*." stands for one or more
                              labels.
                            items:
                              maxLength: 253
                              pattern: ^(\*\.)?[-_a-zA-Z0-9]+(\.[-_a-zA-Z0-9]+)*\.?$
                              type: string
                            maxItems: 32
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          methods:
                            description: |-
                              methods are HTTP methods, such as GET and POST. Any of them matches. HEAD counts as GET,
                              unless the policy names HEAD somewhere.
                            items:
                              maxLength: 32
                              pattern: ^[a-zA-Z][-_a-zA-Z]*$
                              type: string
                            maxItems: 16
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          path:
                            description: |-
                              path is an exact path, without a query. A segment written {name} matches any one segment,
                              and the source PathParam reads it.
                            maxLength: 1024
                            type: string
                            x-kubernetes-validations:
                            - message: must start with /
                              rule: self.startsWith('/')
                          pathPrefix:
                            description: 'pathPrefix matches whole leading segments:
                              /api matches /api and /api/users, not /apis.'
                            maxLength: 1024
                            type: string
                            x-kubernetes-validations:
                            - message: must start with /
                              rule: self.startsWith('/')
                          pathRegex:
                            description: |-
                              pathRegex is an RE2 expression. It must match the whole path, unless it starts with ^ or
                              ends with $. The source PathParam reads its named groups.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          sourceCIDRs:
                            description: sourceCIDRs are CIDRs or addresses. Any that
                              holds the client's address matches.
                            items:
                              maxLength: 43
                              type: string
                              x-kubernetes-validations:
                              - message: must be a CIDR such as 10.0.0.0/8 or 2001:db8::/32,
                                  or one address
                                rule: 'self.contains(''/'') ? isCIDR(self) : isIP(self)'
                            maxItems: 64
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          where:
                            description: where tests other parts of the request. All
                              of its entries must hold.
                            items:
                              description: Where tests one value of a request with
                                one of in, notIn, regex and present.
                              properties:
                                from:
                                  description: |-
                                    from is the part of the request. JWTClaim needs spec.jwt or a gateway that verifies tokens, Consumer needs spec.consumers, and
                                    Attribute, which an application or an RLS descriptor gives, needs integration: Check. Body is a value in a
                                    JSON body or a form, and Model is the language model that the request calls. Expression is for keys alone.
                                  enum:
                                  - ClientIP
                                  - Host
                                  - Method
                                  - Path
                                  - Consumer
                                  - Header
                                  - Query
                                  - Cookie
                                  - PathParam
                                  - JWTClaim
                                  - Attribute
                                  - Body
                                  - Model
                                  - Expression
                                  type: string
                                in:
                                  description: in holds if the value is one of these.
                                  items:
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  maxItems: 256
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                                name:
                                  description: |-
                                    name says which Header, Query, Cookie, PathParam, JWTClaim or Attribute. For Body it is a JSON pointer,
                                    such as /phone. The other sources take none.
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                notIn:
                                  description: notIn holds if the value is none of
                                    these, or is missing.
                                  items:
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  maxItems: 256
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                                present:
                                  description: present holds, if true, when the request
                                    has the value and, if false, when it has not.
                                  type: boolean
                                regex:
                                  description: regex is an RE2 expression. It must
                                    match the whole value, unless it starts with ^
                                    or ends with $.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                              required:
                              - from
                              type: object
                              x-kubernetes-validations:
                              - message: set exactly one of in, notIn, regex and present
                                rule: '(has(self.__in__) ? 1 : 0) + (has(self.notIn)
                                  ? 1 : 0) + (has(self.regex) ? 1 : 0) + (has(self.present)
                                  ? 1 : 0) == 1'
                              - fieldPath: .from
                                message: write the test in the match's own expression
                                rule: self.from != 'Expression'
                              - message: Header, Query, Cookie, PathParam, JWTClaim,
                                  Attribute and Body need a name, and the other sources
                                  take none
                                rule: has(self.name) != (self.from in ['ClientIP',
                                  'Host', 'Method', 'Path', 'Consumer', 'Model', 'Expression'])
                            maxItems: 8
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                        x-kubernetes-validations:
                        - message: 'an empty entry is not allowed: give it a field,
                            such as pathPrefix: / for every path'
                          rule: has(self.path) || has(self.pathPrefix) || has(self.pathRegex)
                            || has(self.methods) || has(self.hosts) || has(self.sourceCIDRs)
                            || has(self.where) || has(self.expression)
                        - message: 'set only one of path, pathPrefix and pathRegex:
                            list several entries to match any of them'
                          rule: 'has(self.path) ? !has(self.pathPrefix) && !has(self.pathRegex)
                            : !has(self.pathPrefix) || !has(self.pathRegex)'
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: name is how limits and consumers refer to the tier.
                      maxLength: 63
                      pattern: ^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              type:
                description: |-
                  type is Default or Ceiling. A Default applies to a target until an accepted RateLimitPolicy in
                  Enforce mode limits all of it. A Ceiling always applies, beside the team's own policies.
                enum:
                - Default
                - Ceiling
                type: string
              usage:
                description: usage says how much status shows about clients.
                properties:
                  topKeys:
                    description: topKeys is how many of its heaviest keys each limit
                      shows. The default is 5, and 0 shows none.
                    format: int32
                    maximum: 20
                    minimum: 0
                    type: integer
                type: object
            required:
            - limits
            - namespaceSelector
            - type
            type: object
            x-kubernetes-validations:
            - fieldPath: .targetRefs
              message: 'a cluster policy names no targets: select them with targetSelectors'
              reason: FieldValueForbidden
              rule: '!has(self.targetRefs)'
            - fieldPath: .consumers
              message: 'consumers belong to one namespace: put them in a RateLimitPolicy'
              reason: FieldValueForbidden
              rule: '!has(self.consumers)'
            - fieldPath: .llm.pricesFrom
              message: 'a ConfigMap belongs to one namespace: list the prices in spec.llm.prices'
              reason: FieldValueForbidden
              rule: '!has(self.llm) || !has(self.llm.pricesFrom)'
            - fieldPath: .targetRefs
              message: name what to limit in targetRefs, or select it with targetSelectors
              reason: FieldValueRequired
              rule: has(self.targetRefs) || has(self.targetSelectors)
            - fieldPath: .countPer
              message: 'say whether the selected targets share their counters: set
                countPer to Target, Namespace or Policy'
              reason: FieldValueRequired
              rule: '!has(self.targetSelectors) || has(self.countPer)'
            - fieldPath: .enforcerRef.namespace
              message: 'a Proxy policy cannot use an enforcer in another namespace:
                remove enforcerRef.namespace or set integration: Check'
              rule: self.?integration.orValue('Proxy') != 'Proxy' || !self.?enforcerRef.?__namespace__.hasValue()
                || has(self.targetSelectors) || has(self.targetRefs) && self.targetRefs.exists(t,
                t.?kind.orValue('Service') != 'Service')
            - fieldPath: .targetRefs
              message: 'sectionName, frontService and upstream are for the proxy:
                remove them or set integration: Proxy'
              rule: self.?integration.orValue('Proxy') != 'Check' || !has(self.targetRefs)
                || self.targetRefs.all(t, !has(t.sectionName) && !has(t.frontService)
                && !has(t.upstream))
            - fieldPath: .targetRefs
              message: 'frontService and upstream are for the proxy, and this policy
                limits Services in place: remove them'
              rule: self.?integration.orValue('Proxy') != 'InPlace' && !has(self.targetSelectors)
                || !has(self.targetRefs) || self.targetRefs.all(t, !has(t.frontService)
                && !has(t.upstream))
            - fieldPath: .targetRefs
              message: 'a name of over 51 characters leaves no room for the suffix
                -ratelimited: set frontService'
              rule: self.?integration.orValue('Proxy') != 'Proxy' || has(self.targetSelectors)
                || !has(self.targetRefs) || self.targetRefs.all(t, t.?kind.orValue('Service')
                != 'Service' || has(t.frontService) || size(t.name) <= 51)
            - fieldPath: .limits
              message: 'a limit has figures for an undeclared tier: add the tier to
                spec.tiers'
              rule: self.limits.all(l, !has(l.tiers) || l.tiers.all(t, has(self.tiers)
                && self.tiers.exists(d, d.name == t.name)))
            - fieldPath: .tiers
              message: 'no request can reach a tier without match: give it a match
                or set spec.consumers'
              rule: has(self.consumers) || !has(self.tiers) || self.tiers.all(t, has(t.match))
            - fieldPath: .limits
              message: 'a key from JWTClaim needs verified tokens: set spec.jwt'
              rule: has(self.jwt) || (!has(self.targetRefs) || self.targetRefs.all(t,
                t.?kind.orValue('Service') != 'Service')) && (!has(self.targetSelectors)
                || self.targetSelectors.all(s, s.kind != 'Service')) || self.limits.all(l,
                !has(l.key) || l.key.all(k, k.from != 'JWTClaim'))
            - fieldPath: .limits
              message: 'a key from Consumer needs a list of consumers: set spec.consumers'
              rule: has(self.consumers) || self.limits.all(l, !has(l.key) || l.key.all(k,
                k.from != 'Consumer'))
            - fieldPath: .limits
              message: 'only the check doors have attributes: use another source or
                set integration: Check'
              rule: self.?integration.orValue('Proxy') == 'Check' || self.limits.all(l,
                !has(l.key) || l.key.all(k, k.from != 'Attribute'))
            - fieldPath: .integration
              message: 'integration is Gateway for routes and Gateways, and Proxy,
                Check or InPlace for Services: remove it'
              rule: '!has(self.integration) || !has(self.targetRefs) && !has(self.targetSelectors)
                || (self.integration == ''Gateway'') == ((!has(self.targetRefs) ||
                self.targetRefs.all(t, t.?kind.orValue(''Service'') != ''Service''))
                && (!has(self.targetSelectors) || self.targetSelectors.all(s, s.kind
                != ''Service'')))'
            - fieldPath: .integration
              message: 'a policy with targetSelectors limits its Services in place:
                remove integration'
              rule: '!has(self.integration) || !has(self.targetSelectors) || self.integration
                in [''InPlace'', ''Gateway'']'
            - fieldPath: .jwtProvider
              message: 'jwtProvider is for a route or a Gateway whose own tokens are
                read: remove it, or remove jwt'
              rule: '!has(self.jwtProvider) || !has(self.jwt) && (!has(self.targetRefs)
                || self.targetRefs.all(t, t.?kind.orValue(''Service'') != ''Service''))
                && (!has(self.targetSelectors) || self.targetSelectors.all(s, s.kind
                != ''Service''))'
            - fieldPath: .limits
              message: 'a budget needs prices: set spec.llm.prices or spec.llm.pricesFrom'
              rule: has(self.llm) && (has(self.llm.prices) || has(self.llm.pricesFrom))
                || self.limits.all(l, !has(l.budget))
          status:
            default: {}
            description: status says whether the policy is in force, on which targets,
              and who is using the allowance.
            properties:
              ancestors:
                description: |-
                  ancestors has an entry for each Gateway that the policy's routes belong to, or that it names.
                  Its conditions are Accepted and Programmed, as the Gateway API defines them for policies.
                items:
                  description: |-
                    PolicyAncestorStatus describes the status of a route with respect to an
                    associated Ancestor.

                    Ancestors refer to objects that are either the Target of a policy or above it
                    in terms of object hierarchy. For example, if a policy targets a Service, the
                    Policy's Ancestors are, in order, the Service, the HTTPRoute, the Gateway, and
                    the GatewayClass. Almost always, in this hierarchy, the Gateway will be the most
                    useful object to place Policy status on, so we recommend that implementations
                    SHOULD use Gateway as the PolicyAncestorStatus object unless the designers
                    have a _very_ good reason otherwise.

                    In the context of policy attachment, the Ancestor is used to distinguish which
                    resource results in a distinct application of this policy. For example, if a policy
                    targets a Service, it may have a distinct result per attached Gateway.

                    Policies targeting the same resource may have different effects depending on the
                    ancestors of those resources. For example, different Gateways targeting the same
                    Service may have different capabilities, especially if they have different underlying
                    implementations.

                    For example, in BackendTLSPolicy, the Policy attaches to a Service that is
                    used as a backend in a HTTPRoute that is itself attached to a Gateway.
                    In this case, the relevant object for status is the Gateway, and that is the
                    ancestor object referred to in this status.

                    Note that a parent is also an ancestor, so for objects where the parent is the
                    relevant object for status, this struct SHOULD still be used.

                    This struct is intended to be used in a slice that's effectively a map,
                    with a composite key made up of the AncestorRef and the ControllerName.
                  properties:
                    ancestorRef:
                      description: |-
                        AncestorRef corresponds with a ParentRef in the spec that this
                        PolicyAncestorStatus struct describes the status of.
                      properties:
                        group:
                          default: gateway.networking.k8s.io
                          description: |-
                            Group is the group of the referent.
                            When unspecified, "gateway.networking.k8s.io" is inferred.
                            To set the core API group (such as for a "Service" kind referent),
                            Group must be explicitly set to "" (empty string).

                            Support: Core
                          maxLength: 253
                          pattern: ^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                        kind:
                          default: Gateway
                          description: |-
                            Kind is kind of the referent.

                            There are two kinds of parent resources with "Core" support:

                            * Gateway (Gateway conformance profile)
                            * Service (Mesh conformance profile, ClusterIP Services only)

                            Support for other resources is Implementation-Specific.
                          maxLength: 63
                          minLength: 1
                          pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                          type: string
                        name:
                          description: |-
                            Name is the name of the referent.

                            Support: Core
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: |-
                            Namespace is the namespace of the referent. When unspecified, this refers
                            to the local namespace of the Route.

                            Note that there are specific rules for ParentRefs which cross namespace
                            boundaries. Cross-namespace references are only valid if they are explicitly
                            allowed by something in the namespace they are referring to. For example:
                            Gateway has the AllowedRoutes field, and ReferenceGrant provides a
                            generic way to enable any other kind of cross-namespace reference.

                            <gateway:experimental:description>
                            ParentRefs from a Route to a Service in the same namespace are "producer"
                            routes, which apply default routing rules to inbound connections from
                            any namespace to the Service.

                            ParentRefs from a Route to a Service in a different namespace are
                            "consumer" routes, and these routing rules are only applied to outbound
                            connections originating from the same namespace as the Route, for which
                            the intended destination of the connections are a Service targeted as a
                            ParentRef of the Route.
                            </gateway:experimental:description>

                            Support: Core
                          maxLength: 63
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        port:
                          description: |-
                            Port is the network port this Route targets. It can be interpreted
                            differently based on the type of parent resource.

                            When the parent resource is a Gateway, this targets all listeners
                            listening on the specified port that also support this kind of Route(and
                            select this Route). It's not recommended to set `Port` unless the
                            networking behaviors specified in a Route must apply to a specific port
                            as opposed to a listener(s) whose port(s) may be changed. When both Port
                            and SectionName are specified, the name and port of the selected listener
                            must match both specified values.

                            <gateway:experimental:description>
                            When the parent resource is a Service, this targets a specific port in the
                            Service spec. When both Port (experimental) and SectionName are specified,
                            the name and port of the selected port must match both specified values.
                            </gateway:experimental:description>

                            Implementations MAY choose to support other parent resources.
                            Implementations supporting other types of parent resources MUST clearly
                            document how/if Port is interpreted.

                            For the purpose of status, an attachment is considered successful as
                            long as the parent resource accepts it partially. For example, Gateway
                            listeners can restrict which Routes can attach to them by Route kind,
                            namespace, or hostname. If 1 of 2 Gateway listeners accept attachment
                            from the referencing Route, the Route MUST be considered successfully
                            attached. If no Gateway listeners accept attachment from this Route,
                            the Route MUST be considered detached from the Gateway.

                            Support: Extended
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        sectionName:
                          description: |-
                            SectionName is the name of a section within the target resource. In the
                            following resources, SectionName is interpreted as the following:

                            * Gateway: Listener name. When both Port (experimental) and SectionName
                            are specified, the name and port of the selected listener must match
                            both specified values.
                            * Service: Port name. When both Port (experimental) and SectionName
                            are specified, the name and port of the selected listener must match
                            both specified values.

                            Implementations MAY choose to support attaching Routes to other resources.
                            If that is the case, they MUST clearly document how SectionName is
                            interpreted.

                            When unspecified (empty string), this will reference the entire resource.
                            For the purpose of status, an attachment is considered successful if at
                            least one section in the parent resource accepts it. For example, Gateway
                            listeners can restrict which Routes can attach to them by Route kind,
                            namespace, or hostname. If 1 of 2 Gateway listeners accept attachment from
                            the referencing Route, the Route MUST be considered successfully
                            attached. If no Gateway listeners accept attachment from this Route, the
                            Route MUST be considered detached from the Gateway.

                            Support: Core
                          maxLength: 253
                          minLength: 1
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    conditions:
                      description: |-
                        Conditions describes the status of the Policy with respect to the given Ancestor.

                        <gateway:util:excludeFromCRD>

                        Notes for implementors:

                        Conditions are a listType `map`, which means that they function like a
                        map with a key of the `type` field _in the k8s apiserver_.

                        This means that implementations must obey some rules when updating this
                        section.

                        * Implementations MUST perform a read-modify-write cycle on this field
                          before modifying it. That is, when modifying this field, implementations
                          must be confident they have fetched the most recent version of this field,
                          and ensure that changes they make are on that recent version.
                        * Implementations MUST NOT remove or reorder Conditions that they are not
                          directly responsible for. For example, if an implementation sees a Condition
                          with type `special.io/SomeField`, it MUST NOT remove, change or update that
                          Condition.
                        * Implementations MUST always _merge_ changes into Conditions of the same Type,
                          rather than creating more than one Condition of the same Type.
                        * Implementations MUST always update the `observedGeneration` field of the
                          Condition to the `metadata.generation` of the Gateway at the time of update creation.
                        * If the `observedGeneration` of a Condition is _greater than_ the value the
                          implementation knows about, then it MUST NOT perform the update on that Condition,
                          but must wait for a future reconciliation and status update. (The assumption is that
                          the implementation's copy of the object is stale and an update will be re-triggered
                          if relevant.)

                        </gateway:util:excludeFromCRD>
                      items:
                        description: Condition contains details for one aspect of
                          the current state of this API Resource.
                        properties:
                          lastTransitionTime:
                            description: |-
                              lastTransitionTime is the last time the condition transitioned from one status to another.
                              This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                            format: date-time
                            type: string
                          message:
                            description: |-
                              message is a human readable message indicating details about the transition.
                              This may be an empty string.
                            maxLength: 32768
                            type: string
                          observedGeneration:
                            description: |-
                              observedGeneration represents the .metadata.generation that the condition was set based upon.
                              For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                              with respect to the current state of the instance.
                            format: int64
                            minimum: 0
                            type: integer
                          reason:
                            description: |-
                              reason contains a programmatic identifier indicating the reason for the condition's last transition.
                              Producers of specific condition types may define expected values and meanings for this field,
                              and whether the values are considered a guaranteed API.
                              The value should be a CamelCase string.
                              This field may not be empty.
                            maxLength: 1024
                            minLength: 1
                            pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                            type: string
                          status:
                            description: status of the condition, one of True, False,
                              Unknown.
                            enum:
                            - "True"
                            - "False"
                            - Unknown
                            type: string
                          type:
                            description: type of condition in CamelCase or in foo.example.com/CamelCase.
                            maxLength: 316
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                            type: string
                        required:
                        - lastTransitionTime
                        - message
                        - reason
                        - status
                        - type
                        type: object
                      maxItems: 8
                      minItems: 1
                      type: array
                      x-kubernetes-list-map-keys:
                      - type
                      x-kubernetes-list-type: map
                    controllerName:
                      description: |-
                        ControllerName is a domain/path string that indicates the name of the
                        controller that wrote this status. This corresponds with the
                        controllerName field on GatewayClass.

                        Example: "example.net/gateway-controller".

                        The format of this field is DOMAIN "/" PATH, where DOMAIN and PATH are
                        valid Kubernetes names
                        (https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names).

                        Controllers MUST populate this field when writing status. Controllers should ensure that
                        entries to status populated with their ControllerName are cleaned up when they are no
                        longer necessary.
                      maxLength: 253
                      minLength: 1
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/[A-Za-z0-9\/\-._~%!$&'()*+,;=:]+$
                      type: string
                  required:
                  - ancestorRef
                  - conditions
                  - controllerName
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              ceilings:
                description: ceilings are the cluster policies that apply to this
                  policy's targets as well, up to 16 of them.
                items:
                  description: Ceiling is a cluster policy that applies beside a team's
                    own.
                  properties:
                    limits:
                      description: limits gives each of its limits' allowance, such
                        as 100/1m.
                      maxLength: 256
                      type: string
                    mode:
                      description: mode is its mode.
                      enum:
                      - Enforce
                      - Shadow
                      - Disabled
                      type: string
                    name:
                      description: name is the name of the ClusterRateLimitPolicy.
                      maxLength: 253
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: |-
                  conditions are Accepted (the spec is valid), Ready (every ready enforcer pod runs it),
                  Receiving (a request has arrived), Degraded (something keeps it from working as written)
                  and Stalled (only an edit can help).
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              consumers:
                description: consumers is the number of customers that were read from
                  the consumers ConfigMap.
                format: int32
                type: integer
              enforcer:
                description: enforcer is the RateLimitEnforcer that runs the policy.
                properties:
                  name:
                    description: name is the enforcer's name.
                    maxLength: 37
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: |-
                      namespace is the enforcer's namespace, by default the policy's or, for a cluster policy, the
                      manager's. A Proxy policy may not set it, and the enforcer's allowedNamespaces must admit the policy.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the generation that this status describes. It is -1 until the manager
                  has seen the policy.
                format: int64
                type: integer
              passes:
                description: passes are the keys that kubectl headgate allow is letting
                  through, up to 64 of them.
                items:
                  description: Pass lets one key through a limit until it expires.
                  properties:
                    by:
                      description: by is the user who made it, as the plugin stated.
                      maxLength: 256
                      type: string
                    key:
                      description: key is the key, as topKeys shows it.
                      maxLength: 1024
                      type: string
                    limit:
                      description: limit is the limit's name.
                      maxLength: 63
                      type: string
                    reason:
                      description: reason is what that user gave with --reason.
                      maxLength: 256
                      type: string
                    until:
                      description: until is when the pass ends.
                      format: date-time
                      type: string
                  required:
                  - key
                  - limit
                  - until
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              selection:
                description: selection counts the targets of a policy with targetSelectors,
                  and names some that are not limited.
                properties:
                  limited:
                    description: limited is how many of those it limits in full.
                    format: int32
                    type: integer
                  replaced:
                    description: replaced is the number of further targets on which
                      a team's own policy takes the place of a Default.
                    format: int32
                    type: integer
                  selected:
                    description: selected is the number of targets that the policy
                      should limit.
                    format: int32
                    type: integer
                  skipped:
                    description: |-
                      skipped is the number of further Services that match a selector, but are headless, select no pods, are a
                      gateway's or Headgate's own, or have only ports that are marked as something other than HTTP.
                    format: int32
                    type: integer
                  unlimited:
                    description: unlimited names up to 20 of the selected targets
                      that are not limited in full.
                    items:
                      description: UnlimitedTarget is a target with requests that
                        a policy does not see.
                      properties:
                        kind:
                          description: kind is the target's kind.
                          maxLength: 63
                          type: string
                        message:
                          description: message says what to do.
                          maxLength: 1024
                          type: string
                        name:
                          description: name is the target's name.
                          maxLength: 253
                          type: string
                        namespace:
                          description: namespace is the target's namespace.
                          maxLength: 63
                          type: string
                        reason:
                          description: reason is one of those of the Ready condition.
                          maxLength: 63
                          type: string
                      required:
                      - kind
                      - message
                      - name
                      - namespace
                      - reason
                      type: object
                    maxItems: 20
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - limited
                - selected
                type: object
              summary:
                description: summary fills the columns of kubectl get.
                properties:
                  algorithms:
                    description: algorithms names the algorithms in use.
                    maxLength: 256
                    type: string
                  limits:
                    description: limits gives each limit's allowance, such as 100/1m.
                    maxLength: 256
                    type: string
                  modes:
                    description: modes names the modes that the limits are in.
                    maxLength: 64
                    type: string
                  targets:
                    description: targets names the targets.
                    maxLength: 1024
                    type: string
                type: object
              targets:
                description: targets says where to send each target's traffic or checks.
                items:
                  description: TargetStatus says where a target's traffic or checks
                    go.
                  properties:
                    endpoint:
                      description: |-
                        endpoint is the address of the front Service, or of a Service that is limited in place. For a
                        Check policy it is the URL to ask.
                      maxLength: 1024
                      type: string
                    kind:
                      description: kind is the target's kind. It is left out for a
                        Service.
                      maxLength: 63
                      type: string
                    name:
                      description: name is the target's name.
                      maxLength: 253
                      type: string
                    pods:
                      description: pods counts those behind a Service that is limited
                        in place.
                      properties:
                        limited:
                          description: limited is how many have a sidecar that asks
                            the policy's enforcer.
                          format: int32
                          type: integer
                        total:
                          description: total is how many the Service's EndpointSlices
                            list.
                          format: int32
                          type: integer
                      required:
                      - limited
                      - total
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              usage:
                description: usage is the policy's traffic.
                properties:
                  allowed:
                    description: allowed is the total of admitted requests.
                    format: int64
                    type: integer
                  checkpoint:
                    description: |-
                      checkpoint is the manager's own record, by which totals outlast a Redis that lost its data.
                      Its format may change.
                    maxLength: 16384
                    type: string
                  denied:
                    description: denied is the total of denied requests.
                    format: int64
                    type: integer
                  lastRequestAt:
                    description: lastRequestAt is when the latest request arrived.
                    format: date-time
                    type: string
                  limits:
                    description: limits is the traffic of each limit.
                    items:
                      description: LimitUsage is one limit's traffic.
                      properties:
                        activeKeys:
                          description: activeKeys is the number of keys seen in about
                            the last minute. Above 256 it is an estimate.
                          format: int64
                          type: integer
                        allowed:
                          description: allowed is the total of admitted requests that
                            the limit applied to.
                          format: int64
                          type: integer
                        denied:
                          description: denied is the total of requests that this limit
                            denied.
                          format: int64
                          type: integer
                        name:
                          description: name is the limit's name.
                          maxLength: 63
                          type: string
                        shadowDenied:
                          description: shadowDenied is the total of requests that
                            it would have denied, had it not been in Shadow.
                          format: int64
                          type: integer
                        topKeys:
                          description: topKeys are the heaviest keys of about the
                            last minute, heaviest first.
                          items:
                            description: KeyUsage is one key's traffic in about the
                              last minute.
                            properties:
                              budget:
                                description: budget is limit as money, if the limit
                                  has a budget. The other figures are then in millionths.
                                maxLength: 32
                                type: string
                              denied:
                                description: denied is how many of them were denied
                                  or, in Shadow, would have been.
                                format: int64
                                type: integer
                              key:
                                description: key is the key, with each Hashed part
                                  shown as a hash.
                                maxLength: 1024
                                type: string
                              limit:
                                description: limit is the key's allowance, which depends
                                  on its tier.
                                format: int64
                                type: integer
                              overdraft:
                                description: overdraft is how far the key had gone
                                  beyond limit by then.
                                format: int64
                                type: integer
                              remaining:
                                description: remaining is what was left of limit at
                                  the key's last request.
                                format: int64
                                type: integer
                              remainingBudget:
                                description: remainingBudget is remaining as money.
                                  It is negative for an overdraft.
                                maxLength: 32
                                type: string
                              requests:
                                description: requests is how many requests the key
                                  made.
                                format: int64
                                type: integer
                            required:
                            - key
                            type: object
                          maxItems: 20
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - name
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  requestsPerSecond:
                    description: requestsPerSecond is the rate over about the last
                      minute, as a decimal number.
                    maxLength: 32
                    type: string
                  updatedAt:
                    description: updatedAt is when these figures last changed.
                    format: date-time
                    type: string
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
