package roster

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate-dev/headgate/internal/wire"
)

func TestOtherConsumersKeepAPolicyWithinItsSizeAndNoRemovedKeyAlive(t *testing.T) {
	consumer := func(name, tier string, keys ...string) wire.Consumer {
		return wire.Consumer{Name: name, Tier: tier, KeySHA256: keys}
	}
	var many []string
	for i := range wire.MaxPolicySize / 64 {
		many = append(many, fmt.Sprintf("%064d", i))
	}
	policy := &wire.Policy{
		Tiers:     []wire.Tier{{Name: "pro"}},
		Consumers: &wire.Consumers{Entries: []wire.Consumer{consumer("a", "", "a1", "a2"), consumer("b", "", "b1")}},
	}
	before := string(wire.Encode(policy))
	for name, test := range map[string]struct{ given, want []wire.Consumer }{
		"all fit": {
			[]wire.Consumer{consumer("a", "pro", "a3"), consumer("c", "", "c1")},
			[]wire.Consumer{consumer("a", "pro", "a3"), consumer("c", "", "c1")},
		},
		"the new ones do not fit": {
			[]wire.Consumer{consumer("a", "pro", "a3"), consumer("c", "", many...)},
			[]wire.Consumer{consumer("a", "pro", "a3")},
		},
		"the new keys do not fit": {
			[]wire.Consumer{consumer("a", "pro", append(many, "a2", "b1")...)},
			[]wire.Consumer{consumer("a", "", "a2")},
		},
	} {
		if diff := cmp.Diff(test.want, withConsumers(policy, test.given).Consumers.Entries); diff != "" {
			t.Errorf("%s:\n%.1000s", name, diff)
		}
		if after := string(wire.Encode(policy)); after != before {
			t.Fatalf("%s: the policy has become %.1000s", name, after)
		}
	}
}
