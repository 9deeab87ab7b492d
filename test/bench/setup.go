package main

import (
	"bytes"
	"fmt"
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
	userHeader  = "X-User"
)

// setup is what a contender must enforce, and the keys that it is asked about. Each contender
// puts it in its own words. The peers take one policy and a window of a day, with the algorithm
// that they have.
type setup struct {
	algorithm wire.Algorithm
	// limit is for each user, and shared, unless zero, for all together.
	limit, shared int
	window        time.Duration
	// The keys are spread evenly over the policies.
	policies, keys int
	// proxy says that requests go through the contender, where otherwise it is asked over RLS.
	proxy bool
	// cluster puts the counters on a Redis Cluster.
	cluster bool
}

// generous admits every request of the longest run, and refills too slowly for a counter to expire.
var generous = setup{algorithm: wire.TokenBucket, limit: wire.MaxLogLimit, window: day, policies: 1, keys: usualKeys}

func (s setup) with(change func(*setup)) setup {
	change(&s)
	return s
}

// requests returns a load.Plan's Request, which goes round the keys, numbered from firstKey.
func (s setup) requests(firstKey int) func([]byte, int) []byte {
	template := s.template()
	userEnd := bytes.Index(template, []byte(firstUser)) + len(firstUser)
	targetEnd := bytes.Index(template, []byte(firstTarget)) + len(firstTarget)
	return func(buffer []byte, n int) []byte {
		buffer = append(buffer, template...)
		request, key := buffer[len(buffer)-len(template):], n%s.keys
		writeDigits(request[:userEnd], firstKey+key)
		writeDigits(request[:targetEnd], key%s.policies)
		return buffer
	}
}

func (s setup) template() []byte {
	if s.proxy {
		return fmt.Appendf(nil, "GET /%s HTTP/1.1\r\nHost: localhost\r\n%s: %s\r\n\r\n", firstTarget, userHeader, firstUser)
	}
	descriptor := func(key, value string) *ratelimitv3.RateLimitDescriptor {
		return &ratelimitv3.RateLimitDescriptor{Entries: []*ratelimitv3.RateLimitDescriptor_Entry{{Key: key, Value: value}}}
	}
	request := &rlsv3.RateLimitRequest{Domain: firstTarget, Descriptors: []*ratelimitv3.RateLimitDescriptor{descriptor("user", firstUser)}}
	if s.shared > 0 {
		request.Descriptors = append(request.Descriptors, descriptor("budget", "shared"))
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
