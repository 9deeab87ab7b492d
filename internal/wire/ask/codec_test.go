package ask

import (
	"bytes"
	"errors"
	"net/http"
	"reflect"
	"testing"
)

func decode(data []byte) (*Message, error) {
	in := bytes.NewReader(data)
	size, err := ReadSize(in)
	if err != nil {
		return nil, err
	}
	return Read(in, size, nil)
}

// Running sidecars send and expect these bytes. Never change them.
const stored = "\x00\x00\x00\x23\x08\x01\x10\x41\x18\xad\x03\x20\x07\x2a\x01p\x32\x01m\x3a\x01h\x42\x02/\xff\x4a\x01b\x52\x01N\x5a\x01\xfe\x5a\x00\x5a\x00"

func TestAMessageKeepsItsBytes(t *testing.T) {
	want := &Message{
		Kind: Request, Flags: HasBody | WantsPieces, Status: 429, Delay: 7, Peer: "p", Method: "m", Host: "h", URI: "/\xff",
		Body: []byte("b"), Header: http.Header{"N": {"\xfe", "", ""}},
	}
	if got := string(want.Encode()); got != stored {
		t.Errorf("got %q, want %q", got, stored)
	}
	newer := append([]byte(stored), "\xf8\x01\x01\xf2\x01\x01x"...)
	newer[3] = byte(len(newer) - 4)
	if got, err := decode(newer); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("with unknown fields: got %+v, %v", got, err)
	}
}

func TestAForecastKeepsItsBytes(t *testing.T) {
	const stored = "\x00\x00\x00\x11\x6a\x01N\x72\x01v\x72\x00\x7a\x01A\x7a\x01B\x80\x01\x07"
	want := &Message{Header: http.Header{}, Forecast: Forecast{Header: http.Header{"N": {"v", ""}}, Unless: []string{"A", "B"}, Lasts: 7}}
	if got := string(want.Encode()); got != stored {
		t.Errorf("got %q, want %q", got, stored)
	}
	if got, err := decode([]byte(stored)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAForecastHoldsOnlyForAPromptAndUsualResponse(t *testing.T) {
	f, usual := Forecast{Unless: []string{"A"}, Lasts: 7}, http.Header{"B": {""}}
	if !f.Holds(500, usual, 6) {
		t.Error("it does not hold for a usual response")
	}
	if f.Holds(200, usual, 7) || f.Holds(429, usual, 0) || f.Holds(200, http.Header{"A": {""}}, 0) || new(Forecast).Holds(200, usual, 0) {
		t.Error("it holds for a response that it is not for")
	}
}

func TestWhatIsNoMessageIsRefused(t *testing.T) {
	for _, data := range []string{"\xff\xff\xff\xff", "\x00\x00\x00\x02\x2a\x05", "\x00\x00\x00\x01\x08", "\x00\x00\x00\x01\x00"} {
		if _, err := decode([]byte(data)); !errors.Is(err, ErrMalformed) {
			t.Errorf("%q: got %v", data, err)
		}
	}
}

func TestChangesSurviveTheWire(t *testing.T) {
	before := http.Header{"Kept": {"1"}, "Gone": {"2"}, "Changed": {"3"}}
	after := http.Header{"Kept": {"1"}, "Changed": {"3", "4"}, "New": {""}}
	m, err := decode((&Message{Header: Changes(before, after)}).Encode())
	if err != nil || len(m.Header) != 3 {
		t.Fatalf("got %v, %v", m, err)
	}
	if Apply(before, m.Header); !reflect.DeepEqual(before, after) {
		t.Errorf("got %v, want %v", before, after)
	}
}
