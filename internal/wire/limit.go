package wire

import "slices"

// Algorithm is a way of counting.
type Algorithm string

// The algorithms.
const (
	TokenBucket          Algorithm = "TokenBucket"
	LeakyBucket          Algorithm = "LeakyBucket"
	FixedWindow          Algorithm = "FixedWindow"
	SlidingWindowLog     Algorithm = "SlidingWindowLog"
	SlidingWindowCounter Algorithm = "SlidingWindowCounter"
	Concurrency          Algorithm = "Concurrency"
)

// Limit is one rule of a policy.
type Limit struct {
	Name         string       `json:"name"`
	Algorithm    Algorithm    `json:"algorithm"`
	Mode         Mode         `json:"mode"`
	OnStoreError OnStoreError `json:"onStoreError"`
	Limit        int64        `json:"limit"`
	Unit         Unit         `json:"unit,omitempty"`
	// Burst is set for TokenBucket only.
	Burst int64 `json:"burst,omitempty"`
	// WindowMs is zero for Concurrency and with Calendar.
	WindowMs int64     `json:"windowMs,omitempty"`
	Calendar *Calendar `json:"calendar,omitempty"`
	// MaxDelayMs and QueueSize are for LeakyBucket. A MaxDelayMs of zero lets nothing wait;
	// a QueueSize of zero leaves the queue to MaxDelayMs alone.
	MaxDelayMs int64 `json:"maxDelayMs,omitempty"`
	QueueSize  int64 `json:"queueSize,omitempty"`
	// Match is empty for a limit that applies to every request.
	Match          []Match        `json:"match,omitempty"`
	Key            []KeyPart      `json:"key,omitempty"`
	WhenKeyMissing WhenKeyMissing `json:"whenKeyMissing"`
	Tiers          []TierLimit    `json:"tiers,omitempty"`
	Costs          []Cost         `json:"costs,omitempty"`
	ResponseCost   *ResponseCost  `json:"responseCost,omitempty"`
	CountStatuses  []int          `json:"countStatuses,omitempty"`
	// CountStatusClasses are first digits, from 1 to 5.
	CountStatusClasses []int `json:"countStatusClasses,omitempty"`
	Ban                *Ban  `json:"ban,omitempty"`
	// HistoryDays is the retention of its history, or zero if it keeps none.
	HistoryDays int `json:"historyDays,omitempty"`
	// NotifyAtPercent is in ascending order.
	NotifyAtPercent []int `json:"notifyAtPercent,omitempty"`
	Prefetch        bool  `json:"prefetch,omitempty"`
}

// NeedsResponse reports whether the limit works only at a door that sees the response.
func (l *Limit) NeedsResponse() bool {
	return l.Algorithm == Concurrency || l.Metered() || l.CountsByStatus()
}

// CountsByConsumer reports whether the consumer is a part of the limit's key.
func (l *Limit) CountsByConsumer() bool {
	return slices.ContainsFunc(l.Key, func(part KeyPart) bool { return part.From == FromConsumer })
}

// CanPrefetch reports whether allowance can be taken from the algorithm ahead of need.
func (a Algorithm) CanPrefetch() bool { return a == TokenBucket || a == FixedWindow }

// NeedsEachCharge reports whether the store must be told of every request, so that the limit cannot prefetch.
func (l *Limit) NeedsEachCharge() bool {
	return l.NeedsResponse() || l.Ban != nil || l.HistoryDays > 0 || len(l.NotifyAtPercent) > 0
}

// Metered reports whether a request's cost is known only from its response.
func (l *Limit) Metered() bool { return l.ResponseCost != nil || l.Unit != Requests }

// CountsByStatus reports whether some statuses do not count.
func (l *Limit) CountsByStatus() bool { return len(l.CountStatuses)+len(l.CountStatusClasses) > 0 }

// Counts reports whether a response with a status keeps its charge.
func (l *Limit) Counts(status int) bool {
	return !l.CountsByStatus() || slices.Contains(l.CountStatuses, status) || slices.Contains(l.CountStatusClasses, status/100)
}

// OnStoreError is what a limit does while Redis does not answer.
type OnStoreError string

// The answers to a store error.
const (
	OnErrorLocal OnStoreError = "Local"
	OnErrorAllow OnStoreError = "Allow"
	OnErrorDeny  OnStoreError = "Deny"
)

// StoreErrorAnswers lists them.
var StoreErrorAnswers = [...]OnStoreError{OnErrorLocal, OnErrorAllow, OnErrorDeny}

// WhenKeyMissing is what a limit does with a request that lacks a part of its key.
type WhenKeyMissing string

// The answers to a missing key.
const (
	MissingClientIP WhenKeyMissing = "ClientIP"
	MissingSkip     WhenKeyMissing = "Skip"
	MissingDeny     WhenKeyMissing = "Deny"
)

// Calendar aligns a FixedWindow to civil time. Weeks start on Monday.
type Calendar struct {
	Period Period `json:"period"`
	// TimeZone is an IANA name.
	TimeZone string `json:"timeZone"`
	// ByConsumer starts the periods of a consumer that has a PeriodStart on that day.
	ByConsumer bool `json:"byConsumer,omitempty"`
}

// Period is a unit of the calendar.
type Period string

// The calendar periods.
const (
	Minute Period = "Minute"
	Hour   Period = "Hour"
	Day    Period = "Day"
	Week   Period = "Week"
	Month  Period = "Month"
	Year   Period = "Year"
)

// Long reports whether the period is a day or more.
func (p Period) Long() bool { return p != Minute && p != Hour }

// TierLimit replaces a limit's allowance and burst for one tier.
type TierLimit struct {
	Name      string `json:"name"`
	Unlimited bool   `json:"unlimited,omitempty"`
	Limit     int64  `json:"limit,omitempty"`
	Burst     int64  `json:"burst,omitempty"`
}

// Cost prices the requests that match. A value of zero makes them free. An Expression takes the
// place of the value, and without a Match prices every request.
type Cost struct {
	Match      []Match    `json:"match"`
	Value      int64      `json:"value"`
	Expression Expression `json:"expression,omitzero"`
}

// version1Pointers is the most JSONPointers in a version 1 document. Its readers add them all up,
// and a longer list is likely to name the same tokens twice.
const version1Pointers = 8

// ResponseCost says where a response states its cost. One field is set.
type ResponseCost struct {
	Header       string     `json:"header,omitempty"`
	JSONPointers []string   `json:"jsonPointers,omitempty"`
	Expression   Expression `json:"expression,omitzero"`
}

// Ban blocks a key that keeps being denied.
type Ban struct {
	AfterDenials int64 `json:"afterDenials"`
	WithinMs     int64 `json:"withinMs"`
	DurationMs   int64 `json:"durationMs"`
}
