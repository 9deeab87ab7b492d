package usageapi_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/testenv/contract"
)

func TestBadInputNamesItsFieldAndChangesNothing(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	a.spend("acme", 1)
	state := func() string { return a.unheld(routes[0]).Body.String() + a.unheld(routes[1]).Body.String() }
	before := state()
	// A later member takes the place of an earlier one.
	grantWith := func(member string) contract.Call {
		return grant(`{"id":"order-1","key":"acme","amount":5,` + member + `}`)
	}
	inQuery := routes[2]
	inQuery.Path += "?limit=burst"
	for field, calls := range map[string][]contract.Call{
		"query": {usage("key=%zz"), history(january + "&key=a;b"), inQuery},
		"body":  {grant(""), grant("null"), grant("[]"), grant("{"), grant(routes[2].Body + "{}"), grantWith("\"id\":\"\xff\"")},
		"kye":   {usage("key=acme&kye=1"), history(january + "&kye=acme"), grantWith(`"kye":1`)},
		"key": {
			usage(""), usage("key="), usage("key=acme&key=globex"), usage("key=sha256:9f86"), history(january + "&key="),
			grant(`{"id":"order-1","amount":5}`), grantWith(`"key":7`), grantWith(`"key":"initech"`), grantWith(`"key":"hooli"`),
		},
		"limit": {
			usage("key=acme&limit=absent"), usage("key=acme&limit=retired"), history(january + "&limit=absent"), history(january + "&limit=burst"),
			grantWith(`"limit":"absent"`), grantWith(`"limit":"burst"`), grantWith(`"limit":"retired"`), grantWith(`"limit":true`),
		},
		"tier": {usage("key=acme&tier=gold"), history(january + "&tier=pro"), grantWith(`"tier":"gold"`), grantWith(`"tier":[]`)},
		"from": {history("to=2027-01-31"), history("from=2027-1-1&to=2027-01-31"), history("from=2027-02-29&to=2027-03-01")},
		"to":   {history("from=2027-01-01"), history("from=2027-01-02&to=2027-01-01"), history("from=2027-01-01&to=2029-03-12")},
		"next": {history(january + "&next=!"), history(january + "&next=e30"), history(january + "&next=&next=")},
		"id": {
			grant(`{"key":"acme","amount":5}`), grantWith(`"id":""`), grantWith(`"id":1`), grantWith(`"id":"a\nb"`),
			grantWith(`"id":"` + strings.Repeat("i", 129) + `"`),
		},
		"amount": {
			grant(`{"id":"order-1","key":"acme"}`), grantWith(`"amount":0`), grantWith(`"amount":-1`), grantWith(`"amount":1.5`),
			grantWith(`"amount":"5"`), grantWith(`"amount":null`), grantWith(`"amount":1000000000001`), grantWith(`"amount":1e30`),
		},
	} {
		for _, call := range calls {
			a.refuses(call, http.StatusBadRequest, field)
		}
	}
	a.refuses(grantWith(`"tier":"`+strings.Repeat("t", 16<<10)+`"`), http.StatusRequestEntityTooLarge, "")
	a.refuses(grantWith(`"key":"nobody"`), http.StatusNotFound, "key")
	a.refuses(usage("key=nobody"), http.StatusNotFound, "key")
	if after := state(); after != before {
		t.Errorf("the state went from %s to %s", before, after)
	}
	if got := a.Expect(a.handler, routes[2], http.StatusOK); got.Fields["repeated"] != false {
		t.Errorf("a refused grant has used its id: %s", got.Body)
	}
	a.Expect(a.handler, history("from=2027-01-01&to=2029-03-11&next="), http.StatusOK)
}

func TestACredentialIsNeverTakenAsAKey(t *testing.T) {
	secret := keyOf("acme")
	sum := sha256.Sum256([]byte(secret))
	const byHeader = `limits: [{name: monthly, algorithm: FixedWindow, limit: 3, window: 1h, key: [{from: Header, name: X-Api-Key}], history: {retention: 9d}}]`
	for _, row := range []struct{ spec, given, shown string }{
		{plans, "acme", "acme"},
		{byHeader, fmt.Sprintf("sha256:%x", sum), fmt.Sprintf("sha256:%x", sum[:16])},
	} {
		a := newAPI(t, row.spec, customers(""))
		a.spend("acme", 2)
		var said string
		for _, key := range []string{secret, `"` + secret + `"`} {
			for _, call := range []contract.Call{usage("key=" + key), history(january + "&key=" + key), grant(fmt.Sprintf(`{"id":"1","key":%q,"amount":5}`, key))} {
				said += a.refuses(call, http.StatusBadRequest, "key").Body
			}
		}
		if said += a.log.String(); strings.Contains(said, secret) {
			t.Errorf("the credential was repeated: %s", said)
		}
		if got := a.Expect(a.handler, usage("key="+row.given), http.StatusOK); !strings.Contains(got.Body, `"limit":3,"used":2,"granted":0`) {
			t.Errorf("%s: got %s", row.given, got.Body)
		}
		a.answers(history(january+"&key="+row.given), `{"rows":[{"day":"`+today+`","key":"`+row.shown+`","limit":"monthly","requests":2,"cost":2,"denied":0}]}`)
	}
}
