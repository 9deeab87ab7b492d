package accesslog

import (
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// maxCachedNames bounds the names remembered, since clients choose the header names in a log.
const maxCachedNames = 4096

// jsonFormat reads one JSON object a line.
type jsonFormat struct {
	bindings map[string][]binding
	root     name
	cached   int
	// chosen has, for each slot, the binding that filled it on this line.
	chosen []*binding
}

// binding says that a name feeds a slot. The lowest rank with a value wins.
type binding struct {
	slot, rank int
	dialect
}

// name is a key at some depth of the objects, with what was worked out about it.
type name struct {
	key, folded string
	bindings    []binding
	// leads says that a name inside this one feeds a slot.
	leads    bool
	children map[string]*name
	// next came after this one on the last line. It nearly always does again, which saves a look-up.
	next *name
}

func newJSONFormat(fields []Field, names map[Field]string) *jsonFormat {
	format := &jsonFormat{bindings: map[string][]binding{}, chosen: make([]*binding, len(fields))}
	for slot, field := range fields {
		candidates := namesOf(field)
		if given, ok := names[field]; ok {
			candidates = []string{given}
		}
		for rank, candidate := range candidates {
			folded := fold(candidate)
			format.bindings[folded] = append(format.bindings[folded], binding{slot, rank, dialects[folded]})
		}
	}
	return format
}

func (f *jsonFormat) read(line string, r *record) error {
	if !gjson.Valid(line) {
		return errors.New("it is not one whole JSON object; a log needs one on each line")
	}
	if isCaddysOwn(line) {
		return errors.New("it is from Caddy's own log, not from its access log")
	}
	clear(f.chosen)
	f.walk(gjson.Parse(line), &f.root, r)
	if at := f.chosen[slotTime]; at != nil {
		r.loggedAtEnd, r.unit = at.loggedAtEnd, at.unit
	}
	if duration := f.chosen[slotDuration]; duration != nil && duration.unit != 0 {
		r.loggedAtEnd, r.unit = r.loggedAtEnd || duration.loggedAtEnd && r.unit == 0, duration.unit
	}
	return nil
}

// isCaddysOwn knows the lines that Caddy writes among its access log, about a request that it logs
// again or that went to its admin API.
func isCaddysOwn(line string) bool {
	_, logger, _ := strings.Cut(line[:min(len(line), 128)], `"logger":"`)
	return strings.HasPrefix(logger, "http.log.error") || strings.HasPrefix(logger, "http.handlers") || strings.HasPrefix(logger, "admin.api")
}

// fromCaddyConsole turns a line of Caddy's console format into the JSON that its default has.
func fromCaddyConsole(line string) string {
	head, fields, _ := strings.Cut(line, "\t{")
	if at, _, _ := strings.Cut(head, "\t"); fields != "" && strings.Contains(head, "\thttp.log.access") {
		return `{"ts":` + strconv.Quote(at) + "," + fields
	}
	return line
}

func (f *jsonFormat) walk(object gjson.Result, parent *name, r *record) {
	var child *name
	object.ForEach(func(key, value gjson.Result) bool {
		child = f.following(child, parent, key.Str)
		if value.IsObject() {
			if child.leads {
				f.walk(value, child, r)
			}
			return true
		}
		for i := range child.bindings {
			b, text := &child.bindings[i], scalar(value)
			earlier := f.chosen[b.slot]
			if earlier == nil || r.values[b.slot] == "" || (b.rank < earlier.rank && text != "" && text != "-") {
				f.chosen[b.slot] = b
				r.set(b.slot, text)
			}
		}
		return true
	})
}

// following is child, for a key that comes after the name before, which is nil for an object's first.
func (f *jsonFormat) following(before, parent *name, key string) *name {
	if before != nil && before.next != nil && before.next.key == key {
		return before.next
	}
	child := f.child(parent, key)
	if before != nil && f.cached < maxCachedNames {
		before.next = child
	}
	return child
}

func (f *jsonFormat) child(parent *name, key string) *name {
	if child, ok := parent.children[key]; ok {
		return child
	}
	child := &name{key: strings.Clone(key), folded: parent.folded + fold(key)}
	child.bindings = f.bindings[child.folded]
	for folded := range f.bindings {
		// A key of punctuation alone leads nowhere, or nesting it could go on without end.
		if child.folded != parent.folded && folded != child.folded && strings.HasPrefix(folded, child.folded) {
			child.leads = true
			break
		}
	}
	if f.cached < maxCachedNames {
		if parent.children == nil {
			parent.children = map[string]*name{}
		}
		parent.children[child.key] = child
		f.cached++
	}
	return child
}

// scalar returns a value as text. A list, as Caddy logs headers, is joined as HTTP joins them.
func scalar(value gjson.Result) string {
	switch {
	case value.Type == gjson.Number:
		return value.Raw
	case !value.IsArray():
		return strings.TrimSpace(value.String())
	}
	var joined string
	value.ForEach(func(_, item gjson.Result) bool {
		if joined != "" {
			joined += ", "
		}
		joined += item.String()
		return len(joined) < 8<<10
	})
	return joined
}
