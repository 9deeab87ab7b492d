package v1alpha1

import (
	"errors"
	"regexp"
	"strconv"
	"time"
)

// Duration is a span of at most 366 days, in whole numbers of d, h, m, s and ms with the
// largest unit first: 500ms, 90s, 1h30m, 7d. A day is 24 hours.
//
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="size(self) > 0 && self.matches('^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?([0-9]+ms)?$') && (self.contains('d') ? int(self.find('[0-9]+')) <= 366 && timestamp(int(self.find('[0-9]+')) * 86400) + duration('0s' + self.substring(self.indexOf('d') + 1)) <= timestamp(366 * 86400) : duration(self) <= duration('8784h'))",message="must be a duration of at most 366d in whole d, h, m, s and ms, such as 500ms, 90s, 1h30m or 7d"
type Duration string

const (
	maxDuration       = 366 * 24 * time.Hour
	maxDurationLength = 24
)

var (
	durationPattern = regexp.MustCompile(`^(?:([0-9]+)d)?(?:([0-9]+)h)?(?:([0-9]+)m)?(?:([0-9]+)s)?(?:([0-9]+)ms)?$`)
	durationUnits   = [...]time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Millisecond}
	errDuration     = errors.New("must be a duration of at most 366d in whole d, h, m, s and ms, such as 500ms, 90s, 1h30m or 7d")
)

// Parse returns the span. The empty string is an error.
func (d Duration) Parse() (time.Duration, error) {
	numbers := durationPattern.FindStringSubmatch(string(d))
	if d == "" || len(d) > maxDurationLength || numbers == nil {
		return 0, errDuration
	}
	var total time.Duration
	for i, unit := range durationUnits {
		if numbers[i+1] == "" {
			continue
		}
		count, err := strconv.ParseInt(numbers[i+1], 10, 64)
		if err != nil || count > int64((maxDuration-total)/unit) {
			return 0, errDuration
		}
		total += time.Duration(count) * unit
	}
	return total, nil
}
