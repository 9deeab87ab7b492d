package load

import (
	"context"
	"net"
	"sync"
)

// Pool holds idle connections, so that a short load does not measure the making of new ones.
// A nil Pool holds none.
type Pool struct {
	mu   sync.Mutex
	idle map[string][]net.Conn
}

func (p *Pool) take(addr string) net.Conn {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	conns := p.idle[addr]
	if len(conns) == 0 {
		return nil
	}
	p.idle[addr] = conns[1:]
	return conns[0]
}

func (p *Pool) keep(addr string, conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle == nil {
		p.idle = map[string][]net.Conn{}
	}
	p.idle[addr] = append(p.idle[addr], conn)
}

// Close closes the idle connections.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conns := range p.idle {
		for _, conn := range conns {
			_ = conn.Close()
		}
	}
	clear(p.idle)
}

// connect calls use with a connection, which goes to the pool afterwards if it is reusable.
func (w *worker) connect(ctx context.Context, use func(net.Conn) (reusable bool, err error)) (err error) {
	conn := w.Pool.take(w.addr)
	if conn == nil {
		if conn, err = (&net.Dialer{Timeout: grace}).DialContext(ctx, "tcp", w.addr); err != nil {
			return err
		}
	}
	stillOpen, reusable := context.AfterFunc(ctx, func() { _ = conn.Close() }), false
	if err = conn.SetDeadline(w.deadline.Add(grace)); err == nil {
		reusable, err = use(conn)
	}
	if stillOpen() && reusable && w.Pool != nil {
		w.Pool.keep(w.addr, conn)
	} else {
		_ = conn.Close()
	}
	return err
}
