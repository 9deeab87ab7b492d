package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/checkapi"
	"github.com/headgate-dev/headgate/internal/enforcer/door/envoy"
	"github.com/headgate-dev/headgate/internal/enforcer/door/forwardauth"
	"github.com/headgate-dev/headgate/internal/enforcer/graceful"
	"github.com/headgate-dev/headgate/internal/enforcer/self"
)

// reportsGrace is how long the last scrape or admin call may take at exit.
const reportsGrace = 100 * time.Millisecond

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
		admin:      s.serveHTTP(sockets[3], s.adminHandler(), nil),
	}, nil
}

func (s *server) serveHTTP(socket net.Listener, handler http.Handler, account *budget.Account) *graceful.Server {
	return graceful.Serve(socket, graceful.WithoutUploads(handler), s.Logger, account)
}

func (d *doors) openChecks() {
	s := d.server
	forwardAuth, checkAPI := forwardauth.New(s.Engine), checkapi.New(s.Engine)
	// Not a ServeMux, which would redirect the client's raw path that Envoy appends.
	route := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, forwardauth.Prefix) {
			forwardAuth.ServeHTTP(w, r)
		} else {
			checkAPI.ServeHTTP(w, r)
		}
	})
	account := s.Memory.Account("http")
	d.http = s.serveHTTP(d.httpSocket, s.Guard.Wrap(s.Engine, boundChecks(account, route)), account)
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
