package v1alpha1

// Limit is one rule of a policy. Its counters are named by namespace, policy name, limit name,
// algorithm, window, anchor, unit and key, so an edit of anything else keeps what has been used.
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
	// name identifies the limit in status, headers and denials. Renaming it starts new counters.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`

	// algorithm is the way of counting.
	//
	// TokenBucket holds burst tokens, starts full, and refills limit per window continuously.
	//
	// LeakyBucket lets one request out every window/limit. The others wait their turn.
	//
	// FixedWindow admits limit per window, which starts at a key's first request or follows calendar.
	//
	// SlidingWindowLog admits at most limit in any span of window, exactly.
	//
	// SlidingWindowCounter keeps two counters, and weights the earlier one by its overlap.
	//
	// Concurrency admits at most limit in flight, over all replicas.
	// +required
	Algorithm Algorithm `json:"algorithm"`

	// limit is the allowance of each key, in requests or in units of cost. 0 blocks every request
	// that matches. For SlidingWindowLog and Concurrency it is at most 10000. It is required,
	// unless the limit has a budget.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000000
	Limit *int64 `json:"limit,omitempty"`

	// unit is what limit counts: Requests, the default, or the Tokens, InputTokens or OutputTokens of
	// calls to a language model. Input includes cached tokens, and output includes reasoning.
	// +optional
	Unit Unit `json:"unit,omitempty"`

	// budget is the money that each key may spend on calls to a language model, such as "50.00", up to
	// 1000000. It takes the place of limit and unit, and needs prices in spec.llm.
	// +optional
	Budget Money `json:"budget,omitempty"`

	// window is the span that limit covers, from 1ms to 366d, such as 500ms, 90s, 1h30m or 7d.
	// It is required, except with calendar and for Concurrency, which take none.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0+[a-z]+)+$')",message="must be at least 1ms"
	Window Duration `json:"window,omitempty"`

	// calendar aligns a FixedWindow to the clock or the calendar, in place of window.
	// +optional
	Calendar *Calendar `json:"calendar,omitempty"`

	// burst is how many tokens a TokenBucket holds or, with a budget, how many millionths. The default is limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000000
	Burst *int64 `json:"burst,omitempty"`

	// maxDelay is the longest that a LeakyBucket makes a request wait, from 0s to 5m. One that
	// would wait longer is denied. The default is 5s.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.matches('[1-9][0-9]*d') && duration('0s' + self.substring(self.indexOf('d') + 1)) <= duration('5m')",message="must be at most 5m"
	MaxDelay Duration `json:"maxDelay,omitempty"`

	// queueSize is how many requests of one key may wait in a LeakyBucket. By default only
	// maxDelay bounds the queue.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	QueueSize *int64 `json:"queueSize,omitempty"`

	// mode is Enforce, the default, Shadow or Disabled. The milder of this and the policy's mode wins.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// onStoreError is Local, Allow or Deny. The default is the policy's.
	// +optional
	OnStoreError OnStoreError `json:"onStoreError,omitempty"`

	// match selects the requests that the limit applies to. Any entry may match. The default is
	// every request.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Match []Match `json:"match,omitempty"`

	// key says whose allowance a request spends. Each combination of its parts has a counter.
	// The default is one counter for all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	Key []KeyPart `json:"key,omitempty"`

	// whenKeyMissing says what happens to a request that lacks a part of key. With ClientIP, the
	// default, it is counted by its address. Skip leaves it out of this limit, and Deny answers 403.
	// +optional
	WhenKeyMissing WhenKeyMissing `json:"whenKeyMissing,omitempty"`

	// tiers gives tiers from spec.tiers their own figures. Other requests get the limit's own.
	// A key that changes tier keeps what it has used.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Tiers []TierFigures `json:"tiers,omitempty"`

	// costs prices requests. The first entry that matches wins, and other requests cost 1.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	Costs []Cost `json:"costs,omitempty"`

	// responseCost says where a response states its cost. That replaces the up-front cost, and may
	// overdraw. When the response names none, the up-front cost stands. Gateways never show
	// Headgate the response, so they skip the limit, which Degraded reports.
	// +optional
	ResponseCost *ResponseCost `json:"responseCost,omitempty"`

	// countStatuses are the response statuses that count. A request is charged up front, and
	// refunded for any other status. By default all count. Gateways never show Headgate the
	// response, so they skip the limit, which Degraded reports.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:Minimum=100
	// +kubebuilder:validation:items:Maximum=599
	CountStatuses []int32 `json:"countStatuses,omitempty"`

	// countStatusClasses are whole classes of statuses that count, such as 2xx. A response counts if
	// it is in one of these or in countStatuses.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5
	CountStatusClasses []StatusClass `json:"countStatusClasses,omitempty"`

	// ban blocks a key that keeps being denied, on the requests that this limit matches.
	// +optional
	Ban *Ban `json:"ban,omitempty"`

	// history keeps the requests, cost and denials of each key and day in Redis, also for unlimited
	// tiers. A managed Redis needs storage for it. By default none is kept.
	// +optional
	History *History `json:"history,omitempty"`

	// notifyAtPercent sends an event when a key has used this much of a FixedWindow's allowance, once
	// for each key and period. The enforcer needs spec.notifications, and Degraded reports one without.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=100
	NotifyAtPercent []int32 `json:"notifyAtPercent,omitempty"`

	// prefetch lets each replica take allowance for a busy key from Redis ahead of need, and spend it
	// without a round trip. It never admits more than Redis gave, but may deny early by what other
	// replicas hold, and a bucket's burst may be larger by that much. It is for TokenBucket and FixedWindow.
	// +optional
	Prefetch bool `json:"prefetch,omitempty"`
}

// History says how long a limit's usage is kept.
type History struct {
	// retention is how long a day's figures are kept at least, from 1d to 366d. They go a month at a time.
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
	// period is Minute, Hour, Day, Week, Month or Year. Days start at midnight, and weeks on Monday.
	// +required
	Period Period `json:"period"`

	// timeZone is an IANA name, such as Europe/Berlin. The default is UTC.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// anchor says on which day a Week, Month or Year starts. With Calendar, the default, that is Monday,
	// the 1st or 1 January. With Consumer it follows each consumer's periodStart, if it has one, and a
	// month that lacks that day starts its period on its last.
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

// TierFigures replaces a limit's figures for one tier.
//
// +kubebuilder:validation:XValidation:rule="has(self.unlimited) && self.unlimited ? !has(self.limit) && !has(self.budget) && !has(self.burst) : has(self.limit) || has(self.budget)",message="set either limit, with an optional burst, or unlimited: true"
type TierFigures struct {
	// name is a tier from spec.tiers.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-_.a-zA-Z0-9]*[a-zA-Z0-9])?$`
	Name string `json:"name"`

	// limit is the allowance of each key in this tier. 0 blocks.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000000
	Limit *int64 `json:"limit,omitempty"`

	// budget takes the place of limit, if the limit itself has a budget.
	// +optional
	Budget Money `json:"budget,omitempty"`

	// burst is how many tokens a TokenBucket holds in this tier. The default is the tier's limit.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000000000
	Burst *int64 `json:"burst,omitempty"`

	// unlimited frees the tier from this limit.
	// +optional
	Unlimited bool `json:"unlimited,omitempty"`
}

// Cost prices some requests.
//
// +kubebuilder:validation:XValidation:rule="has(self.match) || has(self.expression)",message="say which requests have this cost, such as match: [{pathPrefix: /}] for all",fieldPath=".match",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="has(self.value) || has(self.expression)",message="set what these requests cost, or 0 to make them free",fieldPath=".value",reason=FieldValueRequired
// +kubebuilder:validation:XValidation:rule="!has(self.value) || !has(self.expression)",message="expression takes the place of value: remove one of them",fieldPath=".expression"
type Cost struct {
	// match selects the requests. Any entry may match. With an expression it may be left out, for every request.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=4
	Match []Match `json:"match,omitempty"`

	// value is how much of the allowance each takes. 0 makes them free. A request that costs more
	// than the whole allowance gets a denial that says so.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000000
	Value *int64 `json:"value,omitempty"`

	// expression works the cost out, in place of value, such as size(request.body.recipients).
	// A request for which it fails gets 400.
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

	// jsonPointers locate numbers in a JSON body or in each item of a stream, such as
	// /usage/total_tokens (RFC 6901). The cost is their sum. Tokens that an answer states under the
	// names of two LLM APIs count once.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:XValidation:rule="self.matches('^(/([^~/]|~[01])*)+$')",message="must be a JSON pointer such as /usage/total_tokens, with ~0 for ~ and ~1 for / in a name"
	JSONPointers []string `json:"jsonPointers,omitempty"`

	// expression works the cost out, and may also read response.status, response.headers and
	// response.body, such as size(response.body.results). If it fails, the up-front cost stands.
	// +optional
	Expression Expression `json:"expression,omitempty"`
}

// Ban blocks a key that keeps being denied.
type Ban struct {
	// afterDenials is how many denials by this limit start a ban.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	AfterDenials int64 `json:"afterDenials"`

	// within is the span in which they must fall, from 1ms to 366d.
	// +required
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0+[a-z]+)+$')",message="must be at least 1ms"
	Within Duration `json:"within"`

	// duration is how long the ban lasts, from 1ms to 366d.
	// +required
	// +kubebuilder:validation:XValidation:rule="!self.matches('^(0+[a-z]+)+$')",message="must be at least 1ms"
	Duration Duration `json:"duration"`
}
