package main

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"time"

	ratelimitv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/proto"

	"github.com/headgate-dev/headgate/internal/wire"
)

const (
	day = 24 * time.Hour

	usualKeys = 10_000
	maxKeys   = 5_000_000

	// Requests are made from one template, by writing numbers over these zeros.
	firstUser   = "user-0000000"
	firstTarget = "bench/api-0000"
	userHeader  = "X-Api-Key"
)

// door is how requests reach a contender.
type door int

const (
	// doorRLS is the only one at which the load is gRPC. At the others it is HTTP, and goes on to an upstream.
	doorRLS door = iota
	doorProxy
	doorSidecar
	doorEnvoyRLS
	doorEnvoyExtProc
)

// setup is what a contender must enforce, and the keys that it is asked about. Each contender
// puts it in its own words. The peers take one policy and windows of a second or a day, with the
// algorithm that they have.
type setup struct {
	algorithm wire.Algorithm
	// limit is for each user, and shared, unless zero, for all together.
	limit, shared int
	window        time.Duration
	// burst, for each user, and overall, for all together, are further limits for each second, unless
	// zero. Headgate counts them in token buckets.
	burst, overall int
	prefetch       bool
	// noHeaders has Headgate send no rate limit headers, as the peers do not.
	noHeaders bool
	// The keys are spread evenly over the policies.
	policies, keys int
	door           door
	// cluster puts the counters on a Redis Cluster.
	cluster bool
	// away holds back each reply of a single Redis.
	away time.Duration
}

// generous admits every request of the longest run, and refills too slowly for a counter to expire.
var generous = setup{algorithm: wire.TokenBucket, limit: wire.MaxLogLimit, window: day, policies: 1, keys: usualKeys}

// threeLimits is a usual policy, with figures that admit every request: a burst limit and a daily
// quota for each user, and one limit for all.
var threeLimits = generous.with(func(s *setup) { s.algorithm, s.burst, s.overall = wire.FixedWindow, 100, 1_000_000 })

// limit is one limit of a setup.
type limit struct {
	// name is also the key of its descriptor.
	name      string
	algorithm wire.Algorithm
	amount    int
	window    time.Duration
	perUser   bool
}

func (s setup) limits() []limit {
	return slices.DeleteFunc([]limit{
		{"user", s.algorithm, s.limit, s.window, true},
		{"budget", s.algorithm, s.shared, s.window, false},
		{"burst", wire.TokenBucket, s.burst, time.Second, true},
		{"overall", wire.TokenBucket, s.overall, time.Second, false},
	}, func(l limit) bool { return l.amount == 0 })
}

func (s setup) with(change func(*setup)) setup {
	change(&s)
	return s
}

// requests returns a load.Plan's Request, which goes round the keys, numbered from firstKey.
func (s setup) requests(firstKey int) func([]byte, int) []byte {
	template := s.template()
	users := regexp.MustCompile(firstUser).FindAllIndex(template, -1)
	targetEnd := bytes.Index(template, []byte(firstTarget)) + len(firstTarget)
	return func(buffer []byte, n int) []byte {
		buffer = append(buffer, template...)
		request, key := buffer[len(buffer)-len(template):], n%s.keys
		for _, user := range users {
			writeDigits(request[:user[1]], firstKey+key)
		}
		writeDigits(request[:targetEnd], key%s.policies)
		return buffer
	}
}

func (s setup) template() []byte {
	if s.door != doorRLS {
		return fmt.Appendf(nil, "GET /%s HTTP/1.1\r\nHost: localhost\r\n%s: %s\r\n\r\n", firstTarget, userHeader, firstUser)
	}
	request := &rlsv3.RateLimitRequest{Domain: firstTarget}
	for _, l := range s.limits() {
		entry := &ratelimitv3.RateLimitDescriptor_Entry{Key: l.name, Value: "shared"}
		if l.perUser {
			entry.Value = firstUser
		}
		request.Descriptors = append(request.Descriptors, &ratelimitv3.RateLimitDescriptor{Entries: []*ratelimitv3.RateLimitDescriptor_Entry{entry}})
	}
	encoded, _ := proto.Marshal(request) // it holds only ASCII
	return encoded
}

// writeDigits writes a number over the zeros that end text.
func writeDigits(text []byte, n int) {
	for i := len(text) - 1; n > 0; i, n = i-1, n/10 {
		text[i] = byte('0' + n%10)
	}
}
