package workload

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/apply"
	"github.com/headgate-dev/headgate/internal/controller/kube"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/controller/routes"
	"github.com/headgate-dev/headgate/internal/controller/status"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// memory lasts from one reconciliation to the next. Losing it only starts its timers again.
type memory struct {
	id    kube.ID
	table *routes.Table
	index policyIndex
	// unusedSince is by port, and movedSince by policy.
	unusedSince map[int]time.Time
	movedSince  map[types.NamespacedName]time.Time
	idleSince   time.Time
	// keysOffered holds the pending pods for which the Secret has been created again.
	keysOffered map[types.UID]bool
	status      *status.Writer
}

// reconciliation is one call of Reconcile.
type reconciliation struct {
	*Reconciler
	key        types.NamespacedName
	enforcer   *v1alpha1.RateLimitEnforcer
	memory     *memory
	now        time.Time
	resolution *resolve.Resolution
	bindings   map[types.NamespacedName]*resolve.Binding
	// versions are the policies in force here, by the name of their ConfigMap.
	versions map[string]*resolve.Version
	// stored are the ConfigMaps that the manager has written for policies here.
	stored map[types.NamespacedName]*corev1.ConfigMap
	// shards are those that it has written for their consumers, by name.
	shards map[string]*corev1.ConfigMap
	// fronts are the front Services that lead here.
	fronts []*corev1.Service
	// facts grows with each step.
	facts status.EnforcerFacts
	again time.Duration
}

// begin gathers the inputs of a reconciliation. It returns nil if there is nothing to do yet, or any more.
func (r *Reconciler) begin(ctx context.Context, key types.NamespacedName) (*reconciliation, error) {
	enforcer, err := kube.Find[v1alpha1.RateLimitEnforcer](ctx, r.Client, key)
	if err != nil {
		return nil, err
	}
	m := r.memories.Get(key)
	if m != nil && (enforcer == nil || enforcer.UID != m.id.UID) {
		r.Expectations.Set(key, nil)
		r.Tables.Set(m.id, nil)
		r.Failures.Set(m.id, nil)
		r.memories.Set(key, nil)
		m.status.Forget()
		m = nil
	}
	resolution := r.Resolutions.Get(key.Namespace)
	if enforcer == nil || resolution == nil {
		return nil, nil
	}
	if m == nil {
		m = &memory{id: kube.IDOf(enforcer), status: status.NewWriter(r.Client, r.Recorder, enforcer)}
		r.memories.Set(key, m)
	}
	run := &reconciliation{
		Reconciler: r, key: key, enforcer: enforcer, memory: m, now: time.Now(),
		resolution: resolution, bindings: r.Resolutions.On(key), versions: map[string]*resolve.Version{},
	}
	for policy, binding := range run.bindings {
		if binding.RunsOn(key) {
			run.versions[names.Policy(key.Name, policy)] = binding.InForce
		}
	}
	deployment, err := kube.Find[appsv1.Deployment](ctx, r.Client, resolve.Key(key.Namespace, names.Enforcer(key.Name)))
	if err != nil {
		return nil, err
	}
	if deployment == nil || !run.owns(deployment) {
		deployment = new(appsv1.Deployment)
	}
	run.facts = status.EnforcerFacts{Enforcer: enforcer, Deployment: deployment, Policies: len(run.versions), View: r.Views.Get(m.id)}
	if err := errors.Join(run.findFronts(ctx), run.findStored(ctx)); err != nil {
		return nil, err
	}
	if m.table != nil {
		return run, nil
	}
	stored, err := kube.Find[corev1.ConfigMap](ctx, r.Client, resolve.Key(key.Namespace, wire.RoutesConfigMap(key.Name)))
	if err != nil {
		return nil, err
	}
	if stored == nil || !run.owns(stored) {
		stored = new(corev1.ConfigMap)
	}
	if m.index, err = run.recoverIndex(ctx, stored); err != nil {
		return nil, err
	}
	m.table = run.recoverTable(stored)
	return run, nil
}

func (r *reconciliation) owns(object metav1.Object) bool { return resources.Owns(r.enforcer, object) }

func (r *reconciliation) apply(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if _, err := r.Applier.Apply(ctx, object, r.owns); err != nil {
			return err
		}
	}
	return nil
}

func (r *reconciliation) remove(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := r.Applier.Remove(ctx, object, r.owns); err != nil {
			return err
		}
	}
	return nil
}

// after asks for another reconciliation within a span.
func (r *reconciliation) after(span time.Duration) { r.again = min(cmp.Or(r.again, span), span) }

// elapsed reports whether a span has gone by, and otherwise asks for a reconciliation when it has.
func (r *reconciliation) elapsed(since time.Time, span time.Duration) bool {
	left := span - r.now.Sub(since)
	if left > 0 {
		r.after(left)
	}
	return left <= 0
}

// retryable drops an error that backing off cannot help, and that status already shows.
func (r *reconciliation) retryable(err error) error {
	if issue := apply.IssueOf(err); issue != nil && issue.Reason != v1alpha1.ReasonApplyFailed {
		r.after(kube.RecheckInterval)
		return nil
	}
	return err
}

// expect tells the observer what the pods should come to run.
func (r *reconciliation) expect() {
	expected := &observe.Expectation{UID: r.enforcer.UID, Token: r.Secret.reportToken(r.enforcer.UID), Hashes: map[string]string{}, Routes: r.memory.table.Routes}
	for _, version := range r.versions {
		expected.Hashes[version.Policy().String()] = version.Hash
		expected.Sidecars = expected.Sidecars || version.InPlace
	}
	r.Expectations.Set(r.key, expected)
}

func (r *reconciliation) writeStatus(ctx context.Context) error {
	if r.facts.View == nil || r.memory.status.Behind(r.enforcer) {
		return nil // either will bring another reconciliation
	}
	next, issues := status.Enforcer(r.facts, r.now)
	return kube.IgnoreConflict(r.memory.status.Write(ctx, r.enforcer, r.enforcer.Status, next, r.enforcer.Status.Conditions, next.Conditions, issues))
}
