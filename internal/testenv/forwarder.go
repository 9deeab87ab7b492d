package testenv

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Forwarder relays TCP connections on loopback, and injects faults into them.
type Forwarder struct {
	// Addr is where it listens.
	Addr string

	target atomic.Pointer[string]
	delay  atomic.Int64
	marker atomic.Pointer[[]byte]
	// late picks the replies that come late.
	late atomic.Pointer[func(request []byte) time.Duration]
	// stop picks the requests that do not get through, and may hold up the others.
	stop atomic.Pointer[func(request []byte) bool]

	mu    sync.Mutex
	conns map[net.Conn]bool
}

// StartForwarder relays to target until the test ends.
func StartForwarder(t T, target string) *Forwarder {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatalf("starting a forwarder: %v", err)
	}
	f := &Forwarder{Addr: listener.Addr().String(), conns: map[net.Conn]bool{}}
	f.Repoint(target)
	t.Cleanup(func() {
		_ = listener.Close()
		f.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go f.relay(client)
		}
	}()
	return f
}

// Repoint sends new connections to another address, and leaves the open ones as they are.
func (f *Forwarder) Repoint(target string) { f.target.Store(&target) }

// Delay holds back each reply for a while. Zero ends that.
func (f *Forwarder) Delay(delay time.Duration) { f.delay.Store(int64(delay)) }

// DelayOneIn holds back every n-th reply for a while. A delay of zero ends that.
func (f *Forwarder) DelayOneIn(n int64, delay time.Duration) {
	var requests atomic.Int64
	f.late.Store(new(func([]byte) time.Duration {
		if requests.Add(1)%n != 0 {
			return 0
		}
		return delay
	}))
}

// DelayReply holds back the reply to the next request that contains marker.
func (f *Forwarder) DelayReply(marker string, delay time.Duration) {
	matches := once(marker)
	f.late.Store(new(func(request []byte) time.Duration {
		if !matches(request) {
			return 0
		}
		return delay
	}))
}

// DelayRequest holds back the next request that contains marker.
func (f *Forwarder) DelayRequest(marker string, delay time.Duration) {
	matches := once(marker)
	f.stop.Store(new(func(request []byte) bool {
		if matches(request) {
			time.Sleep(delay)
		}
		return false
	}))
}

// DropRequest closes the connection of the next request that contains marker, in place of passing it on.
func (f *Forwarder) DropRequest(marker string) { f.stop.Store(new(once(marker))) }

func once(marker string) func(request []byte) bool {
	var done atomic.Bool
	return func(request []byte) bool { return bytes.Contains(request, []byte(marker)) && !done.Swap(true) }
}

// DropReply lets the next request that contains marker through, and closes its connection in place
// of the reply. Every request contains the empty marker.
func (f *Forwarder) DropReply(marker string) { f.marker.Store(new([]byte(marker))) }

// Cut closes the open connections.
func (f *Forwarder) Cut() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for conn := range f.conns {
		_ = conn.Close()
	}
}

func (f *Forwarder) track(conn net.Conn) (untrack func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.conns[conn] = true
	return func() {
		_ = conn.Close()
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.conns, conn)
	}
}

func (f *Forwarder) relay(client net.Conn) {
	defer f.track(client)()
	server, err := net.Dial("tcp", *f.target.Load())
	if err != nil {
		return
	}
	defer f.track(server)()
	var doomed atomic.Bool
	var lateBy atomic.Int64
	go func() {
		defer func() { _ = server.Close() }()
		pump(server, client, func(request []byte) bool {
			if marker := f.marker.Load(); marker != nil && bytes.Contains(request, *marker) && f.marker.CompareAndSwap(marker, nil) {
				doomed.Store(true)
			}
			if late := f.late.Load(); late != nil {
				lateBy.Add(int64((*late)(request)))
			}
			stop := f.stop.Load()
			return stop == nil || !(*stop)(request)
		})
	}()
	pump(client, server, func([]byte) bool {
		time.Sleep(time.Duration(f.delay.Load() + lateBy.Swap(0)))
		return !doomed.Load()
	})
}

// pump copies until either side ends or pass refuses what was read.
func pump(to io.Writer, from io.Reader, pass func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
