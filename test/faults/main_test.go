//go:build faults

// Package faults breaks real Redis servers, enforcers, a manager and an API server under load, and
// prints the table of docs/failure-modes.md.
package faults

import (
	"flag"
	"os"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// patience bounds every wait whose length is not what a drill is about.
const patience = 90 * time.Second

// form is what differs between the full run, which uses the product's defaults, and the short one,
// which must also pass on a machine that is busy with other work.
var form = struct {
	redisTimeout, statusInterval time.Duration
	// fault is the least time that a fault lasts, and controlFault that of the manager or API server.
	fault, controlFault time.Duration
	leaderElect         bool
}{100 * time.Millisecond, 10 * time.Second, 10 * time.Second, time.Minute, true}

func TestMain(m *testing.M) {
	redisTimeout := flag.Duration("redis-timeout", 0, "the enforcers' Redis timeout, in place of 100ms or, with -short, 1s")
	flag.Parse()
	if testing.Short() {
		form.redisTimeout, form.statusInterval = time.Second, 500*time.Millisecond
		form.fault, form.controlFault, form.leaderElect = 2500*time.Millisecond, 3*time.Second, false
	}
	if *redisTimeout > 0 {
		form.redisTimeout = *redisTimeout
	}
	log.SetLogger(logr.Discard())
	m.Run()
	results.print(os.Stdout)
}

// The drills share one API server and manager, and run one at a time so that none slows another.
func TestFaults(t *testing.T) {
	control := startControlPlane(t)
	results.describe(t)
	for _, drill := range []struct {
		name string
		run  func(*testing.T, *controlPlane)
	}{
		{"RedisKilled", redisKilled},
		{"RedisRestarted", redisRestarted},
		{"RedisFrozen", redisFrozen},
		{"RedisFull", redisFull},
		{"ScriptsFlushed", scriptsFlushed},
		{"RepliesLost", repliesLost},
		{"PrimaryDemoted", primaryDemoted},
		{"SentinelPrimaryKilled", sentinelPrimaryKilled},
		{"SentinelPlannedFailover", sentinelPlannedFailover},
		{"ClusterPrimaryKilled", clusterPrimaryKilled},
		{"ClusterResharded", clusterResharded},
		{"EnforcersKilled", enforcersKilled},
		{"RedisSlow", redisSlow},
		{"ManagerKilled", managerKilled},
		{"ConfigurationUnreadable", configurationUnreadable},
		{"APIServerStopped", apiServerStopped},
	} {
		t.Run(drill.name, func(t *testing.T) { drill.run(t, control) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// repeat injects a fault again and again, for as long as a fault lasts.
func repeat(pause time.Duration, inject func()) {
	for began := time.Now(); time.Since(began) < form.fault; time.Sleep(pause) {
		inject()
	}
}
