package usageapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

func TestHistoryHasEachDayAndOutlastsARevocation(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	a.spend("acme", 2)
	a.Advance(24 * time.Hour)
	a.spend("acme", 3)
	a.spend("initech", 5)
	a.Apply(t, plans, customers("acme"))
	a.refuses(usage("key=acme"), http.StatusNotFound, "key")

	const (
		first     = `{"day":"2027-01-15","key":"acme","limit":"monthly","requests":2,"cost":2,"denied":0}`
		second    = `{"day":"2027-01-16","key":"acme","limit":"monthly","requests":1,"cost":1,"denied":2}`
		unlimited = `{"day":"2027-01-16","key":"initech","limit":"monthly","requests":5,"cost":5,"denied":0}`
	)
	for query, rows := range map[string]string{
		january:                             first + "," + second + "," + unlimited,
		january + "&key=acme&limit=monthly": first + "," + second,
		january + "&key=nobody":             "",
		"from=2026-12-31&to=2027-01-15":     first,
		"from=2027-01-16&to=2027-01-16":     second + "," + unlimited,
		"from=2027-01-17&to=2027-02-28":     "",
	} {
		a.answers(history(query), `{"rows":[`+rows+`]}`)
	}
}

func TestAPolicyWithoutHistoryHasNoneToRead(t *testing.T) {
	newAPI(t, `limits: [{name: all, algorithm: FixedWindow, limit: 9, window: 1h}]`).refuses(history(january), http.StatusNotFound, "policy")
}

func TestPagingReturnsEveryRowOnce(t *testing.T) {
	const users, limit = 900, `algorithm: FixedWindow, limit: 9, window: 1h, key: [{from: Attribute, name: user}], history: {retention: 100d}`
	a := newAPI(t, "limits: [{name: b, "+limit+"}, {name: a, "+limit+"}]")
	for _, days := range []time.Duration{0, 1, 30} {
		a.Advance(days * 24 * time.Hour)
		for user := range users {
			a.unheld(check(fmt.Sprintf(`{"attributes":{"user":"u%03d"},"cost":%d}`, user, 1+user%9)))
		}
	}
	var want, got []wire.HistoryRow
	for _, name := range []string{"a", "b"} {
		for _, month := range [][]string{{"2027-01-15", "2027-01-16"}, {"2027-02-15"}} {
			for user := range users {
				for _, day := range month {
					want = append(want, wire.HistoryRow{Day: day, Key: fmt.Sprintf("u%03d", user), Limit: name, Requests: 1, Cost: int64(1 + user%9)})
				}
			}
		}
	}
	// The months before the first use fill a page that has no rows.
	var sizes []int
	for next := ""; len(sizes) == 0 || next != "" && len(sizes) < 100; {
		var page wire.HistoryPage
		if err := json.Unmarshal([]byte(a.Expect(a.handler, history("from=2025-03-01&to=2027-02-28&next="+next), http.StatusOK).Body), &page); err != nil {
			t.Fatal(err)
		}
		got, sizes, next = append(got, page.Rows...), append(sizes, len(page.Rows)), page.Next
	}
	if !slices.Equal(got, want) || sizes[0] != 0 || slices.Max(sizes) > 2000 {
		t.Errorf("got %d rows in pages of %v, want %d in order", len(got), sizes, len(want))
	}
}
