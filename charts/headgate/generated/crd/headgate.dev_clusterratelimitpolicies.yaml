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
          ClusterRateLimitPolicy limits the Services, routes and Gateways that it
          selects in many namespaces. It is either a default, which a team can replace
          with its own policy, or a ceiling, which applies in addition to the team's
          policies.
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
                  clientIP says how to find the client's address behind proxies. Any field
                  that you leave out is inherited from the enforcer's clientIP.
                properties:
                  header:
                    description: |-
                      header names the header in which trusted proxies list addresses, with the
                      nearest hop last. The default is X-Forwarded-For. The header Forwarded is
                      parsed according to RFC 7239.
                    maxLength: 128
                    pattern: ^[-_.a-zA-Z0-9]+$
                    type: string
                  ipv4Prefix:
                    description: |-
                      ipv4Prefix is how many leading bits of an IPv4 address identify a client.
                      With 24, a whole /24 network shares one key. The default is 32.
                    format: int32
                    maximum: 32
                    minimum: 1
                    type: integer
                  ipv6Prefix:
                    description: |-
                      ipv6Prefix is how many leading bits of an IPv6 address identify a client.
                      The default is 64, so a whole /64 network shares one key.
                    format: int32
                    maximum: 128
                    minimum: 1
                    type: integer
                  trustedHops:
                    description: |-
                      trustedHops is how many more entries of the forwarding header to skip after
                      the trusted proxies. Set 1 for a load balancer that appends its own address
                      after the client's, as Google Cloud's does. The default is 0. If the number
                      is too high, clients can choose their own address.
                    format: int32
                    maximum: 8
                    minimum: 0
                    type: integer
                  trustedProxies:
                    description: |-
                      trustedProxies lists the CIDRs or addresses of proxies whose forwarding
                      header Headgate believes. The client is the nearest hop that is not in this
                      list. By default, no proxy is trusted. In a policy, an empty list overrides
                      the enforcer's list. The Degraded condition reports when nearly all requests
                      arrive through a proxy that is not trusted.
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
                description: |-
                  consumers maps API keys to named customers and their tiers. The source
                  Consumer requires it.
                properties:
                  configMapRef:
                    description: |-
                      configMapRef names a ConfigMap in this namespace that has one entry for each
                      customer, such as acme: '{tier: pro, keySHA256: [9f86...]}'. An entry can
                      also set the customer's periodStart and its own limits. Status names any
                      invalid entry, and the other entries still apply.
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
                      configMapSelector reads customers from all ConfigMaps in this namespace that
                      have these labels, up to 200,000 customers in total. Set it instead of
                      configMapRef. If a ConfigMap is deleted or stops matching, its customers are
                      revoked. If a name or an API key appears twice, the entry that already had
                      it keeps it, and status names the duplicate.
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
                    description: |-
                      key says where a request carries its API key: a Header, Query, Cookie or
                      Attribute.
                    properties:
                      from:
                        description: |-
                          from says which part of the request to read. Body reads a value in a JSON
                          body or a form. Model reads the name of the language model that the request
                          calls. Attribute reads a value that an application or a descriptor of
                          Envoy's rate limit service supplies, and requires integration: Check.
                          JWTClaim requires spec.jwt, or a gateway that verifies tokens. Consumer
                          requires spec.consumers. Expression can be used only in a key.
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
                          name is the name of the Header, Query, Cookie, PathParam, JWTClaim or
                          Attribute to read. For Body, it is a JSON pointer such as /phone. Leave it
                          out for the other sources.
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
                      whenUnknown says what happens to a request whose API key is missing or not
                      listed. With Anonymous, the default, the request continues without a
                      consumer. Deny answers 401.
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
                  cors lets web pages on other origins read denials and rate limit headers,
                  and lets their preflight requests through. If it is not set, a preflight is
                  limited like any other request.
                properties:
                  allowCredentials:
                    description: |-
                      allowCredentials lets pages on those origins read the responses to requests
                      that they sent with cookies. The default is false.
                    type: boolean
                  allowOrigins:
                    description: |-
                      allowOrigins lists origins without a path, such as https://app.example.com.
                      "https://*.example.com" matches subdomains of any depth, and "*" matches
                      every origin. A preflight request from a listed origin needs no API key or
                      token, and counts only towards limits whose match names OPTIONS.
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
                  countPer says which targets share counters. With Target, each target has its
                  own counters. With Namespace, the targets in one namespace share them. With
                  Policy, all targets share them. It is required with targetSelectors, and
                  otherwise defaults to Policy. Changing it starts the counters from zero.
                enum:
                - Target
                - Namespace
                - Policy
                type: string
              enforcerRef:
                description: |-
                  enforcerRef names the RateLimitEnforcer that runs this policy. With the
                  integration Proxy or Check, it defaults to the enforcer named "default" in
                  this namespace. Otherwise it defaults to the enforcer named "shared" in the
                  manager's namespace. The manager creates these two if they do not exist.
                properties:
                  name:
                    description: name is the enforcer's name.
                    maxLength: 37
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: |-
                      namespace is the enforcer's namespace. It defaults to the policy's namespace
                      or, in a cluster policy, to the manager's. The enforcer's allowedNamespaces
                      must admit the policy. It cannot be set with integration: Proxy.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              exempt:
                description: |-
                  exempt selects requests that this policy neither limits nor counts, such as
                  health checks. A request is exempt if it matches at least one entry.
                items:
                  description: |-
                    Match selects requests. A request must pass all of the fields that are set. Paths are normalised before
                    they are compared, so a client cannot avoid a limit by spelling a path differently.
                  properties:
                    expression:
                      description: |-
                        expression is a condition in CEL that must be true, such as
                        request.body.channel == "sms". If it cannot be evaluated for a request, it
                        counts as true in a limit or a cost, and as false in an exemption or a tier.
                      maxLength: 2048
                      minLength: 1
                      type: string
                    hosts:
                      description: |-
                        hosts lists host names, without a port. The request must be for one of them.
                        "*.example.com" matches subdomains of any depth.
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
                        methods lists HTTP methods, such as GET and POST. The request must have one
                        of them. HEAD counts as GET, unless some match in the policy names HEAD.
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
                        path matches one exact path, without the query. In /users/{id}, the segment
                        {id} matches any one segment, and the source PathParam can read its value.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: must start with /
                        rule: self.startsWith('/')
                    pathPrefix:
                      description: |-
                        pathPrefix matches whole segments at the start of the path. For example,
                        /api matches /api and /api/users, but not /apis.
                      maxLength: 1024
                      type: string
                      x-kubernetes-validations:
                      - message: must start with /
                        rule: self.startsWith('/')
                    pathRegex:
                      description: |-
                        pathRegex is a regular expression (RE2). It must match the whole path,
                        unless it starts with ^ or ends with $. The source PathParam can read its
                        named groups.
                      maxLength: 1024
                      minLength: 1
                      type: string
                    sourceCIDRs:
                      description: |-
                        sourceCIDRs lists CIDRs or single addresses. The client's address must be in
                        one of them.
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
                      description: |-
                        where tests other values of the request, such as headers or claims. The
                        request must pass all of the tests.
                      items:
                        description: Where tests one value of a request with one of
                          in, notIn, regex and present.
                        properties:
                          from:
                            description: |-
                              from says which part of the request to read. Body reads a value in a JSON
                              body or a form. Model reads the name of the language model that the request
                              calls. Attribute reads a value that an application or a descriptor of
                              Envoy's rate limit service supplies, and requires integration: Check.
                              JWTClaim requires spec.jwt, or a gateway that verifies tokens. Consumer
                              requires spec.consumers. Expression can be used only in a key.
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
                            description: in passes if the value is one of these strings.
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
                              name is the name of the Header, Query, Cookie, PathParam, JWTClaim or
                              Attribute to read. For Body, it is a JSON pointer such as /phone. Leave it
                              out for the other sources.
                            maxLength: 256
                            minLength: 1
                            type: string
                          notIn:
                            description: notIn passes if the value is none of these
                              strings, or is missing.
                            items:
                              maxLength: 1024
                              minLength: 1
                              type: string
                            maxItems: 256
                            minItems: 1
                            type: array
                            x-kubernetes-list-type: atomic
                          present:
                            description: |-
                              present tests whether the request has the value. Set true to require that it
                              does, or false to require that it does not.
                            type: boolean
                          regex:
                            description: |-
                              regex passes if the value matches this regular expression (RE2). It must
                              match the whole value, unless it starts with ^ or ends with $.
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
                  integration says how requests reach the enforcer.

                  Proxy is the default for Services. The manager creates a second Service, the
                  front Service, and requests to it pass through the enforcer.

                  With InPlace, clients keep calling the Service itself. Its new pods get a
                  sidecar that checks each request with the enforcer.

                  With Check, your gateway or application checks each request with the
                  enforcer. The Service does not need to exist.

                  Gateway is the only choice for routes and Gateways. The manager configures
                  the gateway to check each request with the enforcer.
                enum:
                - Proxy
                - Check
                - Gateway
                - InPlace
                type: string
              jwt:
                description: |-
                  jwt says how to verify a request's JSON Web Token, so that the source
                  JWTClaim can read its claims. A token that fails verification counts as no
                  token.
                properties:
                  audiences:
                    description: |-
                      audiences lists the accepted audiences. The token's aud claim must contain
                      one of them. If it is not set, any audience is accepted.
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
                    description: |-
                      jwks holds the issuer's public keys as a JSON Web Key Set, in a string. Set
                      it instead of jwksURI.
                    maxLength: 65536
                    minLength: 1
                    type: string
                  jwksURI:
                    description: |-
                      jwksURI is the URL from which the enforcer fetches the issuer's public keys.
                      Redirects are not followed. If the enforcer is in another namespace, its
                      jwksHosts must list the URL's host. The Degraded condition reports when the
                      keys cannot be fetched.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be a URL that starts with https:// or http://
                      rule: self.startsWith('https://') || self.startsWith('http://')
                  token:
                    description: |-
                      token says where a request carries its token: a Header, Query, Cookie or
                      Attribute. The default is the Authorization header. A scheme before the
                      token, such as Bearer, is ignored.
                    properties:
                      from:
                        description: |-
                          from says which part of the request to read. Body reads a value in a JSON
                          body or a form. Model reads the name of the language model that the request
                          calls. Attribute reads a value that an application or a descriptor of
                          Envoy's rate limit service supplies, and requires integration: Check.
                          JWTClaim requires spec.jwt, or a gateway that verifies tokens. Consumer
                          requires spec.consumers. Expression can be used only in a key.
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
                          name is the name of the Header, Query, Cookie, PathParam, JWTClaim or
                          Attribute to read. For Body, it is a JSON pointer such as /phone. Leave it
                          out for the other sources.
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
                  jwtProvider names the gateway's JWT provider whose claims the source
                  JWTClaim reads. It applies to a policy on a route or a Gateway that does not
                  set jwt. You need it only if the gateway has several providers.
                maxLength: 253
                minLength: 1
                type: string
              limits:
                description: |-
                  limits lists the policy's rules. A request must fit into every limit that
                  matches it. If one limit denies the request, none of the limits is charged.
                items:
                  description: |-
                    Limit is one rule of a policy: how much traffic to allow, for which requests, and for whom. Editing a
                    limit keeps the usage so far, unless you change its name, algorithm, window, calendar, unit or key.
                  properties:
                    algorithm:
                      description: |-
                        algorithm decides how the allowance is spread over time.

                        TokenBucket allows short bursts. Its bucket holds "burst" tokens, starts
                        full, and refills continuously at "limit" tokens per window.

                        LeakyBucket forwards requests at an even pace, one every window/limit. Other
                        requests wait in a queue.

                        FixedWindow admits "limit" requests in each window. A window starts at a
                        key's first request, or follows the calendar.

                        SlidingWindowLog admits at most "limit" requests in any period of the
                        window's length. It is exact.

                        SlidingWindowCounter estimates a sliding window from the counts of the
                        current and the previous window.

                        Concurrency admits at most "limit" requests in flight, across all replicas.
                      enum:
                      - TokenBucket
                      - LeakyBucket
                      - FixedWindow
                      - SlidingWindowLog
                      - SlidingWindowCounter
                      - Concurrency
                      type: string
                    ban:
                      description: |-
                        ban blocks a key for a while after this limit has denied it repeatedly. The
                        ban covers only the requests that this limit matches.
                      properties:
                        afterDenials:
                          description: |-
                            afterDenials is how many times this limit must deny a key before the key is
                            banned.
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
                          description: |-
                            within is the period in which those denials must occur, counted from the
                            first. It can be from 1ms to 366d.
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
                        budget is the money that each key may spend on calls to a language model,
                        such as "50.00". The maximum is 1000000. Set it instead of limit and unit.
                        It requires prices in spec.llm.
                      maxLength: 14
                      pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                      type: string
                    burst:
                      description: |-
                        burst is the size of a TokenBucket, which is the most that a key can use at
                        once. With a budget, it is in millionths of the currency. It defaults to the
                        value of limit.
                      format: int64
                      maximum: 1000000000000
                      minimum: 1
                      type: integer
                    calendar:
                      description: |-
                        calendar aligns a FixedWindow to the clock or the calendar, for example to
                        reset it at midnight. Set it instead of window.
                      properties:
                        anchor:
                          description: |-
                            anchor says on which day a Week, Month or Year starts. With Calendar, the
                            default, it starts on Monday, on the 1st or on 1 January. With Consumer, it
                            follows each consumer's periodStart, if the consumer has one. In a month
                            that lacks that day, such as the 31st, the period starts on the last day.
                          enum:
                          - Calendar
                          - Consumer
                          type: string
                        period:
                          description: |-
                            period is the length of the window: Minute, Hour, Day, Week, Month or Year.
                            Days start at midnight, and weeks start on Monday.
                          enum:
                          - Minute
                          - Hour
                          - Day
                          - Week
                          - Month
                          - Year
                          type: string
                        timeZone:
                          description: |-
                            timeZone is the IANA name of the time zone in which periods start, such as
                            Europe/Berlin. The default is UTC.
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
                      description: |-
                        costs makes some requests use more or less of the allowance. The first entry
                        that matches a request sets its cost. A request that matches no entry costs
                        1.
                      items:
                        description: Cost says how much of the allowance some requests
                          use.
                        properties:
                          expression:
                            description: |-
                              expression calculates the cost in CEL, such as
                              size(request.body.recipients). Set it instead of value. If the expression
                              fails, the request gets 400.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          match:
                            description: |-
                              match selects the requests that have this cost. A request must match at
                              least one entry. If expression is set, you can leave match out to select
                              every request.
                            items:
                              description: |-
                                Match selects requests. A request must pass all of the fields that are set. Paths are normalised before
                                they are compared, so a client cannot avoid a limit by spelling a path differently.
                              properties:
                                expression:
                                  description: |-
                                    expression is a condition in CEL that must be true, such as
                                    request.body.channel == "sms". If it cannot be evaluated for a request, it
                                    counts as true in a limit or a cost, and as false in an exemption or a tier.
                                  maxLength: 2048
                                  minLength: 1
                                  type: string
                                hosts:
                                  description: |-
                                    hosts lists host names, without a port. The request must be for one of them.
                                    "*.example.com" matches subdomains of any depth.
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
                                    methods lists HTTP methods, such as GET and POST. The request must have one
                                    of them. HEAD counts as GET, unless some match in the policy names HEAD.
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
                                    path matches one exact path, without the query. In /users/{id}, the segment
                                    {id} matches any one segment, and the source PathParam can read its value.
                                  maxLength: 1024
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must start with /
                                    rule: self.startsWith('/')
                                pathPrefix:
                                  description: |-
                                    pathPrefix matches whole segments at the start of the path. For example,
                                    /api matches /api and /api/users, but not /apis.
                                  maxLength: 1024
                                  type: string
                                  x-kubernetes-validations:
                                  - message: must start with /
                                    rule: self.startsWith('/')
                                pathRegex:
                                  description: |-
                                    pathRegex is a regular expression (RE2). It must match the whole path,
                                    unless it starts with ^ or ends with $. The source PathParam can read its
                                    named groups.
                                  maxLength: 1024
                                  minLength: 1
                                  type: string
                                sourceCIDRs:
                                  description: |-
                                    sourceCIDRs lists CIDRs or single addresses. The client's address must be in
                                    one of them.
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
                                  description: |-
                                    where tests other values of the request, such as headers or claims. The
                                    request must pass all of the tests.
                                  items:
                                    description: Where tests one value of a request
                                      with one of in, notIn, regex and present.
                                    properties:
                                      from:
                                        description: |-
                                          from says which part of the request to read. Body reads a value in a JSON
                                          body or a form. Model reads the name of the language model that the request
                                          calls. Attribute reads a value that an application or a descriptor of
                                          Envoy's rate limit service supplies, and requires integration: Check.
                                          JWTClaim requires spec.jwt, or a gateway that verifies tokens. Consumer
                                          requires spec.consumers. Expression can be used only in a key.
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
                                        description: in passes if the value is one
                                          of these strings.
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
                                          name is the name of the Header, Query, Cookie, PathParam, JWTClaim or
                                          Attribute to read. For Body, it is a JSON pointer such as /phone. Leave it
                                          out for the other sources.
                                        maxLength: 256
                                        minLength: 1
                                        type: string
                                      notIn:
                                        description: notIn passes if the value is
                                          none of these strings, or is missing.
                                        items:
                                          maxLength: 1024
                                          minLength: 1
                                          type: string
                                        maxItems: 256
                                        minItems: 1
                                        type: array
                                        x-kubernetes-list-type: atomic
                                      present:
                                        description: |-
                                          present tests whether the request has the value. Set true to require that it
                                          does, or false to require that it does not.
                                        type: boolean
                                      regex:
                                        description: |-
                                          regex passes if the value matches this regular expression (RE2). It must
                                          match the whole value, unless it starts with ^ or ends with $.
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
                              value is how much of the allowance each of these requests uses. 0 makes them
                              free. A request that costs more than the whole allowance is denied, with a
                              message that waiting will not help.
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
                        countStatusClasses lists whole classes of response statuses that count, such
                        as 2xx. A response counts if its status is in one of these classes or in
                        countStatuses.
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
                        countStatuses lists the response statuses that count, such as 401 for failed
                        logins. Each request is charged up front, and refunded if its status does
                        not count. By default, all statuses count. Forward-auth, ext_authz and
                        Envoy's rate limit service do not show Headgate the response. With those,
                        the limit is skipped and the Degraded condition reports it.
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
                        history records each key's requests, cost and denials for each day in Redis,
                        even in unlimited tiers. It requires an external Redis, or a managed Redis
                        with storage. By default, no history is kept.
                      properties:
                        retention:
                          description: |-
                            retention is the minimum time for which a day's usage is kept, from 1d to
                            366d. Older usage is deleted a month at a time.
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
                        key says whose allowance a request uses. For example, [{from: ClientIP}]
                        gives each client address its own counter. With several parts, each
                        combination of values has its own counter. If it is not set, all requests
                        share one counter.
                      items:
                        description: KeyPart is one part of a counter's key.
                        properties:
                          display:
                            description: |-
                              display says how the value appears in status, logs and the kubectl plugin.
                              The default is Hashed for Header, Query, Cookie, Body and Expression,
                              because those often hold secrets. For the other sources it is Plain.
                            enum:
                            - Plain
                            - Hashed
                            type: string
                          expression:
                            description: |-
                              expression calculates the value in CEL when from is Expression. If the
                              expression fails, the part counts as missing.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          from:
                            description: |-
                              from says which part of the request to read. Body reads a value in a JSON
                              body or a form. Model reads the name of the language model that the request
                              calls. Attribute reads a value that an application or a descriptor of
                              Envoy's rate limit service supplies, and requires integration: Check.
                              JWTClaim requires spec.jwt, or a gateway that verifies tokens. Consumer
                              requires spec.consumers. Expression can be used only in a key.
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
                              ignoreCase makes values share one counter if they differ only in letter case
                              or in surrounding spaces. Use it for email addresses and user names.
                              Changing it starts the counters from zero.
                            type: boolean
                          name:
                            description: |-
                              name is the name of the Header, Query, Cookie, PathParam, JWTClaim or
                              Attribute to read. For Body, it is a JSON pointer such as /phone. Leave it
                              out for the other sources.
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
                        limit is how much each key may use in a window. It counts requests, unless
                        costs or unit says otherwise. 0 blocks every request that matches. For
                        SlidingWindowLog and Concurrency, the maximum is 10000. It is required
                        unless budget is set.
                      format: int64
                      maximum: 1000000000000
                      minimum: 0
                      type: integer
                    match:
                      description: |-
                        match selects the requests that the limit applies to. A request must match
                        at least one entry. If it is not set, the limit applies to every request.
                      items:
                        description: |-
                          Match selects requests. A request must pass all of the fields that are set. Paths are normalised before
                          they are compared, so a client cannot avoid a limit by spelling a path differently.
                        properties:
                          expression:
                            description: |-
                              expression is a condition in CEL that must be true, such as
                              request.body.channel == "sms". If it cannot be evaluated for a request, it
                              counts as true in a limit or a cost, and as false in an exemption or a tier.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          hosts:
                            description: |-
                              hosts lists host names, without a port. The request must be for one of them.
                              "*.example.com" matches subdomains of any depth.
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
                              methods lists HTTP methods, such as GET and POST. The request must have one
                              of them. HEAD counts as GET, unless some match in the policy names HEAD.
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
                              path matches one exact path, without the query. In /users/{id}, the segment
                              {id} matches any one segment, and the source PathParam can read its value.
                            maxLength: 1024
                            type: string
                            x-kubernetes-validations:
                            - message: must start with /
                              rule: self.startsWith('/')
                          pathPrefix:
                            description: |-
                              pathPrefix matches whole segments at the start of the path. For example,
                              /api matches /api and /api/users, but not /apis.
                            maxLength: 1024
                            type: string
                            x-kubernetes-validations:
                            - message: must start with /
                              rule: self.startsWith('/')
                          pathRegex:
                            description: |-
                              pathRegex is a regular expression (RE2). It must match the whole path,
                              unless it starts with ^ or ends with $. The source PathParam can read its
                              named groups.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          sourceCIDRs:
                            description: |-
                              sourceCIDRs lists CIDRs or single addresses. The client's address must be in
                              one of them.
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
                            description: |-
                              where tests other values of the request, such as headers or claims. The
                              request must pass all of the tests.
                            items:
                              description: Where tests one value of a request with
                                one of in, notIn, regex and present.
                              properties:
                                from:
                                  description: |-
                                    from says which part of the request to read. Body reads a value in a JSON
                                    body or a form. Model reads the name of the language model that the request
                                    calls. Attribute reads a value that an application or a descriptor of
                                    Envoy's rate limit service supplies, and requires integration: Check.
                                    JWTClaim requires spec.jwt, or a gateway that verifies tokens. Consumer
                                    requires spec.consumers. Expression can be used only in a key.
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
                                  description: in passes if the value is one of these
                                    strings.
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
                                    name is the name of the Header, Query, Cookie, PathParam, JWTClaim or
                                    Attribute to read. For Body, it is a JSON pointer such as /phone. Leave it
                                    out for the other sources.
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                notIn:
                                  description: notIn passes if the value is none of
                                    these strings, or is missing.
                                  items:
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  maxItems: 256
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                                present:
                                  description: |-
                                    present tests whether the request has the value. Set true to require that it
                                    does, or false to require that it does not.
                                  type: boolean
                                regex:
                                  description: |-
                                    regex passes if the value matches this regular expression (RE2). It must
                                    match the whole value, unless it starts with ^ or ends with $.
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
                        maxDelay is the longest that a LeakyBucket makes a request wait, from 0s to
                        5m. A request that would have to wait longer is denied. The default is 5s.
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
                      description: |-
                        mode is Enforce, Shadow or Disabled, as in spec.mode. The default is
                        Enforce. If it differs from the policy's mode, the less strict of the two
                        applies.
                      enum:
                      - Enforce
                      - Shadow
                      - Disabled
                      type: string
                    name:
                      description: |-
                        name identifies the limit in status, response headers and denials. Renaming
                        a limit starts its counters from zero.
                      maxLength: 63
                      pattern: ^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$
                      type: string
                    notifyAtPercent:
                      description: |-
                        notifyAtPercent lists percentages of a FixedWindow's allowance, such as [80,
                        100]. When a key's usage reaches one, the enforcer sends an event, once for
                        each key and period. If the enforcer has no spec.notifications, the Degraded
                        condition reports it.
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
                      description: |-
                        onStoreError overrides spec.onStoreError for this limit. It is Local, Allow
                        or Deny.
                      enum:
                      - Local
                      - Allow
                      - Deny
                      type: string
                    prefetch:
                      description: |-
                        prefetch lets each enforcer replica reserve part of a busy key's allowance,
                        so that requests do not wait for Redis. The limit never admits more than
                        Redis has granted. It may deny a request while other replicas hold unused
                        reserves, and a bucket's burst may be larger by the size of the reserves. It
                        works with TokenBucket and FixedWindow. The default is false.
                      type: boolean
                    queueSize:
                      description: |-
                        queueSize is how many requests of one key may wait in a LeakyBucket. If it
                        is not set, only maxDelay bounds the queue.
                      format: int64
                      maximum: 1000000
                      minimum: 1
                      type: integer
                    responseCost:
                      description: |-
                        responseCost reads a request's final cost from its response. That cost
                        replaces the one that was charged up front, even if it overdraws the
                        allowance. If the response states no cost, the first charge stays.
                        Forward-auth, ext_authz and Envoy's rate limit service do not show Headgate
                        the response. With those, the limit is skipped and the Degraded condition
                        reports it.
                      properties:
                        expression:
                          description: |-
                            expression calculates the cost in CEL, such as size(response.body.results).
                            In addition to the request, it can read response.status, response.headers
                            and response.body. If the expression fails, the cost that was charged up
                            front stays.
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
                            jsonPointers lists JSON pointers (RFC 6901) to numbers in a JSON response,
                            or in each item of a stream, such as /usage/total_tokens. The cost is the
                            sum of those numbers. If a response states the same tokens under the field
                            names of two LLM APIs, they are counted once.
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
                        tiers sets a different allowance for tiers that are declared in spec.tiers.
                        Requests in any other tier, or in none, get the limit's own allowance. A key
                        that changes tier keeps its usage so far.
                      items:
                        description: TierFigures overrides a limit's allowance for
                          one tier.
                        properties:
                          budget:
                            description: |-
                              budget is the money that each key in this tier may spend. Set it instead of
                              limit if the enclosing limit has a budget.
                            maxLength: 14
                            pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                            type: string
                          burst:
                            description: |-
                              burst is the size of a TokenBucket in this tier. It defaults to the tier's
                              limit.
                            format: int64
                            maximum: 1000000000000
                            minimum: 1
                            type: integer
                          limit:
                            description: |-
                              limit is the allowance of each key in this tier. 0 blocks all of the tier's
                              requests that the limit matches.
                            format: int64
                            maximum: 1000000000000
                            minimum: 0
                            type: integer
                          name:
                            description: name is the name of a tier in spec.tiers.
                            maxLength: 63
                            pattern: ^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$
                            type: string
                          unlimited:
                            description: |-
                              unlimited exempts the tier from this limit. Set it instead of limit, budget
                              and burst.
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
                        unit says what the limit counts. The default is Requests. Tokens,
                        InputTokens and OutputTokens count the tokens of calls to a language model.
                        Input includes cached tokens, and output includes reasoning.
                      enum:
                      - Requests
                      - Tokens
                      - InputTokens
                      - OutputTokens
                      type: string
                    whenKeyMissing:
                      description: |-
                        whenKeyMissing says what happens to a request that lacks a part of the key.
                        ClientIP, the default, uses the client's address in place of the missing
                        part. Skip does not apply this limit to the request. Deny answers 403.
                      enum:
                      - ClientIP
                      - Skip
                      - Deny
                      type: string
                    window:
                      description: |-
                        window is the period that the limit covers, such as 500ms, 90s, 1h30m or 7d.
                        It can be from 1ms to 366d. Leave it out if calendar is set or the algorithm
                        is Concurrency. Otherwise it is required.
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
                description: |-
                  llm sets the prices of language models, and how much a call to one is
                  charged before its usage is known.
                properties:
                  chatOutputCap:
                    description: |-
                      chatOutputCap is the request field that caps the output of a chat completion
                      on your model server. It is used with deposit: WorstCase. The default is
                      max_completion_tokens. Set max_tokens for Ollama and other compatible
                      servers that ignore the default field.
                    enum:
                    - max_completion_tokens
                    - max_tokens
                    type: string
                  deposit:
                    description: |-
                      deposit says how much a call is charged up front, before its usage is known.
                      Estimate, the default, charges the likely input and the most output that the
                      call allows. WorstCase charges an upper bound, so that text calls cannot
                      overdraw a budget. WorstCase also refuses calls whose cost has no upper
                      bound.
                    enum:
                    - Estimate
                    - WorstCase
                    type: string
                  maxOutputTokens:
                    description: |-
                      maxOutputTokens is the output that the deposit assumes for a call that sets
                      no cap of its own. With deposit: WorstCase, Headgate also writes this cap
                      into the call. The default is 4096.
                    format: int64
                    maximum: 10000000
                    minimum: 1
                    type: integer
                  prices:
                    description: |-
                      prices lists what a million tokens of each model cost. All prices must be in
                      the same currency. A call is priced by the first entry that matches it.
                    items:
                      description: Price is what a million tokens of some models cost.
                      properties:
                        cacheWrite:
                          description: |-
                            cacheWrite is the price of input that is written to a cache. It defaults to
                            the input price.
                          maxLength: 14
                          pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                          type: string
                        cachedInput:
                          description: |-
                            cachedInput is the price of input that is read from a cache. It defaults to
                            the input price.
                          maxLength: 14
                          pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                          type: string
                        input:
                          description: |-
                            input is the price of input that is neither read from a cache nor written to
                            one.
                          maxLength: 14
                          pattern: ^([0-9]{1,6}(\.[0-9]{1,6})?|1000000(\.0{1,6})?)$
                          type: string
                        minInputTokens:
                          description: |-
                            minInputTokens restricts this entry to calls with at least this many input
                            tokens. Put the entry before the model's usual one. By default, the entry
                            applies to calls of any size.
                          format: int64
                          maximum: 1000000000000
                          minimum: 0
                          type: integer
                        model:
                          description: |-
                            model is the name of the model, in any letter case. A * matches any text, as
                            in "large-*".
                          maxLength: 256
                          minLength: 1
                          type: string
                        output:
                          description: |-
                            output is the price of output, including reasoning. It defaults to the input
                            price.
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
                    description: |-
                      pricesFrom names a ConfigMap in this namespace whose key "prices" holds the
                      price list in YAML. Set it instead of prices.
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
                      whenUnpriced says what a limit with a budget does with a call to a model
                      that has no price. Deny, the default, answers 403. HighestPrice charges each
                      kind of token at the highest price in the list for that kind.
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
                  maxBodySize is the size of the largest body that Headgate reads, up to 64Mi.
                  The default is 1Mi. Headgate reads a request's body only if the policy needs
                  it for that request, and then answers 413 if it is larger.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
                x-kubernetes-validations:
                - message: must be a size of at most 64Mi, such as 4Mi
                  rule: '!quantity(string(self)).isLessThan(quantity(''1'')) && !quantity(string(self)).isGreaterThan(quantity(''64Mi''))'
              mode:
                description: |-
                  mode says whether the limits are enforced. Enforce, the default, denies
                  requests over a limit. Shadow counts and reports them, but never denies,
                  delays or bans. Disabled counts nothing. If a limit sets a different mode,
                  the less strict of the two applies.
                enum:
                - Enforce
                - Shadow
                - Disabled
                type: string
              namespaceSelector:
                description: |-
                  namespaceSelector selects namespaces by their labels. The empty selector {}
                  selects every namespace except the manager's own and those whose names start
                  with kube-.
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
                  onStoreError says what the limits do while Redis is unavailable. With Local,
                  the default, each enforcer replica enforces its share of the limit in
                  memory. Allow lets all requests through. Deny answers 503. The Degraded
                  condition reports the outage.
                enum:
                - Local
                - Allow
                - Deny
                type: string
              quotaPath:
                description: |-
                  quotaPath is a path, such as /v1/quota, at which callers can look up their
                  remaining allowance. Headgate itself answers a GET there with JSON, and does
                  not charge for it. Forward-auth and Envoy's rate limit service cannot give
                  that answer. With those, the request goes to the upstream like any other,
                  and the Degraded condition reports it.
                maxLength: 256
                pattern: ^(/\.?[-_~a-zA-Z0-9][-._~a-zA-Z0-9]*)+$
                type: string
              response:
                description: response customises denials and rate limit headers.
                properties:
                  body:
                    description: |-
                      body replaces the body of a denial, and is sent unchanged. The default is
                      {"error":"Too Many Requests","retryAfter":N,"limitName":"..."}, in which
                      error is the name of the HTTP status.
                    maxLength: 8192
                    minLength: 1
                    type: string
                  contentType:
                    description: |-
                      contentType is the media type of body. The default is application/json if
                      body is JSON, and otherwise text/plain.
                    maxLength: 256
                    minLength: 1
                    type: string
                  denialHeaders:
                    description: |-
                      denialHeaders lists headers to add when a limit denies a request, such as a
                      Link to your pricing page.
                    items:
                      description: Header is a response header.
                      properties:
                        name:
                          description: |-
                            name is the header's name. It cannot be one that Headgate or HTTP itself
                            sets, such as Retry-After or Content-Length.
                          maxLength: 128
                          pattern: ^[-_.a-zA-Z0-9]+$
                          type: string
                        value:
                          description: value is the header's value, in printable ASCII.
                            It is sent unchanged.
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
                      rateLimitHeaders chooses the rate limit headers on allowed and denied
                      responses. XRateLimit, the default, sends X-RateLimit-Limit,
                      X-RateLimit-Remaining and X-RateLimit-Reset (in epoch seconds). IETFDraft11
                      and IETFDraft12 send RateLimit and RateLimit-Policy. None sends no rate
                      limit headers. This choice does not affect Retry-After on a denial.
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
                  targetRefs names what to limit in this namespace. List either Services, or
                  HTTPRoutes, GRPCRoutes and Gateways. The targets share the policy's
                  counters, unless countPer says otherwise. To limit several sections of a
                  target, list it once for each sectionName. If both a Gateway and its routes
                  have policies, all of them apply. A policy needs targetRefs, targetSelectors
                  or both.
                items:
                  description: TargetRef names a Service, a route or a Gateway to
                    limit.
                  properties:
                    frontService:
                      description: |-
                        frontService names the Service that the manager creates in front of the
                        target, with the same ports. Requests to that Service are limited. The
                        default is <name>-ratelimited. It can be used only with integration: Proxy.
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    group:
                      description: |-
                        group is the target's API group, which you can leave out. It is
                        gateway.networking.k8s.io for a route or a Gateway, and empty for a Service.
                      enum:
                      - ""
                      - gateway.networking.k8s.io
                      type: string
                    kind:
                      description: kind is Service, HTTPRoute, GRPCRoute or Gateway.
                        The default is Service.
                      enum:
                      - Service
                      - HTTPRoute
                      - GRPCRoute
                      - Gateway
                      type: string
                    name:
                      description: |-
                        name is the target's name. When a gateway or an application checks a request
                        for a Service, it refers to the Service as <namespace>/<name>.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    sectionName:
                      description: |-
                        sectionName restricts the policy to one named part of the target: a port of
                        a Service, a rule of a route, or a listener of a Gateway. By default, the
                        whole target is limited. It cannot be used with integration: Check.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    upstream:
                      description: |-
                        upstream says how to call a third party's API when the target is an
                        ExternalName Service. It can be used only with integration: Proxy.
                      properties:
                        host:
                          description: |-
                            host replaces the request's Host header, and is the name that the server's
                            TLS certificate must have. The default is the Service's externalName.
                          maxLength: 253
                          minLength: 1
                          type: string
                          x-kubernetes-validations:
                          - message: must be a lower-case host name such as api.example.com,
                              without a scheme, port or path
                            rule: self.matches('^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$')
                        scheme:
                          description: |-
                            scheme is the protocol for calls to the third party: HTTPS, the default, or
                            HTTP. Clients always use plain HTTP to call the front Service.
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
                  targetSelectors selects targets by kind and labels, including targets that
                  are created later. Selected Services are limited in place, by a sidecar. If
                  a target cannot be limited, status.selection names it, and the other targets
                  are still limited.
                items:
                  description: TargetSelector chooses targets of one kind.
                  properties:
                    kind:
                      description: |-
                        kind is Service, HTTPRoute, GRPCRoute or Gateway. A selected Service is
                        limited only on the ports whose appProtocol or name marks them as HTTP or
                        gRPC.
                      enum:
                      - Service
                      - HTTPRoute
                      - GRPCRoute
                      - Gateway
                      type: string
                    selector:
                      description: |-
                        selector selects targets by their labels. If it is not set, all targets of
                        the kind are selected.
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
                  tiers declares classes of requests, such as paid plans, to which each limit
                  can give a different allowance. If a request's consumer has a tier, that
                  tier applies. Otherwise the request gets the first tier in this list that it
                  matches, if any.
                items:
                  description: Tier is a named class of requests, such as a paid plan.
                  properties:
                    match:
                      description: |-
                        match selects the requests that belong to the tier. A request must match at
                        least one entry. If it is not set, only consumers whose entry names the tier
                        belong to it.
                      items:
                        description: |-
                          Match selects requests. A request must pass all of the fields that are set. Paths are normalised before
                          they are compared, so a client cannot avoid a limit by spelling a path differently.
                        properties:
                          expression:
                            description: |-
                              expression is a condition in CEL that must be true, such as
                              request.body.channel == "sms". If it cannot be evaluated for a request, it
                              counts as true in a limit or a cost, and as false in an exemption or a tier.
                            maxLength: 2048
                            minLength: 1
                            type: string
                          hosts:
                            description: |-
                              hosts lists host names, without a port. The request must be for one of them.
                              "*.example.com" matches subdomains of any depth.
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
                              methods lists HTTP methods, such as GET and POST. The request must have one
                              of them. HEAD counts as GET, unless some match in the policy names HEAD.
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
                              path matches one exact path, without the query. In /users/{id}, the segment
                              {id} matches any one segment, and the source PathParam can read its value.
                            maxLength: 1024
                            type: string
                            x-kubernetes-validations:
                            - message: must start with /
                              rule: self.startsWith('/')
                          pathPrefix:
                            description: |-
                              pathPrefix matches whole segments at the start of the path. For example,
                              /api matches /api and /api/users, but not /apis.
                            maxLength: 1024
                            type: string
                            x-kubernetes-validations:
                            - message: must start with /
                              rule: self.startsWith('/')
                          pathRegex:
                            description: |-
                              pathRegex is a regular expression (RE2). It must match the whole path,
                              unless it starts with ^ or ends with $. The source PathParam can read its
                              named groups.
                            maxLength: 1024
                            minLength: 1
                            type: string
                          sourceCIDRs:
                            description: |-
                              sourceCIDRs lists CIDRs or single addresses. The client's address must be in
                              one of them.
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
                            description: |-
                              where tests other values of the request, such as headers or claims. The
                              request must pass all of the tests.
                            items:
                              description: Where tests one value of a request with
                                one of in, notIn, regex and present.
                              properties:
                                from:
                                  description: |-
                                    from says which part of the request to read. Body reads a value in a JSON
                                    body or a form. Model reads the name of the language model that the request
                                    calls. Attribute reads a value that an application or a descriptor of
                                    Envoy's rate limit service supplies, and requires integration: Check.
                                    JWTClaim requires spec.jwt, or a gateway that verifies tokens. Consumer
                                    requires spec.consumers. Expression can be used only in a key.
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
                                  description: in passes if the value is one of these
                                    strings.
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
                                    name is the name of the Header, Query, Cookie, PathParam, JWTClaim or
                                    Attribute to read. For Body, it is a JSON pointer such as /phone. Leave it
                                    out for the other sources.
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                notIn:
                                  description: notIn passes if the value is none of
                                    these strings, or is missing.
                                  items:
                                    maxLength: 1024
                                    minLength: 1
                                    type: string
                                  maxItems: 256
                                  minItems: 1
                                  type: array
                                  x-kubernetes-list-type: atomic
                                present:
                                  description: |-
                                    present tests whether the request has the value. Set true to require that it
                                    does, or false to require that it does not.
                                  type: boolean
                                regex:
                                  description: |-
                                    regex passes if the value matches this regular expression (RE2). It must
                                    match the whole value, unless it starts with ^ or ends with $.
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
                  type is Default or Ceiling. A Default applies to a target until an accepted
                  RateLimitPolicy in Enforce mode limits the whole target. A Ceiling always
                  applies, in addition to the team's own policies.
                enum:
                - Default
                - Ceiling
                type: string
              usage:
                description: usage says how much detail about clients appears in status.
                properties:
                  topKeys:
                    description: |-
                      topKeys is how many of each limit's busiest keys appear in status. The
                      default is 5. Set 0 to show none.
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
              message: 'only Check policies have attributes: use another source or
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
              message: 'jwtProvider works only in a policy that targets routes or
                Gateways and does not set jwt: remove jwtProvider, or target only
                those and remove jwt'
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
            description: |-
              status says whether the policy is in force, on which targets, and who is
              using the allowance.
            properties:
              ancestors:
                description: |-
                  ancestors has an entry for each Gateway that the policy names, or that its
                  routes belong to. Each entry has the conditions Accepted and Programmed, as
                  the Gateway API defines them for policies.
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
                description: |-
                  ceilings lists up to 16 cluster policies of the type Ceiling that also apply
                  to this policy's targets.
                items:
                  description: Ceiling is a cluster policy that applies in addition
                    to a team's own.
                  properties:
                    limits:
                      description: |-
                        limits summarises the allowance of each of the ceiling's limits, such as
                        100/1m.
                      maxLength: 256
                      type: string
                    mode:
                      description: mode is the ceiling's mode.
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
                  conditions describe the state of the policy. Accepted means that the spec is
                  valid. Ready means that every ready enforcer pod runs this version.
                  Receiving means that a request has arrived. Degraded means that something
                  keeps the policy from working as written. Stalled means that the policy
                  cannot make progress without an edit.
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
                description: |-
                  consumers is the number of customers that were read from the ConfigMaps in
                  spec.consumers.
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
                      namespace is the enforcer's namespace. It defaults to the policy's namespace
                      or, in a cluster policy, to the manager's. The enforcer's allowedNamespaces
                      must admit the policy. It cannot be set with integration: Proxy.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                type: object
              observedGeneration:
                default: -1
                description: |-
                  observedGeneration is the generation that this status describes. It is -1
                  until the manager has seen the policy.
                format: int64
                type: integer
              passes:
                description: |-
                  passes lists up to 64 keys that are temporarily let through a limit by
                  "kubectl headgate allow".
                items:
                  description: Pass lets one key through a limit until it expires.
                  properties:
                    by:
                      description: by is the user who made the pass, as reported by
                        the kubectl plugin.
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
                      description: reason is the text that the user gave with --reason.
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
                description: |-
                  selection counts the targets of a policy with targetSelectors, and names
                  some that are not limited.
                properties:
                  limited:
                    description: limited is the number of selected targets that are
                      fully limited.
                    format: int32
                    type: integer
                  replaced:
                    description: |-
                      replaced is the number of targets on which a team's own policy replaces this
                      Default. They are not counted in selected.
                    format: int32
                    type: integer
                  selected:
                    description: selected is the number of targets that the policy
                      should limit.
                    format: int32
                    type: integer
                  skipped:
                    description: |-
                      skipped is the number of matching Services that the policy leaves out. A
                      Service is left out if it is headless, selects no pods, belongs to a gateway
                      or to Headgate, or has only ports that are marked as something other than
                      HTTP. These Services are not counted in selected.
                    format: int32
                    type: integer
                  unlimited:
                    description: |-
                      unlimited lists up to 20 selected targets that are not fully limited, with
                      the reason for each.
                    items:
                      description: UnlimitedTarget is a target with requests that
                        a policy does not see.
                      properties:
                        kind:
                          description: kind is the target's kind.
                          maxLength: 63
                          type: string
                        message:
                          description: message says how to fix the problem.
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
                          description: |-
                            reason says why the target is not limited. It is one of the reasons of the
                            Ready condition.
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
                        endpoint is the address to send traffic to: that of the front Service, or of
                        the Service itself if it is limited in place. With integration: Check, it is
                        the URL to send checks to.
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
                      description: |-
                        pods counts the pods of a Service that is limited in place. Ready is false
                        until all of them are limited.
                      properties:
                        limited:
                          description: limited is the number of pods whose sidecar
                            uses the policy's enforcer.
                          format: int32
                          type: integer
                        total:
                          description: total is the number of pods in the Service's
                            EndpointSlices.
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
                description: usage reports the policy's traffic.
                properties:
                  allowed:
                    description: allowed is the total number of admitted requests.
                    format: int64
                    type: integer
                  checkpoint:
                    description: |-
                      checkpoint is for the manager's own use. It preserves the totals if Redis
                      loses its data. Its format may change.
                    maxLength: 16384
                    type: string
                  denied:
                    description: denied is the total number of denied requests.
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
                          description: |-
                            activeKeys is the number of keys seen in about the last minute. Above 256 it
                            is an estimate.
                          format: int64
                          type: integer
                        allowed:
                          description: allowed is the total number of admitted requests
                            that this limit applied to.
                          format: int64
                          type: integer
                        denied:
                          description: denied is the total number of requests that
                            this limit denied.
                          format: int64
                          type: integer
                        name:
                          description: name is the limit's name.
                          maxLength: 63
                          type: string
                        shadowDenied:
                          description: |-
                            shadowDenied is the total number of requests that this limit would have
                            denied if it had not been in Shadow mode.
                          format: int64
                          type: integer
                        topKeys:
                          description: topKeys lists the busiest keys of about the
                            last minute, busiest first.
                          items:
                            description: KeyUsage is one key's traffic in about the
                              last minute.
                            properties:
                              budget:
                                description: |-
                                  budget is the key's allowance as an amount of money, if the limit has a
                                  budget. The fields limit, remaining and overdraft are then in millionths of
                                  the currency.
                                maxLength: 32
                                type: string
                              denied:
                                description: |-
                                  denied is how many of those requests were denied. In Shadow mode, it is how
                                  many would have been.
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
                                description: overdraft is how far the key had exceeded
                                  its allowance at its last request.
                                format: int64
                                type: integer
                              remaining:
                                description: remaining is the allowance that was left
                                  at the key's last request.
                                format: int64
                                type: integer
                              remainingBudget:
                                description: |-
                                  remainingBudget is the remaining allowance as an amount of money. It is
                                  negative if the budget is overdrawn.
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
                    description: |-
                      requestsPerSecond is the rate over about the last minute, as a decimal
                      number.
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
