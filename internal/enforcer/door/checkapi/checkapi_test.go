package checkapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/headgate-dev/headgate/internal/enforcer/door/checkapi"
	"github.com/headgate-dev/headgate/internal/testenv/enginetest"
)

const onePerMinute = `limits: [{name: all, algorithm: FixedWindow, limit: 1, window: 1m}]`

func wantJSON(t *testing.T, got map[string]any, want string) {
	t.Helper()
	var fields map[string]any
	if err := json.Unmarshal([]byte(want), &fields); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(fields, got); diff != "" {
		t.Errorf("answer (-want +got):\n%s", diff)
	}
}

func TestAnAnswerHoldsAllThatTheCallerMustSend(t *testing.T) {
	a := newAPI(t, `
limits:
- name: per-user
  algorithm: FixedWindow
  limit: 1
  window: 1m
  key: [{from: Attribute, name: user}]
  whenKeyMissing: Deny
  match:
  - path: /login
    methods: [POST]
    hosts: [shop.example.com]
    sourceCIDRs: [203.0.113.7/32]
    where: [{from: Query, name: next, in: [cart]}, {from: Header, name: X-Plan, in: [free]}, {from: Cookie, name: b, in: ["2"]}]`)
	login := func(ip, user string) map[string]any {
		return a.post(check, `{"ip":"`+ip+`","method":"POST","host":"shop.example.com","path":"/login?next=cart",
			"headers":{"x-plan":"free","cookie":["a=1","b=2"]},"attributes":{"user":`+user+`}}`, 200)
	}
	wantJSON(t, login("203.0.113.7", `"ann"`), `{"allowed":true,"limitName":"per-user","limit":1,"remaining":0,"retryAfter":0,"delayMs":0,
		"headers":{"X-RateLimit-Limit":"1","X-RateLimit-Remaining":"0","X-RateLimit-Reset":"1800000060"}}`)
	a.Advance(1500 * time.Millisecond)
	wantJSON(t, login("203.0.113.7:51000", `"ann"`), `{"allowed":false,"reason":"Limited","limitName":"per-user","limit":1,"remaining":0,
		"retryAfter":59,"delayMs":0,"status":429,"body":"{\"error\":\"Too Many Requests\",\"retryAfter\":59,\"limitName\":\"per-user\"}",
		"headers":{"Content-Type":"application/json","Retry-After":"59","X-RateLimit-Limit":"1","X-RateLimit-Remaining":"0","X-RateLimit-Reset":"1800000060"}}`)
	wantJSON(t, login("203.0.113.8", `"ann"`), `{"allowed":true,"retryAfter":0,"delayMs":0,"headers":{}}`)
	if got := login("203.0.113.7", "null"); got["reason"] != "Refused" || got["status"] != 403.0 || got["limit"] != nil {
		t.Errorf("without a user: got %v", got)
	}
	a.Overload()
	if got := login("203.0.113.7", `"bob"`); got["reason"] != "Unavailable" || got["status"] != 503.0 || got["allowed"] != false {
		t.Errorf("under overload: got %v", got)
	}
}

func TestEveryFieldIsOptionalAndACallMayNameItsCost(t *testing.T) {
	a := newAPI(t, `limits: [{name: all, algorithm: FixedWindow, limit: 100, window: 1m}]`)
	for _, c := range []struct {
		body      string
		remaining float64
	}{
		{``, 99}, {`{}`, 98}, {`{"ip":"","path":"*"}`, 97}, {`{"cost":0}`, 97}, {`{"cost":7}`, 90}, {`{"cost":1e1}`, 80},
		{`{"ip":null,"method":null,"host":null,"path":null,"headers":null,"attributes":null,"cost":null}`, 79},
		{`{"headers":{"a":null,"b":[],"c":""}}`, 78},
	} {
		if got := a.post(check, c.body, 200); got["remaining"] != c.remaining {
			t.Errorf("%s: got %v, want %v remaining", c.body, got, c.remaining)
		}
	}
}

func TestBadInputNamesItsFieldAndChargesNothing(t *testing.T) {
	a := newAPI(t, onePerMinute)
	var many []string
	for i := range 65 {
		many = append(many, fmt.Sprintf(`"a%d":""`, i))
	}
	for _, c := range []struct{ path, body, field string }{
		{check, `{`, "body"}, {check, `[]`, "body"}, {check, `ip=1`, "body"},
		{check, `{"user":"ann"}`, "user"}, {check, `{"IP":"192.0.2.1"}`, "IP"},
		{check, `{"ip":7}`, "ip"}, {check, `{"method":true}`, "method"}, {check, `{"host":[]}`, "host"},
		{check, `{"path":"login"}`, "path"}, {check, `{"path":"http://shop/login"}`, "path"},
		{check, `{"headers":[]}`, "headers"}, {check, `{"headers":{"a":1}}`, "headers.a"}, {check, `{"headers":{"a":[[]]}}`, "headers.a"},
		{check, `{"attributes":"ann"}`, "attributes"}, {check, `{"attributes":{"user":17}}`, "attributes.user"},
		{check, `{"attributes":{` + strings.Join(many, ",") + `}}`, "attributes"},
		{check, `{"cost":-1}`, "cost"}, {check, `{"cost":1.5}`, "cost"}, {check, `{"cost":"1"}`, "cost"},
		{check, `{"cost":1000000000001}`, "cost"}, {check, `{"cost":1e999}`, "cost"},
		{"/v1/finish", `{}`, "ticket"}, {"/v1/finish", `{"ticket":"t","status":42}`, "status"},
		{"/v1/finish", `{"ticket":"t","status":1000}`, "status"}, {"/v1/finish", `{"ticket":"t","cost":-1}`, "cost"},
		{"/v1/renew", ``, "ticket"}, {"/v1/renew", `{"ticket":"t","status":200}`, "status"},
	} {
		got := a.send(c.path, c.body)
		if got.Status != 400 || got.Fields["field"] != c.field || !strings.HasPrefix(got.Fields["error"].(string), c.field) {
			t.Errorf("%s %s: got %d %v, want 400 for %s", c.path, c.body, got.Status, got.Fields, c.field)
		}
		if got.Invalid == nil {
			t.Errorf("%s %s: the document allows what the server refuses", c.path, c.body)
		}
	}
	for body, field := range map[string]string{`{"ip":"192.0.2.1, 192.0.2.2"}`: "ip", `{"ip":"localhost"}`: "ip", `{}{}`: "body"} {
		if got := a.send(check, body); got.Status != 400 || got.Fields["field"] != field {
			t.Errorf("%s: got %d %v, want 400 for %s", body, got.Status, got.Fields, field)
		}
	}
	if got := a.post(check, `{"path":"/`+strings.Repeat("a", 1<<20)+`"}`, 413); got["field"] != "body" {
		t.Errorf("an oversized body: got %v", got)
	}
	if got := a.post(check, `{}`, 200); got["allowed"] != true {
		t.Errorf("bad input was charged: %v", got)
	}
}

func TestAnUnknownTargetIsToldFromAWrongAddress(t *testing.T) {
	a := newAPI(t, onePerMinute)
	if got := a.post("/v1/check/shop/other", `{}`, 404); got["field"] != "target" {
		t.Errorf("got %v", got)
	}
	for call, status := range map[string]int{"POST /v2/check/shop/orders": 404, "GET " + check: 405, "PUT /v1/finish": 405} {
		method, path, _ := strings.Cut(call, " ")
		response := httptest.NewRecorder()
		checkapi.New(a.Engine.Engine, nil, nil).ServeHTTP(response, httptest.NewRequest(method, path, nil))
		if response.Code != status || strings.Contains(response.Body.String(), `"field"`) {
			t.Errorf("%s: got %d %s, want %d and no field", call, response.Code, response.Body, status)
		}
	}
}

func TestTheTokenGuardsEveryCallAndNoPolicySeesIt(t *testing.T) {
	a := newAPI(t, `
limits:
- {name: spy, algorithm: FixedWindow, limit: 0, window: 1m, match: [{where: [{from: Header, name: Authorization, present: true}]}]}`)
	if got := a.post(check, `{}`, 200); got["allowed"] != true {
		t.Errorf("the policy matched the token: %v", got)
	}
	a.token = "wrong"
	a.post(check, `{}`, 401)
	a.post("/v1/finish", `{"ticket":"t"}`, 401)
	a.post("/v1/renew", `{"ticket":"t"}`, 401)
}

func TestADelayIsLeftToTheCallerAndRoundedUp(t *testing.T) {
	a := newAPI(t, `limits: [{name: queue, algorithm: LeakyBucket, limit: 3, window: 1s}]`)
	for _, want := range []float64{0, 334, 667} {
		if got := a.post(check, `{}`, 200); got["allowed"] != true || got["delayMs"] != want {
			t.Errorf("got %v, want a delay of %v ms", got, want)
		}
	}
}

func ticketOf(answer map[string]any, more string) string {
	return fmt.Sprintf(`{"ticket":%q%s}`, answer["ticket"], more)
}

func TestFinishSettlesATicketOnce(t *testing.T) {
	a := newAPI(t, `
limits:
- {name: tokens, algorithm: FixedWindow, limit: 100, window: 24h, match: [{path: /chat}], responseCost: {header: X-Cost}}
- {name: failures, algorithm: FixedWindow, limit: 100, window: 24h, match: [{path: /login}], countStatuses: [401]}`)
	for _, c := range []struct {
		path, outcome string
		remaining     float64
	}{
		{"/chat", `,"status":200,"cost":30`, 70}, {"/chat", `,"status":200`, 69}, {"/chat", `,"cost":0`, 69},
		{"/login", `,"status":200`, 100}, {"/login", `,"status":401`, 99},
	} {
		finish := ticketOf(a.post(check, `{"path":"`+c.path+`"}`, 200), c.outcome)
		a.post("/v1/finish", finish, 204)
		a.post("/v1/finish", finish, 409)
		if got := a.post(check, `{"path":"`+c.path+`","cost":0}`, 200); got["remaining"] != c.remaining {
			t.Errorf("after %+v: got %v", c, got)
		}
	}
	a.post("/v1/finish", `{"ticket":"invented"}`, 400)
	late := a.post(check, `{"path":"/chat"}`, 200)
	a.Advance(2 * time.Hour)
	a.post("/v1/finish", ticketOf(late, ""), 410)
	unlucky := a.post(check, `{"path":"/chat"}`, 200)
	a.Overload()
	a.post("/v1/finish", ticketOf(unlucky, ""), 503)
}

func TestAPartialFinishFreesTheSlotAndItsCostCanOnlyRise(t *testing.T) {
	a := newAPI(t, `
limits:
- {name: tokens, algorithm: FixedWindow, limit: 100, window: 1h, match: [{path: /chat}], responseCost: {header: X-Cost}, countStatuses: [200]}
- {name: slots, algorithm: Concurrency, limit: 1, match: [{path: /chat, methods: [POST]}, {path: /slot}]}`)
	const chat = `{"path":"/chat","method":"POST","cost":10}`
	expectLeft := func(want float64) {
		t.Helper()
		if got := a.post(check, `{"path":"/chat","cost":0}`, 200); got["remaining"] != want {
			t.Errorf("got %v, want %v left", got, want)
		}
	}
	first := a.post("/v1/finish", ticketOf(a.post(check, chat, 200), `,"status":200,"cost":3,"partial":true`), 200)
	expectLeft(90)
	a.post("/v1/finish", ticketOf(a.post(check, `{"path":"/slot"}`, 200), `,"partial":true`), 204)

	second := a.post("/v1/finish", ticketOf(first, `,"cost":25,"partial":true`), 200)
	a.post("/v1/finish", ticketOf(first, `,"cost":25,"partial":true`), 409)
	expectLeft(75)
	third := a.post("/v1/finish", ticketOf(second, `,"cost":40,"partial":true`), 200)
	a.post("/v1/finish", ticketOf(third, `,"status":500,"cost":0`), 204)
	expectLeft(60)

	a.post("/v1/finish", ticketOf(a.post(check, chat, 200), `,"status":500,"partial":true`), 204)
	expectLeft(60)
}

func TestACallerThatGivesUpLeavesNoSlotTaken(t *testing.T) {
	a := newAPI(t, `limits: [{name: slots, algorithm: Concurrency, limit: 1}]`)
	gone, leave := context.WithCancel(t.Context())
	leave()
	func() {
		defer func() { _ = recover() }() // as net/http does
		checkapi.New(a.Engine.Engine, nil, nil).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(gone, http.MethodPost, check, nil))
	}()
	if got := a.post(check, `{}`, 200); got["allowed"] != true {
		t.Errorf("got %v", got)
	}
}

func TestRenewKeepsASlotUntilFinish(t *testing.T) {
	a := newAPI(t, `limits: [{name: slots, algorithm: Concurrency, limit: 1}]`)
	holder := a.post(check, `{}`, 200)
	for range 10 {
		a.Advance(time.Duration(holder["renewAfterMs"].(float64)) * time.Millisecond)
		a.post("/v1/renew", ticketOf(holder, ""), 204)
	}
	if got := a.post(check, `{}`, 200); got["allowed"] != false || got["ticket"] != nil {
		t.Errorf("the slot was lost: %v", got)
	}
	a.post("/v1/finish", ticketOf(holder, ""), 204)
	if got := a.post(check, `{}`, 200); got["allowed"] != true {
		t.Errorf("the slot did not come back: %v", got)
	}
	a.post("/v1/renew", `{"ticket":"invented"}`, 400)
}

func BenchmarkCheck(b *testing.B) {
	engine := enginetest.New(b, `limits: [{name: all, algorithm: FixedWindow, limit: 1000000000000, window: 1m, key: [{from: Attribute, name: user}]}]`)
	handler, body := checkapi.New(engine.Engine, nil, nil), strings.NewReader("")
	request := httptest.NewRequest(http.MethodPost, check, body)
	b.ReportAllocs()
	for b.Loop() {
		body.Reset(`{"ip":"203.0.113.7","method":"GET","path":"/orders","attributes":{"user":"ann"}}`)
		response := httptest.NewRecorder()
		if handler.ServeHTTP(response, request); response.Code != http.StatusOK {
			b.Fatalf("got %d %s", response.Code, response.Body)
		}
	}
}

func TestTheHeadersOfADelayedRequestHoldAtItsTurn(t *testing.T) {
	a := newAPI(t, "limits: [{name: l, algorithm: LeakyBucket, limit: 1, window: 10s, maxDelay: 1m}]\nresponse: {rateLimitHeaders: IETFDraft11}")
	for range 3 {
		if got := a.post(check, `{}`, 200)["headers"].(map[string]any)["RateLimit"].(string); !strings.HasSuffix(got, ";t=10") {
			t.Errorf("got %s", got)
		}
	}
}

func TestABlockHasItsMessageInAFieldOfItsOwn(t *testing.T) {
	a := newAPI(t, `limits: [{name: l, algorithm: FixedWindow, limit: 0, window: 1h}]`)
	if got := a.post(check, `{}`, 200); !strings.Contains(fmt.Sprint(got["message"]), "blocked") {
		t.Errorf("got %v", got)
	}
}
