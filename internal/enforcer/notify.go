package enforcer

import (
	"context"
	"fmt"
	"slices"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

// notify shows the notifier the results that may call for an event.
func (c *check) notify() {
	for i := range c.results {
		switch charge, result := &c.Charges[i], &c.results[i]; {
		case result.Code == store.Banned:
			c.engine.notifier.SawBan(charge, result, c.Steps[i].KeyName)
		case len(charge.Rule.Thresholds) > 0:
			c.engine.notifier.SawUse(charge, result)
		}
	}
}

// noteSettled has the notifier look at a counter that has changed without a result to show for it.
func (e *Engine) noteSettled(charge *store.Charge) {
	if e.notifier != nil && len(charge.Rule.Thresholds) > 0 {
		e.notifier.LookAt(charge)
	}
}

// settledAtOnce does for a store without a backlog what that does with OnSettled.
type settledAtOnce struct {
	store.Store
	engine *Engine
}

func (s settledAtOnce) Settle(ctx context.Context, settlements []store.Settlement) error {
	defer s.note(settlements)
	return s.Store.Settle(ctx, settlements)
}

func (s settledAtOnce) CloseTicket(ctx context.Context, ticket store.Ticket, settlements []store.Settlement) (bool, error) {
	defer s.note(settlements)
	return s.Store.CloseTicket(ctx, ticket, settlements)
}

func (s settledAtOnce) note(settlements []store.Settlement) {
	for i := range settlements {
		s.engine.noteSettled(&settlements[i].Charge)
	}
}

// noteNotifications reports the policies whose events are not getting to a receiver.
func (e *Engine) noteNotifications(context.Context) {
	recorder := e.Reporter.Recorder()
	for _, p := range recorder.Rules.Policies {
		if e.notifier != nil && e.notifier.Serves(p.ID) {
			if trouble := e.notifier.Trouble(p.ID); trouble != "" && slices.ContainsFunc(p.Limits, raisesEvents) {
				recorder.Note(p, wire.ProblemNotificationsFailing, func() string { return trouble })
			}
		} else if i := slices.IndexFunc(p.Limits, notifies); i >= 0 {
			recorder.Note(p, wire.ProblemNotificationsOff, func() string {
				remedy := "set spec.notifications on its enforcer, or --notify-url"
				if e.notifier != nil {
					remedy = "add " + p.Namespace + " to spec.usageNamespaces of its enforcer"
				}
				return fmt.Sprintf("limit %q has notifyAtPercent, but no events are sent; %s", p.Limits[i].Name, remedy)
			})
		}
	}
}

func notifies(l *rules.Limit) bool { return len(l.NotifyAtPercent) > 0 && l.Mode != wire.ModeDisabled }

func raisesEvents(l *rules.Limit) bool { return notifies(l) || l.Ban != nil }
