package headgate_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	headgate "github.com/headgate-dev/headgate/clients/go"
	"github.com/headgate-dev/headgate/clients/go/internal/enforcertest"
)

// shop is an application behind the middleware, whose handler does what the query says.
type shop struct {
	*httptest.Server
	t *testing.T
}

func openShop(t *testing.T, config headgate.Config) shop { return openShopWith(t, config, asQueried) }

func asQueried(w http.ResponseWriter, r *http.Request) {
	if cost, err := strconv.ParseInt(r.FormValue("cost"), 10, 64); err == nil {
		headgate.SetCost(r.Context(), cost)
	}
	if status, err := strconv.Atoi(r.FormValue("status")); err == nil {
		w.WriteHeader(status)
	}
	if r.Form.Has("stay") {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
}

func openShopWith(t *testing.T, config headgate.Config, handler http.HandlerFunc) shop {
	config.Token = cmp.Or(config.Token, enforcertest.Token)
	limit := newClient(t, config).Middleware(headgate.Options{
		Attributes: func(r *http.Request) map[string]string { return map[string]string{"user": r.Header.Get("X-User")} },
	})
	app := httptest.NewServer(limit(handler))
	t.Cleanup(app.Close)
	return shop{app, t}
}

func (s shop) get(user, path string, headers ...string) (reply, string) {
	s.t.Helper()
	conn := sendHead(s.t, s.Server, append([]string{"GET " + path + " HTTP/1.1", "Host: shop.example", "X-User: " + user}, headers...)...)
	defer conn.Close()
	return readResponse(s.t, conn)
}

func (s shop) expect(user, path string, want ...int) {
	s.t.Helper()
	var got []int
	for range want {
		response, _ := s.get(user, path)
		got = append(got, response.StatusCode)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("%s as %q: got %v, want %v", path, user, got, want)
	}
}

// stay returns a connection whose response has begun and goes on.
func (s shop) stay(user, path string) net.Conn {
	s.t.Helper()
	stream := sendHead(s.t, s.Server, "GET "+path+"?stay HTTP/1.1", "Host: shop.example", "X-User: "+user)
	if _, err := stream.Read(make([]byte, 1)); err != nil {
		s.t.Fatal(err)
	}
	return stream
}

func TestAgainstTheRealEnforcer(t *testing.T) {
	url := enforcertest.Start(t)

	t.Run("each user has an allowance, and the others share their address's", func(t *testing.T) {
		app := openShop(t, headgate.Config{URL: url})
		if response, _ := app.get("ann", "/api"); response.Header.Get("X-RateLimit-Remaining") != "1" {
			t.Errorf("headers = %v", response.Header)
		}
		app.expect("ann", "/api", 200)
		response, body := app.get("ann", "/api")
		if response.StatusCode != 429 || response.Header.Get("Retry-After") == "" ||
			response.Header.Get("Content-Type") != "application/json" || !strings.Contains(body, `"limitName":"per-user"`) {
			t.Errorf("denial = %v %s", response, body)
		}
		app.expect("bob", "/api", 200)
		app.expect("", "/api", 200, 200, 429)
	})

	t.Run("a leaky bucket spaces requests", func(t *testing.T) {
		began := time.Now()
		openShop(t, headgate.Config{URL: url}).expect("ann", "/paced", 200, 200)
		if took := time.Since(began); took < 490*time.Millisecond {
			t.Errorf("two requests took %s", took)
		}
	})

	t.Run("only failed logins count", func(t *testing.T) {
		app := openShop(t, headgate.Config{URL: url})
		app.expect("ann", "/login", 200, 200, 200)
		app.expect("ann", "/login?status=401", 401, 401, 429)
	})

	t.Run("the handler's cost is charged", func(t *testing.T) {
		openShop(t, headgate.Config{URL: url}).expect("ann", "/chat?cost=60", 200, 200, 429)
	})

	t.Run("a slot is held until the response ends or the client leaves", func(t *testing.T) {
		app := openShop(t, headgate.Config{URL: url})
		app.expect("ann", "/slot", 200, 200, 200)
		stream := app.stay("ann", "/slot")
		app.expect("ann", "/slot", 429)
		_ = stream.Close()
		app.Close() // waits for the finish
		openShop(t, headgate.Config{URL: url}).expect("ann", "/slot", 200)
	})

	t.Run("no odd request gets past a limit", func(t *testing.T) {
		app := openShop(t, headgate.Config{URL: url, OnError: func(_ context.Context, err error) {
			if !errors.Is(err, headgate.ErrBadRequest) {
				t.Errorf("failed open: %v", err)
			}
		}})
		var many []string
		for i := range 400 {
			many = append(many, fmt.Sprintf("X-%d: v", i))
		}
		for name, test := range map[string]struct {
			path    string
			headers []string
			want    int
		}{
			"bad bytes":           {"/closed/door?\u00ff", []string{"X-Bad: \u00ff\u00fe", "!#$%&'*+-.^_`|~: odd"}, 429},
			"absolute URL":        {"http://other.example/closed/door", nil, 429},
			"many headers":        {"/closed/door", many, 429},
			"a large header":      {"/closed/door", []string{"X-Pad: " + strings.Repeat("x", 900_000)}, 429},
			"grows when in JSON":  {"/closed/door", []string{"X-Pad: " + strings.Repeat(`"`, 900_000)}, 431},
			"a garbage forwarder": {"/closed/door", []string{"X-Forwarded-For: not an address"}, 429},
		} {
			if response, body := app.get("ann", test.path, test.headers...); response.StatusCode != test.want {
				t.Errorf("%s: got %d %s, want %d", name, response.StatusCode, body, test.want)
			}
		}
	})

	t.Run("an unknown target passes, and a wrong token is an outage", func(t *testing.T) {
		errs := make(chan error, 2)
		config := headgate.Config{URL: url, FailClosed: true, OnError: func(_ context.Context, err error) { errs <- err }}
		config.Target = "shop/deleted"
		openShop(t, config).expect("ann", "/closed/door", 200)
		config.Token = "wrong"
		openShop(t, config).expect("ann", "/", 503)
		if len(errs) != 2 || !errors.Is(<-errs, headgate.ErrUnknownTarget) || !strings.Contains((<-errs).Error(), "401") {
			t.Error("OnError was not told of both")
		}
	})
}

func TestHangingUpSavesNothing(t *testing.T) {
	config := headgate.Config{URL: enforcertest.Start(t)}
	observer := openShop(t, config)
	// hangUp leaves while the handler runs, and returns the request's context after the finish.
	hangUp := func(path string, handler http.HandlerFunc) context.Context {
		arrived := make(chan context.Context, 1)
		app := openShopWith(t, config, func(w http.ResponseWriter, r *http.Request) {
			arrived <- r.Context()
			<-r.Context().Done()
			handler(w, r)
		})
		conn := sendHead(t, app.Server, "GET "+path+" HTTP/1.1", "Host: shop.example", "X-User: ann")
		ctx := <-arrived
		_ = conn.Close()
		app.Close()
		return ctx
	}

	hangUp("/answer", func(w http.ResponseWriter, r *http.Request) {
		headgate.SetCost(r.Context(), 0)
		w.WriteHeader(http.StatusInternalServerError)
	})
	observer.expect("ann", "/answer", 429)

	ctx := hangUp("/chat", func(http.ResponseWriter, *http.Request) {})
	for total := range int64(51) {
		headgate.SetCost(ctx, total)
	}
	enforcertest.Eventually(t, "a running total that outlives the handler is charged, once", func() bool {
		response, _ := observer.get("ann", "/chat?cost=0")
		return response.Header.Get("X-RateLimit-Remaining") == "49"
	})
	observer.expect("ann", "/chat?cost=49", 200)
	observer.expect("ann", "/chat?cost=0", 200)
}

// This takes a minute, which is how long the enforcer keeps a slot that nobody renews.
func TestAStreamKeepsItsSlotPastTheLease(t *testing.T) {
	t.Parallel()
	url := enforcertest.Start(t)
	app := openShop(t, headgate.Config{URL: url})
	app.stay("ann", "/slot")
	// Bob's application fails to renew, and its slot was taken later.
	openShop(t, headgate.Config{URL: url, Transport: noRenewals{}, OnError: func(context.Context, error) {}}).stay("bob", "/slot")
	app.expect("bob", "/slot", 429)
	for deadline := time.Now().Add(time.Minute + enforcertest.Patience); ; time.Sleep(500 * time.Millisecond) {
		if response, _ := app.get("bob", "/slot"); response.StatusCode == http.StatusOK {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the slot that nobody renews never came back")
		}
	}
	app.expect("ann", "/slot", 429)
}

type noRenewals struct{}

func (noRenewals) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Path == "/v1/renew" {
		return nil, errors.ErrUnsupported
	}
	return http.DefaultTransport.RoundTrip(r)
}
