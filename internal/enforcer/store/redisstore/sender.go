package redisstore

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// lateReplyWait is how long a reply is still read after its callers have stopped waiting.
const lateReplyWait = time.Minute

// errLate means that Redis was silent for the timeout. The call may yet take effect.
var errLate = errors.New("the reply of Redis is late")

// sender takes a lane's batches to Redis. When a reply is late, it lets that batch's callers go and
// leaves the lane to a new sender, on a new connection. It then reads the reply all the same, so
// that the callers can learn what was charged.
type sender struct {
	*lane
	route   route
	encoder *encoder
	// parts is by tag, for a batch that carries other lanes' calls.
	parts    [len(tags)]part
	batch    []*call
	redisNow int64
	// late says that the lane has another sender by now.
	late bool
}

func newSender(l *lane) *sender {
	s := &sender{lane: l, encoder: newEncoder(l.keyspace), redisNow: time.Now().Add(time.Duration(l.skew.Load())).UnixMicro()}
	s.route.primary.wait, s.route.importer.wait = s.wait, s.wait
	return s
}

// work sends batches until one is late or the store closes.
func (s *sender) work() {
	defer s.route.close()
	for !s.late {
		select {
		case <-s.wake:
			s.drain()
		case <-s.closed:
			s.retire()
			return
		}
	}
}

// takeOver finds out whether only one reply is late, or Redis is silent. The queued checks have
// waited one timeout already, so the probe gets less than another.
func (s *sender) takeOver() {
	s.route.hurry, s.batch = s.timeout*2/3, []*call{s.newProbe()}
	s.send()
	s.route.hurry = 0
	s.drain()
	s.work()
}

func (s *sender) drain() {
	for !s.late {
		if s.batch = s.nextBatch(s.batch); len(s.batch) == 0 {
			return
		}
		now := sinceStart()
		if s.batch = slices.DeleteFunc(s.batch, func(c *call) bool { return s.dropped(c, now) }); len(s.batch) > 0 {
			s.send()
		}
	}
}

// wait is told by the connection how long Redis has been silent, and returns how much longer to wait.
func (s *sender) wait(silence time.Duration) time.Duration {
	switch {
	case silence == 0:
		return cmp.Or(s.route.hurry, s.timeout)
	case s.route.hurry > 0 || !s.late && s.fault.Load() != nil && s.batch[0].probe:
		return 0
	case !s.late:
		s.handOver()
	}
	if silence >= s.timeout+lateReplyWait || errors.Is(s.refusal(s.batch[0]), errClosed) {
		return 0
	}
	return s.timeout
}

func (s *sender) handOver() {
	s.metrics.errors.WithLabelValues(reasonTimeout).Inc()
	s.late = true
	s.lateInARow.Add(1)
	s.lastLate.Store(int64(sinceStart()))
	for i, c := range s.batch {
		s.batch[i], c.err = c.detach(), errLate
		c.done <- struct{}{}
	}
	s.running.Go(newSender(s.lane).takeOver)
}

// send runs the batch and ends its calls. While a slot moves, Redis refuses a script whose keys are
// not all on one node, and each call then goes alone.
func (s *sender) send() {
	err := s.exchange()
	switch {
	case s.late:
		for _, c := range s.batch {
			c.end(err)
			close(c.done)
		}
		return
	case errors.Is(err, errMoving) && len(s.batch) > 1:
		s.split(s.batch)
		return
	case errors.Is(err, errMoving):
		if s.encoder.keyCount() == 1 {
			s.redirected()
		}
	case err == nil:
		s.succeeded()
	default:
		// A new connection looks the name up again, and reads the credentials and certificates anew.
		s.route.close()
		s.failed(err)
		if isReply(err) && !s.batch[0].probe {
			s.noteRefusal(err)
		}
	}
	for _, c := range s.batch {
		c.end(err)
		c.done <- struct{}{}
	}
}

// exchange sends the batch again only after an answer that proves that it did not run.
func (s *sender) exchange() (err error) {
	if slices.ContainsFunc(s.batch, s.carries) {
		return s.exchangeParts()
	}
	probe := s.batch[0].probe
	full := s.full.Load() && !probe
	for range 4 {
		script, began := s.scripts.batch, time.Now()
		if full {
			script = s.scripts.batchWhenFull
		}
		var reply []byte
		reply, err = s.eval(&s.route, script, s.encoder.encode(s.batch, s.redisNow, full))
		switch {
		case refused(err, "OOM") && !full:
			if s.noteMemory(err); probe {
				return nil
			}
			full = true
			continue
		case err != nil:
			return err
		}
		if s.redisNow, err = s.encoder.decode(reply); errors.Is(err, errWrongPeriod) {
			continue
		} else if err != nil {
			return err
		}
		s.noteRun(s.lane, began, full, probe)
		if probe {
			return s.batch[0].operations[0].result.Err
		}
		s.observe(time.Since(began))
		return nil
	}
	return err
}

// noteRun tells a lane that Redis has run its script.
func (s *sender) noteRun(l *lane, began time.Time, full, probe bool) {
	if !full {
		l.noteMemory(nil)
	}
	if s.late {
		return
	}
	l.noteClock(time.UnixMicro(s.redisNow), began, time.Now())
	if l.answered.Store(true); !probe {
		s.lateInARow.Store(0)
		l.refusedInARow.Store(0)
	}
}

func (s *sender) observe(took time.Duration) {
	size := 0
	for _, c := range s.batch {
		size += len(c.operations)
		for i := range c.operations {
			if op := &c.operations[i]; op.newKey {
				s.keyCounts.add(op.rule.Policy, cmp.Or(op.result.Reset, refusedKeyLife))
			} else if op.status == store.Failed {
				s.metrics.errors.WithLabelValues(reasonCounter).Inc()
			}
		}
	}
	s.metrics.batchSize.Observe(float64(size))
	s.metrics.duration.Observe(took.Seconds())
}
