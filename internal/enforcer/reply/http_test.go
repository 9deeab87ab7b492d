package reply

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/wire"
)

func limitedBy(name string) *enforcer.Decision {
	return &enforcer.Decision{Verdict: enforcer.Limited, LimitName: name, RetryAfter: time.Minute, Response: &wire.Response{}}
}

func TestALimitsNameStaysTextInTheBody(t *testing.T) {
	for char := range rune(300) {
		name := "per-" + string(char)
		quoted, _ := json.Marshal(name)
		if _, got := Body(limitedBy(name)); got != fmt.Sprintf(`{"error":"Too Many Requests","retryAfter":60,"limitName":%s}`, quoted) {
			t.Errorf("%q: %s", name, got)
		}
	}
}

func BenchmarkBody(b *testing.B) {
	for way, name := range map[string]string{"by hand": "per-user", "by encoding/json": "per user"} {
		b.Run(way, func(b *testing.B) {
			b.ReportAllocs()
			for d := limitedBy(name); b.Loop(); {
				Body(d)
			}
		})
	}
}
