// Package history writes a policy's history as it is read, so that memory does not grow with it.
package history

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"
	"unicode"

	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/cli/render"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Writer takes the rows of each page in turn. Close ends the output.
type Writer interface {
	Write(rows []wire.HistoryRow) error
	Close() error
}

// NewWriter returns a writer of csv, json or yaml, or else of a table.
func NewWriter(w io.Writer, format string, request wire.HistoryRequest) Writer {
	switch format {
	case "csv":
		out := csv.NewWriter(w)
		_ = out.Write([]string{"day", "key", "limit", "requests", "cost", "denied", "unit", "spent"}) // Close reports an error
		return csvWriter{out}
	case "json":
		return &jsonWriter{w: w}
	case "yaml":
		return &yamlWriter{w: w}
	}
	return &tableWriter{w: w, request: request}
}

type csvWriter struct{ out *csv.Writer }

func (c csvWriter) Write(rows []wire.HistoryRow) error {
	figure := func(n int64) string { return strconv.FormatInt(n, 10) }
	for _, row := range rows {
		err := c.out.Write([]string{row.Day, asText(row.Key), row.Limit, figure(row.Requests), figure(row.Cost), figure(row.Denied), string(row.Unit), row.Spent})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c csvWriter) Close() error {
	c.out.Flush()
	return c.out.Error()
}

// asText puts an apostrophe before a key that a spreadsheet would run as a formula. One that starts
// with an apostrophe gets another, so that taking the first off always gives the key back.
func asText(key string) string {
	if strings.IndexAny(strings.TrimLeftFunc(key, unicode.IsSpace), "=+-@'＝＋－＠") == 0 {
		return "'" + key
	}
	return key
}

// jsonWriter writes one document, with a row on each line.
type jsonWriter struct {
	w     io.Writer
	begun bool
	line  []byte
}

func (j *jsonWriter) Write(rows []wire.HistoryRow) error {
	for i := range rows {
		document, err := json.Marshal(&rows[i])
		if err != nil {
			return err
		}
		before := ",\n  "
		if !j.begun {
			before, j.begun = "{\"rows\": [\n  ", true
		}
		j.line = render.AppendJSON(append(j.line[:0], before...), document)
		if _, err := j.w.Write(j.line); err != nil {
			return err
		}
	}
	return nil
}

func (j *jsonWriter) Close() error { return finish(j.w, j.begun, "\n]}\n", "{\"rows\": []}\n") }

type yamlWriter struct {
	w     io.Writer
	begun bool
}

func (y *yamlWriter) Write(rows []wire.HistoryRow) error {
	if len(rows) == 0 {
		return nil
	}
	document, err := yaml.Marshal(rows)
	if err != nil {
		return err
	}
	if !y.begun {
		document, y.begun = append([]byte("rows:\n"), document...), true
	}
	_, err = y.w.Write(document)
	return err
}

func (y *yamlWriter) Close() error { return finish(y.w, y.begun, "", "rows: []\n") }

func finish(w io.Writer, begun bool, end, empty string) error {
	if !begun {
		end = empty
	}
	_, err := io.WriteString(w, end)
	return err
}
