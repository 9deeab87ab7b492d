// Package accesslog reads the access logs of web servers and gateways as one stream of requests
// in time order, with bounded memory.
package accesslog

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Field is something that a log may say about a request. Beside the constants, it is a prefix
// followed by a name in lower case, such as "header.x-api-key".
type Field string

// The fields without a name.
const (
	Time     Field = "time"
	IP       Field = "ip"
	Request  Field = "request"
	Method   Field = "method"
	Path     Field = "path"
	Query    Field = "query"
	Host     Field = "host"
	Status   Field = "status"
	Duration Field = "duration"
	Consumer Field = "consumer"
	Cost     Field = "cost"
)

// The prefixes of fields with a name.
const (
	Header         = "header."
	ResponseHeader = "response-header."
	Cookie         = "cookie."
	Claim          = "claim."
	Attribute      = "attribute."
)

// basics are read from every line, into the slots of the same order.
var basics = []Field{Time, IP, Request, Method, Path, Query, Host, Status, Duration}

const (
	slotTime = iota
	slotIP
	slotRequest
	slotMethod
	slotPath
	slotQuery
	slotHost
	slotStatus
	slotDuration
	slotExtra
)

// Named returns the field for a prefix and a name.
func Named(prefix, name string) Field { return Field(prefix + strings.ToLower(name)) }

// ParseField checks a field's name as a user typed it.
func ParseField(text string) (Field, error) {
	field := Field(strings.ToLower(strings.TrimSpace(text)))
	if slices.Contains(basics, field) || field == Consumer || field == Cost {
		return field, nil
	}
	for _, prefix := range []string{Header, ResponseHeader, Cookie, Claim, Attribute} {
		if name, ok := strings.CutPrefix(string(field), prefix); ok && name != "" {
			return field, nil
		}
	}
	return "", fmt.Errorf("%q is not a field: use time, ip, request, method, path, query, host, status, duration, "+
		"consumer, cost, header.NAME, response-header.NAME, cookie.NAME, claim.NAME or attribute.NAME", text)
}

// Entry is one request. What the log does not say is zero.
type Entry struct {
	// Time is when the request arrived, as nearly as the log tells.
	Time              time.Time
	Peer              netip.Addr
	Method, Host, URI string
	Status            int
	Duration          time.Duration
	// Extra has a value for each of Options.Extra.
	Extra []string

	size int
}

// detach copies an entry's text out of its line, which is many times larger and need not be held.
func (e *Entry) detach() {
	texts := append(make([]*string, 0, 8), &e.Method, &e.Host, &e.URI)
	for i := range e.Extra {
		texts = append(texts, &e.Extra[i])
	}
	for _, text := range texts {
		*text = strings.Clone(*text)
		e.size += len(*text)
	}
}

// record is a line's values before they are understood.
type record struct {
	values []string
	// logged marks the slots that the line has a place for, even if that is empty.
	logged []bool
	// loggedAtEnd says that the time is that of the response.
	loggedAtEnd bool
	// unit is that of a duration given as a bare number, or zero if it is not known.
	unit time.Duration
}

func (r *record) reset() {
	clear(r.values)
	clear(r.logged)
	r.loggedAtEnd, r.unit = false, 0
}

func (r *record) set(slot int, value string) {
	switch value {
	case "REDACTED": // Caddy and Traefik hide credentials so. Every client would share that key.
		return
	case "-":
		value = ""
	}
	r.values[slot], r.logged[slot] = value, true
}

// interpreter turns records into entries. Its errors quote no value that could be a credential.
type interpreter struct {
	options *Options
	// A busy log repeats each time on many lines.
	lastText string
	lastTime time.Time
	layout   int
}

func (in *interpreter) entry(r *record) (entry Entry, err error) {
	if entry.Time, err = in.time(r.values[slotTime]); err != nil {
		return entry, err
	}
	if err := readTarget(r, &entry); err != nil {
		return entry, err
	}
	if entry.Peer, err = in.readPeer(r); err != nil {
		return entry, err
	}
	r.logged[slotIP] = entry.Peer.IsValid() // in a log without one address, all clients would count as one
	if text := r.values[slotStatus]; text != "" {
		status, err := strconv.ParseFloat(text, 64)
		if err != nil || !(status >= 0 && status <= 999) {
			return entry, errors.New("the status is not a number from 0 to 999")
		}
		entry.Status = int(status)
	}
	if err := in.readDuration(r, &entry); err != nil {
		return entry, err
	}
	if len(r.values) > slotExtra {
		entry.Extra = slices.Clone(r.values[slotExtra:])
	}
	return entry, nil
}

func readTarget(r *record, entry *Entry) error {
	entry.Method, entry.Host, entry.URI = r.values[slotMethod], r.values[slotHost], r.values[slotPath]
	if line := r.values[slotRequest]; line != "" {
		method, target, _ := strings.Cut(line, " ")
		if end := strings.LastIndex(target, " HTTP/"); end >= 0 {
			target = target[:end]
		}
		if entry.Method == "" && target != "" {
			entry.Method, r.logged[slotMethod] = method, true
		}
		// Beside a request line, a path is often nginx's $uri, which has lost its query.
		if entry.URI == "" || (strings.Contains(target, "?") && strings.HasPrefix(target, entry.URI)) {
			entry.URI, r.logged[slotPath] = strings.TrimSpace(target), true
		}
		r.logged[slotQuery] = true
	}
	if entry.URI == "" && (r.logged[slotPath] || r.logged[slotRequest]) {
		return errors.New("it holds no HTTP request")
	}
	if !strings.HasPrefix(entry.URI, "/") {
		if _, rest, absolute := strings.Cut(entry.URI, "://"); absolute {
			end := strings.IndexAny(rest+"/", "/?")
			entry.Host, entry.URI, r.logged[slotHost] = rest[:end], "/"+strings.TrimPrefix(rest[end:], "/"), true
		}
	}
	if strings.Contains(entry.URI, "?") {
		r.logged[slotQuery] = true
	} else if query := r.values[slotQuery]; query != "" {
		entry.URI += "?" + strings.TrimPrefix(query, "?")
	}
	if !r.logged[slotPath] && !r.logged[slotIP] && !r.logged[slotMethod] {
		return errors.New("it has no address, method or path; name them with --field ip=NAME and --field path=NAME")
	}
	return nil
}

// readPeer takes the last of a list of addresses, which no client can choose. The others are what
// that peer forwarded, for the policy's trustedProxies to judge.
func (in *interpreter) readPeer(r *record) (netip.Addr, error) {
	text := r.values[slotIP]
	comma := strings.LastIndexByte(text, ',')
	if i := slices.Index(in.options.Extra, forwardedFor); comma >= 0 && i >= 0 && r.values[slotExtra+i] == "" {
		r.set(slotExtra+i, text[:comma])
	}
	return parseAddr(text[comma+1:])
}

func parseAddr(text string) (netip.Addr, error) {
	if text = strings.TrimSpace(text); text == "" || text == "unix:" || text == "@" {
		return netip.Addr{}, nil
	}
	if addr, err := netip.ParseAddr(strings.Trim(text, "[]")); err == nil {
		return addr, nil
	}
	if addr, err := netip.ParseAddrPort(text); err == nil {
		return addr.Addr(), nil
	}
	return netip.Addr{}, errors.New("the client is not an IP address")
}

func (in *interpreter) readDuration(r *record, entry *Entry) error {
	text, unit := r.values[slotDuration], r.unit
	if in.options.DurationUnit != 0 {
		unit = in.options.DurationUnit
	}
	if text == "" {
		r.logged[slotDuration] = false
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		duration, err := time.ParseDuration(text)
		if err != nil {
			return errors.New("the duration is not a number, with or without a unit")
		}
		number, unit = float64(duration), time.Nanosecond
	case unit == 0: // seconds, milliseconds and nanoseconds are all in use
		r.logged[slotDuration] = false
		return nil
	}
	if number *= float64(unit); !(number >= 0 && number < float64(366*24*time.Hour)) {
		return errors.New("the duration is negative or longer than a year; check --duration-unit")
	}
	entry.Duration = time.Duration(math.Round(number))
	if r.loggedAtEnd && entry.Time.Nanosecond() == 0 && !strings.Contains(r.values[slotTime], ".") {
		entry.Time = entry.Time.Add(-entry.Duration.Truncate(time.Second))
	} else if r.loggedAtEnd {
		entry.Time = entry.Time.Add(-entry.Duration)
	}
	return nil
}
