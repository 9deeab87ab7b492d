package enforcer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/store/redisstore"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// banning is a limit on a path of its name, which bans at the second request.
func banning(name, key string) string {
	return fmt.Sprintf("\n- {name: %[1]s, algorithm: FixedWindow, limit: 1, window: 1m, match: [{pathPrefix: /%[1]s}], key: [%s], ban: {afterDenials: 1, within: 1m, duration: 1h}}", name, key)
}

func (r *rig) bans() (response wire.BansResponse, lines []string) {
	r.t.Helper()
	response, err := r.Bans(ctx, wire.BansRequest{})
	same(r.t, "listing bans", err, nil)
	for _, ban := range response.Bans {
		where := ban.NoNetwork
		if ban.Network.IsValid() {
			where = ban.Network.String()
		}
		lines = append(lines, fmt.Sprint(ban.Limit, " ", ban.Key, " ", ban.Until.Sub(ban.Since), ": ", where))
	}
	slices.Sort(lines)
	return response, lines
}

func TestBansAreListedOnClusterUntilTheyAreLifted(t *testing.T) {
	cluster := testenv.StartRedisCluster(t, 3)
	replica := func() *rig {
		s, err := redisstore.New(redisstore.Options{Topology: redisstore.Cluster, Addresses: cluster.Addrs(), Timeout: 5 * time.Second})
		same(t, "connecting", err, nil)
		t.Cleanup(func() { _ = s.Close() })
		return rigWith(t, enforcer.Options{Store: s}, "limits:"+banning("ip", "{from: ClientIP}"))
	}
	first, second := replica(), replica()
	for i := range 40 {
		first.expect([]int{200, 429, 429, 429}, "/ip", fmt.Sprint("@192.0.2.", i))
	}
	same(t, "writing", first.WriteBans(ctx), nil)
	_, lines := second.bans()
	same(t, "bans", fmt.Sprint(len(lines), " ", lines[0]), "40 ip 192.0.2.0 1h0m0s: 192.0.2.0/32")

	version := func() int64 {
		list, err := first.Store().ReadList(ctx, "bans:shop/p0", 0)
		same(t, "reading the index", err, nil)
		return list.Version
	}
	written := version()
	first.expect([]int{429}, "/ip")
	same(t, "writing", first.WriteBans(ctx), nil)
	same(t, "the index after another request of a banned key", version(), written)

	_, err := second.Reset(ctx, wire.KeyRequest{Policy: "shop/p0", Key: []string{"192.0.2.0"}})
	same(t, "resetting", err, nil)
	// An earlier release resets only the counter.
	step := second.Rules().Policies[0].LookUp(wire.KeyRequest{Key: []string{"192.0.2.1"}})[0]
	same(t, "resetting", second.Store().Reset(ctx, step.Counter(), step.Rule()), nil)
	indexed, _, _ := first.IndexedBans(ctx, first.Rules().Policies[0])
	_, lines = first.bans()
	same(t, "indexed and listed", fmt.Sprint(len(indexed), len(lines)), "39 38")
}

func TestOnlyABanOfAPlainAddressHasANetwork(t *testing.T) {
	r := newRig(t, "clientIP: {trustedProxies: [10.0.0.0/8]}\nlimits:"+banning("ip", "{from: ClientIP}")+banning("both", "{from: ClientIP}, {from: Path}")+
		"\n---\nlimits:"+banning("hidden", "{from: ClientIP, display: Hashed}"))
	for _, request := range []string{"/ip @2001:db8::1", "/ip @10.0.0.1", "/ip @192.0.2.9", "/both/a|b @192.0.2.1", "/hidden @192.0.2.1"} {
		uri, client, _ := strings.Cut(request, " ")
		r.expect([]int{200, 429}, uri, client)
	}
	_, err := r.Allow(ctx, wire.KeyRequest{Policy: "shop/p0", Limit: "ip", Key: []string{"192.0.2.9"}, ForMs: 1000, Signature: wire.Signature{By: "ann", Reason: "a partner"}})
	same(t, "allowing", err, nil)
	response, lines := r.bans()
	same(t, "bans", strings.Join(lines, "\n"), `both 192.0.2.1|"/both/a\x7cb" 1h0m0s: the key is not ClientIP alone
hidden `+shownHash("192.0.2.1")+` 1h0m0s: the address is hashed
ip 10.0.0.1 1h0m0s: the address is a trusted proxy's
ip 192.0.2.9 1h0m0s: the key has a pass
ip 2001:db8::/64 1h0m0s: 2001:db8::/64`)
	same(t, "pass", response.Passes[0].Pass, wire.Pass{Limit: "ip", Key: "192.0.2.9", Since: start, Until: start.Add(time.Second), Signature: wire.Signature{By: "ann", Reason: "a partner"}})
	r.advance(time.Hour)
	_, lines = r.bans()
	same(t, "bans that have ended", len(lines), 0)
}

func TestAnIndexThatOverflowsSaysSoAndHidesNoOtherPolicysBans(t *testing.T) {
	for name, writeEvery := range map[string]int{"in the store": 1000, "on the way": 20_000} {
		r := newRig(t, "limits:"+banning("flood", "{from: Header, name: X-User}")+"\n---\nlimits:"+banning("calm", "{from: ClientIP}"))
		for i := range 10_010 {
			if r.expect([]int{200, 429}, "/flood", fmt.Sprint("X-User: ", i)); (i+1)%writeEvery == 0 {
				same(t, "writing", r.WriteBans(ctx), nil)
			}
		}
		same(t, "writing", r.WriteBans(ctx), nil)
		r.expect([]int{200, 429}, "/calm")
		response, lines := r.bans()
		same(t, name, fmt.Sprint(len(lines), response.Overflowed, lines[0]), "10001 [shop/p0]calm 192.0.2.1 1h0m0s: 192.0.2.1/32")
	}
}

func TestAFullRedisTakesBlocksAndNoMoreBans(t *testing.T) {
	server := testenv.StartRedis(t)
	r := rigWith(t, enforcer.Options{Store: onRedis(t, server)}, "limits:"+banning("ip", "{from: ClientIP}"))
	r.expect([]int{200, 429}, "/ip")
	server.Do(t, "config", "set", "maxmemory", "1")
	testenv.Eventually(t, 30*time.Second, func() error {
		if health := r.Store().Health(); health.State != wire.StoreFull {
			return fmt.Errorf("the store is %s", health.State)
		}
		return nil
	})
	r.block(time.Hour, "198.51.100.1")
	response, lines := r.bans()
	same(t, "bans, overflow and blocks", fmt.Sprint(lines, response.Overflowed, len(response.Blocks)), "[] [shop/p0] 1")
	same(t, "why", r.why("192.0.2.1"), "ip 192.0.2.1 Banned 1")
}
