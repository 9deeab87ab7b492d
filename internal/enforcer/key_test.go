package enforcer_test

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func keyed(key string) string {
	return "limits: [{name: l, algorithm: FixedWindow, limit: 2, window: 1h, " + key + "}]"
}

func TestAClientCannotChooseItsAddress(t *testing.T) {
	direct := newRig(t, keyed("key: [{from: ClientIP}]"))
	proxied := newRig(t, keyed("key: [{from: ClientIP}]")+"\nclientIP: {trustedProxies: [192.0.2.0/24]}")
	for i, status := range []int{200, 200, 429} {
		forged := fmt.Sprintf("203.0.113.%d", i)
		direct.expect([]int{status}, "/", "X-Forwarded-For: "+forged, "X-Real-IP: "+forged)
		direct.expect([]int{status}, "/", fmt.Sprintf("@2001:db8::%d", i))
		proxied.expect([]int{status}, "/", "X-Forwarded-For: "+forged+", 198.51.100.7")
		proxied.expect([]int{status}, "/", "X-Forwarded-For: "+forged, "X-Forwarded-For: 198.51.100.8")
	}
}

func TestAMissingKeyDoesNotSwitchTheLimitOff(t *testing.T) {
	const key = "key: [{from: Header, name: X-Tenant}]"
	r := newRig(t, keyed(key))
	r.expect([]int{200, 200, 429}, "/", "X-Tenant: 192.0.2.1")
	r.expect([]int{200, 200, 429}, "/")
	r.expect([]int{429}, "/", "X-Tenant: ")
	r.expect([]int{200}, "/", "@192.0.2.2")
	newRig(t, keyed(key+", whenKeyMissing: Skip")).expect([]int{200, 200, 200}, "/")
	newRig(t, keyed(key+", whenKeyMissing: Deny")).expect([]int{403}, "/")
	for _, status := range []int{200, 200, 429} {
		same(t, "with no address either", r.decide(&rules.Request{Target: "shop/orders"}).Status, status)
	}
}

func TestARepeatedKeyEarnsNoCounter(t *testing.T) {
	r := newRig(t, keyed("key: [{from: Query, name: user}]"))
	r.expect([]int{200, 200, 429}, "/?user=a&user=%61")
	d := r.send("/?user=x&user=a")
	same(t, "answer", fmt.Sprint(d.Status, " ", d.Message), "400 the request has several different values for Query user; send one")
}

// Each of these paths is /users/bob to some server, and another path to others.
func TestAPathWithSeveralMeaningsEarnsNoCounter(t *testing.T) {
	for _, limit := range []string{
		"key: [{from: Path}]",
		"key: [{from: Path}], match: [{pathPrefix: /users}]",
		"key: [{from: PathParam, name: id}], match: [{path: '/users/{id}'}], whenKeyMissing: Skip",
	} {
		r := newRig(t, keyed(limit))
		r.expect([]int{200, 200, 429}, "/users/bob")
		for _, uri := range []string{"/users//bob/", "/users/./bob", "/users/bob;v=1", "/users/%62ob", "/users%2Fbob"} {
			r.expect([]int{429}, uri)
		}
		for _, uri := range []string{"//fresh/users/bob", "/users/bob/x%2F..%2F..%2Ffresh%2Fy/..", `/./users/bob;%2f\#`} {
			r.expect([]int{400}, uri)
		}
		r.expect([]int{200}, "/users/..ann")
	}
	newRig(t, keyed("key: [{from: ClientIP}]")).expect([]int{200, 200, 429}, "//users/../bob")
}

func TestKeyPartsCannotRunIntoEachOther(t *testing.T) {
	r := newRig(t, keyed("key: [{from: Query, name: a, display: Plain}, {from: Query, name: b, display: Plain}]"))
	for _, query := range []string{"a=x|y&b=z", "a=x&b=y|z", "a=z&b=x|y", "a=x%00&b=y", "a=x&b=%00y"} {
		r.expect([]int{200, 200, 429}, "/?"+query)
	}
}

func TestEditsRefillNothing(t *testing.T) {
	const first = "- {name: l, algorithm: %s, limit: %d, window: %s, key: [%s]}\n"
	for _, algorithm := range []string{"TokenBucket", "FixedWindow", "SlidingWindowLog", "SlidingWindowCounter"} {
		r := newRig(t, "limits:\n"+fmt.Sprintf(first, algorithm, 2, "1h", "{from: ClientIP}, {from: Header, name: X-User}"))
		r.expect([]int{200, 200, 429}, "/", "X-User: a")
		edited := "limits:\n" + overall + "\n" + fmt.Sprintf(first, algorithm, 3, "60m", "{from: Header, name: x-user, display: Plain}, {from: ClientIP}")
		r.load(edited, "limits:\n"+overall)
		r.expect([]int{200, 429}, "/", "X-User: a")
		rigWith(t, r.options, edited).expect([]int{429}, "/", "X-User: a")
	}
}

// Counters in Redis are found by these bytes, so no later release may change them.
func TestCounterNamesAreFixed(t *testing.T) {
	r := newRig(t, `limits:
- {name: shared, algorithm: FixedWindow, limit: 1, calendar: {period: Month, timeZone: Europe/Berlin}}
- {name: parts, algorithm: TokenBucket, limit: 1, window: 1m, key: [{from: Path}, {from: Header, name: x-absent}, {from: ClientIP}]}`)
	var pl rules.Plan
	r.Rules().Plan(&pl, &proxy.Abilities, r.request("/Orders/"), r.Passes(), start)
	var names []string
	for _, charge := range pl.Charges {
		names = append(names, fmt.Sprintf("%x/%d", charge.Counter.ID, charge.Counter.Spread))
	}
	same(t, "names", strings.Join(names, " "), "af6109cd802b62243921784557edaa3c/13701 124d4762798f04442fe836964bc0323c/27765")
}

func TestHashedKeysNeverShowInClear(t *testing.T) {
	const secret = "sk-live-abc123"
	server := testenv.StartRedis(t)
	r := rigWith(t, enforcer.Options{Store: onRedis(t, server)}, `limits:
- {name: l, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: Header, name: X-Api-Key}]}
- {name: ip, algorithm: FixedWindow, limit: 9, window: 1h, key: [{from: ClientIP}]}`)
	r.expect([]int{200, 429}, "/?k="+secret, "X-Api-Key: "+secret)
	answer, err := r.Allow(ctx, wire.KeyRequest{Policy: "shop/p0", Key: []string{secret}, ForMs: 60_000})
	if err != nil {
		t.Fatal(err)
	}
	families, _ := r.registry.Gather()
	shown := fmt.Sprint(r.log.String(), r.usage(), r.Report(false), answer, families, r.explain(r.request("/", "X-Api-Key: "+secret)))
	server.Client.ConfigSet(ctx, "rdbcompression", "no")
	for _, key := range server.Client.Keys(ctx, "*").Val() {
		shown += key + server.Client.Dump(ctx, key).Val()
	}
	if strings.Contains(shown, secret) {
		t.Errorf("the key shows in %s", shown)
	}
	sum := sha256.Sum256([]byte(secret))
	same(t, "top key", r.usage().Limits[0].TopKeys[0].Key, fmt.Sprintf("sha256:%x", sum[:16]))
}

func TestAKeyIsHiddenFromTheEditThatHashesIt(t *testing.T) {
	r := newRig(t, keyed("key: [{from: Header, name: X-Api-Key, display: Plain}]"))
	r.expect([]int{200, 200}, "/", "X-Api-Key: sk-live")
	r.load(keyed("key: [{from: Header, name: X-Api-Key}]"))
	r.expect([]int{429}, "/", "X-Api-Key: sk-live")
	usage := r.usage()
	if top := usage.Limits[0].TopKeys; len(top) != 1 || !strings.HasPrefix(top[0].Key, "sha256:") {
		t.Errorf("top keys: %+v", top)
	}
	same(t, "the limit's totals", usage.Totals.Limits["l"], wire.Counts{Allowed: 2, Denied: 1})
}

func TestATopKeyKeepsNoRequestInMemory(t *testing.T) {
	r := newRig(t, keyed("key: [{from: Query, name: user, display: Plain}]"))
	uri := strings.Clone("/?user=ada")
	r.send(uri)
	if unsafe.StringData(r.usage().Limits[0].TopKeys[0].Key) == unsafe.StringData(uri[len("/?user="):]) {
		t.Error("the key is a part of the request's own bytes")
	}
}

func TestAKeyGivenByHandFitsAndShowsAsItsKind(t *testing.T) {
	r := newRig(t, `limits:
- {name: key, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: Header, name: X-Api-Key}]}
- {name: ip, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: ClientIP}]}
- {name: user, algorithm: FixedWindow, limit: 1, window: 1h, key: [{from: Query, name: user, display: Plain}]}`)
	hash := func(value string) string { return fmt.Sprintf("sha256:%.16x", sha256.Sum256([]byte(value))) }
	for given, want := range map[string][]string{
		"203.0.113.7":    {"key " + hash("203.0.113.7"), "ip 203.0.113.7", "user " + hash("203.0.113.7")},
		"2001:db8::/64":  {"key " + hash("2001:db8::/64"), "ip 2001:db8::/64", "user " + hash("2001:db8::/64")},
		"sk-live":        {"key " + hash("sk-live"), "user " + hash("sk-live")},
		"ip:203.0.113.7": {"key ip:203.0.113.7", "ip ip:203.0.113.7", "user ip:203.0.113.7"},
		"ip:unknown":     {"key ip:unknown", "ip ip:unknown", "user ip:unknown"},
		hash("x"):        {"key " + hash("x"), "ip " + hash("x"), "user " + hash("x")},
	} {
		answer, err := r.Inspect(ctx, wire.KeyRequest{Policy: "shop/p0", Key: []string{given}})
		var got []string
		for _, state := range answer.Limits {
			got = append(got, state.Name+" "+state.Key)
		}
		same(t, given, fmt.Sprint(got, err), fmt.Sprint(want, nil))
	}
}

func TestEveryShownKeyLeadsBackToItsCounter(t *testing.T) {
	for _, value := range []string{"ada", "a|b", "*", "ip:192.0.2.1", "sha256:" + strings.Repeat("0", 32), `"q"`, "a\r\nb\x1b[2J", "\xff", "é", strings.Repeat("x", 200), ""} {
		r := newRig(t, "integration: Check\n"+keyed("key: [{from: Attribute, name: user}, {from: Header, name: X-Key}]"))
		r.expect([]int{200, 200, 429}, "/", "user="+value, "X-Key: k")
		shown := r.usage().Limits[0].TopKeys[0].Key
		if strings.ContainsAny(shown, "\r\n\x1b") || strings.Count(r.log.String(), "\n") != 1 || len(shown) > 2*64 {
			t.Errorf("%q shows as %q, and is logged as %s", value, shown, r.log.String())
		}
		answer, err := r.Reset(ctx, wire.KeyRequest{Policy: "shop/p0", Key: []string{shown}})
		if err != nil || answer.Limits[0].Key != shown {
			t.Fatalf("%q: %+v, %v", shown, answer, err)
		}
		r.expect([]int{200, 200, 429}, "/", "user="+value, "X-Key: k")
	}
}

func customers(tier, key string) string {
	return fmt.Sprintf(`consumers: {key: {from: Header, name: X-Api-Key}, configMapRef: {name: customers}}
tiers: [{name: pro}, {name: partner}]
limits:
- {name: l, algorithm: FixedWindow, limit: 2, window: 1h, key: [{from: Consumer}], tiers: [{name: pro, limit: 4}, {name: partner, unlimited: true}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: customers, namespace: shop}, data: {acme: '{%skeySHA256: [%x]}'}}`, tier, sha256.Sum256([]byte(key)))
}

func TestAConsumerKeepsItsUsageThroughNewKeysAndTiers(t *testing.T) {
	r := newRig(t, customers("", "old"))
	r.expect([]int{200, 200, 429}, "/", "X-Api-Key: old")
	r.load(customers("tier: pro, ", "new"))
	r.expect([]int{200, 200, 429}, "/", "X-Api-Key: new")
	for i, status := range []int{200, 200, 429} {
		r.expect([]int{status}, "/", fmt.Sprint("X-Api-Key: invented-", i))
	}
	same(t, "top key", r.usage().Limits[0].TopKeys[0].Key, "acme")
	answer, _ := r.Inspect(ctx, wire.KeyRequest{Policy: "shop/p0", Key: []string{"acme"}})
	same(t, "inspected tier", fmt.Sprint(answer.Limits[0].Tier, answer.Limits[0].Limit), "pro4")
	r.load(customers("tier: partner, ", "new"))
	r.expect([]int{200, 200, 200}, "/", "X-Api-Key: new")

	r.load("exempt: [{path: /healthz}]\n" + strings.Replace(customers("", "new"), "{name: customers}}", "{name: customers}, whenUnknown: Deny}", 1))
	r.expect([]int{401}, "/", "X-Api-Key: old")
	r.expect([]int{400}, "/", "X-Api-Key: old", "X-Api-Key: new")
	r.expect([]int{200}, "/healthz")
}

func TestOnlyAVerifiedTokenGivesAKeyOrATier(t *testing.T) {
	public, private, _ := ed25519.GenerateKey(nil)
	_, forger, _ := ed25519.GenerateKey(nil)
	jwks, _ := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: public}}})
	bearer := func(key ed25519.PrivateKey, subject string) string {
		signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil)
		token, err2 := jwt.Signed(signer).Claims(map[string]any{"iss": "https://id.test", "aud": "shop", "sub": subject, "plan": "pro", "exp": start.Unix() + 60}).Serialize()
		if err = errors.Join(err, err2); err != nil {
			t.Fatal(err)
		}
		return "Authorization: bearer " + token
	}
	r := newRig(t, fmt.Sprintf("jwt: {issuer: 'https://id.test', audiences: [shop], jwks: '%s'}\n", jwks)+
		"tiers: [{name: pro, match: [{where: [{from: JWTClaim, name: plan, in: [pro]}]}]}]\n"+
		keyed("key: [{from: JWTClaim, name: sub}], tiers: [{name: pro, limit: 3}]"))
	r.expect([]int{200, 200, 429}, "/", bearer(forger, "ada"))
	r.expect([]int{200, 200, 200, 429}, "/", bearer(private, "ada"))
	r.expect([]int{400}, "/", bearer(private, "ada"), "Authorization: x", "@192.0.2.9")
	r.advance(time.Minute)
	r.expect([]int{429}, "/", bearer(private, "bob"))
}
