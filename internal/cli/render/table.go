package render

import (
	"fmt"
	"io"
	"strings"
)

// Table lines up cells in columns.
type Table struct {
	rows  [][]string
	right []bool
	// titles has the line to write before a row.
	titles map[int]string
}

// NewTable starts a table. A heading that starts with ">" aligns its column to the right.
func NewTable(headings ...string) *Table {
	t := &Table{right: make([]bool, len(headings)), titles: map[int]string{}}
	row := make([]string, len(headings))
	for i, heading := range headings {
		row[i], t.right[i] = strings.CutPrefix(heading, ">")
	}
	t.Add(row...)
	return t
}

// Add appends a row, which may be short.
func (t *Table) Add(cells ...string) {
	row := make([]string, len(t.right))
	for i, cell := range cells {
		row[i] = Safe(cell)
	}
	t.rows = append(t.rows, row)
}

// Title puts a line across the columns, before the next row.
func (t *Table) Title(text string) { t.titles[len(t.rows)] = Safe(text) }

// Tables writes each table that has more than its headings, after an empty line.
func Tables(w io.Writer, tables ...*Table) {
	for _, table := range tables {
		if len(table.rows) > 1 {
			fmt.Fprintln(w)
			table.Print(w)
		}
	}
}

// Print writes the table, without columns that are empty below their heading.
func (t *Table) Print(w io.Writer) {
	widths := make([]int, len(t.right))
	for _, row := range t.rows[1:] {
		for i, cell := range row {
			if cell != "" {
				widths[i] = max(widths[i], Width(cell), Width(t.rows[0][i]))
			}
		}
	}
	for at, row := range t.rows {
		if title, ok := t.titles[at]; ok {
			fmt.Fprintln(w, title)
		}
		var line strings.Builder
		for i, cell := range row {
			if widths[i] == 0 {
				continue
			}
			padding := strings.Repeat(" ", widths[i]-Width(cell))
			if t.right[i] {
				cell, padding = padding, cell
			}
			line.WriteString(cell + padding + "  ")
		}
		if text := strings.TrimRight(line.String(), " "); text != "" {
			fmt.Fprintln(w, text)
		}
	}
}
