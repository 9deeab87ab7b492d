package graceful

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// pipes is a listener without sockets, so that these tests can run on synctest's clock.
type pipes struct {
	conns chan net.Conn
	close func()
}

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	p.close()
	return nil
}

func (p pipes) Addr() net.Addr { return &net.UnixAddr{} }

// connect serves one connection. The path /stream sends a byte every ten minutes, for a day.
func connect(t *testing.T) (*Server, net.Conn) {
	conns := make(chan net.Conn)
	server := Serve(pipes{conns, sync.OnceFunc(func() { close(conns) })}, WithoutUploads(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for sent := 0; r.URL.Path == "/stream" && sent < 144 && r.Context().Err() == nil; sent++ {
			fmt.Fprint(w, ".")
			w.(http.Flusher).Flush()
			select {
			case <-time.After(10 * time.Minute):
			case <-r.Context().Done():
			}
		}
	})), slog.New(slog.DiscardHandler), nil)
	client, accepted := net.Pipe()
	conns <- accepted
	t.Cleanup(func() {
		_ = client.Close()
		server.Shutdown(t.Context())
	})
	return server, client
}

// get returns the length of the response's body, and whether it announced a close.
func get(t *testing.T, conn net.Conn, path string) (length int64, closing bool) {
	t.Helper()
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: a\r\n\r\n", path)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if length, err = io.Copy(io.Discard, response.Body); err != nil {
		t.Fatal(err)
	}
	return length, response.Close
}

func expectCloseAfter(t *testing.T, conn net.Conn, want time.Duration) {
	t.Helper()
	began := time.Now()
	_, _ = io.Copy(io.Discard, conn)
	if got := time.Since(began); got < want || got > want+time.Second {
		t.Errorf("closed after %s, want %s", got, want)
	}
}

func TestAQuietStreamOutlastsEveryTimeoutAndAnIdleConnectionDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, conn := connect(t)
		if length, _ := get(t, conn, "/stream"); length != 144 {
			t.Errorf("the stream had %d bytes", length)
		}
		expectCloseAfter(t, conn, 15*time.Minute)
	})
}

func TestAClientThatNeverEndsItsHeadersIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, conn := connect(t)
		fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: a\r\n")
		expectCloseAfter(t, conn, 30*time.Second)
	})
}

func TestAClientThatNeverEndsItsBodyIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, conn := connect(t)
		fmt.Fprint(conn, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{")
		expectCloseAfter(t, conn, headerTimeout)
	})
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, conn := connect(t)
		fmt.Fprint(conn, "GET /stream HTTP/1.1\r\nHost: a\r\n\r\n")
		time.Sleep(59 * time.Second)
		before := server.InFlight()
		time.Sleep(2 * time.Second)
		if after := server.InFlight(); before != 1 || after != 0 {
			t.Errorf("%d in flight just before a minute, and %d after", before, after)
		}
	})
}

func TestDrainingSparesANewConnectionAndAsksAnOldOneToLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, conn := connect(t)
		server.Drain()
		_, whenNew := get(t, conn, "/")
		time.Sleep(time.Second)
		if _, whenOld := get(t, conn, "/"); whenNew || !whenOld {
			t.Errorf("asked to leave when new: %t; when old: %t", whenNew, whenOld)
		}
	})
}

func TestShutdownLeavesASecondForTheRequestAfterALongStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, conn := connect(t)
		cutOff := make(chan int64)
		time.AfterFunc(24*time.Hour-time.Minute, func() { cutOff <- server.Shutdown(t.Context()) })
		get(t, conn, "/stream")
		time.Sleep(900 * time.Millisecond)
		if _, closing := get(t, conn, "/"); !closing || <-cutOff != 0 {
			t.Error("the connection did not end with an announced close")
		}
	})
}

func TestShutdownCutsOffWhatOutlastsItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, conn := connect(t)
		fmt.Fprint(conn, "GET /stream HTTP/1.1\r\nHost: a\r\n\r\n")
		ctx, cancel := context.WithTimeout(t.Context(), 45*time.Second)
		defer cancel()
		cutOff := make(chan int64)
		go func() { cutOff <- server.Shutdown(ctx) }()
		expectCloseAfter(t, conn, 45*time.Second)
		if requests := <-cutOff; requests != 1 {
			t.Errorf("%d requests were cut off", requests)
		}
	})
}
