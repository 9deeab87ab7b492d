package meter

import (
	"slices"
	"strings"
)

// envelopes are the members in which streams wrap what a plain response has at the top:
// Anthropic's message_start, and the events of OpenAI's Responses API.
var envelopes = []string{"message", "response"}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// field is a place in a JSON document that a pointer leads to or through.
type field struct {
	highest
	children map[string]*field
}

// add returns the fields that the pointers lead to, each once. In an event stream, a pointer
// with an envelope and one without lead to the same field.
func (f *field) add(pointers []string, events bool) []*field {
	var fields []*field
	for _, pointer := range pointers {
		names := strings.Split(pointer, "/")[1:]
		if events && len(names) > 1 && slices.Contains(envelopes, names[0]) {
			names = names[1:]
		}
		end := f
		for _, name := range names {
			end = end.child(unescapePointer.Replace(name))
		}
		if !slices.Contains(fields, end) {
			fields = append(fields, end)
		}
	}
	return fields
}

// addEnvelopes makes every field reachable through an envelope too.
func (f *field) addEnvelopes() {
	inside := map[string]*field{}
	for name, child := range f.children {
		if !slices.Contains(envelopes, name) {
			inside[name] = child
		}
	}
	for _, envelope := range envelopes {
		for name, child := range inside {
			f.child(envelope).adopt(name, child)
		}
	}
}

func (f *field) child(name string) *field {
	f.adopt(name, &field{})
	return f.children[name]
}

// adopt makes child the field under name, unless there is one.
func (f *field) adopt(name string, child *field) {
	if f.children == nil {
		f.children = map[string]*field{}
	}
	if f.children[name] == nil {
		f.children[name] = child
	}
}
