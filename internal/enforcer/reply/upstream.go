package reply

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/wire"
)

// ietfState is the field that has all of a balance. Like the names below, it is spelt as in an http.Header.
const ietfState = "Ratelimit"

// separate is a style that has a header for each figure.
type separate struct{ remaining, reset string }

// The styles in which an upstream may state its own limit, besides the IETF's. Headgate writes only the first.
var (
	xRateLimit  = separate{"X-Ratelimit-Remaining", "X-Ratelimit-Reset"}
	otherStyles = []separate{{"Ratelimit-Remaining", "Ratelimit-Reset"}, {"X-Rate-Limit-Remaining", "X-Rate-Limit-Reset"}}
)

// The headers of a style that Headgate writes. They describe one limit, and so go together.
var (
	xRateLimitNames = []string{xRateLimit.remaining, xRateLimit.reset, "X-Ratelimit-Limit"}
	ietfNames       = []string{ietfState, "Ratelimit-Policy"}
)

// Merge puts an admitted request's headers on the upstream's response.
func Merge(header http.Header, status int, d *enforcer.Decision) {
	setBalance(header, status, d)
	for _, h := range appendCORS(nil, d) {
		addToList(header, h)
	}
}

// balanceNames are the fields from which setBalance reads an upstream's own limit.
var balanceNames = func() []string {
	names := []string{xRateLimit.remaining, ietfState}
	for _, style := range otherStyles {
		names = append(names, style.remaining)
	}
	return names
}()

// Usual returns the fields that Merge sets on any response that is not a 429 and has none of the fields in unless.
func Usual(d *enforcer.Decision) (header http.Header, unless []string) {
	header, unless = http.Header{}, slices.Clip(balanceNames)
	Merge(header, http.StatusOK, d)
	for _, h := range appendCORS(nil, d) {
		unless = append(unless, h.Name)
	}
	return header, unless
}

// setBalance leaves the upstream's own rate limit headers if its limit is the tighter one.
func setBalance(header http.Header, status int, d *enforcer.Decision) {
	if d.Response == nil || d.Response.Headers == wire.HeadersNone {
		return
	}
	ours, names := balance{true, float64(d.Remaining), d.Reset}, ietfNames
	alike, unlike := readIETF(header), xRateLimit.read(header, d.At)
	if d.Response.Headers == wire.HeadersXRateLimit {
		alike, unlike, names = unlike, alike, xRateLimitNames
	}
	for _, style := range otherStyles {
		unlike = unlike.or(style.read(header, d.At))
	}
	if age := header["Age"]; age != nil && age[0] != "0" { // a cache has kept these figures
		alike, unlike = balance{}, balance{}
	}
	if status == http.StatusTooManyRequests {
		alike.remaining, unlike = 0, balance{true, 0, max(unlike.reset, readWait(header.Get("Retry-After"), d.At))}
	}
	if alike.tighterThan(ours) && (alike.remaining < 1 || !unlike.spent()) {
		return
	}
	for _, name := range names {
		delete(header, name)
	}
	var room [3]Header
	headers := appendBalance(room[:0], d)
	// Under other names a figure may be in another unit, but none left is the same in all.
	if unlike.spent() && unlike.tighterThan(ours) {
		headers = appendSpent(room[:0], d, unlike.reset)
	}
	for _, h := range headers {
		header.Set(h.Name, h.Value)
	}
}

// appendSpent says in the policy's style that the upstream has nothing left. The reset may be unknown.
func appendSpent(headers []Header, d *enforcer.Decision, reset time.Duration) []Header {
	if d.Response.Headers == wire.HeadersXRateLimit {
		if headers = append(headers, Header{"X-RateLimit-Remaining", "0"}); reset > 0 {
			headers = append(headers, resetHeader(d.At.Add(reset)))
		}
		return headers
	}
	remaining, window := ietfParameters(d.Response)
	state := `"upstream"` + remaining + "0"
	if reset > 0 {
		state += window + digits(Seconds(reset))
	}
	return append(headers, Header{"RateLimit", state})
}

// balance is what a response says is left of a limit.
type balance struct {
	stated    bool
	remaining float64
	reset     time.Duration
}

func (b balance) spent() bool { return b.stated && b.remaining < 1 }

func (b balance) tighterThan(other balance) bool {
	return b.stated && (!other.stated || b.remaining < other.remaining || b.remaining == other.remaining && b.reset > other.reset)
}

// or returns the tighter of the two.
func (b balance) or(other balance) balance {
	if other.tighterThan(b) {
		return other
	}
	return b
}

func (s separate) read(header http.Header, now time.Time) (tightest balance) {
	for _, line := range header[s.remaining] {
		for text := range strings.SplitSeq(line, ",") {
			remaining, ok := readFigure(text)
			tightest = tightest.or(balance{ok, remaining, readWait(header.Get(s.reset), now)})
		}
	}
	return tightest
}

// readIETF reads the RateLimit field of any draft.
func readIETF(header http.Header) (tightest balance) {
	for _, line := range header[ietfState] {
		for item := range strings.SplitSeq(line, ",") {
			var b balance
			for parameter := range strings.SplitSeq(item, ";") {
				switch name, value, _ := strings.Cut(strings.TrimSpace(parameter), "="); name {
				case "r", "a", "remaining":
					b.remaining, b.stated = readFigure(value)
				case "t", "w":
					seconds, _ := readFigure(value)
					b.reset = time.Duration(seconds * float64(time.Second))
				}
			}
			tightest = tightest.or(b)
		}
	}
	return tightest
}

// readFigure passes over a negative number, with which some servers say that they have no limit.
func readFigure(text string) (float64, bool) {
	figure, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(figure >= 0) {
		return 0, false
	}
	return figure, true
}

// epochFloor parts a Unix time from a number of seconds to wait: it is in 2001, or 31 years.
const epochFloor = 1e9

// readWait reads seconds from now, a Unix time in seconds or milliseconds, or a date. It gives zero
// for anything else.
func readWait(text string, now time.Time) time.Duration {
	seconds, ok := readFigure(text)
	if !ok {
		if date, err := http.ParseTime(text); err == nil {
			return max(date.Sub(now), 0)
		}
	}
	if seconds >= 1000*epochFloor {
		seconds /= 1000
	}
	if seconds >= epochFloor {
		return max(time.Unix(int64(seconds), 0).Sub(now), 0)
	}
	return time.Duration(seconds * float64(time.Second))
}
