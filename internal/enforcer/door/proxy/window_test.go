package proxy_test

import (
	"bufio"
	"io"
	"net"
	"testing"

	"golang.org/x/net/http2"

	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/wire"
)

// offeredWindow reads the stream window from the settings with which a peer begins, or returns 0.
func offeredWindow(in io.Reader) (window uint32) {
	frame, _ := http2.NewFramer(nil, in).ReadFrame()
	if settings, ok := frame.(*http2.SettingsFrame); ok {
		window, _ = settings.Value(http2.SettingInitialWindowSize)
	}
	return window
}

func TestHTTP2WindowsAreSmallOnlyWhileMemoryIsInDemand(t *testing.T) {
	t.Parallel()
	memory, downloads := budget.New(64<<20), make(chan uint32, 16)
	r := startRoute(t, roomy, wire.Route{Upstream: serveTCP(t, func(_ net.Conn, in *bufio.Reader) {
		_, _ = in.Discard(len(http2.ClientPreface))
		downloads <- offeredWindow(in)
	})}, proxy.Options{Memory: memory})
	others := memory.Account("shop/orders").Claim()
	for _, want := range []struct {
		held             int64
		upload, download uint32
	}{{0, 1 << 20, 512 << 10}, {36 << 20, 64 << 10, 32 << 10}, {0, 1 << 20, 512 << 10}} {
		others.Resize(want.held)
		upload := offeredWindow(r.dial(http2.ClientPreface).in)
		newClient(t, 2).open(r.request("GET", "/", nil)).rest()
		if download := receive(t, downloads); upload != want.upload || download != want.download {
			t.Errorf("the windows are %d and %d, want %+v", upload, download, want)
		}
		for len(downloads) > 0 { // the request may have been sent twice
			<-downloads
		}
	}
}
