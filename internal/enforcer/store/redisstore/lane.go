package redisstore

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

const (
	// maxBatch bounds the operations in a script, and so how long it keeps Redis from others.
	maxBatch = 256
	// maxQueue bounds the checks that wait in a lane. Other calls may fill twice that, since
	// dropping one would lose a refund or a release.
	maxQueue = 8192
	// maxQueueTime is how long a check may wait to be sent, unless twice the timeout is longer.
	maxQueueTime = time.Second
)

// lane batches the calls for one Redis or, on Cluster, one hash tag. One batch is in flight at a
// time, and the calls that arrive meanwhile form the next. A caller who finds the lane idle and
// quiet sends its own call, so a lone request is handed to no other goroutine.
type lane struct {
	*shared
	breaker
	tag int
	// primary is the address that serves the lane, or nil while nobody knows it.
	primary atomic.Pointer[string]

	mu      sync.Mutex
	queue   []*call
	busy    bool
	retired bool
	// crowded says that the last batch had several calls, so the next call will not be alone for long.
	crowded bool
	handoff chan struct{}

	// Whoever set busy owns these.
	route    route
	encoder  encoder
	batch    []*call
	redisNow int64

	// side carries totals and passes, so that they hold up no check.
	sideMu sync.Mutex
	side   route
}

func newLane(s *shared, tag int) *lane {
	return &lane{
		shared: s, tag: tag, breaker: breaker{tripped: make(chan struct{}, 1)},
		handoff: make(chan struct{}, 1), encoder: newEncoder(s.keyspace), redisNow: time.Now().UnixMicro(),
	}
}

// do runs a call. It returns when the call's batch does, even if the context ends first: that wait
// is bounded, and the batch writes into the call.
func (l *lane) do(c *call) error {
	if err := l.refusal(c); err != nil {
		return err
	}
	l.mu.Lock()
	if l.retired {
		l.mu.Unlock()
		return errClosed
	}
	if !l.busy && !l.crowded {
		l.busy = true
		l.mu.Unlock()
		l.batch = append(l.batch[:0], c)
		l.send(l.batch)
		l.mu.Lock()
		if l.busy = len(l.queue) > 0; l.busy {
			l.handoff <- struct{}{}
		}
		l.mu.Unlock()
		return c.err
	}
	if len(l.queue) >= 2*maxQueue || c.ctx != nil && len(l.queue) >= maxQueue {
		l.mu.Unlock()
		return l.overloaded()
	}
	l.queue = append(l.queue, c)
	if !l.busy {
		l.busy = true
		l.handoff <- struct{}{}
	}
	l.mu.Unlock()
	<-c.done
	return c.err
}

func (l *lane) overloaded() error {
	l.metrics.errors.WithLabelValues(reasonOverloaded).Inc()
	return store.ErrOverloaded
}

// work sends batches whenever a caller leaves a queue behind, until the store closes.
func (l *lane) work() {
	for {
		select {
		case <-l.handoff:
			l.drain()
		case <-l.closed:
			if l.retire() {
				return
			}
			time.Sleep(time.Millisecond)
		}
	}
}

// retire closes the lane's connections, unless a batch is still in flight.
func (l *lane) retire() bool {
	l.sideMu.Lock()
	defer l.sideMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.retired = !l.busy; l.retired {
		l.route.close()
		l.side.close()
	}
	return l.retired
}

func (l *lane) drain() {
	for l.nextBatch() {
		now := sinceStart()
		l.batch = slices.DeleteFunc(l.batch, func(c *call) bool { return l.dropped(c, now) })
		if len(l.batch) > 0 {
			l.send(l.batch)
		}
		for _, c := range l.batch {
			c.done <- struct{}{}
		}
	}
}

// nextBatch moves calls from the queue to the batch. If there are none, it leaves the lane idle.
func (l *lane) nextBatch() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) < maxBatch {
		// A script costs Redis as much as many of its checks, so requests that have been read and only
		// wait for a CPU may join this one. With none, it goes at once.
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
	}
	if l.busy = len(l.queue) > 0; !l.busy {
		return false
	}
	count, size := 1, len(l.queue[0].operations)
	for ; count < len(l.queue); count++ {
		if size += len(l.queue[count].operations); size > maxBatch {
			break
		}
	}
	l.batch = append(l.batch[:0], l.queue[:count]...)
	l.queue, l.crowded = slices.Delete(l.queue, 0, count), count > 1
	return true
}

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

// send runs a batch and leaves the outcome in each call. While a slot moves, Redis refuses a script
// whose keys are not all on one node, and each call then goes alone.
func (l *lane) send(batch []*call) {
	err := l.exchange(batch)
	if errors.Is(err, errMoving) && len(batch) > 1 {
		for i, c := range batch {
			if c.err = l.refusal(c); c.err == nil {
				l.send(batch[i : i+1])
			}
		}
		return
	}
	if err == nil || errors.Is(err, errMoving) {
		l.succeeded()
	} else {
		l.failed(err)
	}
	for _, c := range batch {
		c.err = err
	}
}

func (l *lane) exchange(batch []*call) (err error) {
	size := 0
	for _, c := range batch {
		size += len(c.operations)
	}
	for range 3 {
		began := sinceStart()
		var reply []byte
		if reply, err = l.eval(&l.route, l.scripts.batch, l.encoder.encode(batch, l.redisNow)); err != nil {
			return err
		}
		if !batch[0].probe {
			l.metrics.batchSize.Observe(float64(size))
			l.metrics.duration.Observe((sinceStart() - began).Seconds())
		}
		if l.redisNow, err = l.encoder.decode(reply); !errors.Is(err, errWrongPeriod) {
			return err
		}
	}
	return err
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

var processStart = time.Now()

// sinceStart reads the monotonic clock.
func sinceStart() time.Duration { return time.Since(processStart) }
