package wire

import (
	"cmp"
	"time"
)

// ReportPath serves a Report on MetricsPort. With ?usage=false it leaves out PolicyReport.Usage,
// which makes it cheap enough to poll while an edit spreads.
const ReportPath = "/v1/report"

// Report is one enforcer pod's account of itself. Readers ignore fields that they do not know.
type Report struct {
	Version  int            `json:"version"`
	Store    StoreHealth    `json:"store"`
	Policies []PolicyReport `json:"policies"`
	Routes   []RouteReport  `json:"routes,omitempty"`
	Faults   []Fault        `json:"faults,omitempty"`
	// ExtProc says that the pod serves the ext_proc door.
	ExtProc bool `json:"extProc,omitempty"`
	// Sidecars says that it serves the door of sidecars, and has keys with which to verify their tokens.
	Sidecars bool `json:"sidecars,omitempty"`
	// KeyMark is the TargetToken of the empty target. It opens nothing, and tells which ticket key the pod has.
	KeyMark string `json:"keyMark,omitempty"`
	// Blocks is nil without any.
	Blocks *BlockSummary `json:"blocks,omitempty"`
}

// StoreHealth is how Redis has been answering.
type StoreHealth struct {
	State   StoreState `json:"state"`
	Message string     `json:"message,omitempty"`
	// MostKeys is set while the store is full. It names the policies with the most keys, most first.
	MostKeys []PolicyKeys `json:"mostKeys,omitempty"`
}

// PolicyKeys estimates how many of the keys that one pod made for a policy are still in Redis.
// Add up the pods' figures.
type PolicyKeys struct {
	// Policy is "<namespace>/<name>".
	Policy string `json:"policy"`
	Keys   int64  `json:"keys"`
}

// MaxMostKeys caps the policies in StoreHealth.MostKeys.
const MaxMostKeys = 5

// Compare puts the policy with more keys first, and otherwise goes by name.
func (k PolicyKeys) Compare(other PolicyKeys) int {
	return cmp.Or(cmp.Compare(other.Keys, k.Keys), cmp.Compare(k.Policy, other.Policy))
}

// StoreState sums up a store's health. On Redis Cluster it is that of the worst shard.
type StoreState string

// The store states.
const (
	StoreOK   StoreState = "OK"
	StoreDown StoreState = "Down"
	StoreFull StoreState = "Full"
	// StoreConnecting lasts from a pod's start until Redis first answers, or fails to.
	StoreConnecting StoreState = "Connecting"
)

// RouteReport is a proxy listener that the pod has bound.
type RouteReport struct {
	Route
	// InFlight counts open requests and upgraded connections.
	InFlight int64     `json:"inFlight"`
	Problems []Problem `json:"problems,omitempty"`
}

// PolicyReport is a policy that the pod runs.
type PolicyReport struct {
	// Policy is "<namespace>/<name>".
	Policy   string    `json:"policy"`
	Hash     string    `json:"hash"`
	Mode     Mode      `json:"mode,omitempty"`
	Problems []Problem `json:"problems,omitempty"`
	Passes   []Pass    `json:"passes,omitempty"`
	Usage    *Usage    `json:"usage,omitempty"`
}

// Problem is something that keeps a policy from working as written. It lasts for about a
// minute after it was last seen. Reason becomes the reason of the Degraded condition.
type Problem struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// The reasons of problems.
const (
	// ProblemLimitSkipped: a door that never sees the response, or the body, was asked about a limit that needs it.
	ProblemLimitSkipped = "LimitSkipped"
	// ProblemCannotDelay: a door denied what a LeakyBucket would have delayed, as it cannot wait so long.
	ProblemCannotDelay = "CannotDelay"
	// ProblemUntrustedProxy: clients arrive through a proxy that is not trusted, so they share its address.
	ProblemUntrustedProxy = "UntrustedProxy"
	// ProblemUnreadableAddress: a trusted proxy names its clients by something that is no address.
	ProblemUnreadableAddress = "UnreadableAddress"
	// ProblemJWKSUnavailable: the keys at jwksURI could not be fetched.
	ProblemJWKSUnavailable = "JWKSUnavailable"
	// ProblemNoVerifiedClaims: the policy reads the claims that its gateway has verified, and none come.
	ProblemNoVerifiedClaims = "NoVerifiedClaims"
	// ProblemSeveralJWTProviders: claims come from several issuers, and the policy names no provider.
	ProblemSeveralJWTProviders = "SeveralJWTProviders"
	// ProblemNotHTTP: a client or the upstream of a route speaks something other than HTTP.
	ProblemNotHTTP = "NotHTTP"
	// ProblemBacklogFull: outcomes that Redis had not taken were dropped, as too many were waiting.
	ProblemBacklogFull = "BacklogFull"
	// ProblemTooManyWaiting: the policy holds its whole share of the places in LeakyBucket queues.
	ProblemTooManyWaiting = "TooManyWaiting"
	// ProblemMostKeys: Redis is full, and the policy is among those that have made the most keys.
	ProblemMostKeys = "MostKeys"
	// ProblemCounterFailed: Redis answers, but raised an error on a counter of the policy.
	ProblemCounterFailed = "CounterFailed"
	// ProblemMemoryPressure: a route's requests were refused, as they hold its share of a pod's memory.
	ProblemMemoryPressure = "MemoryPressure"
	// ProblemUpstreamIsEnforcer: a route's upstream resolves to one of the enforcer's own ports.
	ProblemUpstreamIsEnforcer = "UpstreamIsEnforcer"
	// ProblemUsageUnread: the usage of many calls to a model could not be read, so they paid their deposit.
	ProblemUsageUnread = "UsageUnread"
	// ProblemUnmeteredCall: a WebSocket or a background job ran a model, and paid only its deposit.
	ProblemUnmeteredCall = "UnmeteredCall"
	// ProblemGatewayBufferFull: a body was within maxBodySize, but larger than the gateway holds.
	ProblemGatewayBufferFull = "GatewayBufferFull"
	// ProblemUnknownLimit: an application gave a cost for a limit that no policy on its target has.
	ProblemUnknownLimit = "UnknownLimit"
	// ProblemQuotaPathSkipped: a request for quotaPath came through a door that cannot answer it.
	ProblemQuotaPathSkipped = "QuotaPathSkipped"
	// ProblemHistoryFailed: Redis raised an error on a limit's history.
	ProblemHistoryFailed = "HistoryFailed"
	// ProblemNotificationsOff: a limit has thresholds, and the enforcer sends no events for its policy.
	ProblemNotificationsOff = "NotificationsOff"
	// ProblemNotificationsFailing: the receiver is down or slow, or events could not be kept for it.
	ProblemNotificationsFailing = "NotificationsFailing"
)

// Pass lets one key through a limit until it expires.
type Pass struct {
	Limit string `json:"limit"`
	// Key is the key as status shows it.
	Key   string    `json:"key"`
	Until time.Time `json:"until"`
	// Since and the Signature are missing from a pass that an earlier release made.
	Since time.Time `json:"since,omitzero"`
	Signature
}

// Usage is a policy's traffic.
type Usage struct {
	// Totals cover all replicas: each adds its counts to Redis every second and when it stops.
	// Take the largest over the pods' reports, not the sum. Nil until the pod has read them.
	Totals *Totals `json:"totals,omitempty"`
	// The rest is this pod's alone, over about the last minute.
	RequestsPerSecond float64      `json:"requestsPerSecond"`
	Limits            []LimitUsage `json:"limits,omitempty"`
}

// Totals only grow within an epoch.
type Totals struct {
	// Epoch is when Redis began these totals, in Unix microseconds. A later epoch means that
	// Redis lost the earlier ones and began again from zero. It is zero before any request.
	Epoch int64 `json:"epoch"`
	Counts
	LastRequestAt time.Time         `json:"lastRequestAt,omitzero"`
	Limits        map[string]Counts `json:"limits,omitempty"`
}

// Counts are numbers of requests. For a limit, Allowed counts the admitted requests that it
// applied to, Denied those that it denied itself, and ShadowDenied those it would have denied.
type Counts struct {
	Allowed      int64 `json:"allowed"`
	Denied       int64 `json:"denied"`
	ShadowDenied int64 `json:"shadowDenied,omitempty"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Allowed += other.Allowed
	c.Denied += other.Denied
	c.ShadowDenied += other.ShadowDenied
}

// Since returns what has been added to c since it was earlier.
func (c Counts) Since(earlier Counts) Counts {
	return Counts{c.Allowed - earlier.Allowed, c.Denied - earlier.Denied, c.ShadowDenied - earlier.ShadowDenied}
}

// LimitUsage is who has been using a limit. MergeUsage combines it over pods.
type LimitUsage struct {
	Name string `json:"name"`
	// KeySample is the KeySampleSize smallest hashes of the active keys, ascending.
	KeySample []uint32 `json:"keySample,omitempty"`
	// TopKeys has more entries than status shows, so that merging finds the overall top.
	TopKeys []KeyUsage `json:"topKeys,omitempty"`
}

// KeyUsage is one key's recent traffic.
type KeyUsage struct {
	Key      string `json:"key"`
	Requests int64  `json:"requests"`
	// Denied includes what a Shadow limit would have denied.
	Denied int64 `json:"denied"`
	// Remaining is what was left of Limit at the key's last request, at SeenAt.
	Limit     int64     `json:"limit"`
	Remaining int64     `json:"remaining"`
	Overdraft int64     `json:"overdraft,omitempty"`
	SeenAt    time.Time `json:"seenAt"`
	Balance
}
