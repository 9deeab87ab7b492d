package routes

import (
	"slices"
	"testing"

	"github.com/headgate-dev/headgate/internal/wire"
)

func route(target string, port int) wire.Route {
	return wire.Route{Target: target, ServicePort: 80, Port: port, Upstream: "http://" + target}
}

func TestNext(t *testing.T) {
	const last = firstPort + portCount - 1
	moved := route("a", 0)
	moved.Upstream = "http://elsewhere"
	movedOnItsPort := moved
	movedOnItsPort.Port = 20000
	type list = []wire.Route
	for name, test := range map[string]struct {
		old    Table
		wanted list
		keep   bool
		want   list
	}{
		"a freed port is not the next one": {Table{list{route("a", 20000)}, 20000}, list{route("b", 0)}, false, list{route("b", 20001)}},
		"a draining route stays":           {Table{list{route("a", 20000)}, 20000}, nil, true, list{route("a", 20000)}},
		"a new upstream keeps the port":    {Table{list{route("a", 20000)}, 25000}, list{moved}, false, list{movedOnItsPort}},
		"the cursor wraps past ports in use": {
			Table{list{route("a", firstPort)}, last - 1}, list{route("c", 0), route("b", 0)}, true,
			list{route("a", firstPort), route("b", last), route("c", firstPort+1)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			next := test.old.Next(test.wanted, func(wire.Route) bool { return test.keep })
			if !slices.Equal(next.Routes, test.want) {
				t.Errorf("got %+v, want %+v", next.Routes, test.want)
			}
			for _, wanted := range test.wanted {
				if found, ok := next.Find(wanted); !ok || !slices.Contains(test.want, found) {
					t.Errorf("finding %s gives %+v, %t", wanted.Target, found, ok)
				}
			}
		})
	}
}

func TestRestoreTakesOnlyFreeProxyPorts(t *testing.T) {
	var table Table
	table.Restore(route("a", 0), 20000)
	table.Restore(route("b", 0), 20000)
	table.Restore(route("c", 0), wire.AdminPort)
	if want := []wire.Route{route("a", 20000)}; !slices.Equal(table.Routes, want) {
		t.Errorf("got %+v, want %+v", table.Routes, want)
	}
}
