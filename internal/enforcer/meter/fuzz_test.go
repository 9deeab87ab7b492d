package meter

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/wire"
)

// FuzzEventStream holds the streaming parser to one that splits the whole text into events, and
// checks that nothing before a last, sound event can hide that event's cost.
func FuzzEventStream(f *testing.F) {
	for _, seed := range []string{
		chatStream, responsesStream, messagesStream, strings.ReplaceAll(messagesStream, "\n", "\r\n"),
		"data\n\n", "data:\rdata: [DONE]\r\r", ":\n:\n", "data: {\"usage\":\ndata:{\"output_tokens\":1e3}}", "data: {\"\\", "\uFEFFevent: x",
	} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		got, err := measure(newMeter(eventsType, "", inAndOut[1:]), []byte(stream), int(size)+1)
		if err != nil || got < NoCost || got > wire.MaxAmount {
			t.Fatalf("cost %d, error %v", got, err)
		}
		want := int64(NoCost)
		for _, data := range splitEvents(stream) {
			cost, _ := measure(newMeter(jsonType, "", []string{"/usage/output_tokens"}), []byte(data), len(data)+1)
			for _, envelope := range envelopes {
				inner, _ := measure(newMeter(jsonType, "", []string{"/" + envelope + "/usage/output_tokens"}), []byte(data), len(data)+1)
				cost = max(cost, inner)
			}
			want = max(want, cost)
		}
		if got != want {
			t.Errorf("cost %d, and %d event by event", got, want)
		}
		ended := stream + "\n\n" + `data: {"usage":{"output_tokens":500}}` + "\n\n"
		if last, _ := measure(newMeter(eventsType, "", inAndOut[1:]), []byte(ended), int(size)+1); last != max(got, 500) {
			t.Errorf("cost %d with a last event of 500, and %d without", last, got)
		}
	})
}

func splitEvents(stream string) []string {
	events := []string{""}
	for line := range strings.SplitSeq(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream), "\n") {
		if data, ok := strings.CutPrefix(strings.TrimPrefix(line, byteOrderMark), "data:"); ok {
			events[len(events)-1] += data + "\n"
		} else if line == "" {
			events = append(events, "")
		}
	}
	return events
}

// FuzzJSON holds the scanner to encoding/json, for any value beside and at the pointer.
func FuzzJSON(f *testing.F) {
	f.Add(`{"usage":{"total_tokens":9}}`, `80`)
	f.Add(`["\\\"]", {"}": [[]]}, -1.5e3, true]`, `0.5`)
	f.Add(`"\u0022"`, `[80]`)
	f.Fuzz(func(t *testing.T, beside, at string) {
		var value any
		if !json.Valid([]byte(beside)) || json.Unmarshal([]byte(at), &value) != nil || len(at) > maxText {
			return
		}
		want := int64(NoCost)
		switch value := value.(type) {
		case string:
			return // a string may spell a number
		case float64:
			if !math.Signbit(value) {
				want = int64(math.Ceil(min(value, wire.MaxAmount)))
			}
		}
		body := `{"a":` + beside + `,"usage":{"b":` + beside + `,"total_tokens":` + at + `},"c":` + beside + `}`
		if got, err := measure(newMeter(jsonType, "", total), []byte(body), 5); got != want || err != nil {
			t.Errorf("%s: cost %d, error %v; want %d", body, got, err, want)
		}
	})
}
