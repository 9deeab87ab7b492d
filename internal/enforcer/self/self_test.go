package self

import (
	"errors"
	"net"
	"strconv"
	"testing"
)

func listen(t *testing.T, addr string) (*Listener, string) {
	l, err := Listen(addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l, strconv.Itoa(int(l.addr.Port()))
}

func dial(t *testing.T, host, port string) error {
	conn, err := Dial(t.Context(), "tcp", net.JoinHostPort(host, port))
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func TestAnOwnPortIsRefusedInEverySpelling(t *testing.T) {
	localhost := []string{"localhost", "LOCALHOST", "127.0.0.1", "::ffff:127.0.0.1", "0.0.0.0", ""}
	everywhere := append([]string{"127.8.9.10"}, localhost...)
	interfaces, err := net.InterfaceAddrs()
	if err != nil {
		t.Fatal(err)
	}
	for _, addr := range interfaces {
		everywhere = append(everywhere, addr.(*net.IPNet).IP.String())
	}
	for bound, hosts := range map[string][]string{"127.0.0.1:0": localhost, ":0": everywhere} {
		_, port := listen(t, bound)
		for _, host := range hosts {
			if err := dial(t, host, port); !errors.Is(err, ErrOwnPort) {
				t.Errorf("bound to %s, a dial to %q gave %v", bound, host, err)
			}
		}
	}
}

// These addresses are judged and never dialled.
func TestOnlyTheAddressThatIsBoundIsRefused(t *testing.T) {
	_, narrow := listen(t, "127.0.0.1:0")
	_, wide := listen(t, ":0")
	for addr, want := range map[string]error{
		"[::1]:" + narrow: ErrOwnPort, "[::]:" + narrow: ErrOwnPort, "[::1%lo]:" + wide: ErrOwnPort,
		"127.0.0.2:" + narrow: nil, "203.0.113.7:" + wide: nil, "[2001:db8::7]:" + wide: nil,
	} {
		if err := refuseOwn("tcp", addr, nil); !errors.Is(err, want) {
			t.Errorf("%s: %v, want %v", addr, err, want)
		}
	}
}

func TestAPortThatWasGivenUpCanBeDialled(t *testing.T) {
	l, port := listen(t, "127.0.0.1:0")
	_ = l.Close()
	next, err := net.Listen("tcp", l.addr.String())
	if err != nil {
		t.Fatal(err)
	}
	defer next.Close()
	if err := dial(t, "127.0.0.1", port); err != nil {
		t.Error(err)
	}
}
