package envoy

import (
	"strings"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
)

func loginCheck(target string, rawKeys ...string) *authv3.CheckRequest {
	request := &authv3.AttributeContext_HttpRequest{Method: "POST", Host: "shop.example.com", Path: "/login?next=cart", HeaderMap: &corev3.HeaderMap{}}
	for _, key := range rawKeys {
		request.HeaderMap.Headers = append(request.HeaderMap.Headers, &corev3.HeaderValue{Key: "x-api-key", RawValue: []byte(key)})
	}
	return &authv3.CheckRequest{Attributes: &authv3.AttributeContext{
		ContextExtensions: map[string]string{"target": target},
		Request:           &authv3.AttributeContext_Request{Http: request},
		Source: &authv3.AttributeContext_Peer{Address: &corev3.Address{
			Address: &corev3.Address_SocketAddress{SocketAddress: &corev3.SocketAddress{Address: "203.0.113.7"}},
		}},
	}}
}

func (d *door) check(request *authv3.CheckRequest) *authv3.CheckResponse {
	d.t.Helper()
	response, err := authv3.NewAuthorizationClient(d.conn).Check(d.t.Context(), request)
	if err != nil {
		d.t.Fatal(err)
	}
	return response
}

func optionLines(options []*corev3.HeaderValueOption) (lines []string) {
	for _, option := range options {
		lines = append(lines, option.GetHeader().GetKey()+": "+option.GetHeader().GetValue())
	}
	return lines
}

var (
	allowedLines = []string{"X-RateLimit-Limit: 1", "X-RateLimit-Remaining: 0", "X-RateLimit-Reset: 1800000060"}
	deniedLines  = append(append([]string{"Retry-After: 60"}, allowedLines...), "Content-Type: application/json")
)

func TestExtAuthzReadsBothFormsOfHeadersAsOneKey(t *testing.T) {
	d := start(t, onlyLogin, Options{})
	joined := loginCheck("shop/orders")
	joined.Attributes.Request.Http.Headers = map[string]string{":path": "/login?next=cart", "x-api-key": "k"}
	first := d.check(joined)
	if diff := cmp.Diff(allowedLines, optionLines(first.GetOkResponse().GetResponseHeadersToAdd())); diff != "" || first.GetStatus().GetCode() != 0 {
		t.Errorf("the first request got %v:\n%s", first, diff)
	}
	second := d.check(loginCheck("shop/orders", "k"))
	denial := second.GetDeniedResponse()
	if diff := cmp.Diff(deniedLines, optionLines(denial.GetHeaders())); diff != "" ||
		second.GetStatus().GetCode() != int32(codes.ResourceExhausted) || denial.GetStatus().GetCode() != 429 || denial.GetBody() != loginDenial {
		t.Errorf("the second request got %v:\n%s", second, diff)
	}
}

func TestExtAuthzDenialsKeepTheirStatusAndAreNeverErrors(t *testing.T) {
	d := start(t, onlyLogin, Options{})
	expect := func(request *authv3.CheckRequest, want int) {
		t.Helper()
		got := d.check(request)
		if int(got.GetDeniedResponse().GetStatus().GetCode()) != want || (got.GetStatus().GetCode() == 0) != (want == 0) {
			t.Errorf("got %v, want the denial %d (0 for none)", got, want)
		}
	}
	expect(loginCheck("shop/orders"), 403)
	expect(loginCheck("shop/orders", "a", "b"), 400)
	for _, key := range []string{"\xff\xfe", strings.Repeat("k", 200<<10)} {
		expect(loginCheck("shop/orders", key), 0)
		expect(loginCheck("shop/orders", key), 429)
	}
	d.engine.Overload()
	expect(loginCheck("shop/orders", "k"), 503)
	expect(loginCheck("shop/deleted"), 0)
	expect(&authv3.CheckRequest{}, 0)
}

func BenchmarkExtAuthz(b *testing.B) {
	service := service{engine: start(b, roomy, Options{}).engine.For(authzAbilities)}
	stream := &codecStream{codec: newCodec(), call: mem.BufferSlice{mem.SliceBuffer(encode(b, loginCheck("shop/orders", "k")))}}
	b.ReportAllocs()
	for b.Loop() {
		if err := service.check(nil, stream); err != nil {
			b.Fatal(err)
		}
	}
}
