package headgateusage_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	headgate "github.com/headgate-dev/headgate/clients/go"
	"github.com/headgate-dev/headgate/clients/go/headgateusage"
	"github.com/headgate-dev/headgate/clients/go/internal/enforcertest"
)

// seller has an application behind the middleware, and a backend with a client for each token.
type seller struct {
	t             *testing.T
	url           string
	app           http.Handler
	reads, grants *headgateusage.Client
}

func newSeller(t *testing.T) *seller {
	s := &seller{t: t, url: enforcertest.Start(t)}
	limiter, err := headgate.New(headgate.Config{URL: s.url, Target: "shop/api", Token: enforcertest.Token, Timeout: enforcertest.Patience})
	if err != nil {
		t.Fatal(err)
	}
	s.app = limiter.Middleware(headgate.Options{
		Attributes: func(r *http.Request) map[string]string { return map[string]string{"user": r.Header.Get("X-User")} },
	})(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	s.reads, s.grants = s.client(headgateusage.Config{Token: enforcertest.ReadToken}), s.client(headgateusage.Config{Token: enforcertest.GrantToken})
	return s
}

func (s *seller) client(config headgateusage.Config) *headgateusage.Client {
	s.t.Helper()
	config.URL, config.Policy = s.url, "shop/plans"
	client, err := headgateusage.New(config)
	if err != nil {
		s.t.Fatal(err)
	}
	return client
}

func (s *seller) expect(user, path string, statuses ...int) (last *httptest.ResponseRecorder) {
	s.t.Helper()
	for _, status := range statuses {
		request := httptest.NewRequest(http.MethodGet, path, nil)
		request.Header.Set("X-User", user)
		last = httptest.NewRecorder()
		if s.app.ServeHTTP(last, request); last.Code != status {
			s.t.Fatalf("%s for %s: got %d %s, want %d", path, user, last.Code, last.Body, status)
		}
	}
	return last
}

// sinceLastYear starts with months that fill a page without rows.
func sinceLastYear(key string) headgateusage.HistoryQuery {
	now := time.Now()
	return headgateusage.HistoryQuery{From: now.AddDate(0, -20, 0).Format(time.DateOnly), To: now.AddDate(0, 0, 2).Format(time.DateOnly), Key: key}
}

func TestTheMiddlewareRelaysTheAnswerAtTheQuotaPath(t *testing.T) {
	s := newSeller(t)
	s.expect("ann", "/", 204, 204, 429)
	got := s.expect("ann", "/v1/quota", 200, 200)
	if !strings.HasPrefix(got.Body.String(), `{"limits":[{"name":"hourly","limit":2,"used":2,"granted":0,"remaining":0,`) ||
		got.Header().Get("Content-Type") != "application/json" || got.Header().Get("Cache-Control") != "no-store" {
		t.Errorf("got %v %s", got.Header(), got.Body)
	}
}

func TestAGrantShowsInUsageAndIsMadeOnce(t *testing.T) {
	s := newSeller(t)
	const user = "a&b +c"
	s.expect(user, "/", 204, 204, 429)
	for _, repeated := range []bool{false, true} {
		got, err := s.grants.Grant(t.Context(), headgateusage.Grant{ID: "order-1", Key: user, Limit: "hourly", Amount: 1})
		if err != nil || got.Repeated != repeated || got.Quota.Remaining != 1 {
			t.Fatalf("got %+v, %v", got, err)
		}
	}
	s.expect(user, "/", 204, 429)
	if _, err := s.grants.Grant(t.Context(), headgateusage.Grant{ID: "order-2", Key: user, Limit: "spend", Amount: 1_500_000}); err != nil {
		t.Fatal(err)
	}
	got, err := s.reads.Usage(t.Context(), headgateusage.Query{Key: user})
	if err != nil || len(got) != 2 || time.Until(got[0].ResetAt).Round(10*time.Minute) != time.Hour {
		t.Fatalf("got %+v, %v", got, err)
	}
	for i, want := range []headgateusage.Quota{
		{Name: "hourly", Limit: 2, Used: 3, Granted: 1},
		{Name: "spend", Unit: "Money", Limit: 5_000_000, Granted: 1_500_000, Remaining: 6_500_000, Budget: "6.50", RemainingBudget: "6.50"},
	} {
		if want.ResetAt = got[i].ResetAt; got[i] != want {
			t.Errorf("got %+v, want %+v", got[i], want)
		}
	}
	got, err = s.reads.Usage(t.Context(), headgateusage.Query{Key: user, Limit: "hourly", Tier: "partner"})
	if err != nil || len(got) != 1 || got[0] != (headgateusage.Quota{Name: "hourly", Unlimited: true}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

// counting is a transport that counts its calls.
type counting struct {
	http.Transport
	calls int
}

func (c *counting) RoundTrip(r *http.Request) (*http.Response, error) {
	c.calls++
	return c.Transport.RoundTrip(r)
}

func TestHistoryYieldsEveryRowAndFetchesPagesAsTheyAreNeeded(t *testing.T) {
	const users = 1300
	s, pages := newSeller(t), &counting{}
	for i := range users {
		s.expect(fmt.Sprint("user-", i), "/", 204)
	}
	client, all := s.client(headgateusage.Config{Token: enforcertest.ReadToken, Transport: pages}), sinceLastYear("")
	all.AllKeys = true
	rows, seen := client.History(t.Context(), all), map[string]bool{}
	for row, err := range rows {
		if err != nil || seen[row.Key] || row.Requests != 1 {
			t.Fatalf("got %+v, %v", row, err)
		}
		seen[row.Key] = true
	}
	whole := pages.calls
	for range rows {
		break
	}
	if first := pages.calls - whole; len(seen) != users || first < 2 || first >= whole {
		t.Errorf("got %d rows in %d pages, and the first row in %d", len(seen), whole, first)
	}

	s.expect("ann", "/", 204, 204, 429)
	var sum headgateusage.HistoryRow // of two days, if midnight has come between
	for row, err := range s.reads.History(t.Context(), sinceLastYear("ann")) {
		if _, notDate := time.Parse(time.DateOnly, row.Day); err != nil || notDate != nil || row.Key != "ann" || row.Limit != "hourly" {
			t.Fatalf("got %+v, %v", row, err)
		}
		sum.Requests, sum.Cost, sum.Denied = sum.Requests+row.Requests, sum.Cost+row.Cost, sum.Denied+row.Denied
	}
	if sum != (headgateusage.HistoryRow{Requests: 2, Cost: 2, Denied: 1}) {
		t.Errorf("got %+v in all", sum)
	}
}

func failure[T any](_ T, err error) error { return err }

func historyFailure(t *testing.T, client *headgateusage.Client, query headgateusage.HistoryQuery) (last error) {
	for _, last = range client.History(t.Context(), query) {
	}
	return last
}

func TestAnErrorCarriesItsStatusAndField(t *testing.T) {
	s, ctx := newSeller(t), t.Context()
	grant := func(client *headgateusage.Client, amount int64) error {
		return failure(client.Grant(ctx, headgateusage.Grant{ID: "order-1", Key: "ann", Limit: "hourly", Amount: amount}))
	}
	if err := grant(s.grants, 1); err != nil {
		t.Fatal(err)
	}
	noHistory := sinceLastYear("ann")
	noHistory.Limit = "spend"
	for _, row := range []struct {
		err    error
		status int
		field  string
	}{
		{grant(s.grants, 0), 400, "amount"},
		{grant(s.grants, 2), 409, "id"},
		{grant(s.reads, 1), 401, "Authorization"},
		{failure(s.reads.Usage(ctx, headgateusage.Query{})), 400, "key"},
		{historyFailure(t, s.reads, sinceLastYear("")), 400, "key"},
		{historyFailure(t, s.reads, noHistory), 400, "limit"},
	} {
		got, ok := errors.AsType[*headgateusage.Error](row.err)
		if !ok || got.Status != row.status || got.Field != row.field || !strings.Contains(got.Error(), fmt.Sprint(row.status, " ", row.field)) {
			t.Errorf("got %v, want %d for %s", row.err, row.status, row.field)
		}
	}
	ended, cancel := context.WithCancel(ctx)
	cancel()
	if err := failure(s.reads.Usage(ended, headgateusage.Query{Key: "ann"})); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after the context ended", err)
	}
}

func TestANewTokenInTheFileIsUsedAtOnce(t *testing.T) {
	path := enforcertest.TokenFile(t, "old")
	client := newSeller(t).client(headgateusage.Config{TokenFile: path})
	err := os.WriteFile(path, []byte(enforcertest.ReadToken), 0o600)
	if err = errors.Join(err, failure(client.Usage(t.Context(), headgateusage.Query{Key: "ann"}))); err != nil {
		t.Error(err)
	}
}

func TestAnotherServersAnswerIsAnErrorAndALargePageIsNot(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("key") == "large" {
			_, _ = io.WriteString(w, `{"rows":[`+strings.Repeat(" ", 4<<20)+`]}`)
		} else {
			_, _ = io.WriteString(w, "{}")
		}
	}))
	defer other.Close()
	client := (&seller{t: t, url: other.URL}).client(headgateusage.Config{Token: "any"})
	for _, err := range []error{
		failure(client.Usage(t.Context(), headgateusage.Query{})), failure(client.Grant(t.Context(), headgateusage.Grant{})), historyFailure(t, client, sinceLastYear("")),
	} {
		if err == nil || !strings.Contains(err.Error(), "not the usage API's") {
			t.Errorf("got %v", err)
		}
	}
	if err := historyFailure(t, client, sinceLastYear("large")); err != nil {
		t.Error(err)
	}
}

func TestNewNamesTheFieldAtFault(t *testing.T) {
	const url = "http://127.0.0.1:8080"
	for field, config := range map[string]headgateusage.Config{
		"URL":    {Policy: "shop/plans", Token: "t"},
		"Policy": {URL: url, Policy: "shop/plans?key=*", Token: "t"},
		"Token":  {URL: url, Policy: "-/ceiling"},
	} {
		if _, err := headgateusage.New(config); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("got %v, want an error about %s", err, field)
		}
	}
}
