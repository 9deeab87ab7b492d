//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headgate-dev/headgate/internal/sampleapp"
)

// clientPod is where all traffic comes from.
var clientPod struct{ namespace, name, ip string }

func startClient() (err error) {
	ctx := context.Background()
	if clientPod.namespace, err = createNamespace(ctx, "client"); err != nil {
		return err
	}
	in := "--namespace=" + clientPod.namespace
	if _, err := kubectl(ctx, server("client", 8080, fmt.Sprintf("image: %q, args: ['--addr=:8080']", sampleImage)), in, "apply", "-f-"); err != nil {
		return err
	}
	if _, err := kubectl(ctx, "", in, "rollout", "status", "deployment/client", timeout); err != nil {
		return fmt.Errorf("can the cluster run the image %s? %w", sampleImage, err)
	}
	pod, err := kubectl(ctx, "", in, "get", "pods", "-o=jsonpath={.items[0].metadata.name} {.items[0].status.podIP}")
	clientPod.name, clientPod.ip, _ = strings.Cut(pod, " ")
	return err
}

// answer is timed when it reaches the test, so that no two clocks need agree.
type answer struct {
	sampleapp.Answer
	at time.Time
}

type answers []answer

func (all answers) count(status int) (n int) {
	for _, a := range all {
		if a.Status == status {
			n++
		}
	}
	return n
}

// String counts each outcome.
func (all answers) String() string {
	counts := map[string]int{}
	for _, a := range all {
		outcome := strconv.Itoa(a.Status)
		if a.Error != "" {
			outcome = a.Error
		} else if a.Status >= 500 {
			outcome += " " + strings.TrimSpace(a.Body)
		}
		counts[outcome]++
	}
	return strings.TrimPrefix(fmt.Sprint(counts), "map")
}

// want fails the test unless there were so many 200s and 429s, and nothing else.
func (all answers) want(t *testing.T, allowed, denied int) {
	t.Helper()
	if all.count(200) != allowed || all.count(429) != denied || len(all) != allowed+denied {
		t.Fatalf("want %d allowed and %d denied, got %s", allowed, denied, all)
	}
}

// traffic is a run of "sample-app load" in the client pod.
type traffic struct {
	t     *testing.T
	stdin io.Closer
	done  chan struct{}
	err   error

	mu      sync.Mutex
	answers answers
}

func startTraffic(t *testing.T, args ...string) *traffic {
	t.Helper()
	cmd := command(t.Context(), "kubectl", append([]string{
		"-n", clientPod.namespace, "exec", "-i", clientPod.name, "--", "/sample-app", "load", "--json", "--until-eof", "--duration=8m",
	}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	tr := &traffic{t: t, stdin: stdin, done: make(chan struct{})}
	go func() {
		defer close(tr.done)
		for lines := json.NewDecoder(stdout); ; {
			var a sampleapp.Answer
			if lines.Decode(&a) != nil {
				break
			}
			tr.mu.Lock()
			tr.answers = append(tr.answers, answer{a, time.Now()})
			tr.mu.Unlock()
		}
		if err := cmd.Wait(); err != nil {
			tr.err = fmt.Errorf("sample-app load %s: %w\n%s", args, err, &stderr)
		}
	}()
	return tr
}

// since returns the answers that have come from that moment on.
func (tr *traffic) since(moment time.Time) answers {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	first, _ := slices.BinarySearchFunc(tr.answers, moment, func(a answer, moment time.Time) int { return a.at.Compare(moment) })
	return slices.Clip(tr.answers[first:])
}

// await waits for n more answers, which shows that the traffic still flows.
func (tr *traffic) await(n int) {
	tr.t.Helper()
	began := time.Now()
	eventually(tr.t, time.Minute, func() error {
		select {
		case <-tr.done:
			tr.t.Fatalf("the traffic ended early: %v", tr.err)
		default:
		}
		if got := len(tr.since(began)); got < n {
			return fmt.Errorf("%d of %d answers came", got, n)
		}
		return nil
	})
}

func (tr *traffic) wait() answers {
	tr.t.Helper()
	<-tr.done
	must(tr.t, tr.err)
	return tr.answers
}

func (tr *traffic) stop() answers {
	tr.t.Helper()
	tr.await(20)
	_ = tr.stdin.Close()
	return tr.wait()
}

// steady sends 40 requests a second until it is stopped. Half of its connections stay open and
// half are new each time, as they fail in different ways. It posts, because Go's client would
// quietly send a failed GET again.
func steady(t *testing.T, url string) *traffic {
	t.Helper()
	tr := startTraffic(t, "-n=20000", "--rate=40", "-c=6", "--churn=3", "-X=POST", url)
	tr.await(20)
	return tr
}

// send makes n requests, with any further arguments of "sample-app load".
func send(t *testing.T, n int, args ...string) answers {
	t.Helper()
	got := startTraffic(t, append(args, "-n="+strconv.Itoa(n))...).wait()
	if len(got) != n {
		t.Fatalf("%d of %d requests were sent", len(got), n)
	}
	return got
}

// awaitReachable waits until the node routes to a new Service, and returns the first response.
func awaitReachable(t *testing.T, args ...string) (got answers) {
	t.Helper()
	eventually(t, patience, func() error {
		if got = send(t, 1, args...); got[0].Status == 0 {
			return fmt.Errorf("%s: %s", args, got)
		}
		return nil
	})
	return got
}

// arrivals asks the app itself which requests of a run reached it.
func (ns namespace) arrivals(run string) (arrivals sampleapp.Arrivals) {
	ns.t.Helper()
	got := send(ns.t, 1, ns.url("orders", sampleapp.ArrivalsPath+"?run="+run))
	got.want(ns.t, 1, 0)
	must(ns.t, json.Unmarshal([]byte(got[0].Body), &arrivals))
	return arrivals
}
