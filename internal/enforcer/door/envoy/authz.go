package envoy

import (
	"cmp"
	"net/http"
	"net/netip"
	"strings"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	typev3 "github.com/envoyproxy/go-control-plane/envoy/type/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/reply"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
)

// check decides one request. Envoy's filter covers a whole listener, so a route that names no
// target is no mistake: it passes as any unknown target does.
func (s service) check(_ any, stream grpc.ServerStream) error {
	claim := s.account.Claim()
	defer claim.Release()
	if !claim.Resize(callBytes) {
		return stream.SendMsg(denied(new(s.overloaded()), nil))
	}
	var check authv3.CheckRequest
	scope, err := s.receive(stream, &check)
	if err != nil {
		return err
	}
	ctx, request := stream.Context(), requestOf(check.GetAttributes())
	if err := Authorize(scope, request.Target, s.engine); err != nil {
		return err
	}
	// The call may wait for its turn, with its headers as they came and as they were parsed.
	if !claim.Resize(callBytes + 2*(budget.HeaderBytes(request.Header)+int64(len(request.URI)))) {
		refusal := s.overloaded()
		refusal.CORS = s.engine.CORS(&request)
		return stream.SendMsg(denied(&refusal, nil))
	}
	var decision enforcer.Decision
	s.engine.Decide(ctx, &request, &decision)
	if err := s.engine.Wait(ctx, &decision); err != nil {
		return status.FromContextError(err).Err()
	}
	if decision.Admitted() {
		s.engine.Restate(&decision, enforcer.Change{})
		return stream.SendMsg(allowed(&decision))
	}
	return stream.SendMsg(denied(&decision, request.Header))
}

func requestOf(attributes *authv3.AttributeContext) rules.Request {
	original := attributes.GetRequest().GetHttp()
	// A client on a Unix socket has no address.
	peer, _ := netip.ParseAddr(attributes.GetSource().GetAddress().GetSocketAddress().GetAddress())
	return rules.Request{
		Target: attributes.GetContextExtensions()[targetKey],
		Peer:   peer,
		Method: original.GetMethod(),
		Host:   original.GetHost(),
		URI:    original.GetPath(),
		Header: headerOf(original),
	}
}

// headerOf reads both forms, of which Envoy fills one: header_map with encode_raw_headers.
func headerOf(original *authv3.AttributeContext_HttpRequest) http.Header {
	header := HeaderOf(original.GetHeaderMap())
	for name, value := range original.GetHeaders() {
		if !strings.HasPrefix(name, ":") {
			header.Add(name, value)
		}
	}
	return header
}

// HeaderOf reads Envoy's header lines, without the pseudo-headers.
func HeaderOf(lines *corev3.HeaderMap) http.Header {
	header := make(http.Header, len(lines.GetHeaders()))
	for _, line := range lines.GetHeaders() {
		if !strings.HasPrefix(line.GetKey(), ":") {
			header.Add(line.GetKey(), ValueOf(line))
		}
	}
	return header
}

// ValueOf reads whichever of a line's two fields Envoy has filled.
func ValueOf(line *corev3.HeaderValue) string {
	return cmp.Or(string(line.GetRawValue()), line.GetValue())
}

func allowed(d *enforcer.Decision) *authv3.CheckResponse {
	return &authv3.CheckResponse{
		Status: status.New(codes.OK, "").Proto(),
		HttpResponse: &authv3.CheckResponse_OkResponse{OkResponse: &authv3.OkHttpResponse{
			ResponseHeadersToAdd: headerOptions(reply.AppendHeaders(nil, d)),
		}},
	}
}

func denied(d *enforcer.Decision, original http.Header) *authv3.CheckResponse {
	contentType, body := reply.Body(d)
	headers := append(reply.AppendHeaders(nil, d), reply.Header{Name: "Content-Type", Value: contentType})
	if d.Verdict == enforcer.Limited && reply.IsGRPC(original) {
		headers = reply.AppendGRPC(headers, d, "") // Envoy makes the message of the body
	}
	code := reply.Code(d)
	if d.Verdict == enforcer.Refused || d.Verdict == enforcer.Answered {
		code = codes.PermissionDenied
	}
	return &authv3.CheckResponse{
		Status: status.New(code, reply.Message(d)).Proto(),
		HttpResponse: &authv3.CheckResponse_DeniedResponse{DeniedResponse: &authv3.DeniedHttpResponse{
			Status:  &typev3.HttpStatus{Code: typev3.StatusCode(d.Status)},
			Headers: headerOptions(headers),
			Body:    body,
		}},
	}
}

func headerOptions(headers []reply.Header) []*corev3.HeaderValueOption {
	options := make([]*corev3.HeaderValueOption, len(headers))
	for i, header := range headers {
		options[i] = &corev3.HeaderValueOption{
			Header:       &corev3.HeaderValue{Key: header.Name, Value: header.Value},
			AppendAction: corev3.HeaderValueOption_OVERWRITE_IF_EXISTS_OR_ADD,
		}
		if header.IsList() {
			options[i].AppendAction = corev3.HeaderValueOption_APPEND_IF_EXISTS_OR_ADD
		}
	}
	return options
}
