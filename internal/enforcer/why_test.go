package enforcer_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func shownHash(value string) string {
	return fmt.Sprintf("sha256:%.16x", sha256.Sum256([]byte(value)))
}

// why sums up each hold, and fails if the answer has a value that starts with "secret".
func (r *rig) why(key string) string {
	r.t.Helper()
	response, err := r.Why(ctx, wire.WhyRequest{Key: key})
	same(r.t, "asking why", err, nil)
	if document, _ := json.Marshal(response); strings.Contains(string(document), "secret") {
		r.t.Errorf("a credential is in %s", document)
	}
	var lines []string
	for _, hold := range response.Holds {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(hold.Limit, " ", hold.Key, " ", hold.State, " ", hold.Denials, " ", hold.Message)))
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

// onceAnHour is a limit of one an hour, on a path of its name.
func onceAnHour(name, key string) string {
	return fmt.Sprintf("\n- {name: %[1]s, algorithm: FixedWindow, limit: 1, window: 1h, match: [{pathPrefix: /%[1]s}], key: [%s]}", name, key)
}

func TestWhyFindsAClientByAnyOfItsNames(t *testing.T) {
	r := newRig(t, "consumers: {key: {from: Header, name: X-Key}, configMapRef: {name: c}}\nlimits:"+
		onceAnHour("name", "{from: Consumer}")+onceAnHour("key", "{from: Header, name: X-Key}")+onceAnHour("pair", "{from: Consumer}, {from: Path}")+
		onceAnHour("ip", "{from: ClientIP}")+onceAnHour("user", "{from: Header, name: X-User}, {from: Method}")+
		fmt.Sprintf("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}, data: {acme: '{keySHA256: [%x]}', idle: '{keySHA256: [%x]}'}}",
			sha256.Sum256([]byte("secret-a")), sha256.Sum256([]byte("secret-i"))))
	for _, uri := range []string{"/name", "/key", "/pair/a", "/ip"} {
		r.expect([]int{200, 429, 429}, uri, "X-Key: secret-a")
	}
	r.expect([]int{200, 429}, "/user", "X-User: secret-u", "@192.0.2.2")
	r.expect([]int{200, 429}, "/user", "@2001:db8::1")

	acme := "ip 192.0.2.1 Spent 2; key " + shownHash("secret-a") + " Spent 2; name acme Spent 2; pair acme|/pair/a Spent 2"
	for key, want := range map[string]string{
		"acme": acme, "secret-a": acme, shownHash("secret-a"): acme,
		"acme|/pair/a": "pair acme|/pair/a Spent 2", "/pair/a": "pair acme|/pair/a Spent 2",
		"192.0.2.1":   "ip 192.0.2.1 Spent 2",
		"2001:db8::2": "user ip:2001:db8::/64|GET Spent 1",
		"secret-u":    "user " + shownHash("secret-u") + "|GET Spent 1",
		"idle":        "", "192.0.2.2": "", "*": "", `"`: "", "ip:": "", "sha256:12": "",
	} {
		same(t, key, r.why(key), want)
	}
}

func TestWhySaysSinceWhenAndUntilWhen(t *testing.T) {
	r := newRig(t, "limits:"+onceAnHour("spent", "{from: ClientIP}")+banning("ban", "{from: ClientIP}"))
	r.expect([]int{200}, "/spent")
	same(t, "used up, and not yet denied", r.why("192.0.2.1"), "spent 192.0.2.1 Spent 0")
	r.advance(10 * time.Minute)
	r.expect([]int{429}, "/spent")
	r.advance(20 * time.Minute)
	r.expect([]int{429}, "/spent")
	r.expect([]int{200, 429}, "/ban")
	r.advance(5 * time.Minute)
	response, _ := r.Why(ctx, wire.WhyRequest{Key: "192.0.2.1"})
	times := map[string]string{}
	for _, hold := range response.Holds {
		times[hold.Limit] = fmt.Sprint(hold.State, " ", hold.Since.Sub(start), hold.LastDenied.Sub(start), hold.Until.Sub(start))
	}
	same(t, "times", fmt.Sprint(times), "map[ban:Banned 30m0s 30m0s 1h30m0s spent:Spent 10m0s 30m0s 1h0m0s]")

	_, err := r.Reset(ctx, wire.KeyRequest{Policy: "shop/p0", Key: []string{"192.0.2.1"}})
	same(t, "resetting", err, nil)
	same(t, "after a reset", r.why("192.0.2.1"), "ban 192.0.2.1 Ended 1; spent 192.0.2.1 Ended 2")
	r.advance(3 * time.Hour)
	same(t, "hours later", r.why("192.0.2.1"), "")
}

func TestWhyTellsEachKindOfHoldApart(t *testing.T) {
	r := newRig(t, `tiers: [{name: pro, match: [{where: [{from: Header, name: X-Pro, in: [pro]}]}]}]
limits:
- {name: closed, algorithm: FixedWindow, limit: 0, window: 1h, match: [{path: /closed}], key: [{from: ClientIP}]}
- {name: fast, algorithm: TokenBucket, limit: 1, burst: 2, window: 1s, match: [{path: /fast}], key: [{from: ClientIP}]}
- {name: dear, algorithm: FixedWindow, limit: 5, window: 1h, match: [{path: /dear}], costs: [{match: [{path: /dear}], value: 3}], key: [{from: ClientIP}]}
- {name: keyed, algorithm: FixedWindow, limit: 1, window: 1h, match: [{path: /keyed}], key: [{from: Header, name: X-User}], whenKeyMissing: Deny}
- {name: trial, mode: Shadow, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: ClientIP}]}
- {name: tiered, algorithm: FixedWindow, limit: 1, window: 1h, match: [{path: /tiered}], key: [{from: ClientIP}], tiers: [{name: pro, limit: 9}]}
- {name: all, algorithm: FixedWindow, limit: 1, window: 1h, match: [{path: /all}]}`)
	r.expect([]int{429}, "/closed")
	r.expect([]int{200, 200, 429}, "/fast")
	r.expect([]int{200, 429}, "/dear")
	r.expect([]int{403}, "/keyed")
	r.expect([]int{200, 200}, "/tiered", "X-Pro: pro")
	r.advance(time.Second)
	same(t, "holds", r.why("192.0.2.1"), "closed 192.0.2.1 NeverFits 1; dear 192.0.2.1 Spent 1; fast 192.0.2.1 Throttled 1; "+
		"keyed ip:192.0.2.1 Refused 1 403: the request has no Header X-User")
	r.expect([]int{200, 429}, "/all")
	same(t, "a shared counter", r.why("192.0.2.7"), "all * Spent 1")
	r.advance(time.Minute)
	same(t, "once that has denied nobody for a while", r.why("192.0.2.7"), "")
}

func TestAFloodHidesNoQuietClientFromWhyOrTheLog(t *testing.T) {
	r := newRig(t, "limits:"+onceAnHour("pair", "{from: Header, name: X-User, display: Plain}, {from: Path}")+onceAnHour("ip", "{from: ClientIP}"))
	for second := range 30 {
		for i := range 300 {
			r.send("/pair", fmt.Sprint("X-User: loud-", i%3))
			r.send("/ip", fmt.Sprintf("@10.0.%d.%d", second, i/2))
		}
		if second == 5 {
			r.expect([]int{200, 429}, "/pair", "X-User: quiet")
		}
		r.advance(time.Second)
	}
	same(t, "why", r.why("quiet"), "pair quiet|/pair Spent 1")
	log := r.log.String()
	same(t, "lines of the quiet client and of a loud one", fmt.Sprint(strings.Count(log, `"quiet|/pair"`), strings.Count(log, `"loud-0|/pair"`)), "1 3")
	same(t, "lines of 4,500 addresses", strings.Count(log, `"limit":"ip"`), 5*30)
	if kept := len(r.Reporter.Recorder().Denials(r.Rules().Policies[0])); kept > 512+4 {
		t.Errorf("%d runs of denials are kept", kept)
	}
}

func TestWhyOnAReplicaThatSawNothingAndOnOneWithoutRedis(t *testing.T) {
	server, spec := testenv.StartRedis(t), "limits:"+onceAnHour("ip", "{from: ClientIP}")+banning("pair", "{from: ClientIP}, {from: Path}")
	first, second := rigWith(t, enforcer.Options{Store: onRedis(t, server)}, spec), rigWith(t, enforcer.Options{Store: onRedis(t, server)}, spec)
	first.expect([]int{200, 429}, "/ip")
	first.expect([]int{200, 429}, "/pair")
	same(t, "writing", first.WriteBans(ctx), nil)
	same(t, "from Redis alone", second.why("192.0.2.1"), "ip 192.0.2.1 Spent 0; pair 192.0.2.1|/pair Banned 0")
	server.Stop(os.Kill)
	same(t, "from the record alone", first.why("192.0.2.1"), "ip 192.0.2.1 Unknown 1; pair 192.0.2.1|/pair Unknown 1")
}

// BenchmarkDenial is a flood from a few keys, which the record of denials already has.
func BenchmarkDenial(b *testing.B) {
	r := newRig(b, "limits:\n"+perUser)
	requests := []*rules.Request{r.request("/", "X-User: a"), r.request("/", "X-User: b"), r.request("/", "X-User: c")}
	var d enforcer.Decision
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		if r.Decide(ctx, requests[i%len(requests)], &d); d.Admitted() && i >= 6 {
			b.Fatal("a request beyond the limit was admitted")
		}
	}
}

func TestWhyFindsAValueThatLooksLikeAShownOne(t *testing.T) {
	r := newRig(t, "limits:"+onceAnHour("user", "{from: Header, name: X-User}"))
	for _, value := range []string{"ip:192.0.2.7", "sha256:ab", `"quoted"`} {
		r.expect([]int{200, 429}, "/user", "X-User: "+value)
		same(t, value, r.why(value), "user "+shownHash(value)+" Spent 1")
	}
}
