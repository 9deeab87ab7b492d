package redisstore

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

const (
	// maxBatch bounds the operations in a script, and so how long it keeps Redis from others.
	maxBatch = 256
	// maxQueue bounds the checks that wait in a lane. Other calls may fill twice that.
	maxQueue = 8192
	// maxQueueTime is how long a check may wait to be sent, unless twice the timeout is longer.
	maxQueueTime = time.Second
)

// lane queues the calls for one Redis or, where slots are checked, one hash tag. Its sender has one
// batch in flight at a time, and the calls that arrive meanwhile form the next.
type lane struct {
	*shared
	breaker
	tag int
	// primary is the address that serves the lane, or nil while nobody knows it.
	primary atomic.Pointer[string]
	// skew is how far its clock is ahead of this process's.
	skew atomic.Int64

	// apartUntil is how long, by sinceStart, it neither carries calls nor has its own carried.
	apartUntil atomic.Int64

	mu    sync.Mutex
	queue []*call
	// busy says that the sender will look at the queue again without being woken.
	busy bool
	wake chan struct{}

	// side carries totals and passes, so that they hold up no check.
	sideMu sync.Mutex
	side   route
}

func newLane(s *shared, tag int) *lane {
	return &lane{shared: s, tag: tag, breaker: breaker{tripped: make(chan struct{}, 1)}, wake: make(chan struct{}, 1)}
}

// do runs a call. It returns when the call's batch does, even if the context ends first: that wait
// is bounded, and the batch writes into the call.
func (l *lane) do(c *call) error {
	c.home = l
	if err := l.carrier(c).await(c); !errors.Is(err, errTurnedBack) {
		return err
	}
	l.apartUntil.Store(int64(sinceStart() + apartTime))
	c.turnedBack, c.staysHome = false, true
	return l.await(c)
}

func (l *lane) await(c *call) error {
	if err := l.enqueue(c); err != nil {
		return err
	}
	<-c.done
	return c.err
}

func (l *lane) enqueue(c *call) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch err := l.refusal(c); {
	case err != nil:
		return err
	case c.urgent:
		l.queue = slices.Insert(l.queue, 0, c)
	case len(l.queue) >= 2*maxQueue || c.ctx != nil && len(l.queue) >= maxQueue:
		return l.overloaded()
	default:
		l.queue = append(l.queue, c)
	}
	if !l.busy {
		l.busy = true
		l.wake <- struct{}{}
	}
	return nil
}

// split puts a batch back at the head of the queue, for each call to go alone.
func (l *lane) split(batch []*call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range batch {
		c.alone = true
	}
	l.queue = slices.Insert(l.queue, 0, batch...)
}

func (l *lane) overloaded() error {
	l.metrics.errors.WithLabelValues(reasonOverloaded).Inc()
	return store.ErrOverloaded
}

// nextBatch moves calls from the queue into batch. If there are none, it leaves the lane idle.
func (l *lane) nextBatch(batch []*call) []*call {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busy = len(l.queue) > 0; !l.busy {
		return batch[:0]
	}
	count, size := 1, len(l.queue[0].operations)
	for ; count < len(l.queue) && mayShare(l.queue[0], l.queue[count]); count++ {
		if size += len(l.queue[count].operations); size > maxBatch {
			break
		}
	}
	batch = append(batch[:0], l.queue[:count]...)
	l.queue = slices.Delete(l.queue, 0, count)
	return batch
}

func mayShare(a, b *call) bool { return !a.alone && !b.alone && a.staysHome == b.staysHome }

// dropped answers a call that is not to be sent after all.
func (l *lane) dropped(c *call, now time.Duration) bool {
	if c.err = l.refusal(c); c.err == nil && c.ctx != nil {
		if c.err = c.ctx.Err(); c.err == nil && now-c.queued > max(maxQueueTime, 2*l.timeout) {
			c.err = l.overloaded()
		}
	}
	if c.err == nil {
		return false
	}
	c.done <- struct{}{}
	return true
}

// shed answers the queued calls that will not be sent, so that none waits behind a probe.
func (l *lane) shed() {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := sinceStart()
	l.queue = slices.DeleteFunc(l.queue, func(c *call) bool { return l.dropped(c, now) })
}

// retire ends the lane of a store that has closed.
func (l *lane) retire() {
	l.shed()
	l.sideMu.Lock()
	defer l.sideMu.Unlock()
	l.side.close()
}

// aside runs a script that is not a batch.
func (l *lane) aside(s script, args []any) ([]byte, error) {
	l.sideMu.Lock()
	defer l.sideMu.Unlock()
	if err := l.refusal(&call{}); err != nil {
		return nil, err
	}
	reply, err := l.eval(&l.side, s, args)
	if err != nil && !errors.Is(err, errMoving) {
		l.metrics.errors.WithLabelValues(reasonOf(err)).Inc()
		l.side.close()
	}
	return reply, err
}

// noteClock takes the time that Redis read between two instants of this process. The skew moves only
// as far as it must to agree, so it does not follow the length of each round trip.
func (l *lane) noteClock(redisNow, sent, received time.Time) {
	l.skew.Store(int64(min(max(time.Duration(l.skew.Load()), redisNow.Sub(received)), redisNow.Sub(sent))))
}

var processStart = time.Now()

// sinceStart reads the monotonic clock.
func sinceStart() time.Duration { return time.Since(processStart) }
