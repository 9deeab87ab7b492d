package scenarios

import (
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

func TestFiveFailedLoginsEndInABanAndGoodOnesAreFree(t *testing.T) {
	t.Parallel()
	var guesses atomic.Int32
	d := deploy(t, setup{samples: []string{"login-protection.yaml"}, targets: []string{"accounts"}, upstream: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Password") == "wrong" {
			guesses.Add(1)
			w.WriteHeader(http.StatusUnauthorized)
		}
	})})
	login := func(password string) call {
		return call{target: "accounts", method: "POST", path: "/login", header: http.Header{"X-Password": {password}}}
	}

	for range 20 {
		d.expect(http.StatusOK, login("right"))
	}
	began := time.Now()
	for range 5 {
		d.expect(http.StatusOK, login("right"))
		d.expect(http.StatusUnauthorized, login("wrong"))
	}
	expectRetryAt(t, d.expect(http.StatusTooManyRequests, login("wrong")), began.Add(15*time.Minute))

	began = time.Now()
	forged := login("wrong") // loopback is not one of the trusted proxies
	forged.header.Set("X-Forwarded-For", "198.51.100.7")
	d.expect(http.StatusTooManyRequests, forged)
	d.expect(http.StatusTooManyRequests, login("wrong"))
	for range 2 {
		banned := d.expect(http.StatusTooManyRequests, login("right"))
		expectRetryAt(t, banned, began.Add(time.Hour))
	}
	d.expect(http.StatusOK, call{target: "accounts", path: "/help"})
	if guesses.Load() != 5 {
		t.Errorf("%d guesses reached the application", guesses.Load())
	}

	// With the ban lifted, guessing in parallel gains nothing.
	reset, err := http.Post("http://"+d.enforcers[0].AdminAddr+wire.ResetPath, "application/json", strings.NewReader(`{"policy":"default/login","key":["127.0.0.1"]}`))
	must(t, err)
	must(t, reset.Body.Close())
	time.Sleep(denialMemory)
	d.expect(http.StatusOK, login("right"))
	got := d.flood(100, func(int) call { return login("wrong") })
	if want := map[int]int{http.StatusUnauthorized: 5, http.StatusTooManyRequests: 95}; !maps.Equal(got, want) {
		t.Errorf("parallel guesses got %v, want %v", got, want)
	}
}
