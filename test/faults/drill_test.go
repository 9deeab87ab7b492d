//go:build faults

package faults

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// drill is the load around one fault, and the judgement of its answers.
//
// The first wave's users, the veterans, spend their limit before the fault and come back after it.
// They show whether Redis has kept its counters.
type drill struct {
	*site
	load *load
	// all is every request but returned, which are those of the veterans' second visit.
	all, returned requests
	// began is when the fault began, and over when recovery could begin.
	began, over time.Time
}

const (
	withReceipts    = true
	withoutReceipts = false
)

// startDrill returns under load, in the middle of a wave, so that the fault meets half-spent limits.
func startDrill(s *site, receipts bool) *drill {
	s.t.Helper()
	d := &drill{site: s, load: newLoad(s, receipts)}
	d.load.rate.Store(5 * baseRate)
	d.load.sendWave(0, time.Now())
	d.load.running.Wait()
	d.load.rate.Store(baseRate)
	d.load.start()
	testenv.Eventually(s.t, patience, func() error {
		if len(d.load.answers()) < waveSize+waveUsers*limit/2 {
			return errors.New("the load has not begun")
		}
		return nil
	})
	d.began = time.Now()
	return d
}

// hold lets the fault last.
func (d *drill) hold(length time.Duration) { time.Sleep(length - time.Since(d.began)) }

// finish keeps up the load until a whole wave of new users has been limited exactly, and then
// brings back the veterans. No key may be left without an expiry on the given servers.
func (d *drill) finish(servers ...*testenv.Redis) {
	d.t.Helper()
	if d.over.IsZero() {
		d.over = time.Now()
	}
	firstNewUser := (int(d.load.lastID.Load())/waveSize + 1) * waveUsers
	testenv.Eventually(d.t, patience, func() error {
		time.Sleep(100 * time.Millisecond)
		users := d.load.answers().where(func(r request) bool { return r.user >= firstNewUser }).byUser()
		for user, run := firstNewUser, 0; users[user] != nil; user++ {
			if run++; len(users[user]) < perUser || !exact(users[user]) {
				run = 0
			}
			if run == waveUsers {
				return nil
			}
		}
		return errors.New("the limits are not exact again")
	})
	d.load.stop()
	d.all = d.load.answers()
	d.load.rate.Store(5 * baseRate)
	d.load.sendWave(0, time.Now())
	d.load.running.Wait()
	d.returned = d.load.answers()[len(d.all):]

	wantNone(d.t, "were wrong before the fault", d.wrong().where(func(r request) bool { return r.answered.Before(d.began) }))
	recovered := d.over.Add(max(0, d.recovery(d.wrong())))
	d.wantExact("after recovery", func(user requests) bool { return user[0].sent.After(recovered) })
	for _, server := range servers {
		wantExpiries(d.t, server)
	}
}

// exact reports whether Redis decided all of one user's requests that were not refused as overload,
// charged each admitted one once, and denied none that fitted.
func exact(user requests) bool {
	decided := user.from(byRedis)
	var left []int
	for _, r := range decided.admitted() {
		left = append(left, r.remaining)
	}
	slices.Sort(left)
	for i, remaining := range left {
		if remaining != limit-len(left)+i {
			return false
		}
	}
	return len(decided)+len(user.from(byOverload)) == len(user) && len(left) == min(limit, len(decided))
}

// wrong returns the requests that Redis did not decide, or that it admitted on an allowance which
// it had handed out before.
func (d *drill) wrong() requests {
	seen := map[[2]int]bool{}
	return d.all.where(func(r request) bool {
		if r.source != byRedis || !r.admitted {
			return r.source != byRedis
		}
		allowance := [2]int{r.user, r.remaining}
		again := seen[allowance]
		seen[allowance] = true
		return again
	})
}

// recovery is the time until the last of some wrong answers was asked for, or -1 if there are none.
func (d *drill) recovery(wrong requests) time.Duration {
	if len(wrong) == 0 {
		return -1
	}
	return max(0, wrong[len(wrong)-1].sent.Sub(d.over))
}

// record adds a row for each mode to the table.
func (d *drill) record(fault string) []row {
	d.t.Helper()
	first := len(results.rows)
	for _, m := range d.modes {
		ofMode := func(r request) bool { return r.mode == m }
		all := slices.Concat(d.all, d.returned).where(ofMode)
		r := row{
			fault: fault, mode: m, sent: len(all), admitted: len(all.admitted()), over: overLimit(all),
			failed: len(all.where(request.failed)), recovery: d.recovery(d.wrong().where(ofMode)),
		}
		for _, request := range all {
			r.slowest = max(r.slowest, request.took())
		}
		results.rows = append(results.rows, r)
	}
	return results.rows[first:]
}

func overLimit(all requests) (over int) {
	for _, user := range all.admitted().byUser() {
		over += max(0, len(user)-limit)
	}
	return over
}

func (d *drill) wantRecovery(within time.Duration) {
	d.t.Helper()
	wantNone(d.t, fmt.Sprintf("were wrong more than %s after recovery could begin", within),
		d.wrong().where(func(r request) bool { return r.sent.Sub(d.over) > within }))
}

// wantExact wants every user that pick chooses to have been limited exactly, and at least one.
func (d *drill) wantExact(which string, pick func(user requests) bool) (count int) {
	d.t.Helper()
	for _, user := range d.all.byUser() {
		if !pick(user) {
			continue
		}
		if count++; !exact(user) {
			d.t.Errorf("a user %s was not limited exactly:\n%s", which, lines(user[:min(len(user), limit+3)]))
			return count
		}
	}
	if count == 0 {
		d.t.Errorf("there was no user %s", which)
	}
	return count
}

// wantUnharmed wants the fault to have changed no answer.
func (d *drill) wantUnharmed() {
	d.t.Helper()
	wantNone(d.t, "were wrong", d.wrong())
	d.wantExact("at any time", func(requests) bool { return true })
	d.wantRemembered()
}

func (d *drill) wantRemembered() {
	d.t.Helper()
	wantNone(d.t, "of users who had spent their limit were not denied by Redis",
		d.returned.where(func(r request) bool { return r.admitted || r.source != byRedis }))
}

// wantAnswered wants every request to have been admitted or limited.
func (d *drill) wantAnswered() {
	d.t.Helper()
	wantNone(d.t, "failed", d.all.where(request.failed))
}

func (d *drill) wantNothingOver() {
	d.t.Helper()
	if over := overLimit(slices.Concat(d.all, d.returned)); over > 0 {
		d.t.Errorf("%d requests were admitted over the limit", over)
	}
}

// wantChargedOnce reads receipts. A request that Redis admitted must have been charged once, one
// that it denied or that was refused as overload never, and any other at most once. It returns how
// many of those others were charged.
func (d *drill) wantChargedOnce(all requests) (unanswered int) {
	d.t.Helper()
	wantNone(d.t, "were not charged as they were answered", all.where(func(r request) bool {
		charges := d.load.charges(r)
		switch {
		case r.source == byRedis && r.admitted:
			return charges != 1
		case r.source == byRedis || r.source == byOverload:
			return charges != 0
		}
		unanswered += charges
		return charges > 1
	}))
	return unanswered
}

func wantNone(t *testing.T, what string, found requests) {
	t.Helper()
	if len(found) > 0 {
		t.Errorf("%d requests %s, first:\n%s", len(found), what, lines(found[:min(len(found), 5)]))
	}
}

func lines(all requests) (text string) {
	for _, r := range all {
		text += r.String() + "\n"
	}
	return text
}

func wantExpiries(t *testing.T, server *testenv.Redis) {
	t.Helper()
	var keys, expiring int
	info := server.Client.InfoMap(t.Context(), "keyspace").Item("Keyspace", "db0")
	if _, err := fmt.Sscanf(info, "keys=%d,expires=%d", &keys, &expiring); err != nil || keys != expiring {
		t.Errorf("want keys in Redis at %s, each with an expiry, and it has %q", server.Addr, info)
	}
}
