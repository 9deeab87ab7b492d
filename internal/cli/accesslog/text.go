package accesslog

import (
	"errors"
	"strconv"
	"strings"
)

// The columns of the combined format, counted from one. The common format ends after the seventh.
const (
	columnIP        = 1
	columnUser      = 3
	columnTime      = 4
	columnRequest   = 5
	columnStatus    = 6
	columnBytes     = 7
	columnReferer   = 8
	columnUserAgent = 9
	columnForwarded = 10 // in nginx's stock "main" format
)

var defaultColumns = map[Field]int{
	IP: columnIP, Time: columnTime, Request: columnRequest, Status: columnStatus,
	Header + "referer": columnReferer, Header + "user-agent": columnUserAgent, Header + "x-forwarded-for": columnForwarded,
}

var errFormat = errors.New("it is neither in the common or combined log format nor one JSON object")

// textFormat reads the common and combined formats, with any further columns.
type textFormat struct {
	// columns has each slot's column, or zero.
	columns []int
	// guessed is the slot that takes columnForwarded only when that looks like addresses, or -1.
	guessed int
	cells   []string
}

func newTextFormat(fields []Field, names map[Field]string) *textFormat {
	format := &textFormat{columns: make([]int, len(fields)), guessed: -1}
	for slot, field := range fields {
		if name, ok := names[field]; ok {
			format.columns[slot], _ = strconv.Atoi(name) // any other name is for JSON lines
			continue
		}
		if format.columns[slot] = defaultColumns[field]; format.columns[slot] == columnForwarded {
			format.guessed = slot
		}
	}
	return format
}

func (f *textFormat) read(line string, r *record) error {
	host, ok := f.split(line)
	if !ok {
		return errFormat
	}
	if host != "" {
		r.set(slotHost, host)
	}
	for slot, column := range f.columns {
		if column < 1 || column > len(f.cells) || (slot == f.guessed && !listsAddresses(f.cells[column-1])) {
			continue
		}
		r.set(slot, f.cells[column-1])
	}
	return nil
}

// split fills f.cells, and returns the virtual host that Apache may put before the first column.
func (f *textFormat) split(line string) (host string, ok bool) {
	// The time ends where the request begins. Servers escape quotes, so no client can fake that.
	end := strings.Index(line, `] "`)
	start := strings.LastIndexByte(line[:max(end, 0)], '[')
	if start < 0 {
		return "", false
	}
	first, rest, _ := strings.Cut(line[:start], " ")
	second, user, _ := strings.Cut(strings.TrimSpace(rest), " ")
	if second != "-" && strings.Contains(user, " ") && listsAddresses(second) {
		host, first = first, second
		second, user, _ = strings.Cut(user, " ")
	}
	f.cells = append(f.cells[:0], first, second, user, line[start+1:end])
	for rest = line[end+2:]; rest != ""; rest = strings.TrimLeft(rest, " \t") {
		var cell string
		if cell, rest, ok = cutCell(rest); !ok {
			return "", false
		}
		f.cells = append(f.cells, cell)
	}
	return host, len(f.cells) >= columnBytes
}

func cutCell(text string) (cell, rest string, ok bool) {
	switch text[0] {
	case '[':
		return strings.Cut(text[1:], "]")
	case '"':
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
	addr, err := parseAddr(strings.TrimSpace(text[strings.LastIndexByte(text, ',')+1:]))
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
