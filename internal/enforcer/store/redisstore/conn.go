package redisstore

import (
	"crypto/tls"
	"errors"
	"net"
	"os"
	"syscall"
	"time"
)

// patientConn times out only if Redis is silent, not if this process is short of CPU. Go reports a
// passed deadline without looking at the socket, where the reply may have been waiting all along.
// So each read and write has its own deadline, and looks again when that has passed.
type patientConn struct {
	net.Conn
	timeout time.Duration
	// wait, if set, is told how long Redis has been silent, and returns how much longer to wait.
	wait func(silence time.Duration) time.Duration
}

const (
	secondLooks = 2
	secondLook  = 500 * time.Microsecond
)

func (c *patientConn) Read(b []byte) (n int, err error) {
	c.persist(c.SetReadDeadline, func() error {
		n, err = c.Conn.Read(b)
		return err
	})
	return n, err
}

func (c *patientConn) Write(b []byte) (written int, err error) {
	c.persist(c.SetWriteDeadline, func() error {
		var n int
		n, err = c.Conn.Write(b[written:])
		written += n
		return err
	})
	return written, err
}

// persist repeats an attempt that times out, for as long as Redis is given.
func (c *patientConn) persist(setDeadline func(time.Time) error, attempt func() error) {
	silence, span := time.Duration(0), c.timeout
	if c.wait != nil {
		span = c.wait(0)
	}
	for {
		for look, wait := 0, span; look <= secondLooks; look, wait = look+1, secondLook {
			_ = setDeadline(time.Now().Add(wait)) // on a closed connection, the attempt fails too
			if !errors.Is(attempt(), os.ErrDeadlineExceeded) {
				return
			}
		}
		if silence += span; c.wait == nil {
			return
		}
		if span = c.wait(silence); span <= 0 {
			return
		}
	}
}

// SyscallConn lets go-redis see that Redis has hung up before it sends a charge.
func (c *patientConn) SyscallConn() (syscall.RawConn, error) {
	return c.Conn.(*net.TCPConn).SyscallConn()
}

// secureConn does the same under TLS, where anything that arrives between two commands, such as the
// notice of a close, makes go-redis take a new connection.
type secureConn struct{ *tls.Conn }

func (c secureConn) SyscallConn() (syscall.RawConn, error) {
	return c.NetConn().(*patientConn).SyscallConn()
}
