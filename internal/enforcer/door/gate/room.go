package gate

import (
	"context"
	"net/http"
	"time"
)

// readingTime is how long a client has to read a large answer.
const readingTime = 30 * time.Second

// Room bounds, by its capacity, the large answers that a replica holds at once.
type Room chan struct{}

// Enter waits for a place. Unless it fails, the caller must Leave.
func (r Room) Enter(ctx context.Context) error {
	select {
	case r <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Leave gives a place back.
func (r Room) Leave() { <-r }

// SetDeadline keeps a client that does not read from holding its place. Call lift before the connection's next request.
func SetDeadline(w http.ResponseWriter) (lift func()) {
	controller := http.NewResponseController(w)
	_ = controller.SetWriteDeadline(time.Now().Add(readingTime)) // every connection of the door can
	return func() { _ = controller.SetWriteDeadline(time.Time{}) }
}
