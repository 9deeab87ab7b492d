package source

import (
	"log/slog"
	"slices"

	"github.com/headgate-dev/headgate/internal/wire"
)

// publisher passes on the snapshots that differ from the one before, and logs each fault and warning once.
type publisher struct {
	logger *slog.Logger
	apply  func(wire.Snapshot)
	last   *wire.Snapshot
}

// publish relies on an unchanged policy, and unchanged routes, keeping their address.
func (p *publisher) publish(snapshot wire.Snapshot) {
	last := p.last
	if last != nil && slices.Equal(last.Policies, snapshot.Policies) && last.Routes == snapshot.Routes && slices.Equal(last.Faults, snapshot.Faults) {
		return
	}
	for _, fault := range snapshot.Faults {
		if last == nil || !slices.Contains(last.Faults, fault) {
			p.logger.Warn("cannot use part of the configuration", "source", fault.Source, "error", fault.Message)
		}
	}
	for _, warning := range snapshot.Warnings {
		if last == nil || !slices.Contains(last.Warnings, warning) {
			p.logger.Warn("a policy has a likely mistake", "policy", warning.Source, "warning", warning.Message)
		}
	}
	// The receiver may keep or extend the slices that it is given.
	p.last = &wire.Snapshot{Policies: slices.Clone(snapshot.Policies), Routes: snapshot.Routes, Faults: slices.Clone(snapshot.Faults), Warnings: snapshot.Warnings}
	p.apply(snapshot)
}
