package admin

import (
	"context"
	"errors"
	"strings"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Usage returns what a key has left of each limit that can have it.
func (a Admin) Usage(ctx context.Context, req wire.KeyRequest) (quotas wire.Quotas, err error) {
	steps, err := a.stepsInUse(req)
	if err != nil {
		return quotas, err
	}
	quotas.Limits = make([]wire.Quota, len(steps))
	for i := 0; i < len(steps) && err == nil; i++ {
		quotas.Limits[i], err = a.Engine.Quota(ctx, &steps[i])
	}
	return quotas, err
}

// stepsInUse returns the limits in force under which a request could have the key today.
func (a Admin) stepsInUse(req wire.KeyRequest) (steps []rules.Step, err error) {
	p, err := a.policyFor(req)
	if err != nil {
		return nil, err
	}
	lookups, err := a.lookUp(p, req, func(l *rules.Limit) bool { return l.Mode != wire.ModeDisabled })
	if err != nil {
		return nil, err
	}
	for _, lookup := range lookups {
		if lookup.Doubt == nil {
			steps = append(steps, lookup.Step)
		}
	}
	if len(steps) == 0 {
		return nil, &Fault{"key", "is no consumer's, in a policy that counts by consumer", ErrNotFound}
	}
	return steps, nil
}

// policyFor is policy for the usage API, where an unknown limit or tier makes a request invalid.
func (a Admin) policyFor(req wire.KeyRequest) (*rules.Policy, error) {
	p, err := a.policy(req)
	switch fault, isFault := errors.AsType[*Fault](err); {
	case !isFault:
		return p, err
	case fault.Field == "limit":
		return nil, invalid(fault.Field, "is not one of the policy's: %s", strings.Join(p.LimitNames(), ", "))
	default:
		return nil, invalid(fault.Field, "is not one of the policy's")
	}
}

// lookUp tries a key in the wanted limits. Each is asked alone, so that it shows the key as it does for a request.
func (a Admin) lookUp(p *rules.Policy, req wire.KeyRequest, wanted func(*rules.Limit) bool) (fitting []rules.Lookup, err error) {
	var misfits []rules.Lookup
	credential := false
	for _, l := range p.Limits {
		if !wanted(l) || req.Limit != "" && l.Name != req.Limit {
			continue
		}
		switch lookup := p.LookUp(wire.KeyRequest{Limit: l.Name, Key: req.Key, Tier: req.Tier})[0]; {
		case lookup.Misfit != nil:
			misfits = append(misfits, lookup)
		case a.ShownOnly && lookup.HasRawSecret():
			credential = true
		default:
			fitting = append(fitting, lookup)
		}
	}
	switch {
	case len(fitting) > 0:
		return fitting, nil
	case credential:
		return nil, invalid("key", "must be as status shows it, never a credential: give a consumer's name, or sha256: and the value's SHA-256 in hex")
	case len(misfits) > 0:
		return nil, invalid("key", "fits no limit: %v", misfit(misfits))
	}
	return nil, invalid("limit", "is disabled")
}
