package accesslog

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// layouts all accept a fraction after the seconds. None is ambiguous between day and month.
var layouts = []string{
	"2/Jan/2006:15:04:05 Z0700",
	time.RFC3339,
	"2006-01-02T15:04:05Z0700",
	"2006-01-02T15:04:05Z07",
	"2006-01-02T15:04:05",
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02 15:04:05Z0700",
	"2006-01-02 15:04:05Z07",
	"2006-01-02 15:04:05 Z0700",
	"2006-01-02 15:04:05 Z07:00",
	"2006-01-02 15:04:05 UTC",
	"2006-01-02 15:04:05",
	"2006/01/02 15:04:05",
	"2/Jan/2006:15:04:05 Z07:00",
	"2/Jan/2006:15:04:05",
}

func (in *interpreter) time(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, errors.New("it has no time; name it with --field time=NAME")
	}
	if text == in.lastText {
		return in.lastTime, nil
	}
	at, ok := in.parseTime(strings.Trim(text, "[] "))
	if !ok || at.Year() < 1990 || at.Year() > 2200 {
		return time.Time{}, fmt.Errorf("the time %.40q is not RFC 3339, Unix time or like 25/Dec/2026:10:00:00 +0000", text)
	}
	in.lastText, in.lastTime = text, at.UTC()
	return in.lastTime, nil
}

func (in *interpreter) parseTime(text string) (time.Time, bool) {
	if !strings.Contains(text, ":") {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || !(number > 0 && number < 1e19) {
			return time.Time{}, false
		}
		// Over the years that are accepted, seconds, milli-, micro- and nanoseconds do not overlap.
		for number >= 1e11 {
			number /= 1000
		}
		return time.UnixMicro(int64(math.Round(number * 1e6))), true
	}
	for range layouts {
		if at, err := time.Parse(layouts[in.layout], text); err == nil {
			return at, true
		}
		in.layout = (in.layout + 1) % len(layouts)
	}
	return time.Time{}, false
}
