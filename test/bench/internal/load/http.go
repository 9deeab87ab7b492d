package load

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

const upstreamBody = "from the upstream\n"

// HTTP sends HTTP/1.1 requests through a proxy to ServeUpstream. Plan.Request appends a request
// without a body. An answer is a verdict if it is the upstream's, or a 429.
func HTTP(ctx context.Context, plan Plan) (*Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var slots <-chan slot
	if plan.Rate > 0 {
		slots = schedule(ctx, plan)
	}
	return run(ctx, plan, func(ctx context.Context, w *worker) (err error) {
		c := &httpClient{worker: w, slots: slots}
		for err == nil && !c.done {
			err = w.connect(ctx, c.serve)
		}
		return cmp.Or(err, ctx.Err())
	})
}

// httpClient has one request in flight.
type httpClient struct {
	*worker
	// slots is nil without a Rate.
	slots   <-chan slot
	done    bool
	request []byte
	body    bytes.Buffer
}

// serve sends requests until none is left or the server ends the connection.
func (c *httpClient) serve(conn net.Conn) (reusable bool, err error) {
	in := bufio.NewReader(conn)
	for began := c.prepare(); !c.done; began = c.prepare() {
		if _, err := conn.Write(c.request); err != nil {
			return false, err
		}
		status, closing, err := readResponse(in, &c.body)
		if err != nil {
			return false, fmt.Errorf("reading from %s: %w", c.addr, err)
		}
		allowed, failure := status == http.StatusOK && c.body.String() == upstreamBody, ""
		if !allowed && status != http.StatusTooManyRequests {
			failure = fmt.Sprintf("status %d, body %.80q", status, c.body.Bytes())
		}
		if c.record(began, allowed, failure); closing {
			return false, nil
		}
	}
	return true, nil
}

// prepare encodes the next request and returns when its time began, or sets done.
func (c *httpClient) prepare() time.Time {
	if c.slots == nil {
		now := time.Now()
		if c.done = !c.hasMore(now); !c.done {
			c.request = c.appendNext(c.request[:0])
		}
		return now
	}
	next, more := <-c.slots
	if c.done = !more; more {
		c.request = c.appendRequest(c.request[:0], next.n)
	}
	return next.due
}

func readResponse(in *bufio.Reader, body *bytes.Buffer) (status int, closing bool, err error) {
	response, err := http.ReadResponse(in, nil)
	if err != nil {
		return 0, false, err
	}
	defer response.Body.Close()
	body.Reset()
	_, err = body.ReadFrom(response.Body)
	return response.StatusCode, response.Close, err
}

// ServeUpstream answers every request, which must have no body, with the same bytes until the
// listener closes. Whatever it spent would hide the differences between the proxies before it.
func ServeUpstream(listener net.Listener) {
	response := fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: %d\r\n\r\n%s", len(upstreamBody), upstreamBody)
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go answerEach(conn, response)
	}
}

func answerEach(conn io.ReadWriteCloser, response []byte) {
	defer conn.Close()
	for in := bufio.NewReader(conn); ; {
		line, err := in.ReadSlice('\n')
		if err == nil && string(line) == "\r\n" {
			_, err = conn.Write(response)
		}
		if err != nil {
			return
		}
	}
}
