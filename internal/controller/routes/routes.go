// Package routes hands out an enforcer's proxy ports. It is pure.
package routes

import (
	"cmp"
	"hash/crc32"
	"slices"

	"github.com/headgate-dev/headgate/internal/wire"
)

// The proxy's ports lie above the enforcer's own, and below those of outgoing connections and of
// the common service meshes.
const (
	firstPort = 16000
	portCount = 14000
)

// Table is the routes of one enforcer, and the last port that was handed out.
type Table struct {
	Routes []wire.Route
	Cursor int
}

// New returns an empty table. Where its cursor starts depends on seed, so that an enforcer which
// replaces another of the same name does not give a port that is still in use to another target.
func New(seed string) Table {
	return Table{Cursor: firstPort + int(crc32.ChecksumIEEE([]byte(seed))%portCount)}
}

// Restore puts a route back on a port, if that is one of the proxy's and both are still free.
func (t *Table) Restore(route wire.Route, port int) {
	taken := slices.ContainsFunc(t.Routes, func(other wire.Route) bool { return other.Port == port || compare(other, route) == 0 })
	if !taken && port >= firstPort && port < firstPort+portCount {
		route.Port = port
		t.Routes = append(t.Routes, route)
	}
}

type identity struct {
	target      string
	servicePort int
}

// Next returns the table with the wanted routes, each on the port that it had or else on the next
// free one. Of the other routes, those stay for which keep is true.
func (t Table) Next(wanted []wire.Route, keep func(wire.Route) bool) Table {
	old, used := map[identity]wire.Route{}, map[int]bool{}
	for _, route := range t.Routes {
		old[identity{route.Target, route.ServicePort}], used[route.Port] = route, true
	}
	next := Table{Cursor: t.Cursor}
	for _, route := range slices.SortedFunc(slices.Values(wanted), compare) {
		id := identity{route.Target, route.ServicePort}
		route.Port = old[id].Port
		delete(old, id)
		if route.Port == 0 {
			if len(used) >= portCount {
				continue // far more than a ConfigMap holds, which is the error that users see
			}
			route.Port = next.advance(used)
		}
		next.Routes = append(next.Routes, route)
	}
	for _, route := range old {
		if keep(route) {
			next.Routes = append(next.Routes, route)
		}
	}
	slices.SortFunc(next.Routes, compare)
	return next
}

func (t *Table) advance(used map[int]bool) int {
	for {
		if t.Cursor++; t.Cursor < firstPort || t.Cursor >= firstPort+portCount {
			t.Cursor = firstPort
		}
		if !used[t.Cursor] {
			used[t.Cursor] = true
			return t.Cursor
		}
	}
}

// Find returns the route that serves a wanted one, with its port.
func (t Table) Find(wanted wire.Route) (wire.Route, bool) {
	i, ok := slices.BinarySearchFunc(t.Routes, wanted, compare)
	if !ok {
		return wire.Route{}, false
	}
	wanted.Port = t.Routes[i].Port
	return wanted, wanted == t.Routes[i]
}

func compare(a, b wire.Route) int {
	return cmp.Or(cmp.Compare(a.Target, b.Target), cmp.Compare(a.ServicePort, b.ServicePort))
}
