package usageapi_test

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/testenv/contract"
	"github.com/headgate-dev/headgate/internal/testenv/enginetest"
)

func TestEventsAreAsTheDocumentSays(t *testing.T) {
	events := make(chan []byte, 16)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		event, _ := io.ReadAll(r.Body)
		events <- event
	}))
	t.Cleanup(receiver.Close)
	policy := enginetest.Documents(`
limits:
- {name: login, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: ClientIP}], notifyAtPercent: [100], ban: {afterDenials: 1, within: 1h, duration: 1h}}`)
	enforcer := testenv.StartEnforcer(t, "--policies", enginetest.File(t, "policy.yaml", policy), "--notify-url", receiver.URL,
		"--notify-secret-file", enginetest.File(t, "secret", "whsec_"+base64.StdEncoding.EncodeToString([]byte(strings.Repeat("s", 32)))))
	for range 3 {
		response, err := receiver.Client().Post("http://"+enforcer.HTTPAddr+"/v1/check/shop/orders", "application/json", strings.NewReader(`{"ip":"192.0.2.1"}`))
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
	}
	document := contract.Load(t)
	schemas := map[string]string{"dev.headgate.threshold.reached": "ThresholdEvent", "dev.headgate.key.banned": "BanEvent"}
	for seen := map[string]bool{}; len(seen) < len(schemas); {
		select {
		case event := <-events:
			var head struct{ Type string }
			if err := json.Unmarshal(event, &head); err != nil || schemas[head.Type] == "" {
				t.Fatalf("the document has no event like %s", event)
			}
			document.Hold(schemas[head.Type], string(event))
			seen[head.Type] = true
		case <-time.After(time.Minute):
			t.Fatalf("got only %v", seen)
		}
	}
}
