//go:build upgrade

package upgrade

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The first release has none of the records in this file.

func TestHistoryAndGrantsAreShared(t *testing.T) {
	previous.bothWays(t, func(t *testing.T, from, to release) {
		a, b := startPair(t, from, to, map[string]string{"plan": "algorithm: FixedWindow, limit: 1, window: 300d, history: {retention: 100d}"})
		began := time.Now().UTC()
		grant := wire.GrantRequest{KeyRequest: wire.KeyRequest{Policy: "default/plan", Key: []string{"u"}}, ID: "order-1", Amount: "2"}
		a.admits("plan", 0)
		if admin[wire.GrantResponse](a, wire.GrantPath, grant).Repeated || !admin[wire.GrantResponse](b, wire.GrantPath, grant).Repeated {
			t.Error("the grant was not made exactly once")
		}
		b.admits("plan", 1)
		a.admits("plan", 0)
		a.limits("plan")
		a.Stop(syscall.SIGTERM)

		var total wire.HistoryRow
		days := wire.HistoryRequest{Policy: "default/plan", From: began.Format(time.DateOnly), To: time.Now().UTC().Format(time.DateOnly)}
		for _, row := range admin[wire.HistoryPage](b, wire.HistoryPath, days).Rows {
			total.Requests, total.Cost, total.Denied = total.Requests+row.Requests, total.Cost+row.Cost, total.Denied+row.Denied
		}
		if want := (wire.HistoryRow{Requests: 3, Cost: 3, Denied: 1}); total != want {
			t.Errorf("the history adds up to %+v, want %+v", total, want)
		}
	})
}

func TestBlocksAndTheListOfBansAreShared(t *testing.T) {
	previous.bothWays(t, func(t *testing.T, from, to release) {
		a, b := startPair(t, from, to, map[string]string{
			"login": "algorithm: FixedWindow, limit: 1, window: 300d, ban: {afterDenials: 1, within: 1h, duration: 1h}",
		})
		a.admits("login", 0)
		a.limits("login")
		testenv.Eventually(t, patience, func() error {
			if bans := admin[wire.BansResponse](b, wire.BansPath, wire.BansRequest{}).Bans; len(bans) != 1 || bans[0].Key != "u" {
				return fmt.Errorf("the %s enforcer lists %+v", b.release, bans)
			}
			return nil
		})

		block := func(by *enforcer, length time.Duration, at *enforcer) {
			t.Helper()
			admin[wire.BlockResponse](by, wire.BlockPath, wire.BlockRequest{Networks: []string{"203.0.113.0/24"}, ForMs: length.Milliseconds()})
			testenv.Eventually(t, patience, func() error {
				got := at.call("check/default/login", fields{"ip": "203.0.113.7", "attributes": fields{"user": "other"}})
				if blocked := got.Denial == http.StatusForbidden; blocked != (length > 0) || got.Status != http.StatusOK {
					return fmt.Errorf("after a block of %s the %s enforcer says %+v", length, at.release, got)
				}
				return nil
			})
		}
		block(a, time.Hour, b)
		block(b, 0, a)
	})
}
