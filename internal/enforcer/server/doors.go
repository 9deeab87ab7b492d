package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/admin"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/envoy"
	"github.com/headgate-dev/headgate/internal/enforcer/door/httpcheck"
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
	// The check doors are bound at the start, and answer from openChecks on.
	httpSocket, grpcSocket net.Listener
	http                   *graceful.Server
	grpc                   *envoy.Server
	metrics, admin         *graceful.Server
}

// bindDoors binds all four addresses or none, and starts the metrics and admin doors.
func bindDoors(s *server) (*doors, error) {
	names := []string{"http", "grpc", "metrics", "admin"}
	var sockets []net.Listener
	for i, addr := range []string{s.HTTPAddr, s.GRPCAddr, s.MetricsAddr, s.AdminAddr} {
		socket, err := self.Listen(addr)
		if err != nil {
			for _, bound := range sockets {
				_ = bound.Close()
			}
			return nil, fmt.Errorf("--%s-addr: %w", names[i], err)
		}
		sockets = append(sockets, socket)
	}
	for i, socket := range sockets {
		s.Logger.Info("listening", "door", names[i], "addr", socket.Addr().String())
	}
	return &doors{
		server:     s,
		httpSocket: sockets[0],
		grpcSocket: sockets[1],
		grpc:       envoy.NewServer(s.Engine, envoy.Options{Token: s.Guard, Memory: s.Memory.Account("grpc")}),
		metrics:    s.serveHTTP(sockets[2], s.reportsHandler(), budget.New(metricsBytes).Account("metrics")),
		admin:      s.serveHTTP(sockets[3], admin.Admin{Engine: s.Engine, Logger: s.Logger}.Handler(s.serveReport, s.Pprof), nil),
	}, nil
}

func (s *server) serveHTTP(socket net.Listener, handler http.Handler, account *budget.Account) *graceful.Server {
	return graceful.Serve(socket, graceful.WithoutUploads(handler), s.Logger, account)
}

func (d *doors) openChecks() {
	s := d.server
	account := s.Memory.Account("http")
	d.http = s.serveHTTP(d.httpSocket, httpcheck.New(s.Engine, s.TicketKey, s.Guard, account), account)
	go func() {
		if err := d.grpc.Serve(d.grpcSocket); err != nil {
			s.Logger.Error("no longer accepting connections", "door", "grpc", "error", err)
		}
	}()
}

func (d *doors) drainChecks() {
	d.grpc.SetServing(false)
	if d.http != nil {
		d.http.Drain()
	}
}

func (d *doors) closeChecks(ctx context.Context) {
	if d.http == nil {
		_, _ = d.httpSocket.Close(), d.grpcSocket.Close()
		d.grpc.Stop()
		return
	}
	defer context.AfterFunc(ctx, d.grpc.Stop)()
	var closing sync.WaitGroup
	closing.Go(d.grpc.GracefulStop)
	d.http.Shutdown(ctx)
	closing.Wait()
}

func (d *doors) closeReports() {
	ctx, cancel := context.WithTimeout(context.Background(), reportsGrace)
	defer cancel()
	d.metrics.Shutdown(ctx)
	d.admin.Shutdown(ctx)
}
