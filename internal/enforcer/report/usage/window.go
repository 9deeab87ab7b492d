package usage

import "time"

// "The last minute" is the running period and the three before it: 45 to 60 seconds.
const (
	periodSeconds = 15
	periods       = 4
)

func periodOf(now time.Time) int64 { return now.Unix() / periodSeconds }

// span returns the length of the periods that a recent value covers.
func span(now time.Time) time.Duration {
	return now.Sub(time.Unix((periodOf(now)-periods+1)*periodSeconds, 0))
}

// recent keeps a value for each of the latest periods.
type recent[T any] struct {
	latest int64
	values [periods]T
}

// at forgets the periods that have passed and returns the running one's value.
// A clock that moves back stays in the latest period.
func (r *recent[T]) at(period int64) *T {
	if period > r.latest {
		for passed := max(r.latest+1, period-periods+1); passed <= period; passed++ {
			var zero T
			r.values[passed&(periods-1)] = zero
		}
		r.latest = period
	}
	return &r.values[r.latest&(periods-1)]
}

func sum(r *recent[uint32], period int64) (total int64) {
	r.at(period)
	for _, value := range r.values {
		total += int64(value)
	}
	return total
}
