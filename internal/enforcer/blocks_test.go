package enforcer_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/admin"
	"github.com/headgate-dev/headgate/internal/enforcer/door/proxy"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

const roomy = "limits: [{name: l, algorithm: FixedWindow, limit: 1000000000, window: 1h, key: [{from: ClientIP}]}]"

func (r *rig) block(span time.Duration, networks ...string) wire.BlockResponse {
	r.t.Helper()
	response, err := r.Block(ctx, wire.BlockRequest{Networks: networks, ForMs: span.Milliseconds(), Signature: wire.Signature{By: "ann", Reason: "scraping"}})
	same(r.t, "blocking", err, nil)
	return response
}

func TestABlockBeatsPassesAndExemptionsAndEndsByItself(t *testing.T) {
	r := newRig(t, "clientIP: {trustedProxies: [10.0.0.0/8]}\ncors: {allowOrigins: ['https://a.example']}\nexempt: [{path: /free}]\n"+roomy)
	_, err := r.Allow(ctx, wire.KeyRequest{Policy: "shop/p0", Key: []string{"203.0.113.7"}, ForMs: time.Hour.Milliseconds()})
	same(t, "allowing", err, nil)
	r.block(time.Hour, "203.0.113.99/24", "2001:db8::/32")
	r.block(time.Minute, "203.0.113.7")
	for _, client := range []string{"203.0.113.7", "::ffff:203.0.113.7", "64:ff9b::cb00:7107", "2002:cb00:7107::1", "2001:db8::1"} {
		r.expect([]int{403}, "/", "@"+client)
		r.expect([]int{403}, "/free", "@10.0.0.1", "X-Forwarded-For: "+client)
	}
	r.expect([]int{200}, "/", "@198.51.100.1", "X-Forwarded-For: 203.0.113.7")
	r.expect([]int{403}, "/", "@203.0.113.7", "X-Forwarded-For: 198.51.100.1")
	d := r.send("/", "@203.0.113.7", "Origin: https://a.example")
	same(t, "answer", fmt.Sprint(d.Message, " ", d.CORS.Origin), "the client's address is blocked https://a.example")
	same(t, "denials", r.metric("headgate_decisions_total", "denied"), 12)

	r.advance(time.Minute)
	r.expect([]int{403}, "/", "@203.0.113.7")
	r.advance(time.Hour)
	r.expect([]int{200}, "/", "@203.0.113.7")
	same(t, "syncing", r.SyncBlocks(ctx), nil)
	same(t, "report", r.Report(false).Blocks, nil)
}

func TestABlockHoldsUnderShadowAndNotUnderDisabled(t *testing.T) {
	for mode, status := range map[string]int{"Shadow": 403, "Disabled": 200} {
		r := newRig(t, "mode: "+mode+"\n"+roomy)
		r.block(time.Hour, "192.0.2.1")
		r.expect([]int{status}, "/")
	}
}

func TestARiskyOrMalformedBlockChangesNothing(t *testing.T) {
	r := newRig(t, "clientIP: {trustedProxies: [10.1.0.0/16]}\n"+roomy)
	for network, want := range map[string]string{
		"10.0.0.0/8": "shop/p0 trusts (10.1.0.0/16)", "10.1.2.3": "shop/p0 trusts", "::ffff:10.1.0.0/120": "shop/p0 trusts",
		"12.0.0.0/7": "wider than a /8", "::ffff:0:0/96": "wider than a /8", "2000::/15": "wider than a /16",
		"acme": "not an address", "fe80::1%eth0": "not an address", "192.0.2.0/33": "not an address",
		"::ffff:203.0.113.0/24": "IPv4 written as IPv6",
	} {
		_, err := r.Block(ctx, wire.BlockRequest{Networks: []string{"192.0.2.1", network}, ForMs: 1000})
		if !errors.Is(err, admin.ErrBadKey) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", network, err, want)
		}
	}
	for want, req := range map[string]wire.BlockRequest{
		"from 1 to 500": {ForMs: 1000},
		"at most 720h":  {Networks: []string{"192.0.2.1"}, ForMs: wire.MaxBlock.Milliseconds() + 1},
		"on one line":   {Networks: []string{"192.0.2.1"}, ForMs: 1000, Signature: wire.Signature{Reason: "a\nb"}},
	} {
		if _, err := r.Block(ctx, req); !errors.Is(err, admin.ErrBadKey) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	forced := wire.BlockRequest{Networks: []string{"0.0.0.0/0"}, ForMs: 1000, Force: true, DryRun: true}
	for _, status := range []int{200, 403} {
		_, err := r.Block(ctx, forced)
		same(t, "forcing", err, nil)
		r.expect([]int{status}, "/")
		forced.DryRun = false
	}
	nameless := r.request("/")
	nameless.Peer = netip.Addr{}
	same(t, "a request without an address", r.decide(nameless).Status, 200)
	same(t, "revoked without force", fmt.Sprint(r.block(0, "0.0.0.0/0", "192.0.2.1").Revoked), "[0.0.0.0/0]")
	r.expect([]int{200}, "/")
}

// blockMany blocks a mix of addresses and networks, all in 100.0.0.0/8 and 2001:db8::/32.
func (r *rig) blockMany(count int) {
	blocks := make([]wire.Block, count)
	for i := range blocks {
		network := fmt.Sprintf([]string{"100.%d.%d.0/24", "100.%d.%d.7/32", "2001:db8:%x:%x::/64"}[i%3], i%251, i/251)
		blocks[i] = wire.Block{Network: netip.MustParsePrefix(network), Since: r.Now(), Until: r.Now().Add(time.Hour)}
	}
	same(r.t, "blocking", errors.Join(r.PutBlocks(ctx, blocks), r.SyncBlocks(ctx)), nil)
}

func TestBlocksAreBoundedAndCheapToFollow(t *testing.T) {
	server := testenv.StartRedis(t)
	r := rigWith(t, enforcer.Options{Store: onRedis(t, server)}, roomy)
	r.blockMany(wire.MaxBlocks - 1)
	if _, err := r.Block(ctx, wire.BlockRequest{Networks: []string{"192.0.2.1", "192.0.2.2"}, ForMs: 60_000}); !errors.Is(err, enforcer.ErrTooManyBlocks) {
		t.Errorf("got %v", err)
	}
	r.expect([]int{200}, "/")
	r.block(time.Hour, "192.0.2.1", "100.0.0.0/24")
	summary := r.Report(false).Blocks
	same(t, "report", fmt.Sprint(summary.Count, len(summary.Newest), summary.Newest[0].Signature), "10000 32 {ann scraping}")

	server.Do(t, "config", "resetstat")
	same(t, "syncing", r.SyncBlocks(ctx), nil)
	if calls := fmt.Sprint(server.Do(t, "info", "commandstats")); strings.Contains(calls, "zrange") || !strings.Contains(calls, "hmget:calls=1,") {
		t.Errorf("a poll without a change took:\n%s", calls)
	}
}

func TestBlocksAreOneEnforcersAndOutlastItsRedis(t *testing.T) {
	server := testenv.StartRedis(t)
	replicaOf := func(name string) *rig {
		return rigWith(t, enforcer.Options{Store: onRedis(t, server), Enforcer: name}, roomy)
	}
	expect := func(r *rig, blocked, revoked int) {
		t.Helper()
		testenv.Eventually(t, 30*time.Second, func() error { return r.SyncBlocks(ctx) })
		r.expect([]int{blocked}, "/")
		r.expect([]int{revoked}, "/", "@192.0.2.2")
	}
	first, second := replicaOf("shop/default"), replicaOf("shop/default")
	first.block(time.Hour, "192.0.2.1", "192.0.2.2")
	expect(second, 403, 403)
	expect(replicaOf("shop/other"), 200, 200)
	first.block(0, "192.0.2.2")
	expect(second, 403, 200)

	server.Stop(os.Kill)
	if second.SyncBlocks(ctx) == nil {
		t.Error("a Redis that is gone has answered")
	}
	second.expect([]int{403}, "/")
	server = testenv.StartRedisAt(t, testenv.Program(t, "redis-server"), server.Addr)
	expect(second, 403, 200)
	expect(replicaOf("shop/default"), 403, 200)

	second.block(0, "192.0.2.1")
	expect(second, 200, 200)
}

// BenchmarkBlocks times all that blocks add to a request which none holds, from among the blocked networks.
func BenchmarkBlocks(b *testing.B) {
	for _, count := range []int{0, wire.MaxBlocks} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			r := newRig(b, roomy)
			r.blockMany(count)
			requests, random := make([]*rules.Request, 10_000), rand.New(rand.NewPCG(1, 2))
			for i := range requests {
				requests[i] = r.request("/", fmt.Sprintf([]string{"@100.%d.%d.9", "@2001:db8:%x:%x::9"}[i%2], random.IntN(251), 40+random.IntN(200)))
			}
			var plan rules.Plan
			set, now := r.Rules(), r.Now()
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if set.PlanBlock(&plan, &proxy.Abilities, requests[i%len(requests)], r.Blocks(), now) {
					b.Fatal(plan.Refusal.Message)
				}
			}
		})
	}
}

func TestALateReplicaPutsBackNoBlockThatHasBeenEnded(t *testing.T) {
	server := testenv.StartRedis(t)
	replica := func() *rig { return rigWith(t, enforcer.Options{Store: onRedis(t, server)}, roomy) }
	early, late := replica(), replica()
	early.block(time.Hour, "192.0.2.1", "192.0.2.2", "192.0.2.3")
	same(t, "syncing", late.SyncBlocks(ctx), nil)

	server.Do(t, "flushall")
	early.block(0, "192.0.2.1")
	early.block(time.Millisecond, "192.0.2.2")
	time.Sleep(5 * time.Millisecond)
	same(t, "syncing", late.SyncBlocks(ctx), nil)
	for client, status := range map[string]int{"@192.0.2.1": 200, "@192.0.2.2": 200, "@192.0.2.3": 403} {
		late.expect([]int{status}, "/", client)
	}
	early.block(time.Hour, "192.0.2.1")
	same(t, "syncing", late.SyncBlocks(ctx), nil)
	late.expect([]int{403}, "/", "@192.0.2.1")
}
