package compile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/compile"
)

func TestRegularExpressionsAreBoundedForTheWholePolicy(t *testing.T) {
	long := "'(?:" + strings.Repeat("a", 300) + "){1000}'"
	large := "{pathRegex: " + long + "}"
	for _, test := range []struct{ spec, limit, field string }{
		{"exempt: [" + strings.Repeat(large+",", 8) + "]", "", "spec.exempt[1].pathRegex"},
		{"exempt: [" + large + "], tiers: [{name: a, match: [" + large + "]}]", "", "spec.tiers[0].match[0].pathRegex"},
		{"exempt: [" + large + "]", "match: [{where: [{from: Host, regex: " + long + "}]}]", "spec.limits[0].match[0].where[0].regex"},
		{"", "costs: [{value: 2, match: [" + large + "]}]", "spec.limits[0].costs[0].match[0].pathRegex"},
		{"", "match: [{pathRegex: '(?:" + strings.Repeat("a", 1000) + "){1000}'}]", "spec.limits[0].match[0].pathRegex"},
	} {
		_, errs := compile.Policy(policy(t, test.spec, "window: 1m, "+test.limit), compile.Inputs{})
		if len(errs) != 1 || errs[0].Field != test.field || !strings.Contains(errs[0].Detail, "more than 32 MiB") {
			t.Errorf("want an error at %s, got %v", test.field, errs)
		}
	}
}

func TestHundredsOfOrdinaryExpressionsAreAccepted(t *testing.T) {
	const entry = `{pathRegex: '/api/v\d+/(users|orders|carts)/(?P<id>[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(/.*)?'},`
	var tiers string
	for i := range 16 {
		tiers += fmt.Sprintf("{name: t%d, match: [%s]},", i, strings.Repeat(entry, 16))
	}
	const unicode = `{pathRegex: '/wiki/[\pL\pN_-]{1,255}'}, {pathRegex: '/\pL{900}'}, ` +
		`{where: [{from: Header, name: X-Email, regex: '[\pL\pN._-]{1,64}@[\pL\pN.-]{1,255}'}]},`
	spec := "exempt: [" + strings.Repeat(unicode, 20) + "], tiers: [" + tiers + "]"
	if _, errs := compile.Policy(policy(t, spec, "window: 1m"), compile.Inputs{}); errs != nil {
		t.Error(errs)
	}
}
