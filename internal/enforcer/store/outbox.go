package store

import (
	"context"
	"time"
)

// Outbox keeps events until a replica has delivered them. Each queue has a name of its own.
type Outbox interface {
	// PutEvents adds the events whose IDs it has not seen, while the queue has fewer than capacity. It
	// returns how many it has dealt with, which are the first ones.
	PutEvents(ctx context.Context, queue string, capacity int, events []Event) (int, error)
	// ClaimEvents returns the events that have been due longest, and makes them due again after lease.
	ClaimEvents(ctx context.Context, queue string, most int, lease time.Duration) ([]Delivery, error)
	// EndDeliveries removes claimed events from their queue, or sets when they are due.
	EndDeliveries(ctx context.Context, queue string, deliveries []Delivery) error
}

// QueueLife is how long a queue outlasts the last event that was put in it.
const QueueLife = 7 * 24 * time.Hour

// Event is something to deliver.
type Event struct {
	ID [16]byte
	// Document is one line.
	Document string
	// Memory is how long the ID counts as seen.
	Memory time.Duration
}

// Delivery is one attempt to deliver an event.
type Delivery struct {
	Document string
	// Overdue is for how long the event had been due when it was claimed.
	Overdue time.Duration
	// Done and RetryAfter are for EndDeliveries.
	Done       bool
	RetryAfter time.Duration
}
