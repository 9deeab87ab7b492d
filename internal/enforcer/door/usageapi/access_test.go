package usageapi_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/door/usageapi"
	"github.com/headgate-dev/headgate/internal/testenv/contract"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestEachTokenOpensOnlyItsOwnRoutes(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	for _, call := range append([]contract.Call{check("{}")}, routes...) {
		own := call.Token
		for _, call.Token = range []string{"", "guess", checkToken, readToken, grantToken} {
			if call.Token == own {
				a.Expect(a.handler, call, http.StatusOK)
			} else if got := a.refuses(call, http.StatusUnauthorized, "Authorization"); got.Header.Get("WWW-Authenticate") != "Bearer" {
				t.Errorf("%v: got %v", call, got.Header)
			}
		}
	}
}

func TestARouteWithoutItsTokenIsOff(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	for _, off := range []string{readToken, grantToken, readToken + grantToken} {
		a.open(func(o *usageapi.Options) {
			if strings.Contains(off, readToken) {
				o.Read = nil
			}
			if strings.Contains(off, grantToken) {
				o.Grant = nil
			}
		})
		for _, call := range routes {
			if !strings.Contains(off, call.Token) {
				a.Expect(a.handler, call, http.StatusOK)
				continue
			}
			for _, call.Token = range []string{"", readToken, grantToken} {
				a.refuses(call, http.StatusNotFound, "")
			}
		}
	}
}

func TestAPolicyThatIsNotServedLooksLikeNone(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	a.open(func(o *usageapi.Options) { o.Serves = func(policy string) bool { return policy != "shop/orders" } })
	for _, call := range routes {
		hidden := a.refuses(call, http.StatusNotFound, "policy")
		for _, policy := range []string{"shop/absent", "-shop/orders", "-/orders"} {
			other := call
			other.Path = strings.Replace(call.Path, "shop/orders", policy, 1)
			if got := a.refuses(other, http.StatusNotFound, "policy"); got.Body != hidden.Body {
				t.Errorf("%s got %s, and the hidden policy %s", policy, got.Body, hidden.Body)
			}
		}
	}
}

func TestAClusterPolicyIsUnderADash(t *testing.T) {
	a := newAPI(t, `limits: [{name: all, algorithm: FixedWindow, limit: 9, window: 1h}]`)
	ceiling := *a.Rules().Policy("shop/orders").Policy // no file can hold a cluster policy
	ceiling.Namespace, ceiling.Name = "", "ceiling"
	a.Load(wire.Snapshot{Policies: []wire.Loaded{{Policy: &ceiling, Hash: "ceiling"}}})
	call := usage("")
	call.Path = "/v1/usage/-/ceiling?key=*"
	a.answers(call, `{"limits":[{"name":"all","limit":9,"used":0,"granted":0,"remaining":9}]}`)
}

func TestEachRouteTakesOneMethod(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	for _, call := range routes {
		own := call.Method
		call.Method = http.MethodPut
		got := a.unheld(call)
		if a.Hold("Error", got.Body.String()); got.Code != http.StatusMethodNotAllowed || got.Header().Get("Allow") != own {
			t.Errorf("%v: got %d %v", call, got.Code, got.Header())
		}
	}
}

func TestEachRouteHasItsOwnRateWhichStrangersDoNotUseUp(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	for i, most := range []int{1000, 1000, 200} {
		stranger := routes[i]
		stranger.Token = "guess"
		for n := range most {
			a.unheld(stranger)
			if got := a.unheld(routes[i]); got.Code != http.StatusOK {
				t.Fatalf("call %d of %v: got %d %s", n, routes[i], got.Code, got.Body)
			}
		}
		a.refuses(routes[i], http.StatusTooManyRequests, "")
	}
	a.Advance(time.Second)
	for _, call := range routes {
		a.Expect(a.handler, call, http.StatusOK)
	}
}

func TestAStoreThatFailsGives503AndIsLogged(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	a.Overload()
	for _, call := range routes {
		a.refuses(call, http.StatusServiceUnavailable, "")
	}
	if got := strings.Count(a.log.String(), "cannot use the store"); got != 1 {
		t.Errorf("it was logged %d times, want once", got)
	}
}
