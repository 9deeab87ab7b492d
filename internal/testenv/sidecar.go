package testenv

import (
	"encoding/json"
	"net"
	"os/exec"
	"strconv"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Sidecar is a running sidecar binary.
type Sidecar struct {
	*Process
	// Addrs run beside the configuration's ports. All are HOST:PORT.
	Addrs     []string
	ProbeAddr string
	// Env is all of its environment.
	Env []string
}

// StartSidecar runs the sidecar on loopback, with any further variables, and waits for its probe. Ports that
// the configuration leaves out are free ones.
func StartSidecar(t T, config wire.Sidecar, env ...string) *Sidecar {
	t.Helper()
	return StartSidecarBinary(t, Binary(t, "sidecar"), config, env...)
}

// StartSidecarBinary is StartSidecar for another build.
func StartSidecarBinary(t T, binary string, config wire.Sidecar, env ...string) *Sidecar {
	t.Helper()
	s := &Sidecar{ProbeAddr: FreeAddr(t)}
	config.Host, config.ProbePort = "127.0.0.1", Port(s.ProbeAddr)
	config.Ports = append([]wire.SidecarRoute(nil), config.Ports...)
	for i := range config.Ports {
		route := &config.Ports[i]
		if route.Listen == 0 {
			route.Listen = Port(FreeAddr(t))
		}
		s.Addrs = append(s.Addrs, net.JoinHostPort(config.Host, strconv.Itoa(route.Listen)))
	}
	text, _ := json.Marshal(config) // it holds only strings and numbers
	cmd := exec.Command(binary)
	s.Env = append([]string{wire.SidecarEnv + "=" + string(text)}, env...)
	cmd.Env = s.Env
	s.Process = Start(t, cmd)
	Eventually(t, time.Minute, func() error {
		select {
		case <-s.Exited():
			t.Fatalf("the sidecar exited:\n%s", s.Output())
		default:
		}
		return getJSON("http://"+s.ProbeAddr+wire.SidecarProbePath, nil)
	})
	return s
}

// Port returns the number in HOST:PORT.
func Port(addr string) int {
	_, text, _ := net.SplitHostPort(addr)
	port, _ := strconv.Atoi(text)
	return port
}
