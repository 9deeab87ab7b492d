package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/controller/status"
)

// maxNote is the longest note of an Event that the API server takes.
const maxNote = 1024

// announcer tells of one object's state, in its status, in Events and in metrics.
type announcer struct {
	// written is the resourceVersion after the last write of status.
	written string
	// conditions and reasons are those that the metrics show.
	conditions []metav1.Condition
	reasons    []string
}

// behind reports whether the cache has yet to see the last write.
func (a *announcer) behind(cached client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), a.written)
	return err == nil && order < 0
}

// write replaces the status. It has no other writer, so a user's edit of the spec is no conflict.
func (a *announcer) write(ctx context.Context, s *shared, object client.Object, value any) error {
	patch, err := json.Marshal([]map[string]any{
		{"op": "test", "path": "/metadata/uid", "value": object.GetUID()},
		{"op": "add", "path": "/status", "value": value},
	})
	if err != nil {
		return err
	}
	result := object.DeepCopyObject().(client.Object)
	if err := s.client.Status().Patch(ctx, result, client.RawPatch(types.JSONPatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	a.written = result.GetResourceVersion()
	return nil
}

// announce records an Event for each change that someone would want to look back on.
func (a *announcer) announce(recorder events.EventRecorder, object client.Object, old, next []metav1.Condition, issues []admit.Issue) {
	record := func(kind, reason, note string) {
		recorder.Eventf(object, nil, kind, reason, "Reconcile", "%s", status.Clip(note, maxNote))
	}
	ready, was := meta.FindStatusCondition(next, v1alpha1.ConditionReady), meta.FindStatusCondition(old, v1alpha1.ConditionReady)
	wasReady, isReady := meta.IsStatusConditionTrue(old, v1alpha1.ConditionReady), ready.Status == metav1.ConditionTrue
	// StoreDown is among the issues too, unless Redis is only starting.
	startingUp := ready.Reason == v1alpha1.ReasonPending || ready.Reason == v1alpha1.ReasonStoreDown ||
		ready.Reason == v1alpha1.ReasonNoReadyPods && !wasReady
	degradedAsWell := slices.ContainsFunc(issues, func(issue admit.Issue) bool { return issue.Reason == ready.Reason })
	switch {
	case isReady && !wasReady:
		record(corev1.EventTypeNormal, ready.Reason, ready.Message)
	case !isReady && !startingUp && !degradedAsWell && (was == nil || was.Reason != ready.Reason || was.Message != ready.Message):
		record(corev1.EventTypeWarning, ready.Reason, ready.Message)
	}
	for _, issue := range issues {
		if !slices.Contains(a.reasons, issue.Reason) {
			record(corev1.EventTypeWarning, issue.Reason, issue.Message)
		}
	}
	if len(issues) == 0 && meta.IsStatusConditionTrue(old, v1alpha1.ConditionDegraded) {
		record(corev1.EventTypeNormal, "Recovered", "No longer degraded")
	}
}

// publish updates the metrics to what status says.
func (a *announcer) publish(gauges stateMetrics, key types.NamespacedName, conditions []metav1.Condition, issues []admit.Issue) {
	var reasons []string
	for _, issue := range issues {
		reasons = append(reasons, issue.Reason)
	}
	if !status.Differ(a.conditions, conditions) && slices.Equal(a.reasons, reasons) {
		return
	}
	for _, old := range a.conditions {
		gauges.condition.DeleteLabelValues(key.String(), old.Type, old.Reason)
	}
	for _, old := range a.reasons {
		gauges.degraded.DeleteLabelValues(key.String(), old)
	}
	a.conditions, a.reasons = conditions, reasons
	for _, condition := range conditions {
		gauge := gauges.condition.WithLabelValues(key.String(), condition.Type, condition.Reason)
		if condition.Status == metav1.ConditionTrue {
			gauge.Set(1)
		}
	}
	for _, reason := range reasons {
		gauges.degraded.WithLabelValues(key.String(), reason).Set(1)
	}
}

// stateMetrics mirror the status of one kind.
type stateMetrics struct {
	kind                string
	condition, degraded *prometheus.GaugeVec
}

var policyMetrics, enforcerMetrics = newStateMetrics("policy"), newStateMetrics("enforcer")

func newStateMetrics(kind string) stateMetrics {
	m := stateMetrics{
		kind: kind,
		condition: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "headgate_" + kind + "_condition", Help: "A condition of the " + kind + ": 1 if it is true, and 0 if it is false.",
		}, []string{kind, "condition", "reason"}),
		degraded: prometheus.NewGaugeVec(prometheus.GaugeOpts{
			Name: "headgate_" + kind + "_degraded", Help: "1 for each reason for which the " + kind + " does not work as written.",
		}, []string{kind, "reason"}),
	}
	metrics.Registry.MustRegister(m.condition, m.degraded)
	return m
}

func (m stateMetrics) forget(key types.NamespacedName) {
	m.condition.DeletePartialMatch(prometheus.Labels{m.kind: key.String()})
	m.degraded.DeletePartialMatch(prometheus.Labels{m.kind: key.String()})
}
