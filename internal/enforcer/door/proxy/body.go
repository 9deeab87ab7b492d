package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/outcome"
)

// lingerTime is how long a metered response is read after its client has left. A stream states
// its cost last, so hanging up just before would otherwise make the answer free.
const lingerTime = 5 * time.Second

// track shows the response to the tracker. An upgraded connection keeps its slots until it closes.
func (x *exchange) track(response *http.Response) {
	x.tracker.Respond(response.StatusCode, response.Header)
	x.body = &trackedBody{body: response.Body, response: response, tracker: x.tracker, listener: x.listener}
	switch {
	case response.StatusCode == http.StatusSwitchingProtocols:
		x.body.end(true)
	case response.Request.Method == http.MethodHead: // its headers are its last piece
		x.body.end(true)
		x.tracker.Finish(outcome.Outcome{})
	default:
		response.Body = x.body
	}
}

// finish ends the tracker, however the exchange has ended.
func (x *exchange) finish() {
	if x.body != nil {
		x.body.end(false)
	}
	x.tracker.Finish(x.outcome)
}

// trackedBody settles before the last piece goes to the client, whose next request then meets the
// settled counters.
type trackedBody struct {
	body     io.ReadCloser
	response *http.Response
	received int64
	tracker  *outcome.Tracker
	listener *listener
}

func (b *trackedBody) Read(into []byte) (int, error) {
	n, err := b.body.Read(into)
	if b.received += int64(n); err == nil && b.received == b.response.ContentLength {
		_, err = b.body.Read(make([]byte, 1)) // HTTP/2 reports the end, and trailers, a read later
	}
	if done := b.tracker.Write(into[:n]); errors.Is(err, io.EOF) {
		b.end(true)
		b.tracker.Finish(outcome.Outcome{})
	} else if done {
		b.end(true)
	}
	return n, err
}

// Close reads on for the cost if the client stopped taking the response.
func (b *trackedBody) Close() error {
	if b.tracker.Metering() {
		buffer := make([]byte, smallBufferSize) // many clients may leave at once
		for err := error(nil); err == nil && b.tracker.Metering(); {
			_, err = b.Read(buffer)
		}
	}
	return b.body.Close()
}

func (b *trackedBody) end(whole bool) {
	if err := b.tracker.End(b.response.Trailer, whole); err != nil {
		b.listener.warn(&b.listener.meterLog, "the response's cost could not be read", "error", err)
	}
}

// lingering returns a context that ends lingerTime after the client's, or at once with stopping.
func lingering(client, stopping context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(client))
	stop := context.AfterFunc(client, func() {
		grace, endGrace := context.WithTimeout(stopping, lingerTime)
		defer endGrace()
		select {
		case <-grace.Done():
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, func() { stop(); cancel() }
}
