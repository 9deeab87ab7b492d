package sidecar_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/door/sidecars"
	"github.com/headgate-dev/headgate/internal/sidecar"
	"github.com/headgate-dev/headgate/internal/wire"
	"github.com/headgate-dev/headgate/internal/wire/ask"
)

// sayAsTold answers with the status and the balance that the request names.
func sayAsTold(w http.ResponseWriter, r *http.Request) {
	w.Header()["X-Ratelimit-Remaining"] = r.Header["Remaining"]
	if status, err := strconv.Atoi(r.Header.Get("Status")); err == nil {
		w.WriteHeader(status)
	}
}

func TestOnlyARequestWithNothingToSettleGetsAForecast(t *testing.T) {
	t.Parallel()
	for spec, want := range map[string]string{roomy: "999999", oneSlot: "", tokens: ""} {
		answer := <-startReplica(t, spec, sidecars.Options{}).tell(&ask.Message{Kind: ask.Request, Method: http.MethodGet, URI: "/"})
		if f := answer.Forecast; f.Header.Get("X-RateLimit-Remaining") != want || f.Holds(http.StatusOK, nil, 0) != (want != "") {
			t.Errorf("%s: %+v", spec, f)
		}
	}
}

func TestTheApplicationsOwnLimitOutweighsAForecast(t *testing.T) {
	inBothVersions(t, roomy, sayAsTold, func(t *testing.T, p *pod) {
		p.open("/").has("X-RateLimit-Remaining", "999999")
		p.open("/", "Remaining", "7").has("X-RateLimit-Remaining", "7")
		p.open("/", "Status", "429").has("X-RateLimit-Remaining", "0")
	})
}

func TestAForecastSparesTheSecondTripWhileItLasts(t *testing.T) {
	t.Parallel()
	for lasts, want := range map[time.Duration]string{time.Hour: "forecast", time.Nanosecond: "answer"} {
		answers := []ask.Message{
			{Kind: ask.Answer, Forecast: ask.Forecast{Header: http.Header{"From": {"forecast"}}, Lasts: lasts}},
			{Kind: ask.Answer, Header: http.Header{"From": {"answer"}}, Flags: ask.Over},
		}
		door := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for _, answer := range answers {
				size, err := ask.ReadSize(r.Body)
				if err == nil {
					_, err = ask.Read(r.Body, size, nil)
				}
				if err != nil {
					return
				}
				flush(w, string(answer.Encode()))
			}
		}))
		door.Config.Protocols = new(http.Protocols)
		door.Config.Protocols.SetUnencryptedHTTP2(true)
		door.Start()
		t.Cleanup(door.Close)
		p := startPod(t, wire.SidecarRoute{Enforcer: door.Listener.Addr().String()}, sidecar.Options{}, sayOK)
		p.open("/").has("From", want)
	}
}
