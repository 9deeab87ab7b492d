package headgate

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"

	"github.com/felixge/httpsnoop"
)

// firstStatus is the status that a response began with, or zero before it has one.
type firstStatus struct {
	atomic.Int64
	request context.Context
}

// offer passes over what comes after the client has left. That is often an error which its
// leaving caused, and which countStatuses would refund.
func (s *firstStatus) offer(status int) {
	if s.request.Err() == nil && (status >= http.StatusOK || status == http.StatusSwitchingProtocols) {
		s.CompareAndSwap(0, int64(status))
	}
}

// watch returns a writer that records its status, and has the optional interfaces that w has.
func (s *firstStatus) watch(w http.ResponseWriter) http.ResponseWriter {
	return httpsnoop.Wrap(w, httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				next(status)
				s.offer(status)
			}
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(data []byte) (int, error) {
				s.offer(http.StatusOK)
				return next(data)
			}
		},
		ReadFrom: func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(source io.Reader) (int64, error) {
				n, err := next(source)
				if n > 0 {
					s.offer(http.StatusOK)
				}
				return n, err
			}
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				s.offer(http.StatusOK)
				next()
			}
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				conn, buffer, err := next()
				if err == nil {
					s.offer(http.StatusSwitchingProtocols)
				}
				return conn, buffer, err
			}
		},
	})
}
