package load

import (
	"bufio"
	"bytes"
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
	return run(ctx, plan, func(w *worker, conn net.Conn) error {
		in := bufio.NewReader(conn)
		var request []byte
		var body bytes.Buffer
		for began := time.Now(); w.hasMore(began); began = time.Now() {
			request = w.appendNext(request[:0])
			if _, err := conn.Write(request); err != nil {
				return err
			}
			status, closing, err := readResponse(in, &body)
			if err != nil {
				return fmt.Errorf("reading from %s: %w", w.addr, err)
			}
			allowed, failure := status == http.StatusOK && body.String() == upstreamBody, ""
			if !allowed && status != http.StatusTooManyRequests {
				failure = fmt.Sprintf("status %d, body %.80q", status, body.Bytes())
			}
			if w.record(began, allowed, failure); closing {
				break
			}
		}
		return nil
	})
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
