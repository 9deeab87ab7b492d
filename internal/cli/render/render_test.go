package render

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestNoTextCanControlTheTerminal(t *testing.T) {
	if got, want := Safe("a\x1b[2J\r\n\u009b\u202e\xff é東\\"), `a\x1b[2J\r\n\u009b\u202e\xff é東\`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		safe := Safe(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text"))
		if !utf8.ValidString(safe) || strings.ContainsFunc(safe, func(char rune) bool { return !strconv.IsPrint(char) }) {
			t.Fatalf("%q is not all printable", safe)
		}
	})
}

func TestTableAlignsWideTextAndDropsEmptyColumns(t *testing.T) {
	table := NewTable("KEY", "TIER", ">N")
	table.Add("東京", "", "1")
	table.Title("more\a")
	table.Add("a\tb", "", "1,000")
	var out strings.Builder
	table.Print(&out)
	if want := "KEY       N\n東京      1\nmore\\a\na\\tb  1,000\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", out.String(), want)
	}
}

func TestFiguresNeverRoundSomeToNoneOrMostToAll(t *testing.T) {
	for _, c := range [][2]string{
		{Bar(0, 1000, 4), "░░░░"}, {Bar(1, 1000, 4), "█░░░"}, {Bar(999, 1000, 4), "███░"}, {Bar(1000, 1000, 4), "████"}, {Bar(-5, 10, 4), "░░░░"},
		{Percent(0, 5), "0%"}, {Percent(1, 1e6), "<0.1%"}, {Percent(1, 3), "33.3%"}, {Percent(99999, 1e5), ">99.9%"},
		{Spark([]int64{0, 1, 500, 1000}, 1000), "·▁▄█"},
		{Count(-123456), "-123,456"}, {Count(1234567), "1,234,567"},
		{Span(26*time.Hour + 90*time.Second), "1d2h1m30s"}, {Clip("東京都", 5), "東京…"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	if got, want := Columns([]int64{1000, 0, 1, 500}, []int64{1, 0, 0, 0}, 2), []string{"░   ", "█ ░░"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
