package redisstore

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// clusterRefresh is how often a healthy Cluster is asked for its nodes. Redirections keep the
// lanes current in between.
const clusterRefresh = 5 * time.Second

// directory tells the lanes where their primaries are, on Sentinel and Cluster.
type directory struct {
	dialer     dialer
	masterName string
	lanes      []*lane
	seeds      []string
	// sources are the nodes to ask. The first is the one in use.
	sources []string
	link    link
	// asked is closed after the first round.
	asked   chan struct{}
	lastErr atomic.Pointer[error]
}

// run keeps asking until closed. Sentinel is asked at every turn, since a primary that has been
// replaced goes on taking writes for some seconds.
func (d *directory) run(closed <-chan struct{}) {
	defer d.link.close()
	d.refresh(d.dialer.timeout)
	close(d.asked)
	ticks := time.Tick(probeInterval)
	for refreshed := time.Now(); ; {
		select {
		case <-closed:
			return
		case <-ticks:
		}
		broken := slices.ContainsFunc(d.lanes, func(l *lane) bool { return l.fault.Load() != nil })
		if broken {
			d.nextSource() // this one may be cut off from the rest, and out of date
		}
		if broken || d.dialer.sentinel || time.Since(refreshed) > clusterRefresh {
			d.refresh(d.dialer.unhurried())
			refreshed = time.Now()
		}
	}
}

func (d *directory) nextSource() { d.sources = append(d.sources[1:], d.sources[0]) }

func (d *directory) refresh(dialTimeout time.Duration) {
	ask := d.askCluster
	if d.dialer.sentinel {
		ask = d.askSentinel
	}
	for range len(d.sources) {
		err := ask(d.link.to(&d.dialer, d.sources[0], dialTimeout))
		if err == nil {
			d.lastErr.Store(nil)
			return
		}
		err = fmt.Errorf("asking %s: %w", d.sources[0], err)
		d.lastErr.Store(&err)
		d.link.close()
		d.nextSource()
	}
}

func (d *directory) askSentinel(client *redis.Client) error {
	primary, err := client.Do(context.Background(), "sentinel", "get-master-addr-by-name", d.masterName).StringSlice()
	if errors.Is(err, redis.Nil) || err == nil && len(primary) != 2 {
		return fmt.Errorf("it monitors no primary named %q", d.masterName)
	} else if err != nil {
		return err
	}
	address := net.JoinHostPort(primary[0], primary[1])
	d.lanes[0].primary.Store(&address)
	return nil
}

func (d *directory) askCluster(client *redis.Client) error {
	//nolint:staticcheck // Unlike its successor, it gives the very port and endpoint that redirections name.
	ranges, err := client.ClusterSlots(context.Background()).Result()
	if err != nil {
		return err
	}
	known := slices.Clone(d.seeds)
	for _, r := range ranges {
		for _, node := range r.Nodes {
			known = append(known, nodeAddress(node.Addr, d.sources[0]))
		}
		for _, l := range d.lanes {
			if slot := slotOf(tags[l.tag]); r.Start <= slot && slot <= r.End && len(r.Nodes) > 0 {
				address := nodeAddress(r.Nodes[0].Addr, d.sources[0])
				l.primary.Store(&address)
			}
		}
	}
	// Keep the order of the nodes that remain, so that every one has its turn.
	d.sources = slices.DeleteFunc(d.sources, func(source string) bool { return !slices.Contains(known, source) })
	for _, node := range known {
		if !slices.Contains(d.sources, node) {
			d.sources = append(d.sources, node)
		}
	}
	return nil
}

// await waits for the first round, and returns why a lane has no primary, if it has none.
func (d *directory) await(l *lane) error {
	<-d.asked
	if l.primary.Load() != nil {
		return nil
	}
	if err := d.lastErr.Load(); err != nil {
		return *err
	}
	return fmt.Errorf("no node serves slot %d", slotOf(tags[l.tag]))
}
