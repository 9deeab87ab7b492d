package enforcer

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	// maxIndexedBans bounds the index of each policy's bans.
	maxIndexedBans = 10_000
	// maxSeenBans is a bound on memory alone: a ban that is forgotten is written again.
	maxSeenBans = 20_000
	// maxWaitingBans bounds those that wait to be written, over all policies.
	maxWaitingBans = 10_000
)

// banIndex lists the bans in the store, where counters cannot be searched. A request only leaves a note here.
type banIndex struct {
	mu sync.Mutex
	// seen has the end of each counter's ban that has been noted, in Unix microseconds by the store's clock.
	seen    *simplelru.LRU[[16]byte, int64]
	waiting []notedBan
	// missed has for a policy the latest end of a ban that found no room in waiting.
	missed map[string]time.Time

	// writing lets a reader wait for the notes that are on their way.
	writing sync.Mutex
}

// notedBan is as JSON the document of a ban, whose name in the index is its counter's.
type notedBan struct {
	Limit string `json:"limit"`
	Key   string `json:"key"`
	Tier  string `json:"tier,omitempty"`
	// Consumer is the hash of its name, which a limit may hide.
	Consumer []byte    `json:"consumer,omitempty"`
	Since    time.Time `json:"since"`

	policy  string
	counter store.Counter
	until   time.Time
}

func bansName(policy string) string { return "bans:" + policy }

func banName(counter store.Counter) string { return hex.EncodeToString(counter.ID[:]) }

// noteBans leaves out a ban that one replica has made by itself, which ends with the outage.
func (c *check) noteBans() {
	for i := range c.results {
		if result := &c.results[i]; result.Code == store.Banned && result.Fallback.Action == "" {
			c.engine.noteBan(&c.Steps[i], &c.Charges[i], result)
		}
	}
}

func (e *Engine) noteBan(step *rules.Step, charge *store.Charge, result *store.Result) {
	b, end := &e.bans, result.At+result.BannedFor.Microseconds()
	b.mu.Lock()
	defer b.mu.Unlock()
	if known, _ := b.seen.Get(charge.Counter.ID); known == end {
		return
	}
	until := e.TimeOf(charge.Counter, charge.Rule, result).Add(result.BannedFor).UTC()
	ban := notedBan{
		Limit: step.Limit.Name, Key: strings.Clone(step.KeyName()), Tier: step.Tier, Consumer: step.ConsumerHash(), Since: BanStart(charge.Rule, until),
		policy: step.Limit.Policy.ID, counter: charge.Counter, until: until,
	}
	if b.keep(ban) {
		b.seen.Add(charge.Counter.ID, end)
	}
}

// BanStart returns when a ban of a rule began that ends at an instant.
func BanStart(rule *store.Rule, until time.Time) time.Time {
	return until.Add(-time.Duration(cmp.Or(rule.Ban, &wire.Ban{}).DurationMs) * time.Millisecond)
}

// keep reports whether there is room for a note. It needs the lock.
func (b *banIndex) keep(ban notedBan) bool {
	if len(b.waiting) < maxWaitingBans {
		b.waiting = append(b.waiting, ban)
		return true
	}
	b.miss(ban.policy, ban.until)
	return false
}

func (b *banIndex) miss(policy string, until time.Time) {
	if until.After(b.missed[policy]) {
		b.missed[policy] = until
	}
}

// WriteBans puts the bans that this replica has noted in their indexes. What the store does not take waits for the next time.
func (e *Engine) WriteBans(ctx context.Context) (err error) {
	b := &e.bans
	b.writing.Lock()
	defer b.writing.Unlock()
	b.mu.Lock()
	waiting, missed := b.waiting, b.missed
	b.waiting, b.missed = nil, map[string]time.Time{}
	b.mu.Unlock()

	byPolicy, capacity := map[string][]notedBan{}, maxIndexedBans
	for _, ban := range waiting {
		byPolicy[ban.policy] = append(byPolicy[ban.policy], ban)
	}
	if len(waiting) > 0 && e.Store().Health().State == wire.StoreFull {
		capacity = 0 // a full Redis must not grow with traffic
	}
	for policy, bans := range byPolicy {
		for some := range slices.Chunk(bans, store.MaxListed) {
			if err == nil {
				_, err = e.Store().PutListed(ctx, bansName(policy), capacity, listed(some, e.Now()))
			}
			b.mu.Lock()
			for i := 0; i < len(some) && err != nil; i++ {
				b.keep(some[i])
			}
			b.mu.Unlock()
		}
	}
	for policy, until := range missed {
		if err == nil { // an entry that is refused marks the index as overflowed
			_, err = e.Store().PutListed(ctx, bansName(policy), 0, []store.Listed{{Name: "missed", TTL: until.Sub(e.Now())}})
		}
		if err != nil {
			b.mu.Lock()
			b.miss(policy, until)
			b.mu.Unlock()
		}
	}
	return err
}

func listed(bans []notedBan, now time.Time) (entries []store.Listed) {
	for _, ban := range bans {
		if now.Before(ban.until) {
			document, _ := json.Marshal(ban) // it holds only strings and a time of this age
			entries = append(entries, store.Listed{Name: banName(ban.counter), Document: string(document), TTL: ban.until.Sub(now)})
		}
	}
	return entries
}

// IndexedBan is a ban as it was written. Only its counter can say whether it is still in force.
type IndexedBan struct {
	rules.Step
	Since time.Time
}

// IndexedBans reads a policy's index, without the bans of limits that have changed since or no longer ban.
func (e *Engine) IndexedBans(ctx context.Context, p *rules.Policy) (bans []IndexedBan, overflowed bool, err error) {
	canBan := func(l *rules.Limit) bool { return l != nil && l.Ban != nil && l.Mode == wire.ModeEnforce }
	if !slices.ContainsFunc(p.Limits, canBan) {
		return nil, false, nil
	}
	list, err := e.Store().ReadList(ctx, bansName(p.ID), 0)
	read := map[string]bool{}
	for _, entry := range list.Entries {
		var ban notedBan
		if json.Unmarshal([]byte(entry.Document), &ban) != nil || !canBan(p.LimitNamed(ban.Limit)) || read[entry.Name] {
			continue
		}
		if step, fits := p.LimitNamed(ban.Limit).StepOfHash(ban.Tier, ban.Consumer).WithKey(ban.Key); fits && banName(step.Counter()) == entry.Name {
			bans, read[entry.Name] = append(bans, IndexedBan{step, ban.Since}), true
		}
	}
	return bans, list.Overflowed, err
}

// UnindexBan takes a key that has been reset out of its policy's index.
func (e *Engine) UnindexBan(ctx context.Context, step *rules.Step) error {
	if step.Limit.Ban == nil {
		return nil
	}
	_, err := e.Store().PutListed(ctx, bansName(step.Limit.Policy.ID), maxIndexedBans, []store.Listed{{Name: banName(step.Counter())}})
	return err
}
