// Package render draws tables, bars and charts as plain text. Whatever passes through it is
// text on the terminal, never a control sequence.
package render

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/headgate-dev/headgate/internal/wire"
)

// Safe spells out control characters, direction overrides and invalid bytes as Go escapes.
func Safe(text string) string {
	var out strings.Builder
	for text != "" {
		char, size := utf8.DecodeRuneInString(text)
		if strconv.IsPrint(char) && (char != utf8.RuneError || size > 1) {
			out.WriteRune(char)
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// Line writes one formatted line, made Safe.
func Line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, Safe(fmt.Sprintf(format, args...)))
}

// terminal does not follow the locale, so that the same text always lines up in the same way.
var terminal = &runewidth.Condition{StrictEmojiNeutral: true}

// Width returns the number of terminal cells that Safe text takes.
func Width(text string) int { return terminal.StringWidth(text) }

// Clip shortens Safe text to a number of cells, ending it with an ellipsis.
func Clip(text string, cells int) string { return terminal.Truncate(text, cells, "…") }

// Count groups a number's digits in threes.
func Count(n int64) string { return english.Sprint(n) }

var english = message.NewPrinter(language.English)

// Amount is a Count or, for money, a decimal number.
func Amount(unit wire.Unit, n int64) string {
	if unit == wire.Money {
		return wire.FormatMoney(n)
	}
	return Count(n)
}

// Left is what remains of an allowance, which is negative for an overdraft.
func Left(remaining, overdraft, limit int64, isMoney bool) string {
	unit := wire.Requests
	if isMoney {
		unit = wire.Money
	}
	return Amount(unit, remaining-overdraft) + "/" + Amount(unit, limit)
}

// Plural returns a Count and a noun that takes an s, or es after one.
func Plural(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if strings.HasSuffix(noun, "s") {
		noun += "e"
	}
	return Count(n) + " " + noun + "s"
}

// Percent never rounds some to none, nor most to all.
func Percent(part, whole int64) string {
	if part <= 0 || whole <= 0 {
		return "0%"
	}
	switch share := 100 * float64(part) / float64(whole); {
	case part >= whole:
		return "100%"
	case share < 0.1:
		return "<0.1%"
	case share > 99.9:
		return ">99.9%"
	default:
		return strconv.FormatFloat(share, 'f', 1, 64) + "%"
	}
}

// Bar shows a share in a number of cells. It is empty only for none, and full only for all.
func Bar(part, whole int64, cells int) string {
	filled := 0
	if part >= whole {
		filled = cells
	} else if part > 0 {
		filled = min(max(int(float64(part)/float64(whole)*float64(cells)+0.5), 1), cells-1)
	}
	return strings.Repeat("█", filled) + strings.Repeat("░", cells-filled)
}

// Spark draws one cell for each value, scaled to peak. Only zero is a dot.
func Spark(values []int64, peak int64) string {
	levels := []rune("·▁▂▃▄▅▆▇█")
	cells := make([]rune, len(values))
	for i, value := range values {
		cells[i] = levels[min((value*8+max(peak, 1)-1)/max(peak, 1), 8)]
	}
	return string(cells)
}
