package match

import (
	"regexp"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// pathPattern is a match's path, pathPrefix or pathRegex.
type pathPattern struct {
	segments []string
	prefix   bool
	regex    *regexp.Regexp
	side     Side
}

func newPathPattern(m *wire.Match, side Side) (*pathPattern, error) {
	pattern := &pathPattern{side: side, prefix: m.PathPrefix != ""}
	switch {
	case m.PathRegex != "":
		var err error
		pattern.regex, err = compileRegex(m.PathRegex, side == Restricts)
		return pattern, err
	case m.Path == "" && m.PathPrefix == "":
		return nil, nil
	}
	pattern.segments = strings.FieldsFunc(readAs(m.Path+m.PathPrefix, keepAuthority), func(r rune) bool { return r == '/' })
	return pattern, nil
}

// matches leaves the path parameters of a successful match in the view.
func (p *pathPattern) matches(v *View, path string) bool {
	v.params = v.params[:0]
	if p.regex != nil {
		return p.matchesRegex(v, path) || path != "/" && p.matchesRegex(v, path+"/")
	}
	rest := path[1:]
	for _, want := range p.segments {
		var segment string
		segment, rest, _ = strings.Cut(rest, "/")
		switch {
		case segment == "":
			return false
		case !p.prefix && want[0] == '{' && want[len(want)-1] == '}':
			v.params = append(v.params, Attribute{want[1 : len(want)-1], segment})
		case segment != want && (p.side == Grants || !strings.EqualFold(segment, want)):
			return false
		}
	}
	return p.prefix || rest == ""
}

func (p *pathPattern) matchesRegex(v *View, path string) bool {
	if p.regex.NumSubexp() == 0 {
		return p.regex.MatchString(path)
	}
	groups := p.regex.FindStringSubmatch(path)
	for i, value := range groups {
		if name := p.regex.SubexpNames()[i]; name != "" {
			v.params = append(v.params, Attribute{name, value})
		}
	}
	return groups != nil
}
