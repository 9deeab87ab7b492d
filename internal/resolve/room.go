package resolve

import (
	"sort"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/wire"
)

// punctuation is at least what an entry of a document has besides its names.
const punctuation = 72

// crowdedOut returns the targets, and the routes behind them, for which a document has no room. Only the
// namespaces that need the most lose any, each its last, so that no team can push another's out of a cluster policy.
func (b *binder) crowdedOut(offers []offer, room int) map[Target]*Issue {
	var order []Target
	sizes, needs := map[Target]int{}, map[string]int{}
	add := func(target Target, size int) {
		if sizes[target] == 0 {
			order = append(order, target)
		}
		sizes[target] += size
		needs[target.Namespace] += size
	}
	for _, o := range offers {
		if o.refusal == nil {
			add(o.target, o.size())
			for _, route := range b.topology.Behind(o.target, "") {
				add(route.Target, len(route.Title())+len(o.target.Title())+punctuation)
			}
		}
	}
	most := sort.Search(room+1, func(each int) bool {
		total := 0
		for _, need := range needs {
			total += min(need, each)
		}
		return total > room
	}) - 1
	out, used := map[Target]*Issue{}, map[string]int{}
	for _, target := range order {
		if used[target.Namespace]+sizes[target] <= most {
			used[target.Namespace] += sizes[target]
			continue
		}
		out[target] = Issuef(v1alpha1.ReasonTooManyTargets, "%s: the policy has no room for it, because a compiled policy is at most %d bytes; split the policy into several with narrower selectors", target.Title(), wire.MaxPolicySize)
	}
	return out
}

// size is at least what the target itself adds to a document.
func (o *offer) size() int {
	size := len(o.target.Title()) + punctuation
	if backend := o.got.backend; backend != nil {
		for name, value := range backend.Selector {
			size += len(name) + len(value) + len(`"":"",`)
		}
		for _, port := range backend.Ports {
			size += len(port.TargetPort) + len(`"",`)
		}
	}
	return size
}
