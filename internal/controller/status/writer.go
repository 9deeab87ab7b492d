package status

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/resolve"
)

// maxNote is the longest note of an Event that the API server takes.
const maxNote = 1024

// Writer tells of one object's state, in its status, in Events and in metrics.
type Writer struct {
	client   client.Client
	recorder events.EventRecorder
	gauges   stateMetrics
	label    string
	// written is the resourceVersion after the last write of status.
	written string
	// conditions and reasons are those that the metrics show.
	conditions []metav1.Condition
	reasons    []string
}

// NewWriter returns the Writer of a policy or an enforcer.
func NewWriter(c client.Client, recorder events.EventRecorder, object client.Object) *Writer {
	w := &Writer{client: c, recorder: recorder, gauges: enforcerMetrics, label: client.ObjectKeyFromObject(object).String()}
	if _, isEnforcer := object.(*v1alpha1.RateLimitEnforcer); !isEnforcer {
		w.gauges = policyMetrics
	}
	return w
}

// Write replaces a status that has changed. It is given each status beside its conditions. It returns a
// conflict if the object has changed since it was read.
func (w *Writer) Write(ctx context.Context, object client.Object, old, next any, oldConditions, conditions []metav1.Condition, issues []resolve.Issue) error {
	if !equality.Semantic.DeepEqual(old, next) {
		if err := w.patch(ctx, object, next); err != nil {
			return err
		}
		w.recordEvents(object, oldConditions, conditions, issues)
		if reason, note := newlyMade(old, next); note != "" {
			w.recorder.Eventf(object, nil, corev1.EventTypeNormal, reason, "Reconcile", "%s", clip(note, maxNote))
		}
	}
	w.setMetrics(conditions, issues)
	return nil
}

// Forget removes the metrics of an object that is gone.
func (w *Writer) Forget() { w.setMetrics(nil, nil) }

// Behind reports whether the cache has yet to see the last write.
func (w *Writer) Behind(cached client.Object) bool {
	order, err := resourceversion.CompareResourceVersion(cached.GetResourceVersion(), w.written)
	return err == nil && order < 0
}

// patch holds only for the version that was read, since other controllers have entries among a policy's ancestors.
func (w *Writer) patch(ctx context.Context, object client.Object, value any) error {
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": object.GetResourceVersion()},
		{"op": "add", "path": "/status", "value": value},
	})
	if err != nil {
		return err
	}
	result := object.DeepCopyObject().(client.Object)
	if err := w.client.Status().Patch(ctx, result, client.RawPatch(types.JSONPatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	w.written = result.GetResourceVersion()
	return nil
}

// recordEvents records an Event for each change that someone would want to look back on.
func (w *Writer) recordEvents(object client.Object, old, next []metav1.Condition, issues []resolve.Issue) {
	record := func(kind, reason, note string) {
		w.recorder.Eventf(object, nil, kind, reason, "Reconcile", "%s", clip(note, maxNote))
	}
	ready, was := meta.FindStatusCondition(next, v1alpha1.ConditionReady), meta.FindStatusCondition(old, v1alpha1.ConditionReady)
	wasReady, isReady := meta.IsStatusConditionTrue(old, v1alpha1.ConditionReady), ready.Status == metav1.ConditionTrue
	// StoreDown is among the issues too, unless Redis is only starting.
	startingUp := ready.Reason == v1alpha1.ReasonPending || ready.Reason == v1alpha1.ReasonStoreDown ||
		ready.Reason == v1alpha1.ReasonNoReadyPods && !wasReady
	degradedAsWell := slices.ContainsFunc(issues, func(issue resolve.Issue) bool { return issue.Reason == ready.Reason })
	switch {
	case isReady && !wasReady:
		record(corev1.EventTypeNormal, ready.Reason, ready.Message)
	case !isReady && !startingUp && !degradedAsWell && (was == nil || was.Reason != ready.Reason || was.Message != ready.Message):
		record(corev1.EventTypeWarning, ready.Reason, ready.Message)
	}
	for _, issue := range issues {
		if !slices.Contains(w.reasons, issue.Reason) {
			record(corev1.EventTypeWarning, issue.Reason, issue.Message)
		}
	}
	if len(issues) == 0 && meta.IsStatusConditionTrue(old, v1alpha1.ConditionDegraded) {
		record(corev1.EventTypeNormal, "Recovered", "No longer degraded")
	}
}

func (w *Writer) setMetrics(conditions []metav1.Condition, issues []resolve.Issue) {
	var reasons []string
	for _, issue := range issues {
		reasons = append(reasons, issue.Reason)
	}
	if !differ(w.conditions, conditions) && slices.Equal(w.reasons, reasons) {
		return
	}
	for _, old := range w.conditions {
		w.gauges.condition.DeleteLabelValues(w.label, old.Type, old.Reason)
	}
	for _, old := range w.reasons {
		w.gauges.degraded.DeleteLabelValues(w.label, old)
	}
	w.conditions, w.reasons = conditions, reasons
	for _, condition := range conditions {
		gauge := w.gauges.condition.WithLabelValues(w.label, condition.Type, condition.Reason)
		if condition.Status == metav1.ConditionTrue {
			gauge.Set(1)
		}
	}
	for _, reason := range reasons {
		w.gauges.degraded.WithLabelValues(w.label, reason).Set(1)
	}
}

// stateMetrics mirror the status of one kind.
type stateMetrics struct {
	condition, degraded *prometheus.GaugeVec
}

var policyMetrics, enforcerMetrics = newStateMetrics("policy"), newStateMetrics("enforcer")

func newStateMetrics(kind string) stateMetrics {
	m := stateMetrics{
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
