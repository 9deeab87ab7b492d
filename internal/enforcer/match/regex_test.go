package match

import (
	"errors"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/wire"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestTheEstimateCoversWhatAnExpressionTakes(t *testing.T) {
	const noise = 32 << 10
	for _, expression := range []string{
		`/\pL{900}`, `/[\pL\pN]{1,200}`, `/(\pL|\pN/){100}`, `/\pL{1,1000}`, `(?:abcdefghijklmnopqrstuvwxyz){1000}`,
		strings.Repeat("(", 400) + `\pL` + strings.Repeat(")", 400), strings.Repeat(`\pL`, 300), `(?:a?b?c?d?){1000}`,
	} {
		before := liveHeap()
		compiled := regexp.MustCompile(anchored(expression, true))
		took, estimate := liveHeap()-before, regexBytes(expression, true)
		runtime.KeepAlive(compiled)
		t.Logf("%.40s takes %d KiB, estimated at %d", expression, took>>10, estimate>>10)
		if took > estimate+noise || estimate > 6*took {
			t.Errorf("%.40s takes %d bytes, and the estimate is %d", expression, took, estimate)
		}
	}
}

func TestAnExpressionThatIsTooLargeAloneIsNotCompiled(t *testing.T) {
	huge := "(?:" + strings.Repeat("abcdefghij", 100) + "){1000}"
	for _, m := range []wire.Match{{PathRegex: huge}, {Where: []wire.Condition{{Regex: huge}}}} {
		var tooLarge *RegexSizeError
		if _, err := NewList([]wire.Match{m}, Grants); !errors.As(err, &tooLarge) {
			t.Errorf("got %v", err)
		}
	}
}
