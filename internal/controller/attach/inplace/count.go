package inplace

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/attach"
	"github.com/headgate-dev/headgate/internal/controller/inject"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// mostCommands keeps a message short for a Service of many bare pods.
const mostCommands = 3

// endpoint is a pod behind a Service.
type endpoint struct {
	name string
	// pod is nil while the cache has yet to see it.
	pod *pod
	// ports has the number at which each port of the Service reaches the pod, by the name of the Service's port.
	ports map[string]int32
}

// count says how many of a Service's pods ask an enforcer, and what to do about the others. The table is that of its namespace.
func count(backend *resolve.Backend, enforcer inject.Enforcer, table []inject.Service, endpoints []endpoint) (state attach.BackendState) {
	var (
		lasting, unseen *resolve.Issue
		commands        = map[string]bool{}
		title, address  = backend.Target.Title(), enforcer.Address()
	)
	for _, e := range endpoints {
		reached, bypassed := e.check(backend, address)
		if !reached && len(backend.Ports) > 0 {
			continue // it lacks those ports, and gets none of their requests
		}
		state.Total++
		switch {
		case !reached:
		case bypassed == "":
			state.Limited++
		case e.pod == nil:
			unseen = resolve.Issuef(v1alpha1.ReasonPending, "%s has a new pod", title)
		case e.pod.obstacle != "":
			lasting = cmp.Or(lasting, resolve.Issuef(v1alpha1.ReasonUnsupportedTarget,
				"%s is only partly limited: its pod %s cannot have a sidecar, because it %s. Change that, or use integration: Proxy", title, e.name, e.pod.obstacle))
		default:
			if winner := inject.Choose(table, e.pod.Labels, bypassed); winner != nil && winner.Enforcer != enforcer {
				lasting = cmp.Or(lasting, resolve.Issuef(v1alpha1.ReasonConflicted,
					"%s is only partly limited: port %q of its pod %s is also behind Service %q, whose policy uses the enforcer %s/%s. A port can use only one enforcer, so name that one in enforcerRef",
					title, bypassed, e.name, winner.Name, winner.Enforcer.Namespace, winner.Enforcer.Name))
			} else {
				commands[e.pod.replaceCommand()] = true
			}
		}
	}
	if state.Issue = cmp.Or(lasting, unseen); lasting == nil && len(commands) > 0 {
		state.Issue = resolve.Issuef(v1alpha1.ReasonRolloutNeeded, "%s is limited on %d of its %d pods, because the sidecar is added only when a pod is created. Run: %s",
			title, state.Limited, state.Total, listCommands(slices.Sorted(maps.Keys(commands))))
	}
	return state
}

// check reports whether any limited port of a Service leads to the pod, and names a port of the pod at
// which no sidecar asks the enforcer.
func (e endpoint) check(backend *resolve.Backend, enforcer string) (reached bool, bypassed string) {
	for _, port := range backend.Ports {
		number, leads := e.ports[port.Name]
		if !leads || e.pod != nil && int(number) == e.pod.sidecar.ProbePort { // the sidecar's own metrics are never limited
			continue
		}
		reached = true
		if e.pod == nil || !slices.ContainsFunc(e.pod.sidecar.Ports, func(route wire.SidecarRoute) bool {
			return route.Name == port.TargetPort && route.Listen == int(number) && route.Enforcer == enforcer
		}) {
			return true, port.TargetPort
		}
	}
	return reached, ""
}

func (p *pod) replaceCommand() string {
	if p.workload == "" {
		return fmt.Sprintf("kubectl delete pod/%s -n %s", p.Name, p.Namespace)
	}
	return fmt.Sprintf("kubectl rollout restart %s -n %s", p.workload, p.Namespace)
}

func listCommands(commands []string) string {
	text := strings.Join(commands[:min(len(commands), mostCommands)], "; ")
	if len(commands) > mostCommands {
		text += fmt.Sprintf("; and %d more like these", len(commands)-mostCommands)
	}
	return text
}
