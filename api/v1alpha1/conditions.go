package v1alpha1

// The condition types of all kinds.
const (
	// ConditionAccepted is true when the spec is valid and nothing that it refers to stands in
	// its way. While it is false, a policy's last good version stays in force.
	ConditionAccepted = "Accepted"
	// ConditionReady is true once at least one enforcer pod is ready and all ready ones run this
	// very configuration.
	ConditionReady = "Ready"
	// ConditionReceiving is false until a request arrives for a policy. Its message says where to send them.
	ConditionReceiving = "Receiving"
	// ConditionDegraded is true while something keeps the object from working as written.
	ConditionDegraded = "Degraded"
	// ConditionStalled is present and true while only an edit can help.
	ConditionStalled = "Stalled"
)

// The reasons of Accepted. While it is false, Ready has the same reason, and so does Stalled
// unless the object waits for another to be created.
const (
	// ReasonAccepted: the spec is valid.
	ReasonAccepted = "Accepted"
	// ReasonInvalid: a field is wrong, and the message names it.
	ReasonInvalid = "Invalid"
	// ReasonConflicted: an older policy, or an object that the manager did not make, is in the way.
	ReasonConflicted = "Conflicted"
	// ReasonNotAllowed: the enforcer's allowedNamespaces leave out the policy's namespace.
	ReasonNotAllowed = "NotAllowed"
	// ReasonUnsupportedTarget: a target has no HTTP port, or leads back to a front Service.
	ReasonUnsupportedTarget = "UnsupportedTarget"
	// ReasonTargetNotFound: a target Service or its port does not exist. A policy that can have some
	// of its targets is accepted and in force there. Only Ready is then false, with this reason,
	// Conflicted or UnsupportedTarget.
	ReasonTargetNotFound = "TargetNotFound"
	// ReasonEnforcerNotFound: the enforcer that enforcerRef names does not exist.
	ReasonEnforcerNotFound = "EnforcerNotFound"
	// ReasonConsumersNotFound: the ConfigMap that consumers.configMapRef names does not exist.
	ReasonConsumersNotFound = "ConsumersNotFound"
	// ReasonPricesNotFound: the ConfigMap that llm.pricesFrom names does not exist.
	ReasonPricesNotFound = "PricesNotFound"
)

// The further reasons of Ready.
const (
	// ReasonReady: every ready pod runs this configuration.
	ReasonReady = "Ready"
	// ReasonPending: a change is on its way to the pods or to a front Service.
	ReasonPending = "Pending"
	// ReasonNoReadyPods: the enforcer has no ready pod.
	ReasonNoReadyPods = "NoReadyPods"
	// ReasonPodUnreachable: a ready pod does not answer the manager, so what it runs is unknown.
	ReasonPodUnreachable = "PodUnreachable"
	// ReasonApplyFailed: the API server refused an object that the manager needs.
	ReasonApplyFailed = "ApplyFailed"
)

// The reasons for which a route or a Gateway is not limited, besides TargetNotFound and Conflicted.
// Each makes Ready false, and the message names the target and says what to do.
const (
	// ReasonSectionNotFound: the route has no rule, or the Gateway no listener, called sectionName.
	ReasonSectionNotFound = "SectionNotFound"
	// ReasonGatewayAPIMissing: the cluster does not know the target's kind, or one that attaching needs.
	ReasonGatewayAPIMissing = "GatewayAPIMissing"
	// ReasonMissingPermission: the manager may not read or write a kind that attaching needs.
	ReasonMissingPermission = "MissingPermission"
	// ReasonRouteNotAccepted: no Gateway has accepted the route.
	ReasonRouteNotAccepted = "RouteNotAccepted"
	// ReasonUnsupportedGateway: the manager cannot attach to this implementation, or may not.
	ReasonUnsupportedGateway = "UnsupportedGateway"
	// ReasonGatewayNotAdmitted: the Gateway's pods run where the shared enforcer does not admit them.
	ReasonGatewayNotAdmitted = "GatewayNotAdmitted"
	// ReasonExtensionConflict: attaching would displace an extension of the user's, or one displaces Headgate's.
	ReasonExtensionConflict = "ExtensionConflict"
	// ReasonFilterMissing: the gateway needs a filter on the route, which the message gives.
	ReasonFilterMissing = "FilterMissing"
)

// The reasons for which a Service is not limited in place, besides UnsupportedTarget and NotHTTP.
const (
	// ReasonNumericTargetPort: the Service gives its pods' port by number. The message has the edit that names it.
	ReasonNumericTargetPort = "NumericTargetPort"
	// ReasonTooManyTargets: the policy has selected as many targets as fit in its ConfigMap.
	ReasonTooManyTargets = "TooManyTargets"
	// ReasonRolloutNeeded: some pods lack the sidecar, or theirs asks another enforcer. The message has the command to run.
	ReasonRolloutNeeded = "RolloutNeeded"
	// ReasonWebhookUnavailable: the manager cannot give new pods a sidecar. The message says what is missing.
	ReasonWebhookUnavailable = "WebhookUnavailable"
)

// ConditionProgrammed is true in an entry of ancestors once that Gateway asks the enforcer.
const ConditionProgrammed = "Programmed"

// The reasons of Programmed, besides those above.
const (
	// ReasonProgrammed: every target behind the Gateway is limited.
	ReasonProgrammed = "Programmed"
	// ReasonPartiallyProgrammed: some are, and the message names the others.
	ReasonPartiallyProgrammed = "PartiallyProgrammed"
	// ReasonReconciling: a change is on its way.
	ReasonReconciling = "Reconciling"
	// ReasonOverridden: the user's own extension policies take the place of Headgate's.
	ReasonOverridden = "Overridden"
)

// The reasons of Receiving.
const (
	// ReasonRequestsSeen: a request has arrived.
	ReasonRequestsSeen = "RequestsSeen"
	// ReasonNoRequests: none has yet.
	ReasonNoRequests = "NoRequests"
)

// The reasons of Degraded. Enforcer pods report further ones: LimitSkipped, CannotDelay,
// UnreadableAddress, JWKSUnavailable, and these:
//
//   - BacklogFull: costs, refunds or slot releases that Redis had not taken overflowed a replica's
//     backlog, and were dropped.
//   - TooManyWaiting: the policy holds its whole share of a replica's LeakyBucket waiting places,
//     so its further requests get 503.
//   - MostKeys: Redis is full, and the policy is among those that have made the most keys.
//   - CounterFailed: Redis answers, but raised an error on a counter of the policy.
//   - MemoryPressure: the policy's requests got 503, because a pod reached its memory bound for
//     open requests.
//   - UpstreamIsEnforcer: a target resolves to the enforcer's own ports, and its requests get 502.
//   - UsageUnread: the usage of many calls to a model could not be read, so they paid their deposit.
//   - UnmeteredCall: a WebSocket or a background job ran a model, and paid only its deposit.
//   - GatewayBufferFull: a body was larger than the gateway holds, and so could not be read.
//   - UnknownLimit: an application gave a cost for a limit that no policy on its target has.
//   - QuotaPathSkipped: a request for quotaPath came through forward-auth or RLS, which cannot answer it.
//   - HistoryFailed: Redis raised an error on a limit's history, so some usage is missing from it.
//   - NotificationsOff: a limit has notifyAtPercent, and its enforcer sends nothing for this namespace.
//   - NotificationsFailing: the receiver is down or slow, or events could not be kept for it.
const (
	// ReasonAsExpected: nothing is known to be wrong.
	ReasonAsExpected = "AsExpected"
	// ReasonStoreDown: Redis does not answer, so onStoreError applies. A new policy is not Ready
	// until it has answered, and is not Degraded while a new managed Redis starts.
	ReasonStoreDown = "StoreDown"
	// ReasonStoreFull: Redis is out of memory. Existing bans and counters of a fixed size stay
	// exact, and what needs more memory follows onStoreError.
	ReasonStoreFull = "StoreFull"
	// ReasonLoadFailed: a pod could not use its configuration, and runs the last good one.
	ReasonLoadFailed = "LoadFailed"
	// ReasonNotHTTP: a port of a target, or a client of it, speaks something other than HTTP.
	ReasonNotHTTP = "NotHTTP"
	// ReasonLikelyMistake: a field is valid, but will not do what it looks like. The message gives
	// the spelling that works.
	ReasonLikelyMistake = "LikelyMistake"
	// ReasonUntrustedProxy: clients arrive through a proxy that the policy does not trust, as traffic
	// or another policy on the target shows.
	ReasonUntrustedProxy = "UntrustedProxy"
	// ReasonSeveralParents: a route is also behind a Gateway or a listener that the policy does not
	// name. Requests do not say which one they came through, so the policy may apply to those too.
	ReasonSeveralParents = "SeveralParents"
	// ReasonAboveCeiling: a limit allows more than a cluster policy on the same target does.
	ReasonAboveCeiling = "AboveCeiling"
	// ReasonNothingSelected: targetSelectors match no target.
	ReasonNothingSelected = "NothingSelected"
	// ReasonInvalidConsumers: entries of the consumers' ConfigMaps were left out, or none is selected.
	ReasonInvalidConsumers = "InvalidConsumers"
	// ReasonNoStorage: a window of a day or more is counted in a Redis that forgets with its pod.
	// It is also why a policy that would keep history in such a Redis is not accepted.
	ReasonNoStorage = "NoStorage"
	// ReasonStorageUnchanged: the volume of a managed Redis could not be changed as the spec asks.
	ReasonStorageUnchanged = "StorageUnchanged"
	// ReasonRedisChangeHeld: a change needs a new pod for the managed Redis, which would start
	// without the counters. It waits until the running pod is restarted.
	ReasonRedisChangeHeld = "RedisChangeHeld"
)
