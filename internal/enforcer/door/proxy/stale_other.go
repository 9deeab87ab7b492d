//go:build !unix

package proxy

import "net/http/httptrace"

// closeIfStale leaves it to the transport, as there is no peeking at a socket here.
func closeIfStale(httptrace.GotConnInfo) {}
