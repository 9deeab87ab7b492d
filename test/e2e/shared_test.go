//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

func TestSharedEnforcerServesTheAllowedNamespacesApart(t *testing.T) {
	t.Parallel()
	platform := newNamespace(t, "platform")
	first, second, refused := newNamespace(t, "first-team"), newNamespace(t, "second-team"), newNamespace(t, "stranger")
	platform.kubectl("label", "namespace", first.name, second.name, "tenant-of="+platform.name)
	platform.apply("{apiVersion: v1, kind: Secret, metadata: {name: check-token}, stringData: {token: a-token-for-this-test}}",
		enforcer(patientRedis, "check: {tokenSecretRef: {name: check-token}}",
			"allowedNamespaces: {from: Selector, selector: {matchLabels: {tenant-of: "+platform.name+"}}}"))
	// Everything but the namespace is the same, so a counter that left it out would be shared.
	for _, tenant := range []namespace{first, second, refused} {
		tenant.apply(policy("orders", "integration: Check", "enforcerRef: {name: default, namespace: "+platform.name+"}",
			limits("name: all, algorithm: FixedWindow, limit: 5, window: 1h")))
	}
	door := platform.url(enforcerDeployment, ":8080/v1/check/")
	check := func(tenant namespace, n int) answers {
		return verdicts(t, send(t, n, "-X=POST", "--body={}", "-H=Content-Type: application/json",
			"-H=Authorization: Bearer a-token-for-this-test", "--churn=1", door+tenant.name+"/orders"))
	}
	first.awaitReady("orders")
	second.awaitReady("orders")
	platform.awaitRollout(enforcerDeployment)
	if got := awaitReachable(t, "-X=POST", "--body={}", door+first.name+"/orders"); got[0].Status != http.StatusUnauthorized {
		t.Errorf("a check without the token got %s, want 401", got)
	}

	ofFirst, ofSecond := check(first, 8), check(second, 6)
	ofFirst.want(t, 5, 3)
	ofSecond.want(t, 5, 1)
	first.awaitUsage(ofFirst)
	second.awaitUsage(ofSecond)

	shutOut := func(tenant namespace) error {
		if got := check(tenant, 6); got.count(http.StatusNotFound) != len(got) {
			return fmt.Errorf("checks for %s got %s, want only 404", tenant.name, got)
		}
		if err := tenant.condition("orders", v1alpha1.ConditionReady, metav1.ConditionFalse); err != nil {
			return err
		}
		return tenant.condition("orders", v1alpha1.ConditionAccepted, metav1.ConditionFalse)
	}
	must(t, shutOut(refused))

	platform.kubectl("label", "namespace", second.name, "tenant-of-")
	eventually(t, 10*time.Second, func() error { return shutOut(second) })
	check(first, 2).want(t, 0, 2)
	for _, tenant := range []namespace{first, second, refused} {
		if made := tenant.kubectl("get", "pods,services,ratelimitenforcers", "-o=name"); made != "" {
			t.Errorf("a tenant got objects of its own:\n%s", made)
		}
	}
}

// verdicts gives each answer of the check API the status that its end client would get.
func verdicts(t *testing.T, checks answers) answers {
	t.Helper()
	for i, check := range checks {
		if check.Status != http.StatusOK {
			continue
		}
		var verdict struct {
			Allowed bool
			Status  int
		}
		must(t, json.Unmarshal([]byte(check.Body), &verdict))
		if !verdict.Allowed {
			checks[i].Status = verdict.Status
		}
	}
	return checks
}
