package checkapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

const quotaSpec = `
quotaPath: /v1/quota
limits:
- {name: own, algorithm: FixedWindow, limit: 5, window: 1h, key: [{from: Attribute, name: user}], whenKeyMissing: Deny}
- {name: own-by-host, algorithm: FixedWindow, limit: 6, window: 1h, key: [{from: Host}, {from: Attribute, name: user}], whenKeyMissing: Skip}
- {name: by-host, algorithm: FixedWindow, limit: 7, window: 1h, key: [{from: Host}]}
- {name: by-path, algorithm: FixedWindow, limit: 8, window: 1h, key: [{from: Path}, {from: Attribute, name: user}]}
- {name: shared, algorithm: FixedWindow, limit: 9, window: 1h}
- {name: watched, mode: Shadow, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: Attribute, name: user}]}`

func asksQuota(user string) string {
	return fmt.Sprintf(`{"method":"GET","host":"shop.example","path":"/v1/quota?fresh=1","attributes":{"user":%q}}`, user)
}

func TestTheQuotaPathIsAnsweredWithTheCallersOwnLimits(t *testing.T) {
	a := newAPI(t, quotaSpec)
	for user, want := range map[string]string{
		"ann": `{"limits":[{"name":"own","limit":5,"used":0,"granted":0,"remaining":5},{"name":"own-by-host","limit":6,"used":0,"granted":0,"remaining":6}]}`,
		"":    `{"limits":[]}`,
	} {
		got := a.post(check, asksQuota(user), http.StatusOK)
		if got["allowed"] != false || got["reason"] != "Answered" || got["status"] != 200.0 || got["body"] != want {
			t.Fatalf("got %v, want the answer %s", got, want)
		}
		a.document.Hold("Quotas", want)
	}
}

func TestOnlyAGetOfTheQuotaPathItselfIsAnswered(t *testing.T) {
	a := newAPI(t, quotaSpec)
	for _, change := range [][2]string{{"GET", "POST"}, {"GET", "HEAD"}, {"/v1/quota", "/v1/quota/more"}} {
		if got := a.post(check, strings.Replace(asksQuota("ann"), change[0], change[1], 1), http.StatusOK); got["allowed"] != true {
			t.Errorf("with %s: got %v", change[1], got)
		}
	}
}

func TestLookUpsAreBoundedForEachCallerAndForThePolicy(t *testing.T) {
	a := newAPI(t, quotaSpec)
	answered := func(most int, user func(int) string) int {
		for i := range most {
			if got := a.post(check, asksQuota(user(i)), http.StatusOK); got["reason"] != "Answered" {
				if got["status"] != 429.0 || got["retryAfter"] != 1.0 {
					t.Fatalf("got %v, want 429 and a second to wait", got)
				}
				return i
			}
		}
		return most
	}
	ann := func(int) string { return "ann" }
	if got := answered(30, ann); got != 20 {
		t.Errorf("a caller got %d answers at once, want 20", got)
	}
	a.Advance(time.Second)
	if got := answered(30, ann); got != 5 {
		t.Errorf("a second later it got %d, want 5", got)
	}
	if got := answered(1100, func(i int) string { return fmt.Sprint("user-", i) }); got != 995 {
		t.Errorf("other callers got %d, want the rest of 1000", got)
	}
}

func TestAnotherPolicysCORSMakesTheQuotaReadable(t *testing.T) {
	a := newAPI(t, quotaSpec, `
apiVersion: headgate.dev/v1alpha1
kind: RateLimitPolicy
metadata: {name: pages, namespace: shop}
spec:
  integration: Check
  targetRefs: [{name: orders}]
  cors: {allowOrigins: ["https://app.example.com"]}
  limits: [{name: elsewhere, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: ClientIP}]}]`)
	got := a.post(check, `{"method":"GET","path":"/v1/quota","headers":{"Origin":"https://app.example.com"}}`, http.StatusOK)
	if got["headers"].(map[string]any)["Access-Control-Allow-Origin"] != "https://app.example.com" || got["body"] != `{"limits":[]}` {
		t.Errorf("got %v", got)
	}
}
