package compile

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Draft is a consumer as a person gives it. Each of its Limits is NAME=FIGURE.
type Draft struct {
	Name, Tier, KeySHA256, PeriodStart string
	Limits                             []string
}

// Entry returns its value in a consumers ConfigMap, or the mistakes that show without a policy.
func (d Draft) Entry() (string, error) {
	var c checker
	if len(validation.IsConfigMapKey(d.Name)) > 0 {
		c.invalid(field.NewPath("name"), d.Name, "use up to 253 letters, digits, -, _ and .")
	}
	var fields, figures []string
	if c.optionalText(field.NewPath("tier"), d.Tier, entryName) {
		fields = append(fields, "tier: "+yamlName(d.Tier))
	}
	fields = append(fields, "keySHA256: ["+d.KeySHA256+"]")
	if d.PeriodStart != "" {
		if _, err := time.Parse(time.DateOnly, d.PeriodStart); err != nil {
			c.invalid(field.NewPath("periodStart"), d.PeriodStart, "write a date such as 2026-03-17")
		}
		fields = append(fields, fmt.Sprintf("periodStart: %q", d.PeriodStart))
	}
	seen := map[string]bool{}
	for i, limit := range d.Limits {
		at := field.NewPath("limits").Index(i)
		name, amount, _ := strings.Cut(limit, "=")
		c.name(at, name, seen)
		if whole, err := strconv.ParseUint(amount, 10, 64); err == nil && whole <= wire.MaxAmount {
			figures = append(figures, fmt.Sprintf("%s: %d", yamlName(name), whole))
		} else if _, isMoney := wire.ParseMoney(amount); isMoney {
			figures = append(figures, fmt.Sprintf("%s: %q", yamlName(name), amount))
		} else {
			c.invalid(at, limit, fmt.Sprintf("write NAME=FIGURE, with a whole number up to %d or an amount such as 50.00", wire.MaxAmount))
		}
	}
	if len(figures) > 0 {
		fields = append(fields, "limits: {"+strings.Join(figures, ", ")+"}")
	}
	return "{" + strings.Join(fields, ", ") + "}", c.errs.ToAggregate()
}

// yamlName quotes the one name that an entry's reader would not take for text.
func yamlName(name string) string {
	if strings.EqualFold(name, "null") {
		return strconv.Quote(name)
	}
	return name
}
