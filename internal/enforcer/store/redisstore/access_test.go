package redisstore

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

// documentedACL returns the command in docs/redis.md that makes the user headgate.
func documentedACL(t *testing.T) (command []any) {
	page, err := os.ReadFile(testenv.Path(t, "docs", "redis.md"))
	check(t, err)
	for _, word := range strings.Fields(regexp.MustCompile("ACL SETUSER [^`]+").FindString(string(page))) {
		command = append(command, word)
	}
	return command
}

func writeLogin(t *testing.T, dir, username, password string) {
	check(t, os.WriteFile(filepath.Join(dir, "username"), []byte(username), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "password"), []byte(password), 0o600))
}

// useEverything reaches every command of the scripts, but for those of lists, which wait while their slot moves.
func useEverything(t *testing.T, s *Store) {
	for _, algorithm := range algorithms {
		limit := rule(algorithm, 200, hour)
		for range 140 {
			want(t, "answered", take(t, s, charge(string(algorithm), limit, 1))[0].Code != store.Unknown, true)
		}
		c := charge(string(algorithm), limit, 1)
		settle(t, s, c, take(t, s, c)[0], 0)
		check(t, s.Renew(background, []store.Charge{c}))
		check(t, s.Reset(background, c.Counter, limit))
	}
	monthly := withHistory(rule(wire.FixedWindow, 5, hour))
	want(t, "recorded", take(t, s, keyed("acme", monthly, 2))[0].Recorded, store.RecordedCharge)
	want(t, "days of history", len(historyOf(t, s, monthly, time.Now().UTC().Format(store.MonthLayout))), 1)
	want(t, "a grant", granting(s, grantOf(rand.Text(), "acme", monthly, 1)), "true <nil>")
	_, err := s.PutEvents(background, "q", 1, []store.Event{{Document: "{}"}})
	check(t, err)
	_, err = s.ClaimEvents(background, "q", 1, hour)
	check(t, err)
	check(t, s.EndDeliveries(background, "q", []store.Delivery{{Document: "{}", Done: true}}))
	check(t, s.OpenTicket(background, [16]byte{1}, hour))
	check(t, s.PutPass(background, store.Pass{}, hour))
	check(t, s.PutPass(background, store.Pass{}, 0))
	want(t, "totals were stored", s.AddTotals(background, []store.Tally{tallyOf("p", "one", 1, 1, epoch)})[0] != nil, true)
}

func TestTheDocumentedACLIsEnoughAndHasNothingToSpare(t *testing.T) {
	server, secrets, acl := startRedis(t), t.TempDir(), documentedACL(t)
	server.Do(t, acl...)
	writeLogin(t, secrets, "headgate", "PASSWORD")
	s := connect(t, Options{URL: server.URL(), CredentialsDir: secrets})
	useEverything(t, s)
	for _, ttl := range []time.Duration{hour, 0} {
		_, err := s.PutListed(background, "l", 1, []store.Listed{{Name: "a", Document: "{}", TTL: ttl}})
		check(t, err)
		_, err = s.ReadList(background, "l", 0)
		check(t, err)
	}
	want(t, "refusals", server.Do(t, "acl", "log"), any([]any{}))
	for _, word := range acl {
		if command, ok := strings.CutPrefix(word.(string), "+"); ok && callsOf(t, server, command) == 0 {
			t.Errorf("the ACL allows %s, which was not used", command)
		}
	}
}

func TestARotatedPasswordAppliesWithoutARestart(t *testing.T) {
	t.Parallel()
	server, secrets := startRedis(t), t.TempDir()
	server.Do(t, documentedACL(t)...)
	writeLogin(t, secrets, "headgate\r\n", "\ufeffPASSWORD\n")
	s := connect(t, Options{URL: server.URL(), CredentialsDir: secrets})
	check(t, exact(s))
	server.Do(t, "acl", "setuser", "headgate", "resetpass", ">second one")
	server.Do(t, "client", "kill", "user", "headgate")
	awaitHealth(t, s, wire.StoreDown, unhurried)
	if message := s.Health().Message; !strings.Contains(message, "WRONGPASS") || strings.Contains(message, "PASSWORD") {
		t.Errorf("the message is %q", message)
	}
	writeLogin(t, secrets, "headgate", "second one")
	awaitExact(t, s, unhurried)
}

func TestRotatedCertificatesApplyWithoutARestart(t *testing.T) {
	t.Parallel()
	serverDir, clientDir, authority := t.TempDir(), t.TempDir(), testenv.NewAuthority(t)
	authority.Issue(t, serverDir)
	authority.Issue(t, clientDir)
	server := testenv.StartRedisTLS(t, serverDir)
	s := connect(t, Options{URL: "rediss://" + server.TLSAddr, TLSDir: clientDir})
	check(t, exact(s))

	authority = testenv.NewAuthority(t)
	authority.Issue(t, serverDir)
	server.Do(t, "config", "set", "tls-cert-file", filepath.Join(serverDir, "tls.crt"))
	server.Do(t, "client", "kill", "type", "normal")
	awaitHealth(t, s, wire.StoreDown, unhurried)
	want(t, "the message blames the certificate", strings.Contains(s.Health().Message, "certificate"), true)
	authority.Issue(t, clientDir)
	awaitExact(t, s, unhurried)
}

// loginOverTLS returns a directory of certificates, and options that use them and the documented ACL.
func loginOverTLS(t *testing.T) (serverDir string, options Options) {
	serverDir, options.TLSDir, options.CredentialsDir = t.TempDir(), t.TempDir(), t.TempDir()
	authority := testenv.NewAuthority(t)
	authority.Issue(t, serverDir)
	authority.Issue(t, options.TLSDir)
	writeLogin(t, options.CredentialsDir, "headgate", "PASSWORD")
	return serverDir, options
}

func TestSentinelFailsOverWithTLSAndTheDocumentedACL(t *testing.T) {
	t.Parallel()
	serverDir, options := loginOverTLS(t)
	check(t, os.WriteFile(filepath.Join(options.CredentialsDir, "sentinelPassword"), []byte("watchword"), 0o600))
	group := testenv.StartRedisSentinelTLS(t, serverDir, "watchword")
	group.Primary.Do(t, append(documentedACL(t), "+select")...)
	group.Replica.Do(t, append(documentedACL(t), "+select")...)
	options.Topology, options.MasterName, options.Addresses, options.Database = Sentinel, group.MasterName, []string{group.Sentinel.TLSAddr}, 2
	s := connect(t, options)
	useEverything(t, s)
	want(t, "the primary", s.lanes[0].address(), group.Primary.TLSAddr)
	group.Primary.Stop(os.Kill)
	awaitExact(t, s, unhurried)
	want(t, "the new primary", s.lanes[0].address(), group.Replica.TLSAddr)
}

func TestClusterMovesASlotWithTLSAndTheDocumentedACL(t *testing.T) {
	t.Parallel()
	serverDir, options := loginOverTLS(t)
	cluster := testenv.StartRedisClusterTLS(t, serverDir, 2)
	for _, node := range cluster.Primaries {
		node.Do(t, append(documentedACL(t), "+cluster|slots", "+asking")...)
	}
	options.Topology, options.Addresses = Cluster, cluster.Addrs()[:1]
	s, c := connect(t, options), chargeIn(0, "moving", rule(wire.FixedWindow, 10, hour))
	want(t, "left before the move", take(t, s, c)[0].Remaining, 9)
	move := cluster.BeginMove(t, slotOf(tags[0]), cluster.Primaries[0], cluster.Primaries[1])
	move.MoveKeys(t, 100)
	want(t, "left during it", take(t, s, c)[0].Remaining, 8)
	useEverything(t, s)
	move.Finish(t)
	want(t, "left after it", take(t, s, c)[0].Remaining, 7)
	want(t, "the new owner", s.lanes[0].address(), cluster.Primaries[1].TLSAddr)
}

func TestAClosedTLSConnectionFailsNoCheck(t *testing.T) {
	serverDir, options := loginOverTLS(t)
	server := testenv.StartRedisTLS(t, serverDir)
	server.Do(t, documentedACL(t)...)
	options.URL = "rediss://" + server.TLSAddr
	s := connect(t, options)
	for range 5 {
		check(t, exact(s))
		server.Do(t, "client", "kill", "user", "headgate")
	}
	before := figureIn(t, server, "stats", "total_connections_received:")
	for range 20 {
		check(t, exact(s))
	}
	want(t, "new connections", figureIn(t, server, "stats", "total_connections_received:")-before <= 1, true)
}

func TestAURLCarriesTheLoginAndTheDatabase(t *testing.T) {
	server := startRedis(t)
	server.Do(t, "acl", "setuser", "u", "on", ">p@ss", "~other:*", "+@all")
	check(t, exact(connect(t, Options{URL: fmt.Sprintf("redis://u:p%%40ss@%s/3", server.Addr), KeyPrefix: "other"})))
	want(t, "keys in database 3", figureIn(t, server, "keyspace", "db3:keys="), 1)
}

func TestBadOptionsNameTheirCause(t *testing.T) {
	one := []string{"127.0.0.1:1"}
	for cause, options := range map[string]Options{
		"at least one Redis address": {},
		"either a Redis URL":         {URL: "redis://127.0.0.1:1", Addresses: one},
		"must be redis://":           {URL: "redis://u:secret@127.0.0.1:port"},
		"Standalone, Sentinel or":    {Topology: "ring", Addresses: one},
		"has one address":            {Addresses: append(one, "127.0.0.1:2")},
		"master name":                {Topology: "sentinel", Addresses: one},
		"must be 0 on Cluster":       {Topology: Cluster, Addresses: one, Database: 1},
		"without a scheme, a port":   {Addresses: one, TLSServerName: "cache.example.com:6379"},
		"braces":                     {Addresses: one, KeyPrefix: "{a}"},
		"host:port":                  {Addresses: []string{"127.0.0.1"}},
	} {
		if _, err := New(options); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want an error that says %q", err, cause)
		}
	}
}

func TestAServerNameVerifiesServersThatAnnounceAddresses(t *testing.T) {
	t.Parallel()
	const name = "cache.example.com"
	serverDir, clientDir, authority := t.TempDir(), t.TempDir(), testenv.NewAuthority(t)
	authority.IssueFor(t, serverDir, name)
	authority.Issue(t, clientDir)
	for topology, start := range map[string]func(*testing.T) Options{
		Standalone: func(t *testing.T) Options {
			return Options{Addresses: []string{testenv.StartRedisTLS(t, serverDir).TLSAddr}}
		},
		Sentinel: func(t *testing.T) Options {
			group := testenv.StartRedisSentinelTLS(t, serverDir, "")
			return Options{Addresses: []string{group.Sentinel.TLSAddr}, MasterName: group.MasterName}
		},
		Cluster: func(t *testing.T) Options {
			return Options{Addresses: testenv.StartRedisClusterTLS(t, serverDir, 3).Addrs()[:1]}
		},
	} {
		t.Run(topology, func(t *testing.T) {
			t.Parallel()
			options := start(t)
			options.Topology, options.TLSDir = topology, clientDir
			for _, options.TLSServerName = range []string{"", "other.example.com"} {
				wantDown(t, connect(t, options), "as the TLS server name")
			}
			options.TLSServerName = name
			wantExactAcrossSlots(t, connect(t, options))
		})
	}
}
