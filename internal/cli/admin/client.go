// Package admin talks to an enforcer's admin door, directly or through a port-forward.
package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/headgate-dev/headgate/internal/wire"
)

const maxAnswer = 64 << 20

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
func Call[Answer any](ctx context.Context, addr, path string, question any, valid func(*Answer) bool) (answer Answer, err error) {
	body, err := json.Marshal(question)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+addr+path, bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	request.Header.Set("Content-Type", "application/json")
	return send(request, valid)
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
