package redisstore

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// outboxTag is the hash tag of the outbox, which is not that of the passes.
const outboxTag = 1

// PutEvents implements store.Outbox. It fails while the outbox's slot moves.
func (s *Store) PutEvents(_ context.Context, queue string, capacity int, events []store.Event) (int, error) {
	args := []any{nil, nil, 1 + len(events), s.keyspace.queue(queue)}
	for _, event := range events {
		args = append(args, s.keyspace.appendRecord(nil, outboxTag, "event:", event.ID))
	}
	args = append(args, capacity, int64(store.QueueLife.Seconds()))
	for _, event := range events {
		args = append(args, event.Document, max(event.Memory.Milliseconds(), 1))
	}
	reply, err := s.laneOf(outboxTag).aside(s.scripts.putEvents, args)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(string(reply))
}

// ClaimEvents implements store.Outbox.
func (s *Store) ClaimEvents(_ context.Context, queue string, most int, lease time.Duration) (claimed []store.Delivery, _ error) {
	reply, err := s.laneOf(outboxTag).aside(s.scripts.deliver, []any{nil, nil, 1, s.keyspace.queue(queue), most, lease.Microseconds()})
	for line := range strings.Lines(string(reply)) {
		overdue, document, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		microseconds, _ := strconv.ParseInt(overdue, 10, 64) // the script has written a number
		claimed = append(claimed, store.Delivery{Document: document, Overdue: time.Duration(microseconds) * time.Microsecond})
	}
	return claimed, err
}

// EndDeliveries implements store.Outbox.
func (s *Store) EndDeliveries(_ context.Context, queue string, deliveries []store.Delivery) error {
	args := []any{nil, nil, 1, s.keyspace.queue(queue), 0, 0}
	for _, delivery := range deliveries {
		wait := delivery.RetryAfter.Microseconds()
		if delivery.Done {
			wait = -1
		}
		args = append(args, delivery.Document, wait)
	}
	_, err := s.laneOf(outboxTag).aside(s.scripts.deliver, args)
	return err
}
