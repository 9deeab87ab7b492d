package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	"github.com/headgate-dev/headgate/internal/cli/assume"
	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

// exampleIP is from a range kept for documentation, so no policy should know it.
const exampleIP = "192.0.2.1"

type explainCommand struct {
	*app
	files, headers, attributes, claims []string
	method, url, ip, consumer          string
}

type explainResult struct {
	Policies []rules.Explanation `json:"policies"`
}

func (a *app) explainCommand() *cobra.Command {
	x := &explainCommand{app: a}
	command := &cobra.Command{
		Use:   "explain (POLICY | -f FILE [POLICY])",
		Short: "Show which exemption, tier, limits and keys apply to a request",
		Long: `Show which exemption, tier, limits and keys apply to a request, and why the others do not.

It sends no request and charges nothing. With -f and no name, it explains each policy in the files.`,
		Example: `  kubectl headgate explain orders -X POST --url /api/export -H 'X-Api-Key: demo' --ip 203.0.113.7
  kubectl headgate explain -f policy.yaml --url https://shop.example.com/api --claim sub=user-17 --claim plan=pro`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeFirstPolicy,
		RunE:              action(x.run),
	}
	flags := command.Flags()
	flags.StringArrayVarP(&x.files, "filename", "f", nil, "A file or directory to read in place of the cluster, or - for standard input")
	flags.StringVarP(&x.method, "method", "X", http.MethodGet, "The request's method")
	flags.StringVar(&x.url, "url", "/", "The request's URL, or its path and query")
	flags.StringArrayVarP(&x.headers, "header", "H", nil, "A header, as 'Name: value'")
	flags.StringVar(&x.ip, "ip", exampleIP, "The address that the request comes from, which may be a proxy's")
	flags.StringArrayVar(&x.attributes, "attribute", nil, "An attribute, as NAME=VALUE")
	flags.StringArrayVar(&x.claims, "claim", nil, "A claim, as NAME=VALUE, taken as verified in place of a token")
	flags.StringVar(&x.consumer, "consumer", "", "A consumer's name, in place of its API key")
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
	if name != "" {
		policy, err := only(policies, name, "NAMESPACE/NAME")
		if policies = []givenPolicy{policy}; err != nil {
			return err
		}
	}
	var result explainResult
	for _, policy := range policies {
		explanation, err := x.explain(policy.Policy, request)
		if err != nil {
			return fmt.Errorf("policy %s: %w", policy.ID(), err)
		}
		result.Policies = append(result.Policies, explanation)
	}
	return x.print(result, result.print)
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
	request = rules.Request{Method: x.method, URI: x.url, Header: http.Header{}}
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
	for i, text := range slices.Concat(x.attributes, x.claims) {
		name, value, err := cutPair("each of --attribute and --claim", text, "=")
		if err != nil {
			return request, err
		}
		if i >= len(x.attributes) {
			name = assume.ClaimAttribute(name)
		}
		request.Attributes = append(request.Attributes, rules.Attribute{Name: name, Value: value})
	}
	if x.consumer != "" {
		request.Attributes = append(request.Attributes, rules.Attribute{Name: assume.ConsumerAttribute, Value: x.consumer})
	}
	return request, nil
}

// adapt makes a policy take the flags' word, and says what a reader should know of the answer.
func (x *explainCommand) adapt(policy *wire.Policy, request *rules.Request) (notes []string) {
	if policy.Integration == wire.IntegrationProxy && len(x.attributes) > 0 {
		notes = append(notes, "the policy's integration is Proxy, where real requests have no attributes")
	}
	if policy.Integration == wire.IntegrationCheck && slices.ContainsFunc(policy.Limits, func(l wire.Limit) bool { return l.NeedsResponse() }) {
		notes = append(notes, "a gateway, unlike a middleware, skips the limits that need the response")
	}
	if x.consumer != "" {
		if policy.Consumers == nil || !slices.ContainsFunc(policy.Consumers.Entries, func(c wire.Consumer) bool { return c.Name == x.consumer }) {
			notes = append(notes, fmt.Sprintf("the policy knows no consumer %q", x.consumer))
		}
		assume.Consumers(policy)
	}
	switch {
	case policy.JWT == nil:
	case len(x.claims) > 0:
		assume.Claims(policy)
	case policy.JWT.JWKSURI != "":
		// Someone else's policy must not make this machine fetch an address.
		assume.Claims(policy)
		if request.Header.Get("Authorization") != "" {
			notes = append(notes, "no claims count: explain does not fetch jwt.jwksURI to verify the token, so give them with --claim")
		}
	}
	return notes
}

func (x *explainCommand) explain(policy *wire.Policy, request rules.Request) (rules.Explanation, error) {
	notes := x.adapt(policy, &request)
	set := rules.Empty(time.Now).Next(wire.Snapshot{Policies: []wire.Loaded{{Policy: policy}}})
	if len(set.Faults) > 0 {
		return rules.Explanation{}, fail(exitInvalid, "%s", set.Faults[0].Message)
	}
	e := set.Policies[0].Explain(&request, time.Now())
	e.Notes, e.NotExempt, e.Refusal = append(e.Notes, notes...), assume.Restore(e.NotExempt), assume.Restore(e.Refusal)
	for i := range e.Tiers {
		e.Tiers[i].Reason = assume.Restore(e.Tiers[i].Reason)
	}
	for i := range e.Limits {
		e.Limits[i].Reason = assume.Restore(e.Limits[i].Reason)
	}
	return e, nil
}

func (r explainResult) print(w io.Writer) {
	for i, e := range r.Policies {
		if i > 0 {
			fmt.Fprintln(w)
		}
		render.Line(w, "Policy %s", e.Policy)
		fact := func(name, value string) {
			if value != "" {
				render.Line(w, "  %-10s %s", name+":", value)
			}
		}
		fact("Client IP", e.ClientIP)
		fact("Consumer", e.Consumer)
		if e.Exemption != "" {
			fact("Exempt", "yes, by "+e.Exemption)
		} else if e.NotExempt != "" {
			fact("Exempt", "no: "+e.NotExempt)
		}
		fact("Refused", e.Refusal)
		for _, note := range e.Notes {
			fact("Note", note)
		}
		tiers := render.NewTable("  TIER", "APPLIES", "WHY")
		for _, tier := range e.Tiers {
			tiers.Add("  "+tier.Name, map[bool]string{true: "yes", false: "no"}[tier.Applies], tier.Reason)
		}
		applied, skipped := render.NewTable("  LIMIT THAT APPLIES", "KEY", ">COST", "ALLOWANCE"), render.NewTable("  LIMIT THAT DOES NOT", "WHY")
		for _, limit := range e.Limits {
			if limit.Applies {
				applied.Add("  "+limit.Name, limit.Key, render.Count(limit.Cost), allowance(&limit))
			} else {
				skipped.Add("  "+limit.Name, limit.Reason)
			}
		}
		render.Tables(w, tiers, applied, skipped)
	}
}

func allowance(limit *rules.LimitExplanation) string {
	text := render.Count(limit.Limit)
	switch {
	case limit.Calendar != nil:
		text += fmt.Sprintf(" per %s in %s", strings.ToLower(string(limit.Calendar.Period)), limit.Calendar.TimeZone)
	case limit.Algorithm == wire.Concurrency:
		text += " at once"
	default:
		text += " per " + render.Span(time.Duration(limit.WindowMs)*time.Millisecond)
	}
	if limit.Burst != 0 && limit.Burst != limit.Limit {
		text += ", burst " + render.Count(limit.Burst)
	}
	if text += ", " + string(limit.Algorithm); limit.Mode == wire.ModeShadow {
		text += ", Shadow"
	}
	return text
}
