package v1alpha1

// Limit is one rule of a policy: how much traffic to allow, for which requests, and for whom. Editing a
// limit keeps the usage so far, unless you change its name, algorithm, window, calendar, unit or key.
//
// +kubebuilder:validation:XValidation:rule="self.algorithm == 'Concurrency' || has(self.window) || has(self.calendar)",message="set a window, such as 1m",fieldPath=".window",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="self.algorithm != 'Concurrency' || !has(self.window)",message="Concurrency counts requests in flight: remove window",fieldPath=".window"
// +kubebuilder:validation:XValidation:rule="!has(self.calendar) || self.algorithm == 'FixedWindow'",message="calendar is for FixedWindow: use that algorithm or remove calendar",fieldPath=".calendar"
// +kubebuilder:validation:XValidation:rule="!has(self.calendar) || !has(self.window)",message="calendar takes the place of window: remove one of them",fieldPath=".calendar"
// +kubebuilder:validation:XValidation:rule="self.algorithm == 'TokenBucket' || (!has(self.burst) && (!has(self.tiers) || self.tiers.all(t, !has(t.burst))))",message="burst is for TokenBucket: use that algorithm or remove burst"
// +kubebuilder:validation:XValidation:rule="self.algorithm == 'LeakyBucket' || (!has(self.maxDelay) && !has(self.queueSize))",message="maxDelay and queueSize are for LeakyBucket: use that algorithm or remove them"
// +kubebuilder:validation:XValidation:rule="!(self.algorithm in ['SlidingWindowLog', 'Concurrency']) || ((!has(self.limit) || self.limit <= 10000) && (!has(self.tiers) || self.tiers.all(t, !has(t.limit) || t.limit <= 10000)))",message="SlidingWindowLog and Concurrency keep an entry per request, so limit is at most 10000: lower it or use SlidingWindowCounter"
// +kubebuilder:validation:XValidation:rule="self.algorithm != 'Concurrency' || (!has(self.costs) && !has(self.responseCost) && !has(self.countStatuses))",message="a request takes one Concurrency slot until it ends: remove costs, responseCost and countStatuses"
// +kubebuilder:validation:XValidation:rule="self.algorithm != 'Concurrency' || !has(self.countStatusClasses)",message="a request takes one Concurrency slot until it ends: remove countStatusClasses"
// +kubebuilder:validation:XValidation:rule="!has(self.ban) || (has(self.key) && size(self.key) > 0)",message="a ban on a shared counter would block every client: set key",fieldPath=".ban"
// +kubebuilder:validation:XValidation:rule="has(self.limit) || has(self.budget)",message="set how many requests to allow, or 0 to block them all",fieldPath=".limit",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.budget) || !has(self.limit) && !has(self.unit)",message="budget takes the place of limit and unit: remove those, or remove budget",fieldPath=".budget"
// +kubebuilder:validation:XValidation:rule="!has(self.tiers) || self.tiers.all(t, has(self.budget) ? !has(t.limit) : !has(t.budget))",message="a limit and its tiers count the same thing: write budget in all of them, or in none",fieldPath=".tiers"
// +kubebuilder:validation:XValidation:rule="!has(self.budget) || !(self.algorithm in ['SlidingWindowLog', 'Concurrency'])",message="SlidingWindowLog and Concurrency cannot count money: use FixedWindow or SlidingWindowCounter",fieldPath=".budget"
// +kubebuilder:validation:XValidation:rule="self.algorithm != 'Concurrency' || self.?unit.orValue('Requests') == 'Requests'",message="Concurrency counts requests in flight: remove unit",fieldPath=".unit"
// +kubebuilder:validation:XValidation:rule="!has(self.budget) && self.?unit.orValue('Requests') == 'Requests' || !has(self.costs) && !has(self.responseCost)",message="tokens and money are read from the model call: remove costs and responseCost"
// +kubebuilder:validation:XValidation:rule="!has(self.history) || self.algorithm != 'Concurrency'",message="Concurrency charges nothing that lasts: keep history on another limit",fieldPath=".history"
// +kubebuilder:validation:XValidation:rule="!has(self.notifyAtPercent) || self.algorithm == 'FixedWindow'",message="a threshold is reached once in a period, which only FixedWindow has: use that algorithm or remove notifyAtPercent",fieldPath=".notifyAtPercent"
// +kubebuilder:validation:XValidation:rule="self.?calendar.?anchor.orValue('Calendar') != 'Consumer' || has(self.key) && self.key.exists(k, k.from == 'Consumer')",message="each consumer's period needs a counter of its own: add {from: Consumer} to key",fieldPath=".calendar.anchor"
// +kubebuilder:validation:XValidation:rule="!self.?prefetch.orValue(false) || self.algorithm in ['TokenBucket', 'FixedWindow']",message="prefetch is for TokenBucket and FixedWindow: use one of those or remove prefetch",fieldPath=".prefetch"
// +kubebuilder:validation:XValidation:rule="!self.?prefetch.orValue(false) || !(has(self.history) || has(self.notifyAtPercent) || has(self.ban) || has(self.responseCost) || has(self.countStatuses) || has(self.countStatusClasses) || has(self.budget) || self.?unit.orValue('Requests') != 'Requests')",message="history, notifyAtPercent, ban, responseCost, countStatuses, tokens and money need each charge in Redis: remove prefetch, or move them to another limit",fieldPath=".prefetch"
type Limit struct {
	// name identifies the limit in status, response headers and denials. Renaming
	// a limit starts its counters from zero.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`

	// algorithm decides how the allowance is spread over time.
	//
	// TokenBucket allows short bursts. Its bucket holds "burst" tokens, starts
	// full, and refills continuously at "limit" tokens per window.
	//
	// LeakyBucket forwards requests at an even pace, one every window/limit. Other
	// requests wait in a queue.
	//
	// FixedWindow admits "limit" requests in each window. A window starts at a
	// key's first request, or follows the calendar.
	//
	// SlidingWindowLog admits at most "limit" requests in any period of the
	// window's length. It is exact.
	//
	// SlidingWindowCounter estimates a sliding window from the counts of the
	// current and the previous window.
	//
	// Concurrency admits at most "limit" requests in flight, across all replicas.
	// +required
	Algorithm Algorithm `json:"algorithm"`

	// limit is how much each key may use in a window. It counts requests, unless
	// costs or unit says otherwise. 0 blocks every request that matches. For
	// SlidingWindowLog and Concurrency, the maximum is 10000. It is required
	// unless budget is set.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000000
	Limit *int64 `json:"limit,omitempty"`

	// unit says what the limit counts. The default is Requests. Tokens,
	// InputTokens and OutputTokens count the tokens of calls to a language model.
	// Input includes cached tokens, and output includes reasoning.
	// +optional
	Unit Unit `json:"unit,omitempty"`

	// budget is the money that each key may spend on calls to a language model,
	// such as "50.00". The maximum is 1000000. Set it instead of limit and unit.
	// It requires prices in spec.llm.
	// +optional
	Budget Money `json:"budget,omitempty"`

	// window is the period that the limit covers, such as 500ms, 90s, 1h30m or 7d.
	// It can be from 1ms to 366d. Leave it out if calendar is set or the algorithm
	// is Concurrency. Otherwise it is required.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0+[a-z]+)+$')",message="must be at least 1ms"
	Window Duration `json:"window,omitempty"`

	// calendar aligns a FixedWindow to the clock or the calendar, for example to
	// reset it at midnight. Set it instead of window.
	// +optional
	Calendar *Calendar `json:"calendar,omitempty"`

	// burst is the size of a TokenBucket, which is the most that a key can use at
	// once. With a budget, it is in millionths of the currency. It defaults to the
	// value of limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000000
	Burst *int64 `json:"burst,omitempty"`

	// maxDelay is the longest that a LeakyBucket makes a request wait, from 0s to
	// 5m. A request that would have to wait longer is denied. The default is 5s.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.matches('[1-9][0-9]*d') && duration('0s' + self.substring(self.indexOf('d') + 1)) <= duration('5m')",message="must be at most 5m"
	MaxDelay Duration `json:"maxDelay,omitempty"`

	// queueSize is how many requests of one key may wait in a LeakyBucket. If it
	// is not set, only maxDelay bounds the queue.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	QueueSize *int64 `json:"queueSize,omitempty"`

	// mode is Enforce, Shadow or Disabled, as in spec.mode. The default is
	// Enforce. If it differs from the policy's mode, the less strict of the two
	// applies.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// onStoreError overrides spec.onStoreError for this limit. It is Local, Allow
	// or Deny.
	// +optional
	OnStoreError OnStoreError `json:"onStoreError,omitempty"`

	// match selects the requests that the limit applies to. A request must match
	// at least one entry. If it is not set, the limit applies to every request.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Match []Match `json:"match,omitempty"`

	// key says whose allowance a request uses. For example, [{from: ClientIP}]
	// gives each client address its own counter. With several parts, each
	// combination of values has its own counter. If it is not set, all requests
	// share one counter.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Key []KeyPart `json:"key,omitempty"`

	// whenKeyMissing says what happens to a request that lacks a part of the key.
	// ClientIP, the default, uses the client's address in place of the missing
	// part. Skip does not apply this limit to the request. Deny answers 403.
	// +optional
	WhenKeyMissing WhenKeyMissing `json:"whenKeyMissing,omitempty"`

	// tiers sets a different allowance for tiers that are declared in spec.tiers.
	// Requests in any other tier, or in none, get the limit's own allowance. A key
	// that changes tier keeps its usage so far.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Tiers []TierFigures `json:"tiers,omitempty"`

	// costs makes some requests use more or less of the allowance. The first entry
	// that matches a request sets its cost. A request that matches no entry costs
	// 1.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Costs []Cost `json:"costs,omitempty"`

	// responseCost reads a request's final cost from its response. That cost
	// replaces the one that was charged up front, even if it overdraws the
	// allowance. If the response states no cost, the first charge stays.
	// Forward-auth, ext_authz and Envoy's rate limit service do not show Headgate
	// the response. With those, the limit is skipped and the Degraded condition
	// reports it.
	// +optional
	ResponseCost *ResponseCost `json:"responseCost,omitempty"`

	// countStatuses lists the response statuses that count, such as 401 for failed
	// logins. Each request is charged up front, and refunded if its status does
	// not count. By default, all statuses count. Forward-auth, ext_authz and
	// Envoy's rate limit service do not show Headgate the response. With those,
	// the limit is skipped and the Degraded condition reports it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:Minimum=100
	// +kubebuilder:validation:items:Maximum=599
	CountStatuses []int32 `json:"countStatuses,omitempty"`

	// countStatusClasses lists whole classes of response statuses that count, such
	// as 2xx. A response counts if its status is in one of these classes or in
	// countStatuses.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5
	CountStatusClasses []StatusClass `json:"countStatusClasses,omitempty"`

	// ban blocks a key for a while after this limit has denied it repeatedly. The
	// ban covers only the requests that this limit matches.
	// +optional
	Ban *Ban `json:"ban,omitempty"`

	// history records each key's requests, cost and denials for each day in Redis,
	// even in unlimited tiers. It requires an external Redis, or a managed Redis
	// with storage. By default, no history is kept.
	// +optional
	History *History `json:"history,omitempty"`

	// notifyAtPercent lists percentages of a FixedWindow's allowance, such as [80,
	// 100]. When a key's usage reaches one, the enforcer sends an event, once for
	// each key and period. If the enforcer has no spec.notifications, the Degraded
	// condition reports it.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=100
	NotifyAtPercent []int32 `json:"notifyAtPercent,omitempty"`

	// prefetch lets each enforcer replica reserve part of a busy key's allowance,
	// so that requests do not wait for Redis. The limit never admits more than
	// Redis has granted. It may deny a request while other replicas hold unused
	// reserves, and a bucket's burst may be larger by the size of the reserves. It
	// works with TokenBucket and FixedWindow. The default is false.
	// +optional
	Prefetch bool `json:"prefetch,omitempty"`
}

// History says how long a limit's usage is kept.
type History struct {
	// retention is the minimum time for which a day's usage is kept, from 1d to
	// 366d. Older usage is deleted a month at a time.
	// +required
	// +kubebuilder:validation:XValidation:rule="self.matches('^[1-9][0-9]*d$')",message="must be a number of days, such as 100d"
	Retention Duration `json:"retention"`
}

// Algorithm is a way of counting.
//
// +kubebuilder:validation:Enum=TokenBucket;LeakyBucket;FixedWindow;SlidingWindowLog;SlidingWindowCounter;Concurrency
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

// StatusClass is the hundred HTTP statuses that start with one digit.
//
// +kubebuilder:validation:Enum="1xx";"2xx";"3xx";"4xx";"5xx"
type StatusClass string

// WhenKeyMissing is what a limit does with a request that lacks a part of its key.
//
// +kubebuilder:validation:Enum=ClientIP;Skip;Deny
type WhenKeyMissing string

// The answers to a missing key.
const (
	WhenKeyMissingClientIP WhenKeyMissing = "ClientIP"
	WhenKeyMissingSkip     WhenKeyMissing = "Skip"
	WhenKeyMissingDeny     WhenKeyMissing = "Deny"
)

// Calendar aligns a FixedWindow to civil time.
//
// +kubebuilder:validation:XValidation:rule="self.?anchor.orValue('Calendar') != 'Consumer' || self.period in ['Week', 'Month', 'Year']",message="a consumer's periodStart is a date, so it can only move a Week, Month or Year: remove anchor",fieldPath=".anchor"
type Calendar struct {
	// period is the length of the window: Minute, Hour, Day, Week, Month or Year.
	// Days start at midnight, and weeks start on Monday.
	// +required
	Period Period `json:"period"`

	// timeZone is the IANA name of the time zone in which periods start, such as
	// Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// anchor says on which day a Week, Month or Year starts. With Calendar, the
	// default, it starts on Monday, on the 1st or on 1 January. With Consumer, it
	// follows each consumer's periodStart, if the consumer has one. In a month
	// that lacks that day, such as the 31st, the period starts on the last day.
	// +optional
	Anchor Anchor `json:"anchor,omitempty"`
}

// Anchor is what decides the day on which a calendar period starts.
//
// +kubebuilder:validation:Enum=Calendar;Consumer
type Anchor string

// The anchors.
const (
	AnchorCalendar Anchor = "Calendar"
	AnchorConsumer Anchor = "Consumer"
)

// Period is a unit of the calendar.
//
// +kubebuilder:validation:Enum=Minute;Hour;Day;Week;Month;Year
type Period string

// The calendar periods.
const (
	PeriodMinute Period = "Minute"
	PeriodHour   Period = "Hour"
	PeriodDay    Period = "Day"
	PeriodWeek   Period = "Week"
	PeriodMonth  Period = "Month"
	PeriodYear   Period = "Year"
)

// TierFigures overrides a limit's allowance for one tier.
//
// +kubebuilder:validation:XValidation:rule="has(self.unlimited) && self.unlimited ? !has(self.limit) && !has(self.budget) && !has(self.burst) : has(self.limit) || has(self.budget)",message="set either limit, with an optional burst, or unlimited: true"
type TierFigures struct {
	// name is the name of a tier in spec.tiers.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`

	// limit is the allowance of each key in this tier. 0 blocks all of the tier's
	// requests that the limit matches.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000000
	Limit *int64 `json:"limit,omitempty"`

	// budget is the money that each key in this tier may spend. Set it instead of
	// limit if the enclosing limit has a budget.
	// +optional
	Budget Money `json:"budget,omitempty"`

	// burst is the size of a TokenBucket in this tier. It defaults to the tier's
	// limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000000
	Burst *int64 `json:"burst,omitempty"`

	// unlimited exempts the tier from this limit. Set it instead of limit, budget
	// and burst.
	// +optional
	Unlimited bool `json:"unlimited,omitempty"`
}

// Cost says how much of the allowance some requests use.
//
// +kubebuilder:validation:XValidation:rule="has(self.match) || has(self.expression)",message="say which requests have this cost, such as match: [{pathPrefix: /}] for all",fieldPath=".match",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="has(self.value) || has(self.expression)",message="set what these requests cost, or 0 to make them free",fieldPath=".value",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.value) || !has(self.expression)",message="expression takes the place of value: remove one of them",fieldPath=".expression"
type Cost struct {
	// match selects the requests that have this cost. A request must match at
	// least one entry. If expression is set, you can leave match out to select
	// every request.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4
	Match []Match `json:"match,omitempty"`

	// value is how much of the allowance each of these requests uses. 0 makes them
	// free. A request that costs more than the whole allowance is denied, with a
	// message that waiting will not help.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000000
	Value *int64 `json:"value,omitempty"`

	// expression calculates the cost in CEL, such as
	// size(request.body.recipients). Set it instead of value. If the expression
	// fails, the request gets 400.
	// +optional
	Expression Expression `json:"expression,omitempty"`
}

// ResponseCost says where a response states its cost.
//
// +kubebuilder:validation:XValidation:rule="(has(self.header) ? 1 : 0) + (has(self.jsonPointers) ? 1 : 0) + (has(self.expression) ? 1 : 0) == 1",message="set exactly one of header, jsonPointers and expression"
type ResponseCost struct {
	// header names a response header that holds the cost as a number.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[-_.a-zA-Z0-9]+$`
	Header string `json:"header,omitempty"`

	// jsonPointers lists JSON pointers (RFC 6901) to numbers in a JSON response,
	// or in each item of a stream, such as /usage/total_tokens. The cost is the
	// sum of those numbers. If a response states the same tokens under the field
	// names of two LLM APIs, they are counted once.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^(/([^~/]|~[01])*)+$')",message="must be a JSON pointer such as /usage/total_tokens, with ~0 for ~ and ~1 for / in a name"
	JSONPointers []string `json:"jsonPointers,omitempty"`

	// expression calculates the cost in CEL, such as size(response.body.results).
	// In addition to the request, it can read response.status, response.headers
	// and response.body. If the expression fails, the cost that was charged up
	// front stays.
	// +optional
	Expression Expression `json:"expression,omitempty"`
}

// Ban blocks a key that keeps being denied.
type Ban struct {
	// afterDenials is how many times this limit must deny a key before the key is
	// banned.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	AfterDenials int64 `json:"afterDenials"`

	// within is the period in which those denials must occur, counted from the
	// first. It can be from 1ms to 366d.
	// +required
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0+[a-z]+)+$')",message="must be at least 1ms"
	Within Duration `json:"within"`

	// duration is how long the ban lasts, from 1ms to 366d.
	// +required
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0+[a-z]+)+$')",message="must be at least 1ms"
	Duration Duration `json:"duration"`
}
