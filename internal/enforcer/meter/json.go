package meter

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
)

// maxText is the longest member name or number that is kept to be looked at.
const maxText = 2048

var errNotJSON = errors.New("the body is not JSON")

// scanner walks JSON in constant memory. encoding/json cannot: it holds each string whole, and
// one may be an image. It recurses only along the pointers, and checks no more than it must.
type scanner struct {
	in   io.ByteScanner
	text []byte
}

// values notes the numbers in a series of JSON values, until its input fails or ends.
func (s *scanner) values(root *field) error {
	for {
		first, err := s.next()
		if err != nil {
			return err
		}
		if first != '{' && first != '[' {
			return errNotJSON
		}
		if err := s.value(first, root); err != nil {
			return err
		}
	}
}

// value reads the rest of a value, at a field or, if no pointer leads here, at nil.
func (s *scanner) value(first byte, at *field) error {
	var err error
	switch {
	case first == '"':
		err = s.quoted(at != nil) // Protocol Buffers write 64-bit numbers as strings
	case first != '{' && first != '[':
		err = s.bare(first)
	case at == nil || at.children == nil:
		return s.skipNested()
	case first == '{':
		return s.object(at)
	default:
		return s.array(at)
	}
	if err == nil && at != nil && len(s.text) <= maxText {
		at.note(string(s.text))
	}
	return err
}

func (s *scanner) object(at *field) error {
	return s.items('}', func(_ int, first byte) error {
		if first != '"' {
			return errNotJSON
		}
		if err := s.quoted(true); err != nil {
			return err
		}
		member := s.member(at)
		colon, err := s.next()
		if err != nil {
			return err
		}
		if colon != ':' {
			return errNotJSON
		}
		if first, err = s.next(); err != nil {
			return err
		}
		return s.value(first, member)
	})
}

func (s *scanner) array(at *field) error {
	return s.items(']', func(index int, first byte) error {
		return s.value(first, at.children[strconv.Itoa(index)])
	})
}

// items calls read with the first byte of each item of an object or array.
func (s *scanner) items(closing byte, read func(index int, first byte) error) error {
	for index := 0; ; {
		first, err := s.next()
		switch {
		case err != nil || first == closing:
			return err
		case first == ',':
			index++
		default:
			if err := read(index, first); err != nil {
				return err
			}
		}
	}
}

// member returns the child that the text just read names, or nil.
func (s *scanner) member(of *field) *field {
	if bytes.IndexByte(s.text, '\\') < 0 {
		return of.children[string(s.text)]
	}
	var name string
	if json.Unmarshal([]byte(`"`+string(s.text)+`"`), &name) != nil {
		return nil
	}
	return of.children[name]
}

// skipNested reads to the end of an object or array.
func (s *scanner) skipNested() error {
	for depth := 1; depth > 0; {
		c, err := s.in.ReadByte()
		switch c {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			err = s.quoted(false)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// quoted reads to the end of a string, and leaves it in text, still escaped, if asked to.
func (s *scanner) quoted(keep bool) error {
	s.text = s.text[:0]
	for escaped := false; ; {
		c, err := s.in.ReadByte()
		if err != nil || c == '"' && !escaped {
			return err
		}
		escaped = c == '\\' && !escaped
		if keep && len(s.text) <= maxText {
			s.text = append(s.text, c)
		}
	}
}

// bare reads a number, true, false or null into text.
func (s *scanner) bare(first byte) error {
	s.text = append(s.text[:0], first)
	for {
		c, err := s.in.ReadByte()
		if err != nil {
			return err
		}
		if c == ',' || c == '}' || c == ']' || c <= ' ' {
			return s.in.UnreadByte()
		}
		if len(s.text) <= maxText {
			s.text = append(s.text, c)
		}
	}
}

// next returns the next byte that is not white space.
func (s *scanner) next() (byte, error) {
	for {
		if c, err := s.in.ReadByte(); err != nil || c > ' ' {
			return c, err
		}
	}
}
