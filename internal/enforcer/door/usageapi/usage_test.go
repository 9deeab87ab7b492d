package usageapi_test

import (
	"net/http"
	"testing"
)

func TestUsageGivesEachCustomersOwnFiguresAndChargesNothing(t *testing.T) {
	a := newAPI(t, plans, customers(""))
	a.spend("acme", 4)
	for range 2 {
		a.answers(usage("key=acme"), `{"limits":[{"name":"monthly","limit":3,"used":3,"granted":0,"remaining":0,"resetAt":"2027-02-01T00:00:00Z"},`+
			`{"name":"burst","limit":10,"used":3,"granted":0,"remaining":7,"resetAt":"2027-01-15T08:00:03Z"}]}`)
	}
	for query, want := range map[string]string{
		"key=acme&tier=pro": `"limit":100,"used":3,"granted":0,"remaining":97,"resetAt":"2027-02-01T00:00:00Z"`,
		"key=globex":        `"limit":500,"used":0,"granted":0,"remaining":500,"resetAt":"2027-01-17T00:00:00Z"`,
		"key=initech":       `"unlimited":true`,
		"key=hooli":         `"limit":0,"used":0,"granted":0,"remaining":0`,
		"key=ip:192.0.2.1":  `"limit":3,"used":0,"granted":0,"remaining":3,"resetAt":"2027-02-01T00:00:00Z"`,
	} {
		a.answers(usage(query+"&limit=monthly"), `{"limits":[{"name":"monthly",`+want+`}]}`)
	}
}

func TestUsageTakesAKeyOfSeveralPartsAndASharedOne(t *testing.T) {
	a := newAPI(t, `
limits:
- {name: pair, algorithm: Concurrency, limit: 2, key: [{from: Attribute, name: org}, {from: Method}]}
- {name: all, algorithm: FixedWindow, limit: 9, window: 1h}`)
	a.Expect(a.handler, check(`{"method":"PUT","attributes":{"org":"a b"}}`), http.StatusOK)
	a.answers(usage("key=*"), `{"limits":[{"name":"all","limit":9,"used":1,"granted":0,"remaining":8,"resetAt":"2027-01-15T09:00:00Z"}]}`)
	a.answers(usage("key=a+b%7CPUT"), `{"limits":[{"name":"pair","limit":2,"used":1,"granted":0,"remaining":1}]}`)
	a.refuses(usage("key=a"), http.StatusBadRequest, "key")
}

func TestABannedKeyHasNothingLeftAndKeepsItsFigures(t *testing.T) {
	a := newAPI(t, `limits: [{name: login, algorithm: FixedWindow, limit: 5, window: 1h, key: [{from: ClientIP}], ban: {afterDenials: 1, within: 1m, duration: 2h}}]`)
	for range 3 {
		a.Expect(a.handler, check(`{"ip":"192.0.2.1","cost":3}`), http.StatusOK)
	}
	a.answers(usage("key=192.0.2.1"),
		`{"limits":[{"name":"login","limit":5,"used":3,"granted":0,"remaining":0,"resetAt":"2027-01-15T09:00:00Z","bannedUntil":"2027-01-15T10:00:00Z"}]}`)
}

func TestMoneyIsInMillionthsAndAlsoADecimal(t *testing.T) {
	a := newAPI(t, `
llm: {prices: [{model: large-1, input: "1.00", output: "2.00"}]}
limits: [{name: spend, algorithm: FixedWindow, budget: "5.00", calendar: {period: Month}, key: [{from: Attribute, name: user}], history: {retention: 9d}}]`)
	finish := check("")
	ticket := a.Expect(a.handler, check(`{"attributes":{"user":"ann"},"model":"large-1","usage":{"inputTokens":10}}`), http.StatusOK).Fields["ticket"]
	finish.Path, finish.Body = "/v1/finish", `{"ticket":"`+ticket.(string)+`","status":200,"usage":{"inputTokens":500000,"outputTokens":3000000}}`
	a.Expect(a.handler, finish, http.StatusNoContent)

	const spend, reset = `"limits":[{"name":"spend","unit":"Money","limit":5000000,"used":6500000,`, `,"resetAt":"2027-02-01T00:00:00Z"}]}`
	a.answers(usage("key=ann"), `{`+spend+`"granted":0,"remaining":0,"budget":"5.00","remainingBudget":"-1.50"`+reset)
	a.answers(grant(`{"id":"1","key":"ann","amount":2250000}`),
		`{"repeated":false,`+spend+`"granted":2250000,"remaining":750000,"budget":"7.25","remainingBudget":"0.75"`+reset)
	a.answers(history(january), `{"rows":[{"day":"`+today+`","key":"ann","limit":"spend","requests":1,"cost":6500000,"denied":0,"unit":"Money","spent":"6.50"}]}`)
}
