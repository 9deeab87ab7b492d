package render

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Columns draws totals as columns of a height, with a part of each marked. It returns the rows from
// the top, which stands for the largest total. Whatever is not zero takes at least a cell.
func Columns(totals, marked []int64, height int) []string {
	peak := max(slices.Max(totals), 1)
	cells := func(value int64) int {
		return max(int((2*value*int64(height)+peak)/(2*peak)), int(min(value, 1)))
	}
	rows := make([]string, height)
	for row := range rows {
		var line strings.Builder
		for i, total := range totals {
			switch level := height - row; {
			case level <= cells(marked[i]):
				line.WriteString("█")
			case level <= cells(total):
				line.WriteString("░")
			default:
				line.WriteString(" ")
			}
		}
		rows[row] = line.String()
	}
	return rows
}

// Span writes a duration as a policy would: 500ms, 1m30s, 7d.
func Span(span time.Duration) string {
	var text string
	for _, unit := range []struct {
		name   string
		length time.Duration
	}{{"d", 24 * time.Hour}, {"h", time.Hour}, {"m", time.Minute}, {"s", time.Second}, {"ms", time.Millisecond}} {
		if span >= unit.length {
			text, span = text+Count(int64(span/unit.length))+unit.name, span%unit.length
		}
	}
	return cmp.Or(text, "0s")
}
