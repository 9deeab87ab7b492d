package envoy

import (
	"net"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
)

const (
	// connectionBytes is a connection's goroutines, and its buffers for reading and writing.
	connectionBytes = 2*bufferBytes + 32<<10
	callBytes       = 16 << 10
	sweepInterval   = time.Second
)

// overloaded is the verdict on a call for which there is no memory.
func (s service) overloaded() enforcer.Decision {
	s.account.NoteRefusal()
	return enforcer.Overloaded()
}

// boundedListener closes the connections for which its account has no room. It does not wrap the
// others, as gRPC tunes only a bare TCP connection, so it has to look for those that have closed.
type boundedListener struct {
	net.Listener
	account *budget.Account
	// claims maps each *net.TCPConn to its *budget.Claim.
	claims sync.Map
}

func (l *boundedListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		tcp, ok := conn.(*net.TCPConn)
		if !ok {
			return conn, err
		}
		// As new work, so that connections leave room for the calls on them.
		if claim := l.account.Claim(); claim.Admit(connectionBytes) {
			l.claims.Store(tcp, &claim)
			return conn, nil
		}
		l.account.NoteRefusal()
		_ = conn.Close()
	}
}

// sweep releases the claims of closed connections, until done.
func (l *boundedListener) sweep(done <-chan struct{}) {
	for ticks := time.Tick(sweepInterval); ; {
		select {
		case <-done:
			return
		case <-ticks:
		}
		for conn, claim := range l.claims.Range {
			if raw, err := conn.(*net.TCPConn).SyscallConn(); err != nil || raw.Control(func(uintptr) {}) != nil {
				l.claims.Delete(conn)
				claim.(*budget.Claim).Release()
			}
		}
	}
}
