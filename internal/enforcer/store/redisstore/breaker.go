package redisstore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// probeInterval is how often a lane that is idle or broken asks after its Redis.
const probeInterval = 250 * time.Millisecond

// fullHold is how long Redis is still reported as full after it last refused. At the edge of its
// memory it takes one batch and refuses the next, and status must not follow each turn.
const fullHold = time.Second

// refusalHold is how long Redis is still reported as down after it last refused checks in a row.
const refusalHold = 5 * time.Second

var errClosed = errors.New("the store is closed")

// The values of the reason label of headgate_store_errors_total.
const (
	reasonTimeout    = "timeout"
	reasonConnection = "connection"
	reasonAuth       = "auth"
	reasonFull       = "full"
	reasonReadOnly   = "readonly"
	reasonOverloaded = "overloaded"
	reasonCounter    = "counter"
	reasonOther      = "other"
)

// breaker keeps calls away from a Redis that has failed, until a probe succeeds. It opens on what
// Redis does, never on the length of the queue.
type breaker struct {
	// fault is nil while the breaker is closed.
	fault atomic.Pointer[error]
	// full is set while Redis is out of memory. Calls go on meanwhile.
	full atomic.Bool
	// shortage is Redis's last refusal for lack of memory, while it is full and for fullHold after.
	shortage atomic.Pointer[incident]
	tripped  chan struct{}
	// answered is set by each batch and cleared by the watcher, which probes only an idle lane.
	answered atomic.Bool
	// reached is set by the first batch that succeeds.
	reached atomic.Bool
	// lateInARow counts the late replies since a batch was answered in time, the last at lastLate.
	lateInARow, lastLate atomic.Int64
	// refusedInARow counts the batches that Redis has refused since it ran one, the last in lastRefusal.
	refusedInARow atomic.Int64
	lastRefusal   atomic.Pointer[incident]
	// hungUp says that the last batch lost its connection.
	hungUp bool
	// ownerless is since when nodes have only pointed at each other for a single key, or zero.
	ownerless time.Duration
}

type incident struct {
	message string
	at      time.Duration
}

// refusal returns why a call cannot be sent, if it cannot.
func (l *lane) refusal(c *call) error {
	select {
	case <-l.closed:
		return errClosed
	default:
	}
	if f := l.fault.Load(); f != nil && !c.probe {
		return *f
	}
	return nil
}

// keepsBeingLate reports whether Redis answers probes, and no batch in time.
func (b *breaker) keepsBeingLate(timeout time.Duration) bool {
	return b.lateInARow.Load() >= 3 && sinceStart()-time.Duration(b.lastLate.Load()) < 2*timeout+time.Second
}

// keepsRefusing returns the last refusal, if Redis runs probes and no batch.
func (b *breaker) keepsRefusing() *incident {
	if last := b.lastRefusal.Load(); last != nil && b.refusedInARow.Load() >= 2 && sinceStart()-last.at < refusalHold {
		return last
	}
	return nil
}

func (l *lane) noteRefusal(err error) {
	l.lastRefusal.Store(&incident{l.describe() + ": " + err.Error(), sinceStart()})
	l.refusedInARow.Add(1)
}

func (l *lane) succeeded() {
	l.hungUp, l.ownerless = false, 0
	l.reached.Store(true)
	if l.fault.Load() != nil {
		l.fault.Store(nil)
		l.logger.Info("Redis answers again", "addr", l.address())
	}
}

// redirected records that no node would take a single key. That is usual for the moment in which a
// slot changes hands, and a fault if it lasts.
func (l *lane) redirected() {
	if l.ownerless = cmp.Or(l.ownerless, sinceStart()); sinceStart()-l.ownerless > maxQueueTime/2 {
		l.failed(fmt.Errorf("the nodes disagree on who owns slot %d", slotOf(tags[l.tag])))
	}
}

func (l *lane) failed(err error) {
	reason := reasonOf(err)
	l.metrics.errors.WithLabelValues(reason).Inc()
	err = l.explain(err)
	f := new(fmt.Errorf("%s: %w", l.describe(), err))
	// One lost connection says little about Redis, and finding out more costs no time.
	if !l.hungUp && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)) {
		l.hungUp = true
		return
	}
	if l.fault.Swap(f) == nil {
		l.logger.Error("Redis is unavailable", "addr", l.address(), "reason", reason, "error", err)
		l.opened()
	}
	if reason != reasonTimeout {
		return
	}
	// A request with limits in several slots of this node must not wait once for each.
	for _, sibling := range l.inUse() {
		if sibling.address() == l.address() && sibling.fault.CompareAndSwap(nil, f) {
			sibling.opened()
		}
	}
}

// noteMemory records whether Redis refused a script that needs memory.
func (l *lane) noteMemory(refusal error) {
	if l.full.Store(refusal != nil); refusal == nil {
		if last := l.shortage.Load(); last != nil && sinceStart()-last.at > fullHold && l.shortage.CompareAndSwap(last, nil) {
			l.logger.Info("Redis has memory again", "addr", l.address())
		}
		return
	}
	l.metrics.errors.WithLabelValues(reasonFull).Inc()
	if l.shortage.Swap(&incident{l.describe() + ": " + refusal.Error(), sinceStart()}) == nil {
		l.logger.Error("Redis is full", "addr", l.address(), "error", refusal)
	}
}

// opened lets the queued calls go, and has the watcher probe.
func (l *lane) opened() {
	l.shed()
	select {
	case l.tripped <- struct{}{}:
	default:
	}
}

func (l *lane) describe() string {
	if address := l.address(); address != "" {
		return "Redis at " + address
	}
	return "finding the Redis primary"
}

func reasonOf(err error) string {
	var netErr net.Error
	switch {
	case refused(err, "OOM"):
		return reasonFull
	case refused(err, "READONLY"):
		return reasonReadOnly
	case refused(err, "NOAUTH") || refused(err, "WRONGPASS") || refused(err, "NOPERM"):
		return reasonAuth
	case errors.As(err, &netErr) && netErr.Timeout():
		return reasonTimeout
	case isReply(err):
		return reasonOther
	default:
		return reasonConnection
	}
}

func refused(err error, code string) bool { return redis.HasErrorPrefix(err, code) }

// watch notices an outage and its end without traffic, until the store closes.
func (l *lane) watch() {
	if l.tag > 0 {
		select {
		case <-l.bySlot:
		case <-l.closed:
			return
		}
	}
	for ticks := time.Tick(probeInterval); ; {
		if !l.answered.Swap(false) || l.fault.Load() != nil || l.full.Load() {
			// The breaker has recorded any other outcome.
			if probe := l.newProbe(); errors.Is(l.do(probe), errMoving) && len(probe.operations) > 1 {
				continue
			}
		}
		select {
		case <-ticks:
		case <-l.tripped:
		case <-l.closed:
			return
		}
	}
}

// newProbe runs the batch script on a ticket that nobody holds. Deleting it changes nothing, so an
// idle Redis logs and replicates nothing. To close the breaker it takes a real write.
// A lane that stands for all tags first tries them together, to learn whether the address checks slots.
func (l *lane) newProbe() *call {
	op := operation{kind: opDelete, counter: store.Counter{Spread: uint16(l.tag)}}
	if l.fault.Load() != nil {
		op.kind, op.amount = opOpen, 1
	}
	probe := &call{operations: []operation{op}, probe: true, alone: true, done: make(chan struct{}, 1)}
	if !l.reached.Load() || l.fault.Load() != nil {
		for tag := len(l.inUse()); tag < len(l.lanes); tag++ {
			probe.operations = append(probe.operations, operation{kind: opDelete, counter: store.Counter{Spread: uint16(tag)}})
		}
	}
	return probe
}
