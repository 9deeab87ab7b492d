package controller

import (
	"cmp"
	"context"
	"errors"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/compile"
	"github.com/headgate-dev/headgate/internal/controller/admit"
	"github.com/headgate-dev/headgate/internal/controller/apply"
	"github.com/headgate-dev/headgate/internal/controller/names"
	"github.com/headgate-dev/headgate/internal/controller/observe"
	"github.com/headgate-dev/headgate/internal/controller/resources"
	"github.com/headgate-dev/headgate/internal/controller/routes"
	"github.com/headgate-dev/headgate/internal/controller/status"
	"github.com/headgate-dev/headgate/internal/wire"
)

type enforcerReconciler struct {
	*shared
	memories syncMap[types.NamespacedName, *enforcerMemory]
}

// enforcerMemory lasts from one pass to the next. Losing it only starts its timers again.
type enforcerMemory struct {
	uid   types.UID
	table *routes.Table
	index policyIndex
	// unusedSince is by port, and movedSince by policy.
	unusedSince map[int]time.Time
	movedSince  map[types.NamespacedName]time.Time
	idleSince   time.Time
	// keysOffered holds the pending pods for which the Secret has been created again.
	keysOffered map[types.UID]bool
	announcer
}

// enforcerPass is one reconciliation.
type enforcerPass struct {
	*shared
	key      types.NamespacedName
	enforcer *v1alpha1.RateLimitEnforcer
	memory   *enforcerMemory
	now      time.Time
	plan     *admit.Plan
	verdicts map[types.NamespacedName]*admit.Verdict
	// versions are the policies in force here, by the name of their ConfigMap.
	versions map[string]*admit.Version
	// stored are the ConfigMaps that the manager has written for policies here.
	stored map[types.NamespacedName]*corev1.ConfigMap
	// fronts are the front Services that lead here.
	fronts []*corev1.Service
	// facts grows as the pass goes on.
	facts status.EnforcerFacts
	again time.Duration
}

func (s *shared) addEnforcer(mgr manager.Manager) error {
	b := builder.ControllerManagedBy(mgr).Named("enforcer").WithOptions(workers(4)).
		For(&v1alpha1.RateLimitEnforcer{}).
		WatchesRawSource(&s.enforcers).
		Watches(&corev1.Pod{}, on(func(_ context.Context, pod client.Object) {
			enforcer := named(pod.GetNamespace(), pod.GetLabels()[wire.EnforcerLabel])
			s.observer.Poke(enforcer)
			s.enforcers.add(enforcer)
		}))
	for _, kind := range []client.Object{
		&corev1.ConfigMap{}, &corev1.Service{}, &corev1.ServiceAccount{}, &corev1.PersistentVolumeClaim{}, &appsv1.Deployment{},
		&autoscalingv2.HorizontalPodAutoscaler{}, &policyv1.PodDisruptionBudget{}, &networkingv1.NetworkPolicy{},
		&rbacv1.Role{}, &rbacv1.RoleBinding{},
	} {
		b.Watches(kind, on(func(_ context.Context, object client.Object) {
			name := object.GetLabels()[wire.EnforcerLabel]
			if front := admit.ReadFront(object); front != nil {
				name = front.Enforcer
			}
			if name != "" {
				s.enforcers.add(named(object.GetNamespace(), name))
			}
		}))
	}
	return b.Complete(&enforcerReconciler{shared: s})
}

// Reconcile implements reconcile.Reconciler.
func (r *enforcerReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	p, err := r.begin(ctx, request.NamespacedName)
	if p == nil {
		return reconcile.Result{}, err
	}
	// Policies go before the routes and their index, so that a new route is limited from its first
	// request, and the sweep goes after. A step that fails does not hold up the others.
	policiesErr := p.applyPolicies(ctx)
	routesErr := p.applyRoutes(ctx)
	p.expect()
	sweepErr := p.sweepPolicies(ctx)
	ownErr := errors.Join(routesErr, p.applyWorkload(ctx))
	p.facts.Failure = cmp.Or(specIssue(p.enforcer), issueOf(ownErr))
	err = errors.Join(policiesErr, sweepErr, p.retryable(ownErr), p.writeStatus(ctx), p.retireImplicit(ctx))
	if err = ignoreTerminating(err); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: p.again}, nil
}

// begin gathers the inputs of a pass. It returns nil if there is nothing to do yet, or any more.
func (r *enforcerReconciler) begin(ctx context.Context, key types.NamespacedName) (*enforcerPass, error) {
	enforcer, err := find[v1alpha1.RateLimitEnforcer](ctx, r.client, key)
	if err != nil {
		return nil, err
	}
	if old := r.memories.get(key); old != nil && (enforcer == nil || enforcer.UID != old.uid) {
		r.observer.Forget(key)
		r.board.tables.set(old.uid, nil)
		r.memories.set(key, nil)
		enforcerMetrics.forget(key)
	}
	plan := r.board.plans.get(key.Namespace)
	if enforcer == nil || plan == nil {
		return nil, nil
	}
	p := &enforcerPass{
		shared: r.shared, key: key, enforcer: enforcer, now: time.Now(), plan: plan,
		memory:   cmp.Or(r.memories.get(key), &enforcerMemory{uid: enforcer.UID}),
		verdicts: r.board.verdictsFor(key),
		versions: map[string]*admit.Version{},
	}
	r.memories.set(key, p.memory)
	for policy, verdict := range p.verdicts {
		if verdict.InForce != nil && verdict.InForce.Enforcer == key {
			p.versions[names.Policy(key.Name, policy)] = verdict.InForce
		}
	}
	deployment, err := find[appsv1.Deployment](ctx, r.client, named(key.Namespace, names.Enforcer(key.Name)))
	if err != nil {
		return nil, err
	}
	if deployment == nil || !p.owns(deployment) {
		deployment = new(appsv1.Deployment)
	}
	p.facts = status.EnforcerFacts{Enforcer: enforcer, Deployment: deployment, Policies: len(p.versions), View: r.observer.View(key, enforcer.UID)}
	if err := errors.Join(p.findFronts(ctx), p.findStored(ctx)); err != nil {
		return nil, err
	}
	if p.memory.table == nil {
		if p.memory.table, err = p.recoverTable(ctx); err != nil {
			return nil, err
		}
	}
	if p.memory.index == nil {
		if p.memory.index, err = p.recoverIndex(ctx); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *enforcerPass) owns(object client.Object) bool { return resources.Owns(p.enforcer, object) }

func (p *enforcerPass) apply(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if _, err := p.applier.Apply(ctx, object, p.owns); err != nil {
			return err
		}
	}
	return nil
}

func (p *enforcerPass) remove(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := p.applier.Remove(ctx, object, p.owns); err != nil {
			return err
		}
	}
	return nil
}

// after asks for another pass within a span.
func (p *enforcerPass) after(span time.Duration) { p.again = min(cmp.Or(p.again, span), span) }

// elapsed reports whether a span has passed, and otherwise asks for a pass when it has.
func (p *enforcerPass) elapsed(since time.Time, span time.Duration) bool {
	left := span - p.now.Sub(since)
	if left > 0 {
		p.after(left)
	}
	return left <= 0
}

// retryable drops an error that backing off cannot help, and that status already shows.
func (p *enforcerPass) retryable(err error) error {
	if issue := issueOf(err); issue != nil && issue.Reason != v1alpha1.ReasonApplyFailed {
		p.after(recheckInterval)
		return nil
	}
	return err
}

// issueOf says what a failed write means to the user. A lost race means nothing, and neither does
// an API server that is away.
func issueOf(err error) *admit.Issue {
	var foreign *apply.ForeignError
	switch {
	case errors.As(err, &foreign):
		return &admit.Issue{Reason: v1alpha1.ReasonConflicted, Message: foreign.Error()}
	case apierrors.IsInvalid(err):
		return &admit.Issue{Reason: v1alpha1.ReasonInvalid, Message: err.Error()}
	case apierrors.IsForbidden(err), apierrors.IsBadRequest(err), apierrors.IsRequestEntityTooLargeError(err), apierrors.IsInternalError(err):
		return &admit.Issue{Reason: v1alpha1.ReasonApplyFailed, Message: err.Error()}
	}
	return nil
}

// specIssue finds what the schema cannot.
func specIssue(enforcer *v1alpha1.RateLimitEnforcer) *admit.Issue {
	if mistakes := compile.Enforcer(enforcer); len(mistakes) > 0 {
		return &admit.Issue{Reason: v1alpha1.ReasonInvalid, Message: listSome(mistakes)}
	}
	return nil
}

// expect tells the observer what the pods should come to run.
func (p *enforcerPass) expect() {
	expected := &observe.Expectation{
		UID: p.enforcer.UID, Token: p.secret.reportToken(p.enforcer.UID),
		Hashes: map[string]string{}, Routes: p.memory.table.Routes,
	}
	for _, version := range p.versions {
		expected.Hashes[version.Policy().String()] = version.Hash
	}
	p.observer.Expect(p.key, expected)
}

func (p *enforcerPass) writeStatus(ctx context.Context) error {
	if p.facts.View == nil || p.memory.behind(p.enforcer) {
		return nil // either will bring another pass
	}
	next, issues := status.Enforcer(p.facts, p.now)
	if !equality.Semantic.DeepEqual(next, p.enforcer.Status) {
		if err := p.memory.write(ctx, p.shared, p.enforcer, next); err != nil {
			return err
		}
		p.memory.announce(p.recorder, p.enforcer, p.enforcer.Status.Conditions, next.Conditions, issues)
	}
	p.memory.publish(enforcerMetrics, p.key, next.Conditions, issues)
	return nil
}
