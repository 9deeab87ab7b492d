package compile

import (
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/wire"
)

var (
	// plainPath has one spelling, so a request is compared with it as it was sent.
	plainPath = form{256, regexp.MustCompile(`^(/\.?[-_~a-zA-Z0-9][-._~a-zA-Z0-9]*)+$`),
		"must be a path such as /v1/quota, of letters, digits, -, _, . and ~, with no / at its end"}
	wholeDays = form{24, regexp.MustCompile(`^[1-9][0-9]*d$`), "must be a number of days, such as 100d"}
)

func (c *compiler) quotaPath(at *field.Path) string {
	c.optionalText(at, c.spec.QuotaPath, plainPath)
	return c.spec.QuotaPath
}

func (c *compiler) anchoredByConsumer(at *field.Path, limit *v1alpha1.Limit) bool {
	if choice(&c.checker, at, limit.Calendar.Anchor, v1alpha1.AnchorCalendar, v1alpha1.AnchorConsumer) != v1alpha1.AnchorConsumer {
		return false
	}
	if !slices.Contains([]v1alpha1.Period{v1alpha1.PeriodWeek, v1alpha1.PeriodMonth, v1alpha1.PeriodYear}, limit.Calendar.Period) {
		c.forbidden(at, "a consumer's periodStart is a date, so it can only move a Week, Month or Year: remove anchor")
	}
	if !slices.ContainsFunc(limit.Key, func(part v1alpha1.KeyPart) bool { return part.From == v1alpha1.FromConsumer }) {
		c.forbidden(at, "each consumer's period needs a counter of its own: add {from: Consumer} to key")
	}
	return true
}

// history returns its retention in days, or zero.
func (c *compiler) history(at *field.Path, limit *v1alpha1.Limit) int {
	if limit.History == nil {
		return 0
	}
	if limit.Algorithm == v1alpha1.Concurrency {
		c.forbidden(at, "Concurrency charges nothing that lasts: keep history on another limit")
	}
	if !c.text(at.Child("retention"), string(limit.History.Retention), wholeDays) {
		return 0
	}
	const day = 24 * time.Hour
	return int(c.duration(at.Child("retention"), limit.History.Retention, day, wire.MaxWindow) / day.Milliseconds())
}

func (c *compiler) thresholds(at *field.Path, limit *v1alpha1.Limit) []int {
	if limit.NotifyAtPercent != nil && limit.Algorithm != v1alpha1.FixedWindow {
		c.forbidden(at, "a threshold is reached once in a period, which only FixedWindow has: use that algorithm or remove notifyAtPercent")
	}
	notEmpty(&c.checker, at, limit.NotifyAtPercent)
	seen := map[int32]bool{}
	percents := each(&c.checker, at, limit.NotifyAtPercent, 8, func(at *field.Path, percent int32) int {
		if seen[percent] {
			c.invalid(at, percent, "is listed twice: remove one")
		}
		seen[percent] = true
		return int(number(&c.checker, at, percent, 1, 100))
	})
	slices.Sort(percents)
	return percents
}
