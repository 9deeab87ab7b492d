package redisstore

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/store"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func cpuSeconds(b *testing.B, server *testenv.Redis) float64 {
	return figureIn(b, server, "cpu", "used_cpu_sys:") + figureIn(b, server, "cpu", "used_cpu_user:")
}

func BenchmarkTake(b *testing.B) {
	counters := make([]store.Counter, 10_000)
	for i := range counters {
		counters[i] = counter(fmt.Sprint(i))
	}
	for _, algorithm := range algorithms[:5] {
		b.Run(string(algorithm), func(b *testing.B) {
			server := startRedis(b)
			s, limit := connect(b, Options{URL: server.URL()}), rule(algorithm, wire.MaxLogLimit, day)
			limit.MaxDelay = wire.MaxDelay
			check(b, exact(s))
			usage := func() (seconds, bytes float64) {
				return cpuSeconds(b, server), figureIn(b, server, "memory", "used_memory:")
			}
			secondsBefore, bytesBefore := usage()
			b.ReportAllocs()
			b.ResetTimer()
			var running sync.WaitGroup
			for first := range 128 {
				running.Go(func() {
					request, results := []store.Charge{{Rule: limit, Cost: 1}}, make([]store.Result, 1)
					for i := first; i < b.N; i += 128 {
						request[0].Counter = counters[i%len(counters)]
						if err := s.Take(background, request, results); err != nil || results[0].Code == store.Unknown {
							b.Errorf("no decision: %v", err)
						}
					}
				})
			}
			running.Wait()
			b.StopTimer()
			seconds, bytes := usage()
			b.ReportMetric((seconds-secondsBefore)*1e6/float64(b.N), "redis-µs/op")
			b.ReportMetric((bytes-bytesBefore)/float64(min(b.N, len(counters))), "redis-B/key")
			b.ReportMetric(float64(b.N)/float64(callsOf(b, server, "evalsha")), "ops/batch")
		})
	}
}

// BenchmarkBatch shows what batching and the shortcuts are worth to Redis. A request has a bucket, a daily quota
// and a bucket that all share, or the first of those alone. Pending charges take no shortcut.
func BenchmarkBatch(b *testing.B) {
	for _, c := range []struct {
		name           string
		limits, denied int
		pending        time.Duration
	}{{"one", 1, 0, 0}, {"three", 3, 0, 0}, {"three, a tenth denied", 3, 10, 0}, {"three, pending", 3, 0, time.Minute}} {
		for _, size := range []int{1, 8, 64, maxBatch / c.limits} {
			b.Run(fmt.Sprintf("%s/requests=%d", c.name, size), func(b *testing.B) {
				server := startRedis(b)
				s := connect(b, Options{URL: server.URL()})
				limits := []*store.Rule{rule(wire.TokenBucket, wire.MaxLogLimit, day), rule(wire.FixedWindow, wire.MaxAmount, day), rule(wire.TokenBucket, 1e9, time.Second)}
				spent := rule(wire.TokenBucket, 1, day)
				for _, limit := range limits {
					limit.PendingSpan = c.pending
				}
				check(b, exact(s))
				sender, batch := newSender(s.lanes[0]), make([]*call, size)
				sender.batch = batch
				defer sender.route.close()
				sent, before := 0, cpuSeconds(b, server)
				for b.Loop() {
					for i := range batch {
						request := []store.Charge{charge(fmt.Sprint("a", sent%10_000), limits[0], 1), charge(fmt.Sprint("b", sent%10_000), limits[1], 1), charge("all", limits[2], 1)}
						if sent++; c.denied > 0 && sent%c.denied == 0 {
							request[0].Rule = spent
						}
						batch[i] = new(call)
						for n := range c.limits {
							batch[i].operations = append(batch[i].operations, chargeOperation(request, n))
						}
					}
					check(b, sender.exchange())
				}
				b.ReportMetric((cpuSeconds(b, server)-before)*1e6/float64(sent), "redis-µs/request")
			})
		}
	}
}

// BenchmarkAddTotals measures what each replica does once a second for each policy with traffic.
func BenchmarkAddTotals(b *testing.B) {
	server := startRedis(b)
	s, tallies := connect(b, Options{URL: server.URL()}), make([]store.Tally, 1000)
	rounds, before := int64(0), cpuSeconds(b, server)
	for b.Loop() {
		rounds++
		for i := range tallies {
			tallies[i] = tallyOf(fmt.Sprint(i), "replica", rounds, 100, time.Now())
		}
		if totals := s.AddTotals(background, tallies); totals[len(totals)-1] == nil {
			b.Fatal("the totals were not stored")
		}
	}
	b.ReportMetric((cpuSeconds(b, server)-before)*1e6/float64(rounds*int64(len(tallies))), "redis-µs/policy")
}

// BenchmarkHistory has 100,000 customers, each of whom has already made a request that day. The second
// limit of a plan keeps no history.
func BenchmarkHistory(b *testing.B) {
	for _, limits := range []int{1, 2} {
		b.Run(fmt.Sprint("limits=", limits), func(b *testing.B) {
			server := startRedis(b)
			s := connect(b, Options{URL: server.URL()})
			burst, monthly := rule(wire.TokenBucket, 1000, day), rule(wire.FixedWindow, wire.MaxAmount, 0)
			monthly.Period = wire.Month
			recorded := withHistory(new(*monthly))
			customers := make([][2]store.Charge, 100_000)
			for i := range customers {
				customers[i] = [2]store.Charge{keyed(fmt.Sprint("customer-", i), monthly, 1), charge(fmt.Sprint("burst", i), burst, 1)}
			}
			round := func(limit *store.Rule) float64 {
				before := cpuSeconds(b, server)
				got := race(128, len(customers), func(i int) string {
					request := customers[i*7919%len(customers)]
					request[0].Rule = limit
					return outcome(s, request[:limits]...)
				})
				want(b, "outcomes", got, map[string]int{"admitted": len(customers)})
				return (cpuSeconds(b, server) - before) * 1e6 / float64(len(customers))
			}
			round(monthly)
			bytes := figureIn(b, server, "memory", "used_memory:")
			first := round(recorded)
			bytes = figureIn(b, server, "memory", "used_memory:") - bytes
			var without, with float64
			for b.Loop() {
				without, with = without+round(monthly), with+round(recorded)
			}
			b.ReportMetric(without/float64(b.N), "redis-µs/without")
			b.ReportMetric(with/float64(b.N), "redis-µs/with")
			b.ReportMetric(with/without, "ratio")
			b.ReportMetric(first, "redis-µs/first")
			b.ReportMetric(bytes/float64(len(customers)), "redis-B/first")
		})
	}
}
