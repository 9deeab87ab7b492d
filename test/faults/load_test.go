//go:build faults

package faults

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	baseRate = 200
	// The load comes in waves of new users, whose requests take turns and go round the replicas.
	waveUsers = 6
	perUser   = 30
	waveSize  = waveUsers * perUser
	// maxWaves ends a load that nobody stops.
	maxWaves = 1000
	// maxBacklog is how much of the schedule is made up for in a burst, after this process was held up.
	maxBacklog = 100 * time.Millisecond
)

// source is who decided a request.
type source string

const (
	byRedis    source = "Redis"
	byLocal           = source(local)
	byAllow           = source(allow)
	byDeny            = source(deny)
	byOverload source = "overload"
	byNobody   source = "no answer"
)

type request struct {
	id, user, replica int
	mode              mode
	algorithm         string

	sent, answered time.Time
	source         source
	admitted       bool
	remaining      int
	// detail is the answer or the error, for a failure's message.
	detail string
}

func (r request) String() string {
	return fmt.Sprintf("%s user %d (%s) on replica %d at %s, after %s: %s",
		r.mode, r.user, r.algorithm, r.replica, r.sent.Format("15:04:05.000"), r.took(), r.detail)
}

func (r request) took() time.Duration { return r.answered.Sub(r.sent) }

func (r request) failed() bool {
	return r.source == byDeny || r.source == byOverload || r.source == byNobody
}

func (r request) fellBack() bool { return r.source != byRedis && r.source != byOverload }

type requests []request

func (all requests) where(keep func(request) bool) requests {
	return slices.DeleteFunc(slices.Clone(all), func(r request) bool { return !keep(r) })
}

func (all requests) from(s source) requests {
	return all.where(func(r request) bool { return r.source == s })
}

func (all requests) admitted() requests { return all.where(func(r request) bool { return r.admitted }) }

func (all requests) byUser() map[int]requests {
	users := map[int]requests{}
	for _, r := range all {
		users[r.user] = append(users[r.user], r)
	}
	return users
}

// load sends on a schedule, whether or not earlier requests have been answered.
type load struct {
	site   *site
	client *http.Client
	// receipts has each request charge a counter of its own too.
	receipts bool
	rate     atomic.Int64
	stopping atomic.Bool
	running  sync.WaitGroup
	lastID   atomic.Int64

	mu   sync.Mutex
	done requests
}

func newLoad(s *site, receipts bool) *load {
	l := &load{site: s, receipts: receipts, client: &http.Client{
		Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 4096},
	}}
	l.rate.Store(baseRate)
	s.t.Cleanup(func() {
		l.stop()
		l.client.CloseIdleConnections()
	})
	return l
}

// start sends every wave but the first, which the drill keeps for itself.
func (l *load) start() {
	l.running.Go(func() {
		due := time.Now()
		for wave := 1; wave < maxWaves && !l.stopping.Load(); wave++ {
			due = l.sendWave(wave, due)
		}
	})
}

// stop ends the load with its current wave, and waits for the answers.
func (l *load) stop() {
	l.stopping.Store(true)
	l.running.Wait()
}

func (l *load) sendWave(wave int, due time.Time) (next time.Time) {
	for i := range waveSize {
		user := wave*waveUsers + i%waveUsers
		r := request{
			id: int(l.lastID.Add(1)), user: user, replica: (user + i/waveUsers) % replicas,
			mode: l.site.modes[user%len(l.site.modes)], algorithm: algorithms[user%len(algorithms)],
		}
		if wave == 0 {
			r.algorithm = algorithms[user%(len(algorithms)-1)]
		}
		if time.Since(due) > maxBacklog {
			due = time.Now()
		}
		time.Sleep(time.Until(due))
		due = due.Add(time.Second / time.Duration(l.rate.Load()))
		l.running.Go(func() { l.send(r) })
	}
	return due
}

func (l *load) send(r request) {
	receipt := ""
	if l.receipts {
		receipt = fmt.Sprint(r.id)
	}
	r.sent = time.Now()
	a, err := l.check(r.replica, r.mode, fmt.Sprintf(`{"path":"/%s","attributes":{"user":"%d","request":%q}}`, r.algorithm, r.user, receipt))
	r.answered, r.admitted, r.remaining = time.Now(), a.Allowed, a.Remaining
	r.source, r.detail = a.source(), fmt.Sprintf("%+v", a)
	if err != nil {
		r.source, r.detail = byNobody, err.Error()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done = append(l.done, r)
}

// answers returns the requests that have ended, in the order in which they were sent.
func (l *load) answers() requests {
	l.mu.Lock()
	defer l.mu.Unlock()
	slices.SortFunc(l.done, func(a, b request) int { return a.id - b.id })
	return slices.Clone(l.done)
}

// answer is the check API's.
type answer struct {
	Allowed                  bool
	Limit, Remaining, Status int
	Body                     string
}

// source tells the deciders apart by the limit that the answer describes.
func (a answer) source() source {
	switch {
	case a.Limit == limit || a.Limit == receiptLimit:
		return byRedis
	case a.Limit == share:
		return byLocal
	case a.Allowed && a.Limit == 0:
		return byAllow
	case a.Status == http.StatusServiceUnavailable && strings.Contains(a.Body, "cannot reach its store"):
		return byDeny
	case a.Status == http.StatusServiceUnavailable && strings.Contains(a.Body, "overloaded"):
		return byOverload
	}
	return byNobody
}

func (l *load) check(replica int, m mode, body string) (a answer, err error) {
	url := fmt.Sprintf("http://%s/v1/check/%s/%s", l.site.pods[replica].Load().HTTPAddr, l.site.namespace, m.name())
	response, err := l.client.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return a, err
	}
	if response.StatusCode != http.StatusOK {
		return a, fmt.Errorf("%s: %s", response.Status, text)
	}
	err = json.Unmarshal(text, &a)
	return a, err
}

// peek asks about a counter at no cost.
func (l *load) peek(m mode, path, attribute string, value int) answer {
	l.site.t.Helper()
	a, err := l.check(0, m, fmt.Sprintf(`{"cost":0,"path":%q,"attributes":{%q:"%d"}}`, path, attribute, value))
	must(l.site.t, err)
	return a
}

// charges returns how often Redis has charged a request.
func (l *load) charges(r request) int {
	l.site.t.Helper()
	a := l.peek(r.mode, "/", "request", r.id)
	if a.source() != byRedis {
		l.site.t.Fatalf("reading a receipt: %+v", a)
	}
	return receiptLimit - a.Remaining
}
