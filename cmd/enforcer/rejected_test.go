package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	commonv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/common/ratelimit/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	rlsv3 "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/headgate-dev/headgate/internal/testenv"
)

func TestEveryCheckThatGetsNoVerdictIsCounted(t *testing.T) {
	t.Parallel()
	check := strings.Replace(policy(100), "spec:", "spec:\n  integration: Check", 1)
	e := testenv.StartEnforcer(t, "--policies", writeFile(t, check), "--check-token-file", writeFile(t, "open-sesame\n"))
	conn, err := grpc.NewClient(e.GRPCAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	rls, authz := rlsv3.NewRateLimitServiceClient(conn), authv3.NewAuthorizationClient(conn)

	// With the wrong token all calls are rejected. With the right one, the second at each door is.
	for _, token := range []string{"wrong", "open-sesame"} {
		for _, path := range []string{"/v1/check/" + target, "/v1/chek/" + target} {
			_, _, err := post(http.DefaultClient, e.HTTPAddr+path, "Authorization", "Bearer "+token)
			must(t, err)
		}
		for _, peer := range []string{"198.51.100.7", ""} {
			_, _, err := post(http.DefaultClient, e.HTTPAddr+"/v1/forward-auth/envoy/"+target, "X-Headgate-Token", token, "X-Headgate-Peer", peer)
			must(t, err)
		}
		ctx := metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token)
		for _, descriptors := range []int{1, 65} {
			_, _ = rls.ShouldRateLimit(ctx, &rlsv3.RateLimitRequest{Domain: target, Descriptors: make([]*commonv3.RateLimitDescriptor, descriptors)})
		}
		for _, name := range []string{target, strings.Repeat("x", 1<<20)} {
			_, _ = authz.Check(ctx, &authv3.CheckRequest{Attributes: &authv3.AttributeContext{ContextExtensions: map[string]string{"target": name}}})
		}
	}

	var want []string
	for _, door := range []string{"check", "forward_auth", "rls", "ext_authz"} {
		want = append(want, fmt.Sprintf(`{door=%q,reason="token"} 2`, door), fmt.Sprintf(`{door=%q,reason="malformed"} 1`, door))
	}
	testenv.Eventually(t, patience, func() error {
		response, err := http.Get("http://" + e.MetricsAddr + "/metrics")
		must(t, err)
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		for _, series := range want {
			if !strings.Contains(string(metrics), "headgate_rejected_checks_total"+series+"\n") {
				return fmt.Errorf("no %s in %s", series, metrics)
			}
		}
		return err
	})
	waitForLog(t, e, `"msg":"rejecting checks","door":"check","reason":"token"`)
}
