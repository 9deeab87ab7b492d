package redisstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// maxRefusals bounds how often one script is sent again after Redis refused to start it.
const maxRefusals = 6

// errMoving means that a script's keys are on both sides of a slot that is being moved, or in several
// slots of an address that checks them. Each would be taken alone.
var errMoving = errors.New("the keys are in a slot that is being moved")

// errReplyLost marks a failure after which a script may have run.
var errReplyLost = errors.New("no reply came")

// route is the connections of one sender: to the primary, and to a node that is taking a slot over.
type route struct {
	primary, importer link
	// hurry, if set, bounds the time for a new connection more tightly.
	hurry time.Duration
}

func (r *route) close() {
	r.primary.close()
	r.importer.close()
}

func (l *lane) address() string {
	if address := l.primary.Load(); address != nil {
		return *address
	}
	return ""
}

// eval runs a script, whose place in args it fills in. It sends it again only after an answer that
// proves that it did not run. The clients of go-redis for Sentinel and Cluster also resend after a
// lost reply, which would charge twice, so the store follows redirections itself.
func (l *lane) eval(r *route, s script, args []any) (reply []byte, err error) {
	if l.primary.Load() == nil {
		if err := l.directory.await(l); err != nil {
			return nil, err
		}
	}
	args[0], args[1] = "evalsha", s.digest
	importer, reconnected := "", false
	for range maxRefusals {
		if reply, err = l.attempt(r, importer, args); err == nil {
			return reply, nil
		}
		switch {
		case refused(err, "NOSCRIPT"):
			args[0], args[1] = "eval", s.source
		case refused(err, "READONLY") && !reconnected:
			// The address may lead to the new primary by now, though this connection does not.
			r.close()
			reconnected = true
		case l.topology == Standalone && crossesSlots(err):
			l.splitBySlot()
			return nil, errMoving
		case l.topology != Cluster:
			return nil, err
		case refused(err, "MOVED "):
			address := redirection(err, l.address())
			l.primary.Store(&address)
			importer = ""
		case refused(err, "ASK "):
			importer = redirection(err, l.address())
		case refused(err, "TRYAGAIN"):
			return nil, errMoving
		default:
			return nil, err
		}
	}
	if refused(err, "MOVED ") || refused(err, "ASK ") {
		return nil, errMoving // two nodes point at each other while they agree on the new owner
	}
	return nil, err
}

func (l *lane) attempt(r *route, importer string, args []any) ([]byte, error) {
	ctx, via, dialTimeout := context.Background(), &r.primary, cmp.Or(r.hurry, l.timeout)
	if l.fault.Load() != nil {
		dialTimeout = l.dialer.unhurried() // no request waits, so a slow name lookup may take its time
	}
	command := redis.NewStringCmd(ctx, args...)
	var err error
	if importer == "" {
		err = via.to(l.dialer, l.address(), dialTimeout).Process(ctx, command)
	} else {
		via = &r.importer
		pipeline := via.to(l.dialer, importer, dialTimeout).Pipeline()
		pipeline.Do(ctx, "asking")
		_ = pipeline.Process(ctx, command) // only queues it
		_, err = pipeline.Exec(ctx)
	}
	if err == nil {
		return command.Bytes()
	}
	return nil, via.failure(err)
}

// failure marks an error after which a command may have run.
func (l *link) failure(err error) error {
	if !isReply(err) && l.loggedIn.Load() {
		return fmt.Errorf("%w: %w", errReplyLost, err)
	}
	return err
}

// redirection returns the address in "MOVED 3999 host:6381". An empty host is that of the sender.
func redirection(err error, from string) string {
	message := err.Error()
	return nodeAddress(message[strings.LastIndexByte(message, ' ')+1:], from)
}

func nodeAddress(endpoint, from string) string {
	colon := strings.LastIndexByte(endpoint, ':')
	host := strings.Trim(endpoint[:max(colon, 0)], "[]")
	if host == "" {
		host, _, _ = net.SplitHostPort(from)
	}
	return net.JoinHostPort(host, endpoint[colon+1:])
}
