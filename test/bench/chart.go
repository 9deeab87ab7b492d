package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 760
	margin     = 16
	barsLeft   = 250
	longestBar = 430
	rowHeight  = 24
	barHeight  = 16
)

var barColors = map[kind]string{kindHeadgate: "#1764ab", kindPeer: "#d9822b", kindBaseline: "#b4bac2"}

// chart draws the median throughput of the charted workloads as SVG, each on its own scale from zero.
func chart(results []*result) string {
	var body strings.Builder
	y := margin
	for _, r := range results {
		if r.charted {
			y = drawPanel(&body, r, y) + margin
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Decisions a second</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, chartWidth, y, body.String())
}

// drawPanel returns the y of the panel's bottom.
func drawPanel(svg *strings.Builder, r *result, y int) int {
	const baseline = barHeight - 3
	fmt.Fprintf(svg, `<text x="%d" y="%d" font-weight="bold">%s: decisions a second</text>`+"\n", margin, y+baseline, html.EscapeString(r.title))
	most := 1.0
	for _, e := range r.entries {
		most = max(most, r.summary(e.name)[throughput])
	}
	for _, e := range r.entries {
		y += rowHeight
		summary := r.summary(e.name)
		length := int(longestBar * summary[throughput] / most)
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, barsLeft-8, y+baseline, html.EscapeString(e.name))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, barsLeft, y, length, barHeight, barColors[e.kind])
		fmt.Fprintf(svg, `<text x="%d" y="%d">%s</text>`+"\n", barsLeft+length+6, y+baseline, summary.text(throughput))
	}
	return y + rowHeight
}
