package accesslog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine is the longest line, in bytes.
const maxLine = 1 << 20

// Input is one log, which may be compressed with gzip.
type Input struct {
	Name string
	io.Reader
}

// file is an input with its next entry.
type file struct {
	name    string
	scanner *bufio.Scanner
	line    int64
	head    Entry
}

func openFile(input Input) (*file, error) {
	buffered := bufio.NewReaderSize(input, 128<<10)
	var content io.Reader = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("reading %s as gzip: %w", input.Name, err)
		}
		content = unzipped
	}
	scanner := bufio.NewScanner(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(make([]byte, 64<<10), maxLine)
	return &file{name: input.Name, scanner: scanner}, nil
}

// advance moves a file's head to its next readable line. It returns io.EOF after the last.
func (r *Reader) advance(f *file) error {
	for f.scanner.Scan() {
		f.line++
		// A log that was truncated while open begins with NULs.
		line := strings.TrimSpace(strings.TrimLeft(f.scanner.Text(), "\x00"))
		if line == "" {
			continue
		}
		r.stats.Lines++
		var err error
		if f.head, err = r.parse(line); err == nil {
			return nil
		}
		r.stats.Unreadable.add(f, err.Error())
	}
	switch err := f.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%s:%d is longer than 1 MiB; a log needs one request on each line", f.name, f.line+1)
	case err != nil:
		return fmt.Errorf("reading %s after line %d: %w", f.name, f.line, err)
	}
	return io.EOF
}

func (r *Reader) parse(line string) (Entry, error) {
	if strings.Contains(line, "\r") {
		return Entry{}, errors.New("it has a carriage return inside; lines must end with LF or CRLF")
	}
	r.record.reset()
	read := r.text.read
	if line = fromCaddyConsole(trimCollector(line)); strings.HasPrefix(line, "{") {
		read = r.json.read
	}
	if err := read(line, &r.record); err != nil {
		return Entry{}, err
	}
	entry, err := r.interpreter.entry(&r.record)
	if err != nil {
		return Entry{}, err
	}
	for slot, logged := range r.record.logged {
		r.logged[slot] = r.logged[slot] || logged
	}
	entry.detach()
	r.fractions = r.fractions || entry.Time.Nanosecond() != 0
	return entry, nil
}
