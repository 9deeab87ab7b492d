package export

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

// mostRequests is the highest figure that AWS WAF takes. No address comes near it, at any vendor.
const mostRequests = 2_000_000_000

// figures picks the shortest period that holds the limit's window, or else the longest, and what to allow in it.
func figures(limit *wire.Limit, periods []time.Duration, headroom float64) (requests int64, period time.Duration, err error) {
	period = periods[len(periods)-1]
	if i := slices.IndexFunc(periods, func(p time.Duration) bool { return p.Milliseconds() >= windowMs(limit) }); i >= 0 {
		period = periods[i]
	}
	allowed := math.Ceil(float64(mostAdmitted(limit, period.Milliseconds())) * headroom)
	if allowed > mostRequests {
		return 0, 0, fmt.Errorf("its rule would allow more than %d requests in %s", mostRequests, period)
	}
	return max(int64(allowed), 1), period, nil
}

// mostAdmitted bounds the requests that one counter admits in any span of that length, each at a
// cost of 1. A key keeps its counter when its tier changes, so the highest figures of all tiers apply.
// The span is an hour at most, which keeps the products within 63 bits.
func mostAdmitted(limit *wire.Limit, spanMs int64) int64 {
	allowance, burst, window := limit.Limit, limit.Burst, windowMs(limit)
	for _, tier := range limit.Tiers {
		allowance, burst = max(allowance, tier.Limit), max(burst, tier.Burst)
	}
	switch limit.Algorithm {
	case wire.TokenBucket:
		return burst + divideUp(allowance*spanMs, window)
	case wire.LeakyBucket:
		queue := divideUp(allowance*limit.MaxDelayMs, window)
		if limit.QueueSize > 0 {
			queue = min(queue, limit.QueueSize)
		}
		return 1 + queue + divideUp(allowance*spanMs, window)
	case wire.SlidingWindowLog:
		return allowance * divideUp(spanMs, window)
	}
	// The span may begin in the last instant of a window whose allowance is still whole.
	windows := divideUp(spanMs, window) + 1
	if limit.Calendar != nil && limit.Calendar.Period == wire.Hour && limit.Calendar.TimeZone != "UTC" {
		windows++ // daylight saving can cut an hour short
	}
	return allowance * windows
}

// windowMs counts a calendar's day, and all that is longer, as 23 hours. No vendor's period is that long.
func windowMs(limit *wire.Limit) int64 {
	switch {
	case limit.Calendar == nil:
		return limit.WindowMs
	case limit.Calendar.Period == wire.Minute:
		return time.Minute.Milliseconds()
	case limit.Calendar.Period == wire.Hour:
		return time.Hour.Milliseconds()
	}
	return 23 * time.Hour.Milliseconds()
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }
