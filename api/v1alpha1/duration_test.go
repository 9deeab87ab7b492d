package v1alpha1

import (
	"strings"
	"testing"
	"time"
)

func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"500ms", "90s", "1h30m", "7d", "1d1ms", "366d", "366d1ms", "", "1.5h", "-1s", "99999999999999999999h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Duration(text).Parse()
		if err != nil {
			return
		}
		var want time.Duration
		rest := text
		if days, after, found := strings.Cut(text, "d"); found {
			hours, _ := time.ParseDuration(days + "h")
			want, rest = 24*hours, "0s"+after
		}
		span, err := time.ParseDuration(rest)
		if want += span; err != nil || got != want || got < 0 || got > maxDuration {
			t.Errorf("%q is %s, want %s within bounds (%v)", text, got, want, err)
		}
	})
}
