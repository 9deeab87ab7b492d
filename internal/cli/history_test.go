package cli

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestHistoryAndGrants(t *testing.T) {
	e := testenv.StartEnforcer(t, "--policies", "testdata/plans.yaml", "--redis-url", testenv.StartRedis(t).URL(), "--redis-timeout", "5s")
	admin := func(t *testing.T, args ...string) result {
		t.Helper()
		return run(t, append(args, "-n", "shop", "--admin-addr", e.AdminAddr)...)
	}
	use := func(user string, cost int) bool {
		return admits(t, e, fmt.Sprintf(`{"attributes":{"user":%q},"cost":%d}`, user, cost))
	}
	now := time.Now().UTC()
	days := []string{"--from", now.AddDate(0, 0, -1).Format(time.DateOnly), "--to", now.AddDate(0, 0, 1).Format(time.DateOnly)}
	history := func(t *testing.T, args ...string) result {
		t.Helper()
		return admin(t, slices.Concat([]string{"history", "plans"}, days, args)...)
	}
	history(t).expect(0, "Nothing was used or denied")
	history(t, "-o", "json").expect(0, `{"rows": []}`)

	t.Run("a grant is made once, and shows", func(t *testing.T) {
		if !use("acme", 10) || use("acme", 1) {
			t.Fatal("the limit is not 10")
		}
		admin(t, "grant", "plans", "acme", "5", "--id", "order-1").expect(0, "Granted as", "GRANTED", "5/15 5")
		admin(t, "grant", "plans", "acme", "5", "--id", "order-1").expect(0, "made before", "5/15")
		admin(t, "grant", "plans", "acme", "6", "--id", "order-1").expect(exitInvalid, "id has been used")
		admin(t, "grant", "plans", "acme", "1,000").expect(exitInvalid, "amount must be a whole number")
		admin(t, "grant", "plans", "acme", "0").expect(exitInvalid, "amount must be above 0")
		admin(t, "grant", "plans", "acme", "5", "--limit", "burst").expect(exitInvalid, "must be a FixedWindow")
		admin(t, "grant", "plans", "acme").expect(exitUsage)
		if !use("acme", 5) || use("acme", 1) {
			t.Error("the grant did not add exactly 5")
		}
		admin(t, "inspect", "plans", "acme", "--limit", "monthly").expect(0, "GRANTED", "0/15 5")
		admin(t, "grant", "plans", "acme", "1").expect(0, `Granted as "cli-`, "1/16 6")
	})

	formulas := []string{"=1+1", "+1", "-1", "@SUM(A1)", "'=1"}
	for _, user := range formulas {
		use(user, 1)
	}
	for i := range 1200 {
		use(fmt.Sprint("user-", i), 1+i%9)
	}
	t.Run("CSV has every row, and no formula", func(t *testing.T) {
		rows, err := csv.NewReader(strings.NewReader(history(t, "-o", "csv").expect(0).out)).ReadAll()
		if err != nil || len(rows) != 1+1+len(formulas)+1200 || strings.Join(rows[0], ",") != "day,key,limit,requests,cost,denied,unit,spent" {
			t.Fatalf("%d rows, starting with %v: %v", len(rows), rows[0], err)
		}
		figures := map[string]string{}
		for _, row := range rows[1:] {
			figures[row[1]] = strings.Join(row[2:6], " ")
		}
		for _, user := range formulas {
			if figures["'"+user] != "monthly 1 1 0" {
				t.Errorf("%s is not written as text", user)
			}
		}
		if figures["acme"] != "monthly 2 15 2" {
			t.Errorf("acme has %q", figures["acme"])
		}
	})
	t.Run("JSON and YAML are one document with the keys as they are", func(t *testing.T) {
		for _, format := range []string{"json", "yaml"} {
			var page wire.HistoryPage
			if err := yaml.UnmarshalStrict([]byte(history(t, "-o", format).expect(0).out), &page); err != nil || len(page.Rows) != 1206 || page.Rows[3].Key != "=1+1" {
				t.Errorf("%s has %d rows: %v", format, len(page.Rows), err)
			}
		}
	})
	t.Run("the table has the heaviest keys, or the days of one", func(t *testing.T) {
		history(t).expect(0, "KEY REQUESTS COST DENIED COST BY DAY acme 2 15 2", "user-1007 1 9 0", "Total of 1,206 keys 1,207 6,011 2", "the 20 heaviest").without("user-0 ")
		history(t, "acme").expect(0, "monthly of acme in", " 2 15 2 ████", "Total 2 15 2")
	})
	t.Run("mistakes are named", func(t *testing.T) {
		admin(t, "history", "plans", "--month", "11/2026").expect(exitUsage, "--month takes a year and a month")
		admin(t, "history", "plans", "--from", "2026-02-30", "--to", "2026-03-01").expect(exitInvalid, "from must be a date")
		admin(t, "history", "plans", "--limit", "burst", "-o", "csv").expect(exitInvalid, "keeps no history").without("day,key")
		admin(t, "history", "plan").expect(exitNotFound, "plans")
		admin(t, "inspect", "plans", "acme", "-o", "csv").expect(exitUsage, "--output is json or yaml, not")
	})
}
