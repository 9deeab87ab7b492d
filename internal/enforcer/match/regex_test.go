package match

import (
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestAnExpressionIsCheapAndWithinItsEstimate(t *testing.T) {
	const noise, cheap = 32 << 10, 2 << 20
	for _, expression := range []string{
		`/\pL{900}`, `^/\pL{900}`, `/wiki/[\pL\pN_-]{1,255}`, `[\pL\pN._-]{1,64}@[\pL\pN.-]{1,255}`, `/(\pL|\pN/){100}`,
		`/\pL{1,1000}`, `(?:abcdefghijklmnopqrstuvwxyz){1000}`, `(?:a?b?c?d?){1000}`, `/users/[a-z0-9-]{1,64}`,
		strings.Repeat("(", 400) + `\pL` + strings.Repeat(")", 400), strings.Repeat(`\pL`, 100),
	} {
		before := liveHeap()
		compiled, err := compileRegex(expression, true)
		took, estimate := liveHeap()-before, RegexBytes(expression)
		runtime.KeepAlive(compiled)
		t.Logf("%.40s takes %d KiB, estimated at %d", expression, took>>10, estimate>>10)
		if err != nil || took > estimate+noise || estimate > cheap {
			t.Errorf("%.40s takes %d bytes, and the estimate is %d: %v", expression, took, estimate, err)
		}
	}
}

func TestALargeExpressionKeepsItsAnchorsAndGroups(t *testing.T) {
	const name = `(?P<name>\pL{1,200})`
	for _, expression := range []string{"/" + name, "^/" + name, name + "$", "(?i)^/A|" + name + "$", "/a|/" + name} {
		compiled, err := compileRegex(expression, false)
		if err != nil {
			t.Fatal(err)
		}
		plain := regexp.MustCompile(anchored(expression, false))
		if !slices.Equal(compiled.SubexpNames(), plain.SubexpNames()) {
			t.Errorf("%s has the groups %q", expression, compiled.SubexpNames())
		}
		for _, path := range []string{"/é", "/é/1", "1/é", "/a", "/A1", "/", ""} {
			if got, want := compiled.FindStringSubmatch(path), plain.FindStringSubmatch(path); !slices.Equal(got, want) {
				t.Errorf("%s finds %q in %q, want %q", expression, got, path, want)
			}
		}
	}
}
