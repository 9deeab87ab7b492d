package graceful

import (
	"errors"
	"net"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/budget"
)

var errOtherWindow = errors.New("the next connection is for the other http.Server")

// trackingListener feeds two http.Servers in turn, since each has one size of HTTP/2 window.
type trackingListener struct {
	net.Listener
	server *Server
	// large says whose turn it is, and next is a connection that waits for that server.
	large bool
	next  *conn
}

func (l *trackingListener) serve() error {
	defer l.Listener.Close()
	for {
		server := l.server.small
		if l.large {
			server = l.server.large
		}
		if err := server.Serve(l); !errors.Is(err, errOtherWindow) {
			return err
		}
	}
}

// Close does nothing, as an http.Server calls it at the end of each turn.
func (*trackingListener) Close() error { return nil }

func (l *trackingListener) Accept() (net.Conn, error) {
	if c := l.next; c != nil {
		l.next = nil
		return c, nil
	}
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, server: l.server}
	if !c.awaitRoom() {
		_ = accepted.Close()
		return nil, net.ErrClosed
	}
	var large bool
	c.window, large = l.server.account.Widen(budget.Upload, largeWindow-smallWindow)
	c.opened = time.Now()
	l.server.mu.Lock()
	defer l.server.mu.Unlock()
	l.server.conns[c] = struct{}{}
	if large != l.large {
		l.large, l.next = large, c
		return nil, errOtherWindow
	}
	return c, nil
}
