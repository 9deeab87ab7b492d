// Package meter reads what a response says it cost, from a header, a trailer, JSON or an event
// stream. It sees each piece of the body once, as it passes, and keeps none.
package meter

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"math"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// NoCost stands for a response that named no cost.
const NoCost = -1

// Meter measures one response for several limits. It is not safe for concurrent use.
type Meter struct {
	costs  []*wire.ResponseCost
	header http.Header
	// fields has, for each of costs, the places in the body whose figures add up to it.
	fields [][]*field

	// The decompressors pull their input, so the parser runs as a coroutine: Write leaves a piece
	// in pending and resumes it, and it yields when it has used the piece up.
	pending []byte
	resume  func() (struct{}, bool)
	stop    func()

	ended bool
	err   error
}

// New returns a meter for a response with the given header. Close it after use.
func New(costs []*wire.ResponseCost, header http.Header) *Meter {
	m := &Meter{costs: costs, header: header, fields: make([][]*field, len(costs))}
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	events := mediaType == "text/event-stream"
	root := &field{}
	for i, cost := range costs {
		m.fields[i] = root.add(cost.JSONPointers, events)
	}
	if len(root.children) == 0 {
		return m
	}
	if events {
		root.addEnvelopes()
	}
	m.resume, m.stop = iter.Pull(func(yield func(struct{}) bool) {
		m.err = m.parse(&feed{meter: m, yield: yield}, root, events)
	})
	return m
}

func (m *Meter) parse(raw *feed, root *field, events bool) error {
	decoded, err := decode(raw, m.header.Get("Content-Encoding"))
	if err != nil {
		return err
	}
	defer decoded.Close()
	body := bufio.NewReader(&bounded{decoded: decoded, raw: raw})
	if events {
		return scanEvents(body, root, func() { m.ended = true })
	}
	return (&scanner{in: body}).values(root)
}

// Write reads the next piece of the body, as it was sent.
func (m *Meter) Write(piece []byte) {
	if m.resume != nil && len(piece) > 0 {
		m.pending = piece
		m.resume()
		m.pending = nil
	}
}

// Done reports whether an event stream has announced its end and every cost is known. Clients
// stop reading at that event, so the charge should not wait for the end of the body.
func (m *Meter) Done() bool {
	if !m.ended {
		return false
	}
	for i := range m.costs {
		if m.cost(i, nil) == NoCost {
			return false
		}
	}
	return true
}

// Close ends the body, and returns each cost, or NoCost where the response named none.
// An error says why the body could not be read through; the costs then stand for the part that was.
func (m *Meter) Close(trailer http.Header) ([]int64, error) {
	if m.stop != nil {
		m.stop()
	}
	costs := make([]int64, len(m.costs))
	for i := range costs {
		costs[i] = m.cost(i, trailer)
	}
	if errors.Is(m.err, io.EOF) || errors.Is(m.err, io.ErrUnexpectedEOF) {
		return costs, nil // the caller knows better whether the body was whole
	}
	return costs, m.err
}

func (m *Meter) cost(i int, trailer http.Header) int64 {
	var sum highest
	if name := m.costs[i].Header; name != "" {
		for _, header := range []http.Header{m.header, trailer} {
			for _, text := range header.Values(name) {
				sum.note(text)
			}
		}
	}
	for _, f := range m.fields[i] {
		sum.value += f.value
		sum.known = sum.known || f.known
	}
	if !sum.known {
		return NoCost
	}
	return int64(math.Ceil(min(sum.value, wire.MaxAmount)))
}

// highest is the largest number seen in one place. Streams report running totals.
type highest struct {
	value float64
	known bool
}

// note takes a decimal number that is not negative, and ignores any other text.
func (f *highest) note(text string) {
	if text == "" || text[0] < '0' || text[0] > '9' || strings.ContainsAny(text, "xX_") {
		return
	}
	if value, err := strconv.ParseFloat(text, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		f.value, f.known = max(f.value, value), true
	}
}

// feed is the body as the parser's coroutine sees it.
type feed struct {
	meter *Meter
	yield func(struct{}) bool
	total int64
}

func (f *feed) Read(into []byte) (int, error) {
	if len(f.meter.pending) == 0 && !f.yield(struct{}{}) {
		return 0, io.EOF
	}
	n := copy(into, f.meter.pending)
	f.meter.pending = f.meter.pending[n:]
	f.total += int64(n)
	return n, nil
}
