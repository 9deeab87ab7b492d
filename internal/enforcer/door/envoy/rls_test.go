package envoy

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	ok   = rlsv3.RateLimitResponse_OK
	over = rlsv3.RateLimitResponse_OVER_LIMIT

	roomy = `limits: [{name: all, algorithm: FixedWindow, limit: 1000000000000, window: 90s, key: [{from: Attribute, name: user}]}]`
)

func descriptorOf(pairs ...string) *commonv3.RateLimitDescriptor {
	d := &commonv3.RateLimitDescriptor{}
	for pair := range slices.Chunk(pairs, 2) {
		d.Entries = append(d.Entries, &commonv3.RateLimitDescriptor_Entry{Key: pair[0], Value: pair[1]})
	}
	return d
}

func callOf(descriptors ...*commonv3.RateLimitDescriptor) *rlsv3.RateLimitRequest {
	return &rlsv3.RateLimitRequest{Domain: "shop/orders", Descriptors: descriptors}
}

func (d *door) try(call *rlsv3.RateLimitRequest) (*rlsv3.RateLimitResponse, error) {
	return rlsv3.NewRateLimitServiceClient(d.conn).ShouldRateLimit(d.t.Context(), call)
}

func (d *door) ask(call *rlsv3.RateLimitRequest) *rlsv3.RateLimitResponse {
	d.t.Helper()
	response, err := d.try(call)
	if err != nil {
		d.t.Fatal(err)
	}
	return response
}

// askRaw sends bytes that the generated type would refuse to.
func (d *door) askRaw(data []byte) (*rlsv3.RateLimitResponse, error) {
	call, response := &emptypb.Empty{}, &rlsv3.RateLimitResponse{}
	call.ProtoReflect().SetUnknown(data)
	return response, d.conn.Invoke(d.t.Context(), rlsv3.RateLimitService_ShouldRateLimit_FullMethodName, call, response)
}

func headerLines(response *rlsv3.RateLimitResponse) (lines []string) {
	for _, header := range response.GetResponseHeadersToAdd() {
		lines = append(lines, header.GetKey()+": "+header.GetValue())
	}
	return lines
}

func loginCall(pairs ...string) *rlsv3.RateLimitRequest {
	return &rlsv3.RateLimitRequest{Domain: "envoy", Descriptors: []*commonv3.RateLimitDescriptor{
		descriptorOf(append(pairs, "target", "shop/orders", "remote_address", "203.0.113.7")...),
		descriptorOf("method", "POST", "host", "shop.example.com", "path", "/login?next=cart"),
		descriptorOf("target", "shop/later", "remote_address", "192.0.2.1", "method", "GET", "host", "later", "path", "/later"),
	}}
}

func TestDescriptorsFormOneRequestAndEachGetsItsStatus(t *testing.T) {
	d := start(t, onlyLogin, Options{})
	for _, want := range []struct {
		code    rlsv3.RateLimitResponse_Code
		headers []string
		body    string
	}{{ok, allowedLines, ""}, {over, deniedLines, loginDenial}} {
		got := d.ask(loginCall("header.x-api-key", "k", "header.X-API-KEY", "later"))
		if got.GetOverallCode() != want.code || string(got.GetRawBody()) != want.body || !slices.Equal(headerLines(got), want.headers) {
			t.Errorf("got %v, want %+v", got, want)
		}
		statuses := slices.Repeat([]*rlsv3.RateLimitResponse_DescriptorStatus{{
			Code: want.code, DurationUntilReset: &durationpb.Duration{Seconds: 60},
			CurrentLimit: &rlsv3.RateLimitResponse_RateLimit{Name: "login", RequestsPerUnit: 1, Unit: rlsv3.RateLimitResponse_RateLimit_MINUTE},
		}}, 3)
		if diff := cmp.Diff(statuses, got.GetStatuses(), protocmp.Transform()); diff != "" {
			t.Errorf("statuses (-want +got):\n%s", diff)
		}
	}
}

func TestEveryDenialIsOverLimitAndNamesItsRealStatus(t *testing.T) {
	d := start(t, onlyLogin, Options{})
	d.engine.Overload()
	for want, call := range map[string]*rlsv3.RateLimitRequest{"403": loginCall(), "503": loginCall("header.x-api-key", "k")} {
		got := d.ask(call)
		if got.GetOverallCode() != over || !slices.Contains(headerLines(got), "X-Headgate-Status: "+want) || got.GetStatuses()[0].GetCurrentLimit() != nil {
			t.Errorf("got %v, want OVER_LIMIT for a %s, without figures", got, want)
		}
	}
	if got := d.ask(loginCall("target", "shop/deleted")); got.GetOverallCode() != ok || len(got.GetStatuses()) != 3 {
		t.Errorf("an unknown target got %v", got)
	}
}

func TestHitsRefundsAndOverrides(t *testing.T) {
	d := start(t, `limits: [{name: all, algorithm: FixedWindow, limit: 100, window: 1m, costs: [{match: [{path: /export}], value: 10}]}]`, Options{})
	type descriptors = []*commonv3.RateLimitDescriptor
	plain, export := descriptorOf("path", "/"), descriptorOf("path", "/export")
	hits := func(n uint64) *commonv3.RateLimitDescriptor {
		return &commonv3.RateLimitDescriptor{HitsAddend: wrapperspb.UInt64(n)}
	}
	refund := &commonv3.RateLimitDescriptor{HitsAddend: wrapperspb.UInt64(5), IsNegativeHits: true}
	override := &commonv3.RateLimitDescriptor{Limit: &commonv3.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: 1, Unit: 1}}
	remaining := uint32(100)
	for _, c := range []struct {
		name        string
		hits        uint32
		descriptors descriptors
		charged     uint32
		code        rlsv3.RateLimitResponse_Code
	}{
		{"no hits cost one, however many descriptors", 0, descriptors{plain, plain}, 1, ok},
		{"no hits leave the policy's costs", 0, descriptors{export}, 10, ok},
		{"so does one hit", 1, descriptors{export}, 10, ok},
		{"more replace them", 3, descriptors{export}, 3, ok},
		{"a descriptor's replace the call's", 3, descriptors{export, hits(1)}, 1, ok},
		{"the largest descriptor counts", 0, descriptors{hits(2), hits(7), hits(0)}, 7, ok},
		{"zero only asks", 3, descriptors{hits(0)}, 0, ok},
		{"a huge number does not wrap round", 0, descriptors{hits(math.MaxUint64)}, 0, over},
		{"a refund is neither given nor charged", 0, descriptors{refund}, 0, ok},
		{"nor does it spare the other descriptors", 0, descriptors{refund, plain}, 1, ok},
		{"an override is ignored", 2, descriptors{override}, 2, ok},
	} {
		call := callOf(c.descriptors...)
		call.HitsAddend = c.hits
		got := d.ask(call)
		left := d.ask(callOf(hits(0))).GetStatuses()[0].GetLimitRemaining()
		if got.GetOverallCode() != c.code || len(got.GetStatuses()) != len(c.descriptors) || remaining-left != c.charged {
			t.Errorf("%s: charged %d and got %v, want %d and %v", c.name, remaining-left, got, c.charged, c.code)
		}
		remaining = left
	}
}

func TestFiguresThatTheProtocolCannotHoldAreNotMisstated(t *testing.T) {
	got := start(t, roomy, Options{}).ask(callOf(descriptorOf("user", "ann"))).GetStatuses()[0]
	if limit := got.GetCurrentLimit(); limit.GetRequestsPerUnit() != math.MaxUint32 || got.GetLimitRemaining() != math.MaxUint32 || limit.GetUnit() != 0 {
		t.Errorf("got %v, want the largest counts and no unit", got)
	}
}

func TestAValueThatIsNotUTF8IsStillLimited(t *testing.T) {
	d := start(t, onlyLogin, Options{})
	data := bytes.Replace(encode(t, loginCall("header.x-api-key", "@@")), []byte("@@"), []byte("\xff\xfe"), 1)
	for _, want := range []rlsv3.RateLimitResponse_Code{ok, over} {
		if got, err := d.askRaw(data); got.GetOverallCode() != want {
			t.Errorf("got %v (%v), want %v", got, err, want)
		}
	}
}

func TestACallPastTheBoundsIsRefusedAndChargesNothing(t *testing.T) {
	d := start(t, hundredPerMinute, Options{})
	sized := func(descriptors, entriesEach int) *rlsv3.RateLimitRequest {
		return callOf(slices.Repeat([]*commonv3.RateLimitDescriptor{descriptorOf(slices.Repeat([]string{"k", "v"}, entriesEach)...)}, descriptors)...)
	}
	for call, want := range map[*rlsv3.RateLimitRequest]codes.Code{
		sized(65, 1): codes.InvalidArgument, sized(1, 257): codes.InvalidArgument,
		callOf(descriptorOf("k", strings.Repeat("v", 1<<20))): codes.ResourceExhausted,
	} {
		if _, err := d.try(call); status.Code(err) != want {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	if _, err := d.askRaw(append(encode(t, callOf()), "\x12\x02\x0a\x7f"...)); err == nil {
		t.Error("a malformed call was answered")
	}
	if got := d.ask(sized(64, 4)).GetStatuses(); len(got) != 64 || got[63].GetLimitRemaining() != 99 {
		t.Errorf("the largest call got %v", got)
	}
}

func TestCallsInParallelShareNothingThroughReusedMemory(t *testing.T) {
	d := start(t, `
limits:
- {name: each, algorithm: FixedWindow, limit: 20, window: 1m, key: [{from: Attribute, name: user}, {from: Header, name: X-Org}]}`, Options{})
	var callers sync.WaitGroup
	for i := range 16 {
		// Half of the callers lack one part of the key, and must not inherit another caller's.
		call := callOf(descriptorOf("user", strconv.Itoa(i), "header.x-org", "acme"))
		if i%2 == 0 {
			call = callOf(descriptorOf("remote_address", "192.0.2."+strconv.Itoa(i)))
		}
		callers.Go(func() {
			for sent := 1; sent <= 25; sent++ {
				got, err := d.try(call)
				if err != nil || (got.GetOverallCode() == ok) != (sent <= 20) || int(got.GetStatuses()[0].GetLimitRemaining()) != max(20-sent, 0) {
					t.Errorf("caller %d, call %d: got %v (%v)", i, sent, got, err)
					return
				}
			}
		})
	}
	callers.Wait()
}

// codecStream stands in for the transport, so that only the door and the engine are measured.
type codecStream struct {
	grpc.ServerStream
	codec codec
	call  mem.BufferSlice
}

func (s *codecStream) Context() context.Context  { return context.Background() }
func (s *codecStream) RecvMsg(message any) error { return s.codec.Unmarshal(s.call, message) }
func (s *codecStream) SendMsg(message any) error {
	_, err := s.codec.Marshal(message)
	return err
}

func BenchmarkRLS(b *testing.B) {
	call := callOf(descriptorOf("remote_address", "203.0.113.7", "method", "GET", "path", "/orders", "user", "ann"))
	for name, spec := range map[string]string{"allowed": roomy, "denied": hundredPerMinute} {
		b.Run(name, func(b *testing.B) {
			service := service{engine: start(b, spec, Options{}).engine.For(rlsAbilities)}
			stream := &codecStream{codec: newCodec(), call: mem.BufferSlice{mem.SliceBuffer(encode(b, call))}}
			b.ReportAllocs()
			for b.Loop() {
				if err := service.shouldRateLimit(nil, stream); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	b.Run("over loopback, with the client", func(b *testing.B) {
		d := start(b, roomy, Options{})
		b.ReportAllocs()
		for b.Loop() {
			d.ask(call)
		}
	})
}
