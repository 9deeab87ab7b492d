package envoy

import (
	"strings"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
	"pgregory.net/rapid"

	"github.com/headgate-dev/headgate/internal/enforcer/reply"
)

// agreeOn fails unless the codec reads data as the generated type does. It may accept more, as
// it checks neither UTF-8 nor the inside of a limit override.
func agreeOn(t rapid.TB, got *rlsRequest, data []byte) {
	var generated rlsv3.RateLimitRequest
	err := got.unmarshal(data)
	if proto.Unmarshal(data, &generated) != nil {
		return
	}
	if err != nil {
		t.Fatalf("refused a valid message: %v", err)
	}
	want := &rlsRequest{domain: generated.GetDomain(), hits: generated.GetHitsAddend()}
	for _, d := range generated.GetDescriptors() {
		from := len(want.entries)
		for _, e := range d.GetEntries() {
			want.entries = append(want.entries, entry{e.GetKey(), e.GetValue()})
		}
		want.descriptors = append(want.descriptors,
			descriptor{from, len(want.entries), d.GetHitsAddend().GetValue(), d.GetHitsAddend() != nil, d.GetIsNegativeHits()})
	}
	if tooLarge := len(want.descriptors) > maxDescriptors || len(want.entries) > maxEntries; tooLarge && got.tooLarge {
		return
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(rlsRequest{}, descriptor{}, entry{}), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("request (-generated +codec):\n%s", diff)
	}
}

var anyDescriptor = rapid.Custom(func(t *rapid.T) *commonv3.RateLimitDescriptor {
	d := descriptorOf()
	for range rapid.IntRange(0, 4).Draw(t, "entries") {
		d.Entries = append(d.Entries, &commonv3.RateLimitDescriptor_Entry{Key: rapid.String().Draw(t, "key"), Value: rapid.String().Draw(t, "value")})
	}
	if rapid.Bool().Draw(t, "has hits") {
		d.HitsAddend = wrapperspb.UInt64(rapid.Uint64().Draw(t, "hits"))
	}
	if rapid.Bool().Draw(t, "has override") {
		d.Limit = &commonv3.RateLimitDescriptor_RateLimitOverride{RequestsPerUnit: 5, Unit: 1}
	}
	d.IsNegativeHits = rapid.Bool().Draw(t, "negative")
	return d
})

func encode(t rapid.TB, message proto.Message) []byte {
	data, err := proto.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestRequestsAreReadAsTheGeneratedTypeReadsThem(t *testing.T) {
	var reused rlsRequest
	rapid.Check(t, func(t *rapid.T) {
		var data []byte
		// Messages laid end to end are one message, in which fields repeat.
		for range rapid.IntRange(1, 2).Draw(t, "messages") {
			data = append(data, encode(t, &rlsv3.RateLimitRequest{
				Domain:      rapid.String().Draw(t, "domain"),
				Descriptors: rapid.SliceOfN(anyDescriptor, 0, 5).Draw(t, "descriptors"),
				HitsAddend:  rapid.Uint32().Draw(t, "hits"),
			})...)
		}
		agreeOn(t, &reused, data)

		cut := data[:rapid.IntRange(0, len(data)).Draw(t, "cut")]
		if ours, theirs := reused.unmarshal(cut), proto.Unmarshal(cut, &rlsv3.RateLimitRequest{}); (ours == nil) != (theirs == nil) {
			t.Fatalf("a message cut short: the codec says %v, the generated type %v", ours, theirs)
		}
	})
}

func FuzzRequestCodec(f *testing.F) {
	priced := descriptorOf("path", "/", "header.x-api-key", "k")
	priced.HitsAddend = wrapperspb.UInt64(7)
	f.Add(encode(f, &rlsv3.RateLimitRequest{Domain: "shop/orders", HitsAddend: 3, Descriptors: []*commonv3.RateLimitDescriptor{priced}}))
	f.Add([]byte(strings.Repeat("\x12\x00", maxDescriptors+1)))
	f.Add([]byte("\x08\x01\x1a\x00\x25abcd\x2b\x08\x01\x2c")) // wrong wire types, an unknown field, a group
	f.Add([]byte("\x12\x06\x1a\x02\x08\x05\x1a\x00"))         // a wrapper given twice
	f.Add([]byte("\x12\x02\x0a\x7f"))                         // a length past the end
	f.Fuzz(func(t *testing.T, data []byte) { agreeOn(t, new(rlsRequest), data) })
}

func TestResponsesAreWrittenAsTheGeneratedTypeWritesThem(t *testing.T) {
	var scratch []byte
	text := rapid.OneOf(rapid.String(), rapid.StringN(130, 300, -1)) // some outgrow the buffers on the stack
	rapid.Check(t, func(t *rapid.T) {
		ours := rlsResponse{
			code: rlsv3.RateLimitResponse_Code(rapid.Int32Range(1, 2).Draw(t, "code")), statuses: rapid.IntRange(0, 3).Draw(t, "statuses"),
			limitName: text.Draw(t, "name"), limit: rapid.Uint32().Draw(t, "limit"), remaining: rapid.Uint32().Draw(t, "remaining"),
			unit:         rlsv3.RateLimitResponse_RateLimit_Unit(rapid.Int32Range(0, 7).Draw(t, "unit")),
			resetSeconds: rapid.Uint64Max(1<<40).Draw(t, "reset"), body: text.Draw(t, "body"), scratch: scratch,
		}
		want := &rlsv3.RateLimitResponse{OverallCode: ours.code, RawBody: []byte(ours.body)}
		status := &rlsv3.RateLimitResponse_DescriptorStatus{Code: ours.code}
		if ours.limitName != "" {
			status.CurrentLimit = &rlsv3.RateLimitResponse_RateLimit{Name: ours.limitName, RequestsPerUnit: ours.limit, Unit: ours.unit}
			status.LimitRemaining, status.DurationUntilReset = ours.remaining, &durationpb.Duration{Seconds: int64(ours.resetSeconds)}
		}
		for range ours.statuses {
			want.Statuses = append(want.Statuses, status)
		}
		for range rapid.IntRange(0, 4).Draw(t, "headers") {
			header := reply.Header{Name: text.Draw(t, "key"), Value: text.Draw(t, "value")}
			ours.headers = append(ours.headers, header)
			want.ResponseHeadersToAdd = append(want.ResponseHeadersToAdd, &corev3.HeaderValue{Key: header.Name, Value: header.Value})
		}
		scratch = ours.marshal()
		var got rlsv3.RateLimitResponse
		if err := proto.Unmarshal(scratch, &got); err != nil || !proto.Equal(want, &got) {
			t.Fatalf("got %v (%v), want %v", &got, err, want)
		}
	})
}
