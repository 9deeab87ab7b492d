package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/admin"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/envoy"
	"github.com/headgate-dev/headgate/internal/enforcer/door/extproc"
	"github.com/headgate-dev/headgate/internal/enforcer/door/httpcheck"
	"github.com/headgate-dev/headgate/internal/enforcer/door/sidecars"
	"github.com/headgate-dev/headgate/internal/enforcer/door/usageapi"
	"github.com/headgate-dev/headgate/internal/enforcer/graceful"
	"github.com/headgate-dev/headgate/internal/enforcer/self"
)

// reportsGrace is how long the last scrape or admin call may take at exit.
const reportsGrace = 100 * time.Millisecond

// metricsBytes is a budget of the metrics door's own, so that no target can fail the probes.
const metricsBytes = 8 << 20

// doors are the listeners at fixed addresses.
type doors struct {
	server *server
	// sockets are by door. The check doors are bound at the start, and answer from openChecks on.
	sockets        map[string]net.Listener
	http           []*graceful.Server
	grpc           map[string]grpcDoor
	metrics, admin *graceful.Server
}

type grpcDoor interface {
	Serve(net.Listener) error
	SetServing(bool)
	GracefulStop()
	Stop()
}

// bindDoors binds all of the addresses or none, and starts the metrics and admin doors.
func bindDoors(s *server) (*doors, error) {
	d := &doors{server: s, sockets: map[string]net.Listener{}}
	addrs := map[string]string{"http": s.HTTPAddr, "grpc": s.GRPCAddr, "extproc": s.ExtProcAddr, "sidecar": s.SidecarAddr, "metrics": s.MetricsAddr, "admin": s.AdminAddr}
	names := []string{"http", "grpc", "extproc", "sidecar", "metrics", "admin"}
	names = slices.DeleteFunc(names, func(name string) bool { return (name == "extproc" || name == "sidecar") && addrs[name] == "" })
	for _, name := range names {
		socket, err := self.Listen(addrs[name])
		if err != nil {
			for _, bound := range d.sockets {
				_ = bound.Close()
			}
			return nil, fmt.Errorf("--%s-addr: %w", name, err)
		}
		d.sockets[name] = socket
	}
	for _, name := range names {
		s.Logger.Info("listening", "door", name, "addr", d.sockets[name].Addr().String())
	}
	d.grpc = map[string]grpcDoor{"grpc": envoy.NewServer(s.Engine, envoy.Options{Token: s.Guard, Memory: s.Memory.Account("grpc")})}
	if s.ExtProcAddr != "" {
		d.grpc["extproc"] = extproc.NewServer(s.Engine, extproc.Options{Token: s.Guard, Memory: s.Memory, Logger: s.Logger})
	}
	d.metrics = s.serveHTTP(d.sockets["metrics"], s.reportsHandler(), budget.New(metricsBytes).Account("metrics"))
	d.admin = s.serveHTTP(d.sockets["admin"], admin.Admin{Engine: s.Engine, Logger: s.Logger}.Handler(s.serveReport, s.Pprof), nil)
	return d, nil
}

func (s *server) serveHTTP(socket net.Listener, handler http.Handler, account *budget.Account) *graceful.Server {
	return graceful.Serve(socket, graceful.WithoutUploads(handler), s.Logger, account)
}

func (d *doors) openChecks() {
	s := d.server
	account := s.Memory.Account("http")
	checks := admin.Admin{Engine: s.Engine, Logger: s.Logger}.ServeAddresses(s.BansGuard, httpcheck.New(s.Engine, s.TicketKey, s.Guard, account))
	d.http = append(d.http, s.serveHTTP(d.sockets["http"], usageapi.Wrap(s.Engine, s.Logger, s.Usage, checks), account))
	if s.SidecarAddr != "" {
		door := sidecars.New(s.Engine, sidecars.Options{Namespaces: s.Namespaces, Token: s.Guard, Memory: s.Memory, Logger: s.Logger, MaxConnectionAge: time.Minute})
		d.http = append(d.http, graceful.Serve(d.sockets["sidecar"], door, s.Logger, s.Memory.Account("sidecar")))
	}
	for name, door := range d.grpc {
		go func() {
			if err := door.Serve(d.sockets[name]); err != nil {
				s.Logger.Error("no longer accepting connections", "door", name, "error", err)
			}
		}()
	}
}

func (d *doors) setServing(serving bool) {
	for _, door := range d.grpc {
		door.SetServing(serving)
	}
}

func (d *doors) drainChecks() {
	d.setServing(false)
	for _, door := range d.http {
		door.Drain()
	}
}

func (d *doors) closeChecks(ctx context.Context) {
	if d.http == nil {
		_ = d.sockets["http"].Close()
		if socket := d.sockets["sidecar"]; socket != nil {
			_ = socket.Close()
		}
		for name, door := range d.grpc {
			_ = d.sockets[name].Close()
			door.Stop()
		}
		return
	}
	var closing sync.WaitGroup
	for _, door := range d.grpc {
		closing.Go(func() {
			defer context.AfterFunc(ctx, door.Stop)()
			door.GracefulStop()
		})
	}
	for _, door := range d.http {
		closing.Go(func() { door.Shutdown(ctx) })
	}
	closing.Wait()
}

func (d *doors) closeReports() {
	ctx, cancel := context.WithTimeout(context.Background(), reportsGrace)
	defer cancel()
	d.metrics.Shutdown(ctx)
	d.admin.Shutdown(ctx)
}
