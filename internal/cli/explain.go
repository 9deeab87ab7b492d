package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/headgate-dev/headgate/internal/cli/assume"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/nearest"
	"github.com/headgate-dev/headgate/internal/wire"
)

// exampleIP is from a range kept for documentation, so no policy should know it.
const exampleIP = "192.0.2.1"

type explainCommand struct {
	*app
	files, headers, attributes, claims []string
	method, url, ip, consumer, data    string
	all                                bool
	// met has, by policy, the TargetID at which a neighbour limits the named policy's requests.
	met map[string]string
}

func (a *app) explainCommand() *cobra.Command {
	x := &explainCommand{app: a, met: map[string]string{}}
	command := &cobra.Command{
		Use:   "explain (POLICY | -f FILE [POLICY])",
		Short: "Show which exemption, tier, limits and keys apply to a request",
		Long: `Show which exemption, tier, limits and keys apply to a request, and why the others do not.

It sends no request and charges nothing. With -f and no name, it explains each policy in the files.`,
		Example: `  kubectl headgate explain orders -X POST --url /api/export -H 'X-Api-Key: demo' --ip 203.0.113.7
  kubectl headgate explain -f policy.yaml --url https://shop.example.com/api --claim sub=user-17 --claim plan=pro
  kubectl headgate explain codes --url /otp --data '{"phone": "+15550100"}'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeFirstPolicy,
		RunE:              action(x.run),
	}
	flags := command.Flags()
	flags.StringArrayVarP(&x.files, "filename", "f", nil, "A file or directory to read in place of the cluster, or - for standard input")
	flags.StringVarP(&x.method, "method", "X", "", "The request's method. The default is GET")
	flags.StringVar(&x.url, "url", "/", "The request's URL, or its path and query")
	flags.StringArrayVarP(&x.headers, "header", "H", nil, "A header, as 'Name: value'")
	flags.StringVarP(&x.data, "data", "d", "", "The request's body, or @FILE to read it from a file. It makes POST the default method")
	flags.StringVar(&x.ip, "ip", exampleIP, "The address that the request comes from, which may be a proxy's")
	flags.StringArrayVar(&x.attributes, "attribute", nil, "An attribute, as NAME=VALUE")
	flags.StringArrayVar(&x.claims, "claim", nil, "A claim, as NAME=VALUE, taken as verified in place of a token")
	flags.StringVar(&x.consumer, "consumer", "", "A consumer's name, in place of its API key")
	flags.BoolVar(&x.all, "all-policies", false, "Also explain the other policies on the named one's targets, on the Gateways of its routes, and the cluster policies")
	return command
}

func (x *explainCommand) run(ctx context.Context, args []string) error {
	name := strings.Join(args, "")
	if name == "" && len(x.files) == 0 {
		return fail(exitUsage, "name a policy in the cluster, or give -f FILE")
	}
	request, err := x.request()
	if err != nil {
		return err
	}
	policies, err := x.loadPolicies(ctx, x.files, name)
	if err != nil {
		return err
	}
	var notes []string
	if name != "" {
		if policies, notes, err = x.pick(ctx, policies, name); err != nil {
			return err
		}
	}
	var result explainResult
	for _, policy := range policies {
		e, err := x.explain(policy.Policy, request)
		if err != nil {
			return fmt.Errorf("policy %s: %w", render.Policy(policy.ID()), err)
		}
		if name == "" {
			e.Notes = append(e.Notes, unknownInFiles(policy.Policy)...)
		}
		explained := explanation{Explanation: e}
		if policy.Integration == wire.IntegrationGateway {
			explained.Targets = policy.Targets
		}
		result.Policies = append(result.Policies, explained)
	}
	result.Policies[0].Notes = append(result.Policies[0].Notes, notes...)
	return x.print(result, result.print)
}

// pick returns the named policy, and then either its neighbours or a note about each.
func (x *explainCommand) pick(ctx context.Context, given []givenPolicy, name string) (picked []givenPolicy, notes []string, err error) {
	policy, err := only(given, name, "NAMESPACE/NAME")
	if err != nil {
		return nil, nil, err
	}
	found := neighboursInFiles(policy.Policy, given)
	if len(x.files) == 0 {
		if found, err = x.neighboursInCluster(ctx, policy.Policy); err != nil {
			return nil, nil, err
		}
	}
	picked = []givenPolicy{policy}
	for _, other := range found.neighbours {
		note := fmt.Sprintf("policy %s also limits %s", render.Policy(other.id), other.target)
		x.met[other.id] = other.countsFor
		if !x.all {
			note += "; --all-policies explains it too"
		} else if loaded, err := other.load(); err != nil {
			note += ", but cannot be explained: " + err.Error()
		} else {
			picked = append(picked, givenPolicy{Policy: loaded})
		}
		notes = append(notes, note)
	}
	return picked, append(notes, found.unknown...), nil
}

// cutPair reads a flag's value of two parts. Its error leaves out the text, which may be a secret.
func cutPair(flag, text, separator string) (name, value string, err error) {
	name, value, found := strings.Cut(text, separator)
	if name = strings.TrimSpace(name); !found || name == "" {
		return "", "", fail(exitUsage, "%s takes NAME%sVALUE", flag, separator)
	}
	return name, strings.TrimSpace(value), nil
}

func (x *explainCommand) request() (request rules.Request, err error) {
	request = rules.Request{Method: cmp.Or(x.method, http.MethodGet), URI: x.url, Header: http.Header{}}
	if x.data != "" {
		request.Method, request.HasBody = cmp.Or(x.method, http.MethodPost), true
		if request.Body.Data, err = readData(x.data); err != nil {
			return request, fail(exitUsage, "--data: %w", err)
		}
	}
	if request.Peer, err = netip.ParseAddr(x.ip); err != nil {
		return request, fail(exitUsage, "--ip takes an IP address, not %q", x.ip)
	}
	// net/url would refuse or respell some of the paths that are worth explaining.
	if !strings.HasPrefix(x.url, "/") {
		_, rest, absolute := strings.Cut(x.url, "://")
		if !absolute {
			return request, fail(exitUsage, "--url must start with /, http:// or https://")
		}
		end := strings.IndexAny(rest+"/", "/?#")
		request.Host, request.URI = rest[strings.LastIndexByte(rest[:end], '@')+1:end], "/"+strings.TrimPrefix(rest[end:], "/")
	}
	request.URI, _, _ = strings.Cut(request.URI, "#")
	for _, text := range x.headers {
		name, value, err := cutPair("--header", text, ":")
		if err != nil || !httpguts.ValidHeaderFieldName(name) {
			return request, fail(exitUsage, "--header takes 'Name: value'")
		}
		request.Header.Add(name, value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	claims := assume.Token{}
	for i, text := range slices.Concat(x.attributes, x.claims) {
		name, value, err := cutPair("each of --attribute and --claim", text, "=")
		if err != nil {
			return request, err
		}
		if i >= len(x.attributes) {
			request.Attributes = assume.AppendClaim(request.Attributes, name, value)
			claims.Add(name, value)
		} else {
			request.Attributes = append(request.Attributes, rules.Attribute{Name: name, Value: value})
		}
	}
	if request.Verified = (identity.Verified{"": claims}); x.consumer != "" {
		request.Attributes = append(request.Attributes, rules.Attribute{Name: assume.ConsumerAttribute, Value: x.consumer})
	}
	return request, nil
}

// readData reads no more of a file than any policy would.
func readData(flag string) ([]byte, error) {
	name, isFile := strings.CutPrefix(flag, "@")
	if !isFile {
		return []byte(flag), nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, wire.LargestMaxBody+1))
}

// adapt makes a policy take the flags' word, and says what a reader should know of the answer.
func (x *explainCommand) adapt(policy *wire.Policy, request *rules.Request) (notes []string) {
	notes = assume.GatewayNotes(policy)
	if (policy.Integration == wire.IntegrationProxy || policy.Integration == wire.IntegrationInPlace) && len(x.attributes) > 0 {
		notes = append(notes, fmt.Sprintf("the policy's integration is %s, where real requests have no attributes", policy.Integration))
	}
	if policy.Selects {
		notes = append(notes, "the request is taken to be for a target that the policy selects; 'kubectl headgate coverage' shows which it does")
	}
	if request.Target = cmp.Or(x.met[policy.ID()], assume.Target(policy)); policy.CountsApart() {
		notes = append(notes, fmt.Sprintf("countPer puts the %s first in each key, and the request is taken to be for %s",
			strings.ToLower(string(policy.Limits[0].Key[0].From)), request.Target))
	}
	if policy.Integration == wire.IntegrationGateway && len(x.attributes) > 0 {
		notes = append(notes, "a gateway that Headgate attaches to sends no attributes")
	}
	if policy.Integration == wire.IntegrationCheck && slices.ContainsFunc(policy.Limits, func(l wire.Limit) bool { return l.NeedsResponse() }) {
		notes = append(notes, "a gateway, unlike a middleware, skips the limits that need the response")
	}
	if x.data == "" && policy.ReadsBody() {
		notes = append(notes, "the policy reads the request's body, and this one has none; give it with --data")
	}
	if x.consumer != "" {
		if doubt := doubtConsumer(policy, x.consumer); doubt != "" {
			notes = append(notes, doubt)
		}
		assume.Consumers(policy)
	}
	switch {
	case assume.ReadsGatewayClaims(policy):
		note := "the claims are taken as verified by %s, which Envoy Gateway and Istio can pass on and Traefik cannot"
		if len(x.claims) == 0 {
			note = "no claims are used: the policy reads those that %s has verified, and explain reads no token for it, so give them with --claim"
		}
		notes = append(notes, fmt.Sprintf(note, assume.Verifier(policy)))
		assume.Claims(policy)
	case policy.JWT == nil:
	case len(x.claims) > 0:
		assume.Claims(policy)
	case policy.JWT.JWKSURI != "":
		// Someone else's policy must not make this machine fetch an address.
		var view match.View
		view.Reset(request.Method, request.Host, request.URI, request.Header, request.Attributes)
		tokens := view.Values(match.NewSource(assume.TokenSource(policy.JWT)))
		assume.Claims(policy)
		if len(tokens) > 0 {
			notes = append(notes, "no claims are used: explain does not fetch jwt.jwksURI to verify the token, so give them with --claim")
		}
	}
	return notes
}

// doubtConsumer says why a name is no consumer's, without repeating what may be an API key.
func doubtConsumer(policy *wire.Policy, typed string) string {
	listed := cmp.Or(policy.Consumers, &wire.Consumers{})
	names := listed.Names()
	if slices.Contains(names, typed) {
		return ""
	}
	if consumers, err := identity.NewConsumers(listed, nil); err == nil && consumers.Find(typed) != nil {
		return fmt.Sprintf("--consumer takes a name, and that is an API key of %q", consumers.Find(typed).Name)
	}
	return "--consumer names no consumer; " + nearest.Hint(typed, "the policy", names)
}

func (x *explainCommand) explain(policy *wire.Policy, request rules.Request) (rules.Explanation, error) {
	notes := x.adapt(policy, &request)
	set := rules.Empty(time.Now).Next(wire.Snapshot{Policies: []wire.Loaded{{Policy: policy}}})
	if len(set.Faults) > 0 {
		return rules.Explanation{}, fail(exitInvalid, "%s", set.Faults[0].Message)
	}
	e := set.Policies[0].Explain(&request, time.Now())
	e.Policy = render.Policy(e.Policy)
	e.Notes, e.NotExempt, e.Refusal = append(e.Notes, notes...), assume.Restore(e.NotExempt), assume.Restore(e.Refusal)
	for i := range e.Tiers {
		e.Tiers[i].Reason = assume.Restore(e.Tiers[i].Reason)
	}
	for i := range e.Limits {
		e.Limits[i].Reason = assume.Restore(e.Limits[i].Reason)
	}
	return e, nil
}
