package reply

import (
	"bufio"
	"maps"
	"net/http"
	"net/textproto"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

// parse reads header lines that are joined by " | ".
func parse(t *testing.T, lines string) http.Header {
	t.Helper()
	header, err := textproto.NewReader(bufio.NewReader(strings.NewReader(strings.ReplaceAll(lines, " | ", "\n") + "\n\n"))).ReadMIMEHeader()
	if err != nil {
		t.Fatal(err)
	}
	return http.Header(header)
}

// merge also checks that Usual says the same as Merge, if it says anything of this response.
func merge(t *testing.T, header http.Header, status int, d *enforcer.Decision) {
	t.Helper()
	usual, unless := Usual(d)
	applies := status != http.StatusTooManyRequests && !slices.ContainsFunc(unless, func(name string) bool { return header[name] != nil })
	foreseen := header.Clone()
	maps.Copy(foreseen, usual)
	if Merge(header, status, d); applies && !cmp.Equal(foreseen, header) {
		t.Errorf("Usual gives %v, and Merge %v", foreseen, header)
	}
}

func TestTheClientSeesTheTighterOfTwoLimits(t *testing.T) {
	const (
		x, ietf   = wire.HeadersXRateLimit, wire.HeadersIETFDraft11
		ours      = "X-RateLimit-Limit: 1000 | X-RateLimit-Remaining: 50 | X-RateLimit-Reset: 1800000060"
		oursIETF  = `RateLimit-Policy: "l";q=1000;w=60 | RateLimit: "l";r=50;t=60`
		spent     = "X-RateLimit-Remaining: 0 | X-RateLimit-Reset: 1800000030"
		unchanged = ""
	)
	for _, test := range []struct {
		style          wire.HeaderStyle
		status         int
		upstream, want string // a want that starts with " | " is added to the upstream's
	}{
		{x, 429, "X-RateLimit-Remaining: 0 | Retry-After: 30", unchanged},
		{x, 429, "X-RateLimit-Limit: 90 | X-RateLimit-Remaining: 70", unchanged},
		{x, 200, "X-RateLimit-Limit: 60 | X-RateLimit-Remaining: 49.0 | X-RateLimit-Reset: 3", unchanged},
		{x, 200, "X-RateLimit-Remaining: 900, 7", unchanged},
		{x, 200, "X-RateLimit-Limit: 60 | X-RateLimit-Remaining: 51 | X-RateLimit-Reset: 3", ours},
		{x, 200, "X-RateLimit-Remaining: 50 | X-RateLimit-Reset: 61", unchanged},
		{x, 200, "X-RateLimit-Remaining: 50 | X-RateLimit-Reset: 1800000059000", ours},
		{x, 200, "X-RateLimit-Remaining: -1", ours},
		{x, 200, "X-RateLimit-Remaining: NaN", ours},
		{x, 200, "X-RateLimit-Remaining: 0 | Age: 40", ours + " | Age: 40"},
		{x, 429, "Retry-After: 30", " | " + spent},
		{x, 429, "Retry-After: Fri, 15 Jan 2027 08:00:30 GMT", " | " + spent},
		{x, 429, "Server: any", " | X-RateLimit-Remaining: 0"},
		{x, 200, "X-RateLimit-Limit: 5 | X-RateLimit-Reset: 3", ours},
		{ietf, 200, `RateLimit-Policy: "theirs";q=99`, oursIETF},
		{x, 503, "Retry-After: 30", " | " + ours},
		{x, 200, `RateLimit: "day";r=9;t=900, "minute"; a=0; w=30`, " | " + spent},
		{x, 200, "RateLimit-Remaining: 0 | RateLimit-Reset: 30", " | " + spent},
		{x, 200, "X-Rate-Limit-Remaining: 0 | X-Rate-Limit-Reset: 1800000030", " | " + spent},
		{x, 200, "RateLimit: limit=10, remaining=0", " | X-RateLimit-Remaining: 0"},
		{x, 200, `RateLimit: "bytes";r=9`, " | " + ours},
		{ietf, 200, `RateLimit: "theirs";r=9;t=5`, unchanged},
		{ietf, 200, `RateLimit-Policy: "theirs";q=99 | RateLimit: "theirs";r=90;t=5`, oursIETF},
		{ietf, 429, spent, ` | RateLimit: "upstream";r=0;t=30`},
		{wire.HeadersIETFDraft12, 429, spent, ` | RateLimit: "upstream";a=0;w=30`},
		{wire.HeadersNone, 200, "X-RateLimit-Remaining: 900", unchanged},
	} {
		header := parse(t, test.upstream)
		merge(t, header, test.status, &enforcer.Decision{
			LimitName: "l", Limit: 1000, Remaining: 50, Window: time.Minute, Reset: time.Minute,
			At: time.Unix(1_800_000_000, 0), Response: &wire.Response{Headers: test.style},
		})
		if test.want == unchanged || strings.HasPrefix(test.want, " | ") {
			test.want = test.upstream + test.want
		}
		if diff := cmp.Diff(parse(t, test.want), header); diff != "" {
			t.Errorf("%s on a %d with %s:\n%s", test.style, test.status, test.upstream, diff)
		}
	}
}

func TestAnUpstreamsResponseGainsNoOriginAndKeepsItsLists(t *testing.T) {
	listed := rules.CORS{Origin: "https://app.example.com", Credentials: true, Varies: true}
	for _, test := range []struct {
		cors           rules.CORS
		upstream, want string
	}{
		{listed, "Server: any", "Server: any | Vary: Origin | Access-Control-Expose-Headers: " + exposed},
		{
			listed, "Access-Control-Allow-Origin: * | Access-Control-Expose-Headers: ETag,retry-after | Vary: Accept | Vary: origin",
			"Access-Control-Allow-Origin: * | Access-Control-Expose-Headers: ETag,retry-after" + strings.TrimPrefix(exposed, "Retry-After") + " | Vary: Accept, origin",
		},
		{rules.CORS{Varies: true}, "Vary: Accept", "Vary: Accept, Origin"},
		{rules.CORS{Varies: true}, "Vary: *", "Vary: *"},
		{rules.CORS{}, "Vary: Accept", "Vary: Accept"},
	} {
		header := parse(t, test.upstream)
		merge(t, header, http.StatusOK, &enforcer.Decision{CORS: test.cors})
		if diff := cmp.Diff(parse(t, test.want), header); diff != "" {
			t.Errorf("%+v with %s:\n%s", test.cors, test.upstream, diff)
		}
	}
}
