package redisstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// On Cluster, a script has the keys of one tag, and a round trip costs Redis more than a small script does.
// So while all is well, the first lane of each primary carries the calls of the others, and sends a
// script for each tag in one pipeline. It deals with a late or lost reply as it does for its own.
// A call whose script Redis refuses goes back to its own lane, which knows what to do about that.

// apartTime is how long a lane keeps to itself after such a refusal, as more are likely while a slot moves.
const apartTime = 250 * time.Millisecond

var errTurnedBack = errors.New("the call was not run, and must go in its own lane")

// part is the calls of one tag in a batch.
type part struct {
	encoder *encoder
	home    *lane
	calls   []*call
	// places are those of the calls in the batch, where a copy stands in for one whose reply is late.
	places  []int
	command *redis.StringCmd
}

// carrier returns the lane that is to send a call of this one.
func (l *lane) carrier(c *call) *lane {
	if l.topology != Cluster || c.probe || c.staysHome {
		return l
	}
	now, address := int64(sinceStart()), l.address()
	for _, other := range l.lanes[:l.tag] {
		if address != "" && other.address() == address && other.isWell(now) && l.isWell(now) {
			return other
		}
	}
	return l
}

func (l *lane) isWell(now int64) bool {
	return l.fault.Load() == nil && !l.full.Load() && l.reached.Load() && now >= l.apartUntil.Load()
}

func (l *lane) carries(c *call) bool { return c.home != nil && c.home != l }

// exchangeParts is exchange for a batch of several tags. It returns an error only if the connection has failed.
func (s *sender) exchangeParts() error {
	ctx, began := context.Background(), time.Now()
	pipeline := s.route.primary.to(s.dialer, s.address(), s.timeout).Pipeline()
	parts := s.divide()
	for _, p := range parts {
		args := p.encoder.encode(p.calls, s.redisNow, false)
		args[0], args[1] = "evalsha", s.scripts.batch.digest
		p.command = redis.NewStringCmd(ctx, args...)
		_ = pipeline.Process(ctx, p.command) // only queues it
	}
	if _, err := pipeline.Exec(ctx); err != nil && !isReply(err) {
		return s.route.primary.failure(err)
	}
	for _, p := range parts {
		if err := s.readPart(p, began); errors.Is(err, errTurnedBack) {
			for _, i := range p.places {
				s.batch[i].turnedBack = true
			}
		} else if err != nil {
			return err
		}
	}
	s.observe(time.Since(began))
	return nil
}

func (s *sender) divide() (parts []*part) {
	for tag := range s.parts {
		s.parts[tag].calls, s.parts[tag].places = s.parts[tag].calls[:0], s.parts[tag].places[:0]
	}
	for i, c := range s.batch {
		p := &s.parts[c.home.tag]
		if p.encoder == nil {
			p.encoder, p.home = newEncoder(s.keyspace), c.home
		}
		if p.calls, p.places = append(p.calls, c), append(p.places, i); len(p.calls) == 1 {
			parts = append(parts, p)
		}
	}
	return parts
}

func (s *sender) readPart(p *part, began time.Time) error {
	reply, err := p.command.Bytes()
	if isReply(err) || err == nil && len(reply) == 0 { // the second follows a refused login
		return errTurnedBack
	} else if err != nil {
		return fmt.Errorf("%w: %w", errReplyLost, err)
	}
	if s.redisNow, err = p.encoder.decode(reply); errors.Is(err, errWrongPeriod) {
		return errTurnedBack
	}
	if err == nil {
		s.noteRun(p.home, began, false, false)
	}
	return err
}
