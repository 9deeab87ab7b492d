package memory

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
)

// outbox is a store.Outbox.
type outbox struct {
	clock func() time.Time

	lock sync.Mutex
	// seen says until when each ID counts as seen, and a queue when each of its documents is due.
	seen   *simplelru.LRU[[16]byte, time.Time]
	queues map[string]map[string]time.Time
}

// PutEvents implements store.Outbox.
func (o *outbox) PutEvents(_ context.Context, queue string, capacity int, events []store.Event) (int, error) {
	o.lock.Lock()
	defer o.lock.Unlock()
	now := o.clock()
	if o.queues[queue] == nil {
		o.queues[queue] = map[string]time.Time{}
	}
	for i, event := range events {
		if until, _ := o.seen.Peek(event.ID); now.Before(until) {
			continue
		}
		if len(o.queues[queue]) >= capacity {
			return i, nil
		}
		o.seen.Add(event.ID, now.Add(event.Memory))
		o.queues[queue][event.Document] = now
	}
	return len(events), nil
}

// ClaimEvents implements store.Outbox.
func (o *outbox) ClaimEvents(_ context.Context, queue string, most int, lease time.Duration) (due []store.Delivery, _ error) {
	o.lock.Lock()
	defer o.lock.Unlock()
	now := o.clock()
	for document, at := range o.queues[queue] {
		if !at.After(now) {
			due = append(due, store.Delivery{Document: document, Overdue: now.Sub(at)})
		}
	}
	slices.SortFunc(due, func(a, b store.Delivery) int {
		return cmp.Or(cmp.Compare(b.Overdue, a.Overdue), cmp.Compare(a.Document, b.Document))
	})
	due = due[:min(len(due), most)]
	for _, delivery := range due {
		o.queues[queue][delivery.Document] = now.Add(lease)
	}
	return due, nil
}

// EndDeliveries implements store.Outbox.
func (o *outbox) EndDeliveries(_ context.Context, queue string, deliveries []store.Delivery) error {
	o.lock.Lock()
	defer o.lock.Unlock()
	for _, delivery := range deliveries {
		if _, waits := o.queues[queue][delivery.Document]; delivery.Done {
			delete(o.queues[queue], delivery.Document)
		} else if waits {
			o.queues[queue][delivery.Document] = o.clock().Add(delivery.RetryAfter)
		}
	}
	return nil
}
