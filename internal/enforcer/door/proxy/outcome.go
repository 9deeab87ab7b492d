package proxy

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/meter"
	"github.com/headgate-dev/headgate/internal/wire"
)

// lingerTime is how long a metered response is read after its client has left. A stream states
// its cost last, so hanging up just before would otherwise make the answer free.
const lingerTime = 5 * time.Second

// outcome tells a hold what became of its request. As the response's body, it does so before the
// last piece goes to the client, whose next request then meets the settled counters.
type outcome struct {
	hold     *enforcer.Hold
	meters   []*wire.ResponseCost
	listener *listener
	// status is zero if the client left before there was one.
	status int

	response *http.Response
	body     io.ReadCloser
	received int64
	// meter is set until the costs are settled.
	meter *meter.Meter
}

// watch follows a response. An upgraded connection keeps its slots until it closes.
func (o *outcome) watch(response *http.Response) {
	o.status, o.response = response.StatusCode, response
	if len(o.meters) > 0 {
		o.meter = meter.New(o.meters, response.Header)
	} else {
		o.hold.Settle(enforcer.Outcome{Status: o.status})
	}
	if o.status == http.StatusSwitchingProtocols {
		o.settleCosts(true)
		return
	}
	if response.Request.Method == http.MethodHead { // its headers are its last piece
		o.settleCosts(true)
		o.finish()
		return
	}
	o.body, response.Body = response.Body, o
}

func (o *outcome) Read(into []byte) (int, error) {
	n, err := o.body.Read(into)
	if o.received += int64(n); err == nil && o.received == o.response.ContentLength {
		_, err = o.body.Read(make([]byte, 1)) // HTTP/2 reports the end, and trailers, a read later
	}
	if o.meter != nil {
		o.meter.Write(into[:n])
	}
	if errors.Is(err, io.EOF) {
		o.settleCosts(true)
		o.finish()
	} else if o.meter != nil && o.meter.Done() {
		o.settleCosts(true)
	}
	return n, err
}

// Close reads on for the cost if the client stopped taking the response.
func (o *outcome) Close() error {
	if o.meter != nil {
		buffer := make([]byte, eventBufferSize) // many clients may leave at once
		for o.meter != nil {
			if _, err := o.Read(buffer); err != nil {
				break
			}
		}
	}
	return o.body.Close()
}

// settleCosts charges what the meter has read. Unless that is the whole response, it is a floor.
func (o *outcome) settleCosts(whole bool) {
	if o.meter == nil {
		return
	}
	costs, err := o.meter.Close(o.response.Trailer)
	o.meter = nil
	if err != nil && o.status < http.StatusMultipleChoices { // an error page has no cost to state
		o.listener.warn(&o.listener.meterLog, "the response's cost could not be read", "error", err)
	}
	o.hold.Settle(enforcer.Outcome{Status: o.status, Costs: costs, Partial: !whole || err != nil})
}

// finish gives back the slots. It may be called again.
func (o *outcome) finish() {
	o.settleCosts(false)
	o.hold.Finish(enforcer.Outcome{Status: o.status})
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
