package admin

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Grant adds to a key's allowance in this period, once for the request's ID.
func (a Admin) Grant(ctx context.Context, req wire.GrantRequest) (response wire.GrantResponse, err error) {
	step, made, err := a.MakeGrant(ctx, req.KeyRequest, req.ID, func(unit wire.Unit) (int64, error) { return parseAmount(req.Amount, unit) })
	if err != nil {
		return response, err
	}
	state, err := a.keyState(ctx, step)
	return wire.GrantResponse{KeyResponse: wire.KeyResponse{Limits: []wire.KeyState{state}}, Repeated: !made}, err
}

func parseAmount(text string, unit wire.Unit) (int64, error) {
	if unit == wire.Money {
		if amount, ok := wire.ParseMoney(text); ok {
			return amount, nil
		}
		return 0, invalid("amount", "must be an amount of money up to 1000000, such as 5.00, as the limit is a budget")
	}
	amount, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, invalid("amount", "must be a whole number, without separators")
	}
	return amount, nil
}

// MakeGrant is Grant for a caller that reads the amount itself. It reports false if the grant had been made before.
func (a Admin) MakeGrant(ctx context.Context, req wire.KeyRequest, id string, amountIn func(wire.Unit) (int64, error)) (step *rules.Step, made bool, err error) {
	if id == "" || len(id) > wire.MaxGrantID || strings.ContainsFunc(id, unicode.IsControl) {
		return nil, false, invalid("id", "must be text of 1 to %d bytes on one line, such as the number of an order", wire.MaxGrantID)
	}
	if step, err = a.grantee(req); err != nil {
		return nil, false, err
	}
	grant := store.Grant{ID: id, Counter: step.Counter(), Rule: step.Rule(), Key: step.KeyName()}
	if grant.Amount, err = amountIn(step.Limit.Unit); err != nil {
		return nil, false, err
	} else if grant.Amount < 1 || grant.Amount > wire.MaxAmount {
		return nil, false, invalid("amount", "must be above 0, and at most %d", wire.MaxAmount)
	}
	if made, err = a.Engine.Store().Grant(ctx, grant); errors.Is(err, store.ErrGrantConflict) {
		return nil, false, &Fault{"id", "has been used for a grant with another key, limit or amount", err}
	} else if made {
		a.Logger.Info("grant", "policy", req.Policy, "limit", step.Limit.Name, "key", grant.Key, "amount", grant.Amount, "id", id)
	}
	return step, made, err
}

// grantee returns the one counter that a grant can be for.
func (a Admin) grantee(req wire.KeyRequest) (*rules.Step, error) {
	steps, err := a.stepsInUse(req)
	if err != nil {
		return nil, err
	}
	steps = slices.DeleteFunc(steps, func(s rules.Step) bool { return s.Limit.Algorithm != wire.FixedWindow })
	switch {
	case len(steps) == 0:
		return nil, invalid("limit", "must be a FixedWindow, since a grant ends with its period")
	case len(steps) > 1:
		var names []string
		for _, step := range steps {
			names = append(names, step.Limit.Name)
		}
		return nil, invalid("limit", "is needed to choose among %s", strings.Join(names, ", "))
	case steps[0].Rule() == nil:
		return nil, invalid("key", "is in an unlimited tier, so there is nothing to add to")
	case steps[0].Rule().Limit == 0:
		return nil, invalid("key", "is blocked by a limit of 0, which no grant lifts")
	}
	return &steps[0], nil
}
