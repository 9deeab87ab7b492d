// Package observe polls enforcer pods, and merges their reports into one View per enforcer.
package observe

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"

	"github.com/headgate-dev/headgate/internal/wire"
)

// View is what an enforcer's ready pods said at one moment. It never changes once published.
type View struct {
	Fleet
	// Policies is by "<namespace>/<name>".
	Policies map[string]Policy
}

// Fleet is the part of a View that concerns every policy.
type Fleet struct {
	ReadyPods int
	// ExtProcPods counts those that serve the ext_proc door, and SidecarPods those that can answer sidecars.
	ExtProcPods, SidecarPods int
	// KeyMarks has each wire.Report.KeyMark once.
	KeyMarks []string
	// Silent says why a ready pod gave no report, if one did not.
	Silent string
	// Store is the worst that a pod reported. While it is full, its MostKeys are over all pods.
	Store wire.StoreHealth
	// StoreStarting says that Store is down because a new managed Redis has yet to answer.
	StoreStarting bool
	Routes        map[wire.Route]Route
	Faults        []wire.Fault
	// Blocks is nil without any.
	Blocks *wire.BlockSummary
}

// Route is one proxy listener over all pods.
type Route struct {
	Pods     int
	Busy     bool
	Problems []wire.Problem
}

// Policy is one policy over all pods.
type Policy struct {
	// Pods counts the pods that run each hash.
	Pods     map[string]int
	Problems []wire.Problem
	Passes   []wire.Pass
	Usage    Usage
}

// Usage is a policy's traffic over all pods.
type Usage struct {
	// Totals is nil while no pod has read them.
	Totals            *wire.Totals
	RequestsPerSecond float64
	Limits            map[string]Keys
}

// Keys is who has been using a limit.
type Keys struct {
	Active int64
	Top    []wire.KeyUsage
}

// Runs reports whether there are ready pods, and all of them run that version of a policy.
func (v *View) Runs(policy, hash string) bool {
	return v != nil && v.ReadyPods > 0 && v.Policies[policy].Pods[hash] == v.ReadyPods
}

// Bound reports whether there are ready pods, and all of them listen for a route.
func (v *View) Bound(route wire.Route) bool {
	return v != nil && v.ReadyPods > 0 && v.Routes[route].Pods == v.ReadyPods
}

// Idle reports whether no pod may have a request in flight on a port.
func (v *View) Idle(port int) bool {
	if v == nil || v.Silent != "" {
		return false
	}
	for route, state := range v.Routes {
		if route.Port == port && state.Busy {
			return false
		}
	}
	return true
}

// FleetChanged reports whether a View differs from the one before in what concerns every policy. It
// ignores Busy, which flickers under traffic. Whoever waits for that asks again.
func FleetChanged(before, after *View) bool {
	if before == nil || after == nil {
		return true
	}
	a, b := before.Fleet, after.Fleet
	sameRoutes := maps.EqualFunc(a.Routes, b.Routes, func(a, b Route) bool {
		return a.Pods == b.Pods && slices.Equal(a.Problems, b.Problems)
	})
	a.Routes, b.Routes = nil, nil
	return !sameRoutes || !reflect.DeepEqual(a, b)
}

// Merge combines the reports that readyPods pods gave.
func Merge(readyPods int, reports ...*wire.Report) *View {
	view := &View{
		Fleet:    Fleet{ReadyPods: readyPods, Store: wire.StoreHealth{State: wire.StoreOK}, Routes: map[wire.Route]Route{}},
		Policies: map[string]Policy{},
	}
	usages := map[string][]*wire.Usage{}
	for _, report := range reports {
		if report.ExtProc {
			view.ExtProcPods++
		}
		if report.Sidecars {
			view.SidecarPods++
		}
		if report.KeyMark != "" {
			view.KeyMarks = union(view.KeyMarks, []string{report.KeyMark}, func(mark string) string { return mark })
		}
		view.Blocks = fuller(view.Blocks, report.Blocks)
		view.Store = worse(view.Store, steady(report.Store))
		view.Faults = union(view.Faults, report.Faults, func(f wire.Fault) string { return f.Source + "/" + f.Message })
		for _, route := range report.Routes {
			merged := view.Routes[route.Route]
			merged.Pods++
			merged.Busy = merged.Busy || route.InFlight > 0
			merged.Problems = union(merged.Problems, route.Problems, problemID)
			view.Routes[route.Route] = merged
		}
		for _, policy := range report.Policies {
			merged := view.Policies[policy.Policy]
			if merged.Pods == nil {
				merged.Pods = map[string]int{}
			}
			merged.Pods[policy.Hash]++
			merged.Problems = union(merged.Problems, policy.Problems, problemID)
			merged.Passes = union(merged.Passes, policy.Passes, func(p wire.Pass) string { return p.Limit + "/" + p.Key })
			view.Policies[policy.Policy] = merged
			if policy.Usage != nil {
				usages[policy.Policy] = append(usages[policy.Policy], policy.Usage)
			}
		}
	}
	if view.Store.State == wire.StoreFull {
		view.Store.MostKeys = mostKeys(reports)
	}
	for id, pods := range usages {
		merged := view.Policies[id]
		merged.Usage = mergeUsage(pods)
		view.Policies[id] = merged
	}
	return view
}

// fuller picks one of two pods' blocks, which differ only while a change spreads or a new pod has no store.
func fuller(a, b *wire.BlockSummary) *wire.BlockSummary {
	if a == nil || b != nil && b.Count > a.Count {
		return b
	}
	return a
}

func problemID(p wire.Problem) string { return p.Reason }

// union keeps the first entry of each identity, and sorts by it.
func union[T any](a, b []T, id func(T) string) []T {
	if len(b) == 0 {
		return a
	}
	all := slices.Concat(a, b)
	slices.SortStableFunc(all, func(x, y T) int { return cmp.Compare(id(x), id(y)) })
	return slices.CompactFunc(all, func(x, y T) bool { return id(x) == id(y) })
}

// localAddr is the pod's own end of a connection, in an error such as "read tcp A:4711->B:6379".
var localAddr = regexp.MustCompile(`\S+:[0-9]+->`)

// steady drops what differs with each attempt, or an outage would have status rewritten while it lasts.
func steady(health wire.StoreHealth) wire.StoreHealth {
	health.Message = localAddr.ReplaceAllString(health.Message, "")
	health.MostKeys = nil
	return health
}

// mostKeys sums the pods' estimates, and cuts them to two digits, so that status does not follow each key.
func mostKeys(reports []*wire.Report) []wire.PolicyKeys {
	sums := map[string]int64{}
	for _, report := range reports {
		for _, entry := range report.Store.MostKeys {
			sums[entry.Policy] += entry.Keys
		}
	}
	var most []wire.PolicyKeys
	for policy, keys := range sums {
		unit := int64(1)
		for keys/unit >= 100 {
			unit *= 10
		}
		most = append(most, wire.PolicyKeys{Policy: policy, Keys: keys / unit * unit})
	}
	slices.SortFunc(most, wire.PolicyKeys.Compare)
	return most[:min(len(most), wire.MaxMostKeys)]
}

func worse(a, b wire.StoreHealth) wire.StoreHealth {
	order := []wire.StoreState{wire.StoreOK, wire.StoreConnecting, wire.StoreFull, wire.StoreDown}
	if slices.Index(order, b.State) > slices.Index(order, a.State) {
		return b
	}
	return a
}

func mergeUsage(pods []*wire.Usage) Usage {
	usage := Usage{Limits: map[string]Keys{}}
	limits := map[string][]wire.LimitUsage{}
	for _, pod := range pods {
		usage.Totals = latest(usage.Totals, pod.Totals)
		usage.RequestsPerSecond += pod.RequestsPerSecond
		for _, limit := range pod.Limits {
			limits[limit.Name] = append(limits[limit.Name], limit)
		}
	}
	for name, parts := range limits {
		merged := wire.MergeUsage(wire.MaxTopKeys, parts...)
		usage.Limits[name] = Keys{Active: merged.ActiveKeys(), Top: slices.Clone(merged.TopKeys)}
	}
	return usage
}

// latest picks the more recent of two readings of the same shared totals.
func latest(a, b *wire.Totals) *wire.Totals {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	if cmp.Or(cmp.Compare(b.Epoch, a.Epoch), cmp.Compare(b.Allowed+b.Denied, a.Allowed+a.Denied)) > 0 {
		return b
	}
	return a
}
