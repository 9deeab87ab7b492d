package enforcer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/wire"
)

// config is the policies in force. It is replaced whole and never changed.
type config struct {
	// policies is sorted by ID, so that every replica breaks ties the same way.
	policies []*policy
	byID     map[string]*policy
	// proxied and checked are by target.
	proxied, checked map[string][]binding
	// limits is by limit ID.
	limits map[digest]*limit
	// keys is by URI. Key sets outlast edits, so that an edit during an outage loses none.
	keys   map[string]*identity.Keys
	faults []wire.Fault
}

// binding is a policy on one target.
type binding struct {
	policy *policy
	// sections are the ports that it limits. The empty name stands for all.
	sections []string
}

func (b *binding) covers(req *Request) bool {
	return req.Section == "" || slices.Contains(b.sections, "") || slices.Contains(b.sections, req.Section)
}

func (c *config) bindings(req *Request) []binding {
	if req.Door == DoorProxy {
		return c.proxied[req.Target]
	}
	return c.checked[req.Target]
}

// Load puts a snapshot in force. A policy that cannot be used keeps its last good version, and
// shows among the report's faults.
func (e *Engine) Load(snapshot wire.Snapshot) {
	e.loading.Lock()
	defer e.loading.Unlock()
	old := e.config.Load()
	next := &config{
		byID: map[string]*policy{}, proxied: map[string][]binding{}, checked: map[string][]binding{},
		limits: map[digest]*limit{}, keys: map[string]*identity.Keys{},
		faults: slices.Clone(snapshot.Faults),
	}
	replicas := e.options.Replicas
	if snapshot.Routes != nil {
		replicas = snapshot.Routes.Replicas
	}
	if e.fallback != nil {
		e.fallback.SetReplicas(int64(max(1, replicas)))
	}
	sorted := slices.SortedFunc(slices.Values(snapshot.Policies), func(a, b wire.Loaded) int {
		return cmp.Or(strings.Compare(a.Policy.Namespace, b.Policy.Namespace), strings.Compare(a.Policy.Name, b.Policy.Name))
	})
	for _, loaded := range sorted {
		id := loaded.Policy.ID()
		if next.byID[id] != nil {
			next.faults = append(next.faults, wire.Fault{Source: id, Message: "the policy is defined twice; the first is in force"})
			continue
		}
		p := old.byID[id]
		if p == nil || loaded.Hash == "" || p.hash != loaded.Hash {
			if prepared, err := e.preparePolicy(loaded, old, next); err != nil {
				next.faults = append(next.faults, wire.Fault{Source: id, Message: err.Error()})
				e.options.Logger.Error("cannot use policy", "policy", id, "error", err)
			} else {
				p = prepared
			}
		}
		if p != nil {
			next.add(p)
		}
	}
	e.config.Store(next)
}

func (c *config) add(p *policy) {
	c.policies = append(c.policies, p)
	c.byID[p.id] = p
	for _, l := range p.limits {
		c.limits[l.id] = l
	}
	if p.keys != nil && p.JWT.JWKSURI != "" {
		c.keys[p.JWT.JWKSURI] = p.keys
	}
	byTarget := c.proxied
	if p.Integration == wire.IntegrationCheck {
		byTarget = c.checked
	}
	sections := map[string][]string{}
	for _, target := range p.Targets {
		sections[target.Name] = append(sections[target.Name], target.Section)
	}
	for name, list := range sections {
		target := p.Namespace + "/" + name
		byTarget[target] = append(byTarget[target], binding{p, list})
	}
}
