package render

import (
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Moment writes an instant in UTC, as logs have it, and how far it is from now. It has the date unless
// that is today's, and is empty for the zero time.
func Moment(at, now time.Time) string {
	if at.IsZero() {
		return ""
	}
	text := at.UTC().Format("15:04:05Z")
	if day := at.UTC().Format(time.DateOnly); day != now.UTC().Format(time.DateOnly) {
		text = day + " " + text
	}
	if at.After(now) {
		return text + " (in " + duration.HumanDuration(at.Sub(now).Round(time.Second)) + ")"
	}
	return text + " (" + duration.HumanDuration(now.Sub(at)) + " ago)"
}
