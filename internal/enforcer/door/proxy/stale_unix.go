//go:build unix

package proxy

import (
	"crypto/tls"
	"errors"
	"net/http/httptrace"
	"syscall"
)

// closeIfStale closes a reused HTTP/1 connection that the upstream has already ended, so that
// the transport writes nothing to it and takes another. The transport would notice by itself,
// but on a busy machine only after it has written the request.
func closeIfStale(info httptrace.GotConnInfo) {
	conn := info.Conn
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	socket, ok := conn.(syscall.Conn)
	if !ok || !info.Reused {
		return
	}
	// Between requests, anything to read is the end: EOF, a reset, a 408 or TLS's close_notify.
	stale := false
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // fails only if it is closed already
			_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
			stale = !errors.Is(err, syscall.EAGAIN)
		})
	}
	if stale {
		_ = conn.Close()
	}
}
