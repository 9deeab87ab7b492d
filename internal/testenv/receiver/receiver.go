// Package receiver takes an enforcer's notifications, and verifies each with the Standard Webhooks library.
package receiver

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/headgate-dev/headgate/internal/testenv"
)

// Receiver knows only the second of the two secrets in SecretFile, as after a rotation.
type Receiver struct {
	URL, SecretFile string

	mu     sync.Mutex
	answer http.HandlerFunc
	// taken has the events that were answered with 204, and offered all, by their IDs.
	taken, offered map[string]map[string]any
	deliveries     int
}

// Start listens on loopback until the test ends.
func Start(t testing.TB) *Receiver {
	t.Helper()
	secret := func() string { return "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text())) }
	current := secret()
	r := &Receiver{SecretFile: filepath.Join(t.TempDir(), "secret"), taken: map[string]map[string]any{}, offered: map[string]map[string]any{}}
	verifier, err := webhooks.NewWebhook(current)
	if err = errors.Join(err, os.WriteFile(r.SecretFile, []byte(secret()+"\r\n"+current+"\r\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // its enforcer has been stopped
		}
		var event map[string]any
		id, contentType := request.Header.Get(webhooks.HeaderWebhookID), request.Header.Get("Content-Type")
		if err := errors.Join(verifier.Verify(body, request.Header), json.Unmarshal(body, &event)); err != nil || event["id"] != id || contentType != "application/cloudevents+json" {
			t.Errorf("a delivery of %s with the ID %q: %v\n%s", contentType, id, err, body)
		}
		r.take(id, event)(w, request)
	}))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

func (r *Receiver) take(id string, event map[string]any) http.HandlerFunc {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.offered[id] = event; r.answer != nil {
		return r.answer
	}
	r.taken[id], r.deliveries = event, r.deliveries+1
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }
}

// Answer has a handler answer from now on, and the events not count as taken. nil ends that.
func (r *Receiver) Answer(handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = handler
}

// Deliveries counts those that were taken, with any repeats.
func (r *Receiver) Deliveries() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.deliveries
}

// Offered counts the IDs that have come, whether they were taken or not.
func (r *Receiver) Offered() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.offered)
}

// nameOf returns "KEY PERCENT" or "KEY banned".
func nameOf(event map[string]any) string {
	data, _ := event["data"].(map[string]any)
	if data["bannedUntil"] != nil {
		return fmt.Sprint(data["key"], " banned")
	}
	return fmt.Sprint(data["key"], " ", data["percent"])
}

// Event returns one that was taken, by its name as Await spells it.
func (r *Receiver) Event(name string) map[string]any {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range r.taken {
		if nameOf(event) == name {
			return event
		}
	}
	return nil
}

// Await waits until the IDs that were taken are those of exactly these events, each "KEY PERCENT" or
// "KEY banned", and stay so for longer than an enforcer takes to look for more.
func (r *Receiver) Await(t testing.TB, names ...string) {
	t.Helper()
	slices.Sort(names)
	matches := func() error {
		r.mu.Lock()
		defer r.mu.Unlock()
		var got []string
		for _, event := range r.taken {
			got = append(got, nameOf(event))
		}
		if slices.Sort(got); !slices.Equal(got, names) {
			return fmt.Errorf("the events are %q, want %q", got, names)
		}
		return nil
	}
	testenv.Eventually(t, time.Minute, matches)
	time.Sleep(700 * time.Millisecond)
	testenv.Eventually(t, 0, matches)
}
