package usageapi_test

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestAGrantIsMadeOnceAndEndsWithItsPeriod(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	a.spend("acme", 3)
	const topUp = `{"id":"order-1","key":"acme","amount":2}`
	const state = `"limits":[{"name":"monthly","limit":3,"used":3,"granted":2,"remaining":2,"resetAt":"2027-02-01T00:00:00Z"}]}`
	a.answers(grant(topUp), `{"repeated":false,`+state)
	a.answers(grant(topUp), `{"repeated":true,`+state)
	a.answers(grant(`{"id":"order-1","key":"acme","limit":"monthly","tier":null,"amount":2}`), `{"repeated":true,`+state)
	if got := a.spend("acme", 3); got != 2 {
		t.Errorf("%d more requests were allowed, want 2", got)
	}
	a.Advance(17 * 24 * time.Hour)
	a.answers(grant(topUp), `{"repeated":true,"limits":[{"name":"monthly","limit":3,"used":0,"granted":0,"remaining":3,"resetAt":"2027-03-01T00:00:00Z"}]}`)
}

func TestOfGrantsSentAtOnceOneIsMade(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	var senders sync.WaitGroup
	var made atomic.Int64
	for range 16 {
		senders.Go(func() {
			if strings.Contains(a.unheld(routes[2]).Body.String(), `"repeated":false`) {
				made.Add(1)
			}
		})
	}
	senders.Wait()
	if allowed := a.spend("acme", 10); made.Load() != 1 || allowed != 8 {
		t.Errorf("%d were made and %d requests allowed, want 1 and 8", made.Load(), allowed)
	}
}

func TestAnIDCannotBeUsedOnOtherTerms(t *testing.T) {
	a := newAPI(t, plans+"\n- {name: daily, algorithm: FixedWindow, limit: 9, calendar: {period: Day}, key: [{from: Consumer}]}", customers(""))
	a.refuses(grant(`{"id":"1","key":"acme","amount":2}`), http.StatusBadRequest, "limit")
	a.Expect(a.handler, grant(`{"id":"1","key":"acme","limit":"monthly","amount":2}`), http.StatusOK)
	state := func() string {
		return a.unheld(usage("key=acme")).Body.String() + a.unheld(usage("key=globex")).Body.String()
	}
	before := state()
	for _, other := range []string{
		`"key":"acme","limit":"monthly","amount":3`, `"key":"globex","limit":"monthly","amount":2`, `"key":"acme","limit":"daily","amount":2`,
	} {
		a.refuses(grant(`{"id":"1",`+other+`}`), http.StatusConflict, "id")
	}
	if after := state(); after != before {
		t.Errorf("the state went from %s to %s", before, after)
	}
}
