openapi: 3.0.3
info:
  title: Headgate check API and usage API
  version: "1"
  description: >-
    An application calls the check API to ask whether a request may proceed, and to report how it ended.
    A backend calls the usage API to read what keys have used, and to grant them more.
    /v1/bans lists the addresses to block at a CDN.


    The body of a call is one JSON object of at most 1 MiB, or 16 KiB for a grant. If a policy on the target
    reads request bodies, a check may be larger by twice the target's maxBodySize. An unknown field is an error,
    and null means the same as an absent field. A call that gets a 4xx changes nothing. Later releases may add
    fields to answers and events.


    The schema Quotas also describes the answer at a policy's quotaPath. ThresholdEvent and BanEvent describe
    what an enforcer posts to its notifications URL.
  license: {name: Apache-2.0}
servers:
- url: http://headgate-default:8080
  description: The Service of an enforcer named "default", from its own namespace.
security:
- {}
- checkToken: []
paths:
  /v1/check/{namespace}/{name}:
    post:
      operationId: check
      summary: Decide one request, and charge it if it is allowed
      parameters:
      - {name: namespace, in: path, required: true, schema: {type: string}, description: The policy's namespace.}
      - {name: name, in: path, required: true, schema: {type: string}, description: A name in the policy's targetRefs.}
      - name: body
        in: query
        schema: {type: string, enum: [on-request]}
        description: Says that the request has a body, which you will send only if the answer's reason is BodyNeeded.
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Check"}
      responses:
        "200":
          description: The verdict, whether the request is allowed or not.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Answer"}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "404":
          description: No policy with integration Check names the target. The field is "target".
          content: &error
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "413": {$ref: "#/components/responses/TooLarge"}
  /v1/finish:
    post:
      operationId: finish
      summary: Report the outcome of a request that got a ticket
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Finish"}
      responses:
        "200":
          description: The same as 204, but the finish was partial and the cost can still rise. The answer has a ticket for reporting that.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FollowUp"}
        "204": {description: The charges are settled and any Concurrency slots are free.}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "409": {description: The ticket has been used already., content: *error}
        "410": {description: The ticket is over an hour old. Its slots are free and its charges stand., content: *error}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/StoreAway"}
  /v1/renew:
    post:
      operationId: renew
      summary: Keep a ticket's Concurrency slots while the response runs
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Renew"}
      responses:
        "204": {description: The slots that the ticket still holds are kept.}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": {$ref: "#/components/responses/StoreAway"}
  /v1/usage/{namespace}/{policy}:
    parameters: &policy
    - {name: namespace, in: path, required: true, schema: {type: string}, description: "The policy's namespace, or - for a cluster policy."}
    - {name: policy, in: path, required: true, schema: {type: string}, description: The policy's name.}
    get:
      operationId: usage
      summary: Read how much of each limit a key has left
      security: [{readToken: []}]
      parameters:
      - {name: key, in: query, required: true, schema: {$ref: "#/components/schemas/Key"}}
      - &oneLimit {name: limit, in: query, schema: {type: string, minLength: 1}, description: Narrows the answer to the limit of this name.}
      - name: tier
        in: query
        schema: {type: string, minLength: 1}
        description: The tier whose figures to use. The default is the consumer's own tier, or else no tier.
      responses:
        "200":
          description: The limits that are not disabled, in the policy's order. Nothing is charged.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Quotas"}
        "400": {$ref: "#/components/responses/BadUsageCall"}
        "401": {$ref: "#/components/responses/WrongUsageToken"}
        "404": {$ref: "#/components/responses/NotServed"}
        "429": {$ref: "#/components/responses/TooOften"}
        "503": {$ref: "#/components/responses/StoreAway"}
  /v1/history/{namespace}/{policy}:
    parameters: *policy
    get:
      operationId: history
      summary: Read a page of what keys have used on each day
      security: [{readToken: []}]
      parameters:
      - {name: from, in: query, required: true, schema: {type: string, format: date}, description: The first day.}
      - {name: to, in: query, required: true, schema: {type: string, format: date}, description: "The last day, at most 800 days after from."}
      - {name: key, in: query, schema: {$ref: "#/components/schemas/Key"}, description: "Narrows the answer to one key, which may be a revoked consumer's."}
      - *oneLimit
      - name: next
        in: query
        allowEmptyValue: true
        schema: {type: string}
        description: The value of next from the previous page. Keep the other parameters unchanged. Leave it absent or empty for the first page.
      responses:
        "200":
          description: One page. Continue while it has next, even if it has no rows.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HistoryPage"}
        "400": {$ref: "#/components/responses/BadUsageCall"}
        "401": {$ref: "#/components/responses/WrongUsageToken"}
        "404": {$ref: "#/components/responses/NotServed"}
        "429": {$ref: "#/components/responses/TooOften"}
        "503": {$ref: "#/components/responses/StoreAway"}
  /v1/grants/{namespace}/{policy}:
    parameters: *policy
    post:
      operationId: grant
      summary: Add to a key's allowance in the current period of a FixedWindow, once for each id
      security: [{grantToken: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Grant"}
      responses:
        "200":
          description: The grant has been made, by this call or an earlier one.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/GrantResult"}
        "400": {$ref: "#/components/responses/BadUsageCall"}
        "401": {$ref: "#/components/responses/WrongUsageToken"}
        "404": {$ref: "#/components/responses/NotServed"}
        "409": {description: "The id has been used with another key, limit or amount.", content: *error}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/TooOften"}
        "503": {description: "The store did not answer. The grant may have been made, so send it again with the same id.", content: *error}
  /v1/bans:
    get:
      operationId: bans
      summary: Read the bans and blocks in force, without keys, names or reasons
      security: [{bansToken: []}]
      parameters:
      - name: policy
        in: query
        schema: {type: string}
        description: Narrows the bans to one policy, as NAMESPACE/NAME, or /NAME for a cluster policy. All blocks are still listed.
      responses:
        "200":
          description: The bans and the blocks, each with the newest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Bans"}
        "401": {$ref: "#/components/responses/WrongUsageToken"}
        "404": {description: "The enforcer has no such policy, or the route has no token and is off.", content: *error}
        "429": {$ref: "#/components/responses/TooOften"}
        "503": {$ref: "#/components/responses/StoreAway"}
components:
  securitySchemes:
    bansToken: {type: http, scheme: bearer, description: The token in the enforcer's bans.tokenSecretRef.}
    readToken: {type: http, scheme: bearer, description: The token in the enforcer's usageAPI.readTokenSecretRef.}
    grantToken: {type: http, scheme: bearer, description: The token in the enforcer's usageAPI.grantTokenSecretRef.}
    checkToken:
      type: http
      scheme: bearer
      description: Required if the enforcer has a check token.
  responses:
    Malformed: {description: "A field is unknown or wrong, or a ticket is not this enforcer's.", content: *error}
    Unauthorized: {description: The check token is missing or wrong., content: *error}
    TooLarge: {description: The call is too large., content: *error}
    StoreAway: {description: The store did not answer., content: *error}
    BadUsageCall: {description: "A parameter or field is unknown, missing, repeated or wrong.", content: *error}
    WrongUsageToken: {description: The route's own token is missing or wrong., content: *error}
    NotServed:
      description: >-
        If field is "policy", the API serves no such policy, or you asked for history and the policy keeps none.
        If field is "key", the policy counts by consumer and has no consumer of that name.
        If field is absent, the route is off because its token is not set.
      content: *error
    TooOften:
      description: The replica has had too many calls on this route.
      headers:
        Retry-After: {required: true, schema: {type: integer, minimum: 1}, description: Seconds to wait.}
      content: *error
  schemas:
    Check:
      type: object
      additionalProperties: false
      example: {ip: 203.0.113.7, method: GET, path: "/orders?page=2", attributes: {user: u-17}}
      properties:
        ip:
          type: string
          nullable: true
          description: >-
            The IP address that the request came from. A port is ignored. If the policy trusts this address as
            a proxy, Headgate takes the client's address from the policy's client IP header.
        method: {type: string, nullable: true}
        host: {type: string, nullable: true}
        path:
          type: string
          nullable: true
          pattern: '^(/|\*$|$)'
          description: The path and query as they were sent, not decoded.
        headers:
          type: object
          nullable: true
          description: The request's headers, with names in any case. An array holds a repeated header's lines.
          additionalProperties:
            nullable: true
            anyOf:
            - {type: string, nullable: true}
            - {type: array, items: {type: string, nullable: true}}
        attributes:
          type: object
          nullable: true
          maxProperties: 64
          description: Values for the Attribute source, such as a user's id.
          additionalProperties: {type: string, nullable: true}
        cost:
          type: integer
          nullable: true
          minimum: 0
          maximum: 1000000000000
          description: >-
            What this request costs. Every limit that counts requests charges this amount instead of the cost
            in the policy. A Concurrency limit always takes one slot. Send 0 to ask whether anything is left,
            without being charged.
        costs: &costs
          type: object
          nullable: true
          maxProperties: 64
          description: Costs by the name of the limit, each in that limit's unit. For a limit that is named here, cost and usage are ignored.
          additionalProperties: &amount {type: integer, nullable: true, minimum: 0, maximum: 1000000000000}
        body: {type: string, nullable: true, description: "The request's body as text, with any Content-Encoding undone."}
        bodyBase64: {type: string, format: byte, nullable: true, description: "The request's body as it was sent, in place of body."}
        model:
          type: string
          nullable: true
          maxLength: 1024
          description: The language model that the request will call. Without it, Headgate looks for a call in the path and the body.
        usage:
          type: object
          nullable: true
          additionalProperties: false
          description: The most tokens that the call may use. They are charged up front, as a deposit.
          properties: &tokens
            inputTokens: *amount
            cachedInputTokens: *amount
            cacheWriteTokens: *amount
            outputTokens: *amount
    Answer:
      type: object
      required: [allowed, retryAfter, delayMs, headers]
      properties:
        allowed: {type: boolean}
        reason:
          type: string
          enum: [Limited, Refused, Unavailable, BodyNeeded, Answered]
          description: >-
            Why allowed is false. Limited means that a limit denied the request.
            Refused means that a key is missing, unknown or repeated, the body cannot be read, or the model has no price.
            Unavailable means that the enforcer is overloaded, or that Redis is unreachable and onStoreError is Deny.
            BodyNeeded asks you to repeat the check with the request's body, and nothing has been charged.
            Answered means that the request is for the policy's quotaPath. Send status, headers and body to the client,
            as you would for a denial. That body has the schema Quotas.
        maxBodySize: {type: integer, minimum: 1, description: "Comes with BodyNeeded. If the body is longer than this many bytes, you need to send only one byte beyond them."}
        message:
          type: string
          description: Why the request is denied, for a person to read. Absent if it simply exceeds a limit.
        limitName:
          type: string
          description: The limit that denied the request, or that has the least room left. Absent if none applied.
        limit: {type: integer, minimum: 0, description: The allowance of the limit in limitName. Absent if no counter was read.}
        remaining: {type: integer, minimum: 0, description: What is left of that allowance. Absent if no counter was read.}
        budget: {type: string, description: "The field limit as a decimal amount of money, if the limit has a budget. The fields limit and remaining are then in millionths."}
        remainingBudget: {type: string, description: The field remaining as a decimal amount of money.}
        retryAfter:
          type: integer
          minimum: 0
          description: Seconds until a retry can pass, rounded up. 0 if the request is allowed or waiting will not help.
        delayMs:
          type: integer
          minimum: 0
          description: Milliseconds that the caller must hold an allowed request for its turn in a LeakyBucket.
        status:
          type: integer
          anyOf: [{minimum: 400, maximum: 599}, {enum: [200]}]
          description: The status to send if the request is not allowed. It is 200 only with Answered.
        headers:
          type: object
          additionalProperties: {type: string}
          description: >-
            Headers to put on the response, whether the request is allowed or denied. For a denial they include
            Content-Type. Vary and Access-Control-Expose-Headers are lists, so append them to your application's own.
        body: {type: string, description: The body to send on a denial.}
        ticket:
          type: string
          description: Present if a limit needs to know how the request ends. Send it to /v1/finish once, at any replica.
        renewAfterMs:
          type: integer
          minimum: 1
          description: Present if the ticket holds a Concurrency slot. Call /v1/renew this often until the response ends.
    Finish:
      type: object
      additionalProperties: false
      required: [ticket]
      properties:
        ticket: {type: string, minLength: 1}
        status:
          type: integer
          nullable: true
          anyOf: [{minimum: 100, maximum: 999}, {enum: [0]}]
          description: The response's status, for countStatuses. Absent or 0 if no response was sent.
        cost:
          type: integer
          nullable: true
          minimum: 0
          maximum: 1000000000000
          description: The final cost, for limits with responseCost. If it is absent, the up-front cost stands.
        costs: *costs
        model: {type: string, nullable: true, maxLength: 1024, description: "The model that answered, if it differs from the model in the check."}
        usage:
          type: object
          nullable: true
          additionalProperties: false
          description: >-
            What the request has used, for limits with a unit or a budget. Input includes both kinds of cached
            tokens, and output includes reasoning.
          properties: *tokens
        partial:
          type: boolean
          nullable: true
          description: The response was cut short, or the client left. The cost then counts only if it is more than was charged.
    FollowUp:
      type: object
      required: [ticket]
      properties:
        ticket:
          type: string
          description: If the request's cost rises further, finish this ticket with the new total. It cannot lower the charge, and you need not use it.
    Renew:
      type: object
      additionalProperties: false
      required: [ticket]
      properties:
        ticket: {type: string, minLength: 1}
    Key:
      type: string
      minLength: 1
      example: acme
      description: >-
        A key as the policy's status shows it, never a credential. Several parts are joined by |.
        A hashed part is sha256: followed by the value's SHA-256 in hex. A client address that replaces a missing
        part starts with ip:. The key of a counter that all callers share is *.
    Unit:
      type: string
      enum: [Tokens, InputTokens, OutputTokens, Money]
      description: What a limit counts. Absent for requests. Money is counted in millionths.
    Quotas:
      type: object
      required: [limits]
      properties:
        limits: {type: array, items: {$ref: "#/components/schemas/Quota"}}
    Quota:
      type: object
      description: One key's allowance in one limit. used plus remaining equals limit plus granted, unless the key is overdrawn or banned.
      example: {name: monthly, limit: 10000, used: 8200, granted: 5000, remaining: 6800, resetAt: "2026-12-17T00:00:00Z"}
      required: [name]
      oneOf: [{required: [unlimited]}, {required: [limit, used, granted, remaining]}]
      properties:
        name: {type: string, description: The limit's name.}
        unit: {$ref: "#/components/schemas/Unit"}
        unlimited: {type: boolean, enum: [true], description: The key's tier is not subject to this limit. The figures are then absent.}
        limit: {type: integer, minimum: 0, description: "The key's allowance without grants. For a TokenBucket, this is its burst."}
        used: {type: integer, minimum: 0}
        granted: {type: integer, minimum: 0, description: What grants have added in this period.}
        remaining: {type: integer, minimum: 0, description: What the key has left. It is 0 while the key is banned.}
        budget: {type: string, description: "The sum of limit and granted as a decimal, if the unit is Money."}
        remainingBudget: {type: string, description: What is left as money. It is negative for an overdraft.}
        resetAt:
          type: string
          format: date-time
          description: When the calendar period ends, or else when the whole allowance is back. Absent if there is nothing to wait for.
        bannedUntil: {type: string, format: date-time, description: Present while the key is banned.}
    HistoryPage:
      type: object
      required: [rows]
      properties:
        rows:
          type: array
          description: In the order of limit, month, key and day. A day without use has no row.
          items: {$ref: "#/components/schemas/HistoryRow"}
        next: {type: string, minLength: 1, description: Absent on the last page.}
    HistoryRow:
      type: object
      required: [day, key, limit, requests, cost, denied]
      properties:
        day: {type: string, format: date, description: "In the time zone of the limit's calendar, or else in UTC."}
        key: {$ref: "#/components/schemas/Key"}
        limit: {type: string, description: The limit's name.}
        requests: {type: integer, minimum: 0, description: The requests that were charged.}
        cost: {type: integer, minimum: 0, description: "What they were charged, in the unit."}
        denied: {type: integer, minimum: 0, description: The requests that the limit denied.}
        unit: {$ref: "#/components/schemas/Unit"}
        spent: {type: string, description: "The cost as a decimal, if the unit is Money."}
    Grant:
      type: object
      additionalProperties: false
      required: [id, key, amount]
      example: {id: order-1042, key: acme, limit: monthly, amount: 5000}
      properties:
        id:
          type: string
          minLength: 1
          maxLength: 128
          description: Identifies the grant within the policy, so that it is safe to send again. An order number will do. It has at most 128 bytes, and no control characters.
        key: {$ref: "#/components/schemas/Key"}
        limit: {type: string, nullable: true, description: The limit's name. Needed if more than one FixedWindow can have the key.}
        tier: {type: string, nullable: true, description: The tier whose figures to use. The default is the consumer's own tier.}
        amount: {type: integer, minimum: 1, maximum: 1000000000000, description: In the limit's unit. Money is in millionths.}
    GrantResult:
      type: object
      required: [repeated, limits]
      properties:
        repeated: {type: boolean, description: "The grant had been made before, so this call added nothing."}
        limits:
          type: array
          minItems: 1
          maxItems: 1
          description: The current figures of the limit that got the grant.
          items: {$ref: "#/components/schemas/Quota"}
    ThresholdEvent:
      type: object
      description: A key has reached a percentage in notifyAtPercent. It is a CloudEvent in structured mode, signed as a Standard Webhook.
      required: &event [specversion, id, type, source, subject, time, datacontenttype, data]
      properties:
        specversion: &eventSpecversion {type: string, enum: ["1.0"]}
        id: &eventId {type: string, pattern: "^[0-9a-f]{32}$", description: The same in every delivery of the event.}
        source: &eventSource {type: string, pattern: "^/headgate/policies/[^/]+/[^/]+$", description: "Ends with the policy's namespace, or - for a cluster policy, and its name."}
        subject: {$ref: "#/components/schemas/Key"}
        time: &eventTime {type: string, format: date-time}
        datacontenttype: &eventDatacontenttype {type: string, enum: [application/json]}
        type: {type: string, enum: [dev.headgate.threshold.reached]}
        data: {$ref: "#/components/schemas/ThresholdData"}
    ThresholdData:
      type: object
      required: [policy, limit, key, percent, quota]
      properties:
        policy: &eventPolicy {type: string, description: "NAMESPACE/NAME, where the namespace of a cluster policy is empty."}
        limit: &eventLimit {type: string, description: The limit's name.}
        key: {$ref: "#/components/schemas/Key"}
        percent: {type: integer, minimum: 1, maximum: 100}
        quota: {$ref: "#/components/schemas/Quota"}
    BanEvent:
      type: object
      description: A limit has banned a key. The event is delivered and signed like a ThresholdEvent.
      required: *event
      properties:
        specversion: *eventSpecversion
        id: *eventId
        source: *eventSource
        subject: {$ref: "#/components/schemas/Key"}
        time: *eventTime
        datacontenttype: *eventDatacontenttype
        type: {type: string, enum: [dev.headgate.key.banned]}
        data: {$ref: "#/components/schemas/BanData"}
    BanData:
      type: object
      required: [policy, limit, key, bannedUntil]
      properties:
        policy: *eventPolicy
        limit: *eventLimit
        key: {$ref: "#/components/schemas/Key"}
        bannedUntil: {type: string, format: date-time}
    Bans:
      type: object
      required: [bans, blocks, passes]
      properties:
        bans: {type: array, maxItems: 20000, items: {$ref: "#/components/schemas/Ban"}}
        blocks: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/Block"}}
        passes: {type: array, maxItems: 0, items: {}, description: Always empty. This route does not reveal passes.}
        overflowed: {type: array, items: {type: string}, description: The policies that have more bans than are listed.}
    Ban:
      type: object
      required: [policy, limit, since, until]
      oneOf: [{required: [network]}, {required: [noNetwork]}]
      properties:
        policy: *eventPolicy
        limit: *eventLimit
        since: *eventTime
        until: *eventTime
        network: &network {type: string, description: A CIDR. One address is a /32 or a /128.}
        noNetwork: {type: string, description: "Why the ban cannot go on a list of addresses, for a person to read."}
    Block:
      type: object
      required: [network, since, until]
      properties:
        network: *network
        since: *eventTime
        until: *eventTime
    Error:
      type: object
      required: [error]
      properties:
        error: {type: string, description: "What is wrong, for a person to read."}
        field:
          type: string
          description: The field at fault, such as "cost" or "attributes.user". "body" is the body as a whole.
