package testenv

import (
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"
)

// The ports of FreeAddr lie below those of proxy routes, and below those that the system picks for
// outgoing connections and for port 0.
const (
	firstPort = 10100
	portCount = 4900
)

// FreeAddr returns a loopback address that nothing listens on, and that no other test takes before
// this one ends. A server can thus be restarted there, and a dead address stays dead. The claim is a
// UDP socket of the same number, which tests in other processes see too.
func FreeAddr(t T) string {
	t.Helper()
	var err error
	for range 100 {
		addr := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp", addr); err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if err = tryListening(addr); err == nil {
			return addr
		}
	}
	t.Fatalf("finding a free port: %v", err)
	return ""
}

// tryListening holds off forks, since a child keeps the listener open until it has called exec.
func tryListening(addr string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return listener.Close()
}
