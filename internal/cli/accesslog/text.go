package accesslog

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"
)

// forwardedFor is the header in which proxies list a client's addresses.
const forwardedFor Field = Header + "x-forwarded-for"

// A layout says in which column a server writes each field, counted from one.
type layout map[Field]int

var (
	// The common format ends after the seventh column. The tenth is from nginx's stock "main" format.
	combinedLayout = layout{IP: 1, Time: 4, Request: 5, Status: 6, Header + "referer": 8, Header + "user-agent": 9, forwardedFor: 10}
	// Envoy's default format has no peer, but Envoy appends that to X-Forwarded-For.
	envoyLayout = layout{Time: 1, Request: 2, Status: 3, Duration: 7, IP: 9, Header + "user-agent": 10, Host: 12}
	istioLayout = layout{Time: 1, Request: 2, Status: 3, Duration: 10, forwardedFor: 12, Header + "user-agent": 13, Host: 15, IP: 20}
)

const fewestColumns = 7

var errFormat = errors.New("it is not in the common, combined or Envoy's log format, nor one JSON object")

// textFormat reads the formats that have columns, with any further ones.
type textFormat struct {
	// Each of these has each slot's column, or zero.
	combined, envoy, istio []int
	// guessed is the slot that takes its column only when that looks like addresses, or -1.
	guessed int
	cells   []string
}

func newTextFormat(fields []Field, names map[Field]string) *textFormat {
	columns := func(l layout) (bySlot []int) {
		for _, field := range fields {
			column := l[field]
			if name, ok := names[field]; ok {
				column, _ = strconv.Atoi(name) // any other name is for JSON lines
			}
			bySlot = append(bySlot, column)
		}
		return bySlot
	}
	format := &textFormat{combined: columns(combinedLayout), envoy: columns(envoyLayout), istio: columns(istioLayout), guessed: -1}
	if names[forwardedFor] == "" {
		format.guessed = slices.Index(fields, forwardedFor)
	}
	return format
}

func (f *textFormat) read(line string, r *record) error {
	// The time ends where the request begins, and no client's text comes before that unescaped.
	end := strings.Index(line, `] "`)
	start := strings.LastIndexByte(line[:max(end, 0)], '[')
	if start < 0 {
		return errFormat
	}
	f.cells = f.cells[:0]
	isEnvoy := start == 0
	if !isEnvoy {
		f.splitClient(line[:start], r)
	}
	f.cells = append(f.cells, line[start+1:end])
	if !f.split(line[end+2:], !isEnvoy) {
		return errFormat
	}
	columns := f.combined
	if isEnvoy {
		columns, r.unit = f.envoy, time.Millisecond
		if _, err := strconv.Atoi(f.cells[envoyLayout[Duration]-1]); err != nil {
			columns = f.istio
		}
	}
	for slot, column := range columns {
		if column >= 1 && column <= len(f.cells) && (slot != f.guessed || listsAddresses(f.cells[column-1])) {
			r.set(slot, f.cells[column-1])
		}
	}
	return nil
}

// splitClient reads the three columns before the time, and the virtual host that Apache may put first.
func (f *textFormat) splitClient(text string, r *record) {
	client, rest := cutList(text)
	identity, user, _ := strings.Cut(strings.TrimSpace(rest), " ")
	if identity != "-" && strings.Contains(user, " ") && listsAddresses(identity) {
		r.set(slotHost, client)
		client = identity
		identity, user, _ = strings.Cut(user, " ")
	}
	f.cells = append(f.cells, client, identity, user)
}

// cutList cuts at the first space that follows no comma: Traefik's client is all of X-Forwarded-For.
func cutList(text string) (list, rest string) {
	for i := 1; i < len(text); i++ {
		if text[i] == ' ' && text[i-1] != ',' {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

// split adds the columns after the time, and reports whether the line is whole.
func (f *textFormat) split(text string, escaped bool) bool {
	for ; text != ""; text = strings.TrimLeft(text, " \t") {
		cell, rest, ok := cutCell(text, escaped)
		if !ok {
			return false
		}
		f.cells, text = append(f.cells, cell), rest
	}
	return len(f.cells) >= fewestColumns
}

func cutCell(text string, escaped bool) (cell, rest string, ok bool) {
	switch text[0] {
	case '[':
		return strings.Cut(text[1:], "]")
	case '"':
		if !escaped { // Envoy writes a client's quotes as they are
			if cell, rest, ok = strings.Cut(text[1:], `" `); !ok {
				cell, ok = strings.CutSuffix(cell, `"`)
			}
			return cell, rest, ok
		}
		if cell, rest, ok = strings.Cut(text[1:], `"`); !strings.Contains(cell, `\`) {
			return cell, rest, ok
		}
		return cutEscaped(text[1:])
	}
	if end := strings.IndexAny(text, " \t"); end >= 0 {
		return text[:end], text[end:], true
	}
	return text, "", true
}

// cutEscaped reads up to the closing quote, and undoes nginx's \x22 and Apache's \".
func cutEscaped(text string) (cell, rest string, ok bool) {
	var out []byte
	for text != "" && text[0] != '"' {
		char, tail := rune(text[0]), text[1:]
		if char == '\\' {
			if value, wide, after, err := strconv.UnquoteChar(text, '"'); err == nil && !wide {
				char, tail = value, after
			}
		}
		out, text = append(out, byte(char)), tail
	}
	rest, ok = strings.CutPrefix(text, `"`)
	return string(out), rest, ok
}

func listsAddresses(text string) bool {
	addr, err := parseAddr(text[strings.LastIndexByte(text, ',')+1:])
	return text == "-" || (err == nil && addr.IsValid())
}

// trimCollector removes what "kubectl logs --prefix --timestamps" and container runtimes put
// before a line.
func trimCollector(line string) string {
	if strings.HasPrefix(line, "[pod/") {
		_, line, _ = strings.Cut(line, "] ")
	}
	if len(line) > 20 && line[4] == '-' && line[10] == 'T' && line[13] == ':' {
		_, line, _ = strings.Cut(line, " ")
		line = strings.TrimPrefix(strings.TrimPrefix(line, "stdout F "), "stderr F ")
	}
	return line
}
