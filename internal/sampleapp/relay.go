package sampleapp

import (
	"io"
	"net"
	"time"
)

// Relay passes each connection on to an address until the listener fails. Tests put one in the
// path to a server that they may not stop, and stop the relay instead.
func Relay(listener net.Listener, to string) error {
	for {
		client, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer client.Close()
			server, err := net.DialTimeout("tcp", to, 10*time.Second)
			if err != nil {
				return
			}
			go func() {
				defer server.Close()
				_, _ = io.Copy(server, client)
			}()
			_, _ = io.Copy(client, server)
		}()
	}
}
