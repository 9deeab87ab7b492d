package redisstore

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

func grantOf(id, key string, r *store.Rule, amount int64) store.Grant {
	return store.Grant{ID: id, Counter: counter(key), Rule: r, Key: key, Amount: amount}
}

func granting(s store.Store, grant store.Grant) string {
	made, err := s.Grant(background, grant)
	return fmt.Sprint(made, " ", err)
}

func TestAGrantCountsOnceAndEndsWithItsPeriod(t *testing.T) {
	r := newRig(t)
	for name, change := range map[string]func(*store.Rule){
		"plain": func(*store.Rule) {},
		"ban": func(r *store.Rule) {
			r.Ban = &wire.Ban{AfterDenials: 100, WithinMs: 2 * day.Milliseconds(), DurationMs: 1000}
		},
		"pending": func(r *store.Rule) { r.Refundable, r.PendingSpan = true, time.Minute },
	} {
		r.onBoth(t, name, func(t *testing.T, s store.Store) {
			limit := rule(wire.FixedWindow, 2, 0)
			limit.Period = wire.Day
			change(limit)
			figures := func(cost int64) string {
				result := take(t, s, charge("acme", limit, cost))[0]
				return fmt.Sprint(result.Code == store.Fits, result.Remaining, result.Granted)
			}
			paid := take(t, s, charge("acme", limit, 2))[0]
			want(t, "spent", figures(1), "false 0 0")
			want(t, "a grant", granting(s, grantOf("order-1", "acme", limit, 5)), "true <nil>")
			want(t, "the same again", granting(s, grantOf("order-1", "acme", limit, 5)), "false <nil>")
			for _, other := range []store.Grant{grantOf("order-1", "acme", limit, 6), grantOf("order-1", "globex", limit, 5)} {
				if _, err := s.Grant(background, other); !errors.Is(err, store.ErrGrantConflict) {
					t.Errorf("other terms under the same ID: %v", err)
				}
			}
			want(t, "a cost above the limit itself", figures(3), "true 2 5")
			check(t, s.Settle(background, []store.Settlement{{Charge: charge("acme", limit, 2), At: paid.At, Cost: 1}}))
			r.set(t, epoch.Add(time.Hour))
			want(t, "after a refund, and with nothing pending", figures(1), "true 2 5")
			want(t, "a second grant", granting(s, grantOf("order-2", "acme", limit, 1)), "true <nil>")
			want(t, "all that is left", figures(3), "true 0 6")
			want(t, "one more", figures(1), "false 0 6")
			check(t, s.Reset(background, counter("acme"), limit))
			want(t, "after a reset", figures(1), "true 7 6")

			r.set(t, epoch.Add(14*time.Hour))
			want(t, "the first grant, sent again in the next period", granting(s, grantOf("order-1", "acme", limit, 5)), "false <nil>")
			want(t, "that period", figures(1), "true 1 0")
			want(t, "and once more", figures(1), "true 0 0")

			want(t, "a grant before the first request", granting(s, grantOf("order-3", "initech", limit, 1)), "true <nil>")
			fresh, err := s.Peek(background, counter("initech"), limit)
			check(t, err)
			want(t, "its figures", fmt.Sprint(fresh.Remaining, fresh.Reset), "3 24h0m0s")
		})
	}
}

func TestAGrantThatRacesWithItselfAndWithChargesAddsOnce(t *testing.T) {
	server, limit := startRedis(t), rule(wire.FixedWindow, 1000, day)
	replicas := []*Store{connect(t, Options{URL: server.URL()}), connect(t, Options{URL: server.URL()})}
	got := race(16, 400, func(i int) string {
		if i%4 < 2 {
			return granting(replicas[i%2], grantOf(fmt.Sprint("order-", i/40), "acme", limit, 7))
		}
		return outcome(replicas[i%2], charge("acme", limit, 1))
	})
	want(t, "outcomes", got, map[string]int{"admitted": 200, "true <nil>": 10, "false <nil>": 190})
	want(t, "remaining", take(t, replicas[0], charge("acme", limit, 0))[0].Remaining, 1000+70-200)
}
