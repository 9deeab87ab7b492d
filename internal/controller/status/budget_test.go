package status

import (
	"testing"
	"time"

	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
)

func TestUsageWritesShareABudgetAndConditionsGoFirst(t *testing.T) {
	r := &Reconciler{Interval: 10 * time.Second, Budget: rate.NewLimiter(2, 1)}
	withReady := func(reason string) *v1alpha1.RateLimitPolicyStatus {
		return &v1alpha1.RateLimitPolicyStatus{Conditions: []metav1.Condition{{Type: v1alpha1.ConditionReady, Reason: reason}}}
	}
	now, ready := time.Now(), withReady(v1alpha1.ReasonReady)
	waits := func(memory *policyMemory, next *v1alpha1.RateLimitPolicyStatus, want time.Duration) {
		t.Helper()
		if got := r.wait(memory, ready, next, now); got != want {
			t.Errorf("waits %s, want %s", got, want)
		}
	}
	waits(&policyMemory{writtenAt: now.Add(-3 * time.Second)}, ready, 7*time.Second)
	for i := range 100 {
		due := new(policyMemory)
		waits(due, ready, time.Duration(i)*time.Second/2)
		waits(due, ready, time.Duration(i)*time.Second/2) // asking again neither loses its turn nor takes another
	}
	waits(&policyMemory{writtenAt: now}, withReady(v1alpha1.ReasonNoReadyPods), 0)
}
