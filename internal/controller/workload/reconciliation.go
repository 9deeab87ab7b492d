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
		r.Observer.Forget(key)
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
	p := &reconciliation{
		Reconciler: r, key: key, enforcer: enforcer, memory: m, now: time.Now(),
		resolution: resolution, bindings: r.Resolutions.On(key), versions: map[string]*resolve.Version{},
	}
	for policy, binding := range p.bindings {
		if binding.RunsOn(key) {
			p.versions[names.Policy(key.Name, policy)] = binding.InForce
		}
	}
	deployment, err := kube.Find[appsv1.Deployment](ctx, r.Client, resolve.Key(key.Namespace, names.Enforcer(key.Name)))
	if err != nil {
		return nil, err
	}
	if deployment == nil || !p.owns(deployment) {
		deployment = new(appsv1.Deployment)
	}
	p.facts = status.EnforcerFacts{Enforcer: enforcer, Deployment: deployment, Policies: len(p.versions), View: r.Views.Get(m.id)}
	if err := errors.Join(p.findFronts(ctx), p.findStored(ctx)); err != nil {
		return nil, err
	}
	if m.table != nil {
		return p, nil
	}
	stored, err := kube.Find[corev1.ConfigMap](ctx, r.Client, resolve.Key(key.Namespace, names.Routes(key.Name)))
	if err != nil {
		return nil, err
	}
	if stored == nil || !p.owns(stored) {
		stored = new(corev1.ConfigMap)
	}
	if m.index, err = p.recoverIndex(ctx, stored); err != nil {
		return nil, err
	}
	m.table = p.recoverTable(stored)
	return p, nil
}

func (p *reconciliation) owns(object metav1.Object) bool { return resources.Owns(p.enforcer, object) }

func (p *reconciliation) apply(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if _, err := p.Applier.Apply(ctx, object, p.owns); err != nil {
			return err
		}
	}
	return nil
}

func (p *reconciliation) remove(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := p.Applier.Remove(ctx, object, p.owns); err != nil {
			return err
		}
	}
	return nil
}

// after asks for another reconciliation within a span.
func (p *reconciliation) after(span time.Duration) { p.again = min(cmp.Or(p.again, span), span) }

// elapsed reports whether a span has gone by, and otherwise asks for a reconciliation when it has.
func (p *reconciliation) elapsed(since time.Time, span time.Duration) bool {
	left := span - p.now.Sub(since)
	if left > 0 {
		p.after(left)
	}
	return left <= 0
}

// retryable drops an error that backing off cannot help, and that status already shows.
func (p *reconciliation) retryable(err error) error {
	if issue := apply.IssueOf(err); issue != nil && issue.Reason != v1alpha1.ReasonApplyFailed {
		p.after(kube.RecheckInterval)
		return nil
	}
	return err
}

// expect tells the observer what the pods should come to run.
func (p *reconciliation) expect() {
	expected := &observe.Expectation{Token: p.Secret.reportToken(p.enforcer.UID), Hashes: map[string]string{}, Routes: p.memory.table.Routes}
	for _, version := range p.versions {
		expected.Hashes[version.Policy().String()] = version.Hash
	}
	p.Observer.Expect(p.memory.id, expected)
}

func (p *reconciliation) writeStatus(ctx context.Context) error {
	if p.facts.View == nil || p.memory.status.Behind(p.enforcer) {
		return nil // either will bring another reconciliation
	}
	next, issues := status.Enforcer(p.facts, p.now)
	return p.memory.status.Write(ctx, p.enforcer, p.enforcer.Status, next, p.enforcer.Status.Conditions, next.Conditions, issues)
}
