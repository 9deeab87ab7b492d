// Package gateway attaches routes and Gateways. It reads and writes the cluster, and leaves what is
// particular to each implementation of the Gateway API to a Planner, which is pure.
package gateway

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/controller/attach"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/topology"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Planner says which objects attach policies to the Gateways of one implementation.
type Planner interface {
	// Name is a short word for logs and metrics.
	Name() string
	Serves(topology.Implementation) bool
	// Kinds are those that it reads and makes.
	Kinds() []schema.GroupVersionKind
	Plan(*Input) Plan
}

// Input is all that a Planner may know. It changes none of it.
type Input struct {
	// Topology has nil maps until it has first been surveyed.
	Topology *topology.Topology
	// Claims are in a fixed order.
	Claims []Claim
	// Objects has every object of the planner's Kinds, the users' own too, oldest first.
	Objects map[schema.GroupVersionKind][]*unstructured.Unstructured
	// ManagerNamespace holds the shared enforcer, whose ext_proc door admits only GatewayNamespaces.
	ManagerNamespace  string
	GatewayNamespaces []string
	// TargetToken gives the token that opens an enforcer's forward-auth door for one target.
	TargetToken func(enforcer types.UID, target string) string
	Now         time.Time
}

// Claim asks that the requests of one anchor of a policy be shown to its enforcer.
type Claim struct {
	resolve.Anchor
	Version  *resolve.Version
	Enforcer *v1alpha1.RateLimitEnforcer
	// Routes are the target itself or, for a Gateway, those behind it.
	Routes []*topology.Route
	// Loaded says that every ready pod has the ext_proc door and runs the version. What is not attached
	// yet should wait for that, and what is should stay.
	Loaded bool
	// NoReadyPod says that the enforcer is known to have none.
	NoReadyPod bool
	// TakesTokens says that its pods are known to take those of Input.TargetToken. They do not if they
	// got their keys before the manager lost its own.
	TakesTokens bool
	// WasAttached says that the last plan found it in force, wholly or in part.
	WasAttached bool
}

// Plan is what should be. Any other object of the planner's Kinds for which IsOwn is true is deleted.
type Plan struct {
	// Objects are applied in order.
	Objects []*unstructured.Unstructured
	// Outcomes runs beside the claims.
	Outcomes []Outcome
	// Again, unless it is zero, is how soon to plan again though no object changes.
	Again time.Duration
}

// Outcome is how far a claim is met.
type Outcome struct {
	attach.AnchorState
	// Notes are what keeps the policy from working as written on this implementation.
	Notes []resolve.Issue
	// Needs are among the plan's Objects. A failure to write one takes the place of the Issue.
	Needs []*unstructured.Unstructured
}

// ownLabels mark the objects of plans.
var ownLabels = map[string]string{names.ManagedByLabel: names.ManagedBy, names.ComponentLabel: names.ComponentAttachment}

// NewObject returns an object for a plan.
func NewObject(kind schema.GroupVersionKind, namespace, name string, spec map[string]any) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	labels := maps.Clone(ownLabels)
	labels[names.IdentityLabel] = identity(object)
	object.SetLabels(labels)
	return object
}

// IsOwn reports whether an object came from a plan. A copy that someone made of one is theirs.
func IsOwn(object metav1.Object) bool {
	return object.GetLabels()[names.IdentityLabel] == identity(object)
}

func identity(object metav1.Object) string {
	return wire.Hash([]byte(object.GetNamespace() + "/" + object.GetName()))
}

// AddOwner has an object in the claim's namespace deleted with the last of its policies, with or without a manager.
func (c *Claim) AddOwner(object *unstructured.Unstructured) {
	owners, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "ownerReferences")
	list, _ := owners.([]any)
	if uid := string(c.Version.UID); !slices.ContainsFunc(list, func(owner any) bool { return owner.(map[string]any)["uid"] == uid }) {
		object.Object["metadata"].(map[string]any)["ownerReferences"] = append(list, map[string]any{
			"apiVersion": v1alpha1.GroupVersion.String(), "kind": c.Version.Kind(), "name": c.Version.Name, "uid": uid,
		})
	}
}

// Waiting is the outcome of a claim that is not Loaded.
func (c *Claim) Waiting() *resolve.Issue {
	return resolve.Issuef(v1alpha1.ReasonPending, "%s waits for every ready enforcer pod to load its policy", c.Title())
}

// ExtProcNotes tells of what a policy asks that the ext_proc door cannot do.
func (c *Claim) ExtProcNotes() []resolve.Issue {
	if c.Version.LongestDelay <= wire.ExtProcMaxDelay {
		return nil
	}
	return []resolve.Issue{*resolve.Issuef(wire.ProblemCannotDelay,
		"a gateway waits at most %s, so a LeakyBucket denies requests that it would delay for longer; lower maxDelay to that", wire.ExtProcMaxDelay)}
}

// IsShared reports whether an enforcer is the shared one.
func (in *Input) IsShared(enforcer *v1alpha1.RateLimitEnforcer) bool {
	return enforcer.Namespace == in.ManagerNamespace && enforcer.Name == v1alpha1.SharedEnforcerName
}

// NotAdmitted says why a Gateway's pods cannot reach an enforcer's ext_proc door, if that is known.
func (in *Input) NotAdmitted(gateway *topology.Gateway, enforcer *v1alpha1.RateLimitEnforcer) *resolve.Issue {
	if !in.IsShared(enforcer) || gateway.PodNamespace == "" || slices.Contains(in.GatewayNamespaces, gateway.PodNamespace) {
		return nil
	}
	return resolve.Issuef(v1alpha1.ReasonGatewayNotAdmitted,
		"the pods of %s run in the namespace %q, which the shared enforcer does not admit; add it to the manager's --gateway-namespaces", gateway.Title(), gateway.PodNamespace)
}
