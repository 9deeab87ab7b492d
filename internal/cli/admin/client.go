// Package admin talks to the admin doors of enforcers, one or many at a time, directly or through a port-forward.
package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/headgate-dev/headgate/internal/wire"
)

const maxAnswer = 64 << 20

// Door is the admin door of one enforcer. Each call to it has the timeout.
type Door struct {
	Addr    string
	Timeout time.Duration
}

// Refusal is an answer other than success.
type Refusal struct {
	Status  int
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// client uses no proxy and follows no redirect: a raw key goes to the address given, or nowhere.
var client = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Call sends a request to one of the door's paths. valid tells an enforcer's answer from other JSON.
func Call[Answer any](ctx context.Context, d Door, path string, question any, valid func(*Answer) bool) (answer Answer, err error) {
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	body, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+d.Addr+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	return send(request, valid)
}

// Report reads the enforcer's report.
func (d Door) Report(ctx context.Context) (wire.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, d.Timeout)
	defer cancel()
	return Get(ctx, "http://"+d.Addr+wire.ReportPath, "", func(r *wire.Report) bool { return r.Policies != nil })
}

// Get reads a URL of an enforcer, with a bearer token unless that is empty.
func Get[Answer any](ctx context.Context, url, token string, valid func(*Answer) bool) (answer Answer, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return answer, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return send(request, valid)
}

func send[Answer any](request *http.Request, valid func(*Answer) bool) (answer Answer, err error) {
	response, err := client.Do(request)
	if err != nil {
		return answer, fmt.Errorf("reaching the enforcer: %w", err)
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, maxAnswer))
	if response.StatusCode == http.StatusOK {
		if decoder.Decode(&answer) == nil && valid(&answer) {
			return answer, nil
		}
	} else if refusal := (struct{ Error string }{}); decoder.Decode(&refusal) == nil && refusal.Error != "" {
		return answer, &Refusal{response.StatusCode, refusal.Error}
	}
	if request.Header.Get("Authorization") != "" {
		return answer, fmt.Errorf("%s answered %s, but not as an enforcer of this release does (port %d by default)", request.Host, response.Status, wire.HTTPPort)
	}
	return answer, fmt.Errorf("%s answered %s, but not as an enforcer's admin API does (port %d by default); an older enforcer may lack this command",
		request.Host, response.Status, wire.AdminPort)
}
