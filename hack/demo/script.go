package main

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/sampleapp"
	"github.com/headgate-dev/headgate/internal/testenv"
)

const (
	policyFile = "config/samples/app/policy.yaml"
	requests   = 120
)

func (d *demo) play(keep bool) {
	d.step("Start a Kubernetes API server, the manager and a sample app")
	d.startControlPlane()
	d.startApp()
	say("etcd, kube-apiserver and Headgate's manager are the real programs, on loopback.",
		"The app is the Service orders in the namespace shop.")

	d.step("Apply a policy: 100 requests a minute for each client")
	policy, err := os.ReadFile(testenv.Path(d, policyFile))
	d.must(err)
	quote(string(policy))
	d.show("apply", "-f", policyFile)

	d.step("The manager makes an enforcer, a Redis and the Service orders-ratelimited")
	front := d.standInForKubelet()
	d.awaitPolicy(func(p *v1alpha1.RateLimitPolicy) error {
		if !meta.IsStatusConditionTrue(p.Status.Conditions, v1alpha1.ConditionReady) {
			return fmt.Errorf("the policy is not Ready: %+v", p.Status.Conditions)
		}
		return nil
	})
	d.show("get", "deployments,services", "-o", "name")
	say("No pod can run here, so the demo stands in for the kubelet and the cluster network.",
		"It runs the app, Redis and one enforcer as processes, and reports the enforcer as a ready Pod.",
		"The enforcer reads the ConfigMaps that the manager wrote. In place of orders-ratelimited,",
		"it listens at "+front+".")

	d.step(fmt.Sprintf("Send %d requests", requests))
	allowed, denied := d.sendTraffic(front)

	d.step("The policy's status shows who is using the allowance")
	d.awaitPolicy(func(p *v1alpha1.RateLimitPolicy) error {
		if usage := p.Status.Usage; usage == nil || usage.Allowed != allowed || usage.Denied != denied {
			return fmt.Errorf("the client counted %d allowed and %d denied, and status has %+v", allowed, denied, usage)
		}
		return nil
	})
	d.show("get", "ratelimitpolicy")
	d.show("get", "ratelimitpolicy", "orders", "-o", "custom-columns=CLIENT:..topKeys..key,SENT:..topKeys..requests,DENIED:..topKeys..denied")

	if !keep {
		say("To play with it, run: make demo KEEP=1", "To do the same on a cluster, see docs/getting-started.md.")
		return
	}
	d.step("Your turn. Try these in another terminal")
	quote(fmt.Sprintf(thingsToTry, d.api.Kubeconfig, d.path("$PATH"), front, d.adminAddr))
	say("Ctrl-C here stops everything.")
	d.awaitInterrupt()
}

const thingsToTry = `export KUBECONFIG=%[1]q
export PATH="%[2]s"

# Spend the allowance, which comes back over the next two minutes
sample-app load -n 120 %[3]s
curl -i %[3]s

# See who spent it; Ctrl-C leaves the table
kubectl headgate top -n shop

# Forgive one client
kubectl headgate reset orders 127.0.0.1 -n shop --admin-addr %[4]s

# Raise the limit; what was used stays used
kubectl -n shop patch rlp orders --type json -p '[{"op":"replace","path":"/spec/limits/0/limit","value":150}]'

# Read the conditions, and the reference
kubectl -n shop describe rlp orders
kubectl explain rlp.spec.limits
`

func (d *demo) awaitPolicy(check func(*v1alpha1.RateLimitPolicy) error) {
	d.await(func() error {
		var policy v1alpha1.RateLimitPolicy
		if err := d.api.Client.Get(d.ctx, client.ObjectKey{Namespace: namespace, Name: "orders"}, &policy); err != nil {
			return err
		}
		return check(&policy)
	})
}

// sendTraffic shows each status as it comes, and then the first denial in full.
func (d *demo) sendTraffic(url string) (allowed, denied int64) {
	const perLine = 20
	var answers []sampleapp.Answer
	load := sampleapp.Load{URLs: []string{url}, Requests: requests, Duration: time.Minute, Connections: 1, Rate: 100}
	d.must(load.Run(d.ctx, func(answer sampleapp.Answer) {
		if len(answers)%perLine == 0 {
			fmt.Print(indent)
		}
		answers = append(answers, answer)
		style := red
		switch answer.Status {
		case http.StatusOK:
			allowed, style = allowed+1, green
		case http.StatusTooManyRequests:
			denied++
		}
		if fmt.Print(style.of(fmt.Sprintf("%03d", answer.Status)), " "); len(answers)%perLine == 0 {
			fmt.Println()
		}
	}))
	fmt.Println()
	if allowed == 0 || denied == 0 || allowed+denied != requests {
		d.Fatalf("the answers should have turned from 200 to 429")
	}
	first := slices.IndexFunc(answers, func(a sampleapp.Answer) bool { return a.Status == http.StatusTooManyRequests })
	say(fmt.Sprintf("%d were allowed and %d denied. Request %d got:", allowed, denied, first+1))
	quote(answers[first].String())
	return allowed, denied
}
