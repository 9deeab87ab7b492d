package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/admin"
)

const fleetHelp = `

It port-forwards to the enforcers' pods, so it needs to list ratelimitenforcers and pods, and to create
pods/portforward, in their namespaces.`

// askedTogether bounds the enforcers, and the pods of each, that are asked at once.
const askedTogether = 8

// fleet is what the commands share that ask many enforcers.
type fleet struct {
	*app
	all                 bool
	enforcer, adminAddr string
	// ownOnly leaves out the enforcers of other namespaces that the namespace's policies run on.
	ownOnly bool

	// find fills in the rest. cluster is nil with --admin-addr, and policy is the ID of the one that was named.
	cluster *cluster
	policy  string
	sites   []site
}

// site is one enforcer. It has replicas, or an error that says why not.
type site struct {
	name     string
	replicas []replica
	err      error
}

type replica struct {
	pod  string
	open func() (door, error)
}

// miss is an enforcer, or one of its pods, that gave no answer.
type miss struct {
	Enforcer string `json:"enforcer"`
	Pod      string `json:"pod,omitempty"`
	Error    string `json:"error"`
	code     int
}

func (a *app) newFleet(command *cobra.Command) *fleet {
	f := &fleet{app: a}
	command.Flags().BoolVarP(&f.all, "all-namespaces", "A", false, "Every enforcer of the cluster")
	command.Flags().StringVar(&f.enforcer, "enforcer", "", "Only this enforcer, as NAME or NAMESPACE/NAME")
	command.Flags().StringVar(&f.adminAddr, "admin-addr", "", adminAddrUsage)
	command.MarkFlagsMutuallyExclusive("all-namespaces", "enforcer", "admin-addr")
	return f
}

// find lists the enforcers that the flags mean, or that of a policy. Their doors stay open until ctx ends.
func (f *fleet) find(ctx context.Context, policy string) (err error) {
	if policy != "" && (f.all || f.enforcer != "") {
		return fail(exitUsage, "a policy has one enforcer, so give it without --all-namespaces and --enforcer")
	}
	if f.adminAddr != "" {
		d, err := doorAt(f.adminAddr)
		if f.sites = []site{{name: d.addr, replicas: []replica{{open: func() (door, error) { return d, nil }}}}}; err == nil && policy != "" {
			f.policy, err = f.localPolicy(policy)
		}
		return err
	}
	if f.cluster, err = f.connect(); err != nil {
		return err
	}
	refs, err := f.enforcers(ctx, policy)
	f.sites = make([]site, len(refs))
	together(refs, func(i int, ref v1alpha1.EnforcerRef) { f.sites[i] = f.cluster.site(ctx, ref) })
	return err
}

func (f *fleet) enforcers(ctx context.Context, policy string) (refs []v1alpha1.EnforcerRef, _ error) {
	c := f.cluster
	switch {
	case policy != "":
		found, err := c.policy(ctx, policy)
		if err != nil {
			return nil, err
		}
		f.policy = found.id()
		return append(refs, f.enforcerOf(found)), nil
	case f.enforcer != "":
		return c.namedEnforcer(ctx, f.enforcer)
	case f.all:
		c.namespace = metav1.NamespaceAll
	}
	list := &v1alpha1.RateLimitEnforcerList{}
	if err := c.headgate.Get().Namespace(c.namespace).Resource(enforcerResource).Do(ctx).Into(list); apierrors.IsNotFound(err) {
		return nil, apiFailure(err, "list", policyResource, c.namespace)
	} else if err != nil {
		return nil, apiFailure(err, "list", enforcerResource, c.namespace)
	}
	for _, enforcer := range list.Items {
		refs = append(refs, v1alpha1.EnforcerRef{Namespace: enforcer.Namespace, Name: enforcer.Name})
	}
	if !f.all && !f.ownOnly {
		policies, err := c.policies(ctx, c.namespace)
		if err != nil {
			return nil, err
		}
		for _, policy := range policies {
			if ref := f.enforcerOf(policy); !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
	}
	if len(refs) == 0 && !f.all {
		return nil, fail(exitNotFound, "there is no enforcer %s; give -A for all, or --enforcer NAMESPACE/NAME for one", where(c.namespace))
	} else if len(refs) == 0 {
		return nil, fail(exitNotFound, "the cluster has no enforcer")
	}
	return refs, nil
}

func (c *cluster) namedEnforcer(ctx context.Context, text string) ([]v1alpha1.EnforcerRef, error) {
	namespace, name, qualified := strings.Cut(text, "/")
	if !qualified {
		namespace, name = c.namespace, text
	}
	if len(content.IsDNS1123Label(namespace))+len(content.IsDNS1123Subdomain(name)) > 0 {
		return nil, fail(exitUsage, "--enforcer takes NAME or NAMESPACE/NAME, not %q", text)
	}
	err := c.headgate.Get().Namespace(namespace).Resource(enforcerResource).Name(name).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil, fail(exitNotFound, "namespace %s has no enforcer %q; 'kubectl get ratelimitenforcers -A' lists them all", namespace, name)
	} else if err != nil {
		return nil, apiFailure(err, "get", enforcerResource, namespace)
	}
	return []v1alpha1.EnforcerRef{{Namespace: namespace, Name: name}}, nil
}

// site connects to a pod only when that is first asked.
func (c *cluster) site(ctx context.Context, enforcer v1alpha1.EnforcerRef) site {
	pods, err := c.readyPods(ctx, enforcer)
	s := site{name: enforcer.Namespace + "/" + enforcer.Name, err: err}
	for _, pod := range pods {
		s.replicas = append(s.replicas, replica{pod, sync.OnceValues(func() (door, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer time.AfterFunc(c.config.Timeout, cancel).Stop()
			addr, err := admin.Forward(ctx, c.config, c.core, enforcer.Namespace, pod)
			return door{addr, c.config.Timeout}, apiFailure(err, "create", "pods/portforward", enforcer.Namespace)
		})})
	}
	return s
}

func together[T any](items []T, do func(int, T)) {
	var group errgroup.Group
	group.SetLimit(askedTogether)
	for i, item := range items {
		group.Go(func() error {
			do(i, item)
			return nil
		})
	}
	_ = group.Wait() // nothing fails
}

// answered is a pod's answer.
type answered[Answer any] struct {
	site   site
	answer Answer
}

// askFleet asks every ready pod of each enforcer, or else one after the other until one answers for all.
func askFleet[Answer any](sites []site, everyPod bool, call func(door) (Answer, error)) ([]answered[Answer], []miss) {
	answers, misses := make([][]answered[Answer], len(sites)), make([][]miss, len(sites))
	together(sites, func(i int, s site) {
		if s.err != nil {
			misses[i] = []miss{{s.name, "", s.err.Error(), codeOf(s.err)}}
			return
		}
		var mu sync.Mutex
		askPod := func(_ int, r replica) {
			var answer Answer
			d, err := r.open()
			if err == nil {
				answer, err = call(d)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				misses[i] = append(misses[i], miss{s.name, r.pod, err.Error(), codeOf(err)})
			} else {
				answers[i] = append(answers[i], answered[Answer]{s, answer})
			}
		}
		if everyPod {
			together(s.replicas, askPod)
			slices.SortFunc(misses[i], func(a, b miss) int { return cmp.Compare(a.Pod, b.Pod) })
			return
		}
		for n := 0; n < len(s.replicas) && answers[i] == nil; n++ {
			misses[i] = nil
			askPod(n, s.replicas[n])
		}
	})
	return slices.Concat(answers...), slices.Concat(misses...)
}

// missed names each miss, and has the exit code of the first. It is nil without any.
func missed(consequence string, misses []miss) error {
	if len(misses) == 0 {
		return nil
	}
	lines := []string{consequence + ":"}
	for _, m := range misses {
		if m.Pod != "" {
			m.Enforcer += ", pod " + m.Pod
		}
		lines = append(lines, fmt.Sprintf("  enforcer %s: %s", m.Enforcer, strings.ReplaceAll(m.Error, "\n", " ")))
	}
	return &failure{errors.New(strings.Join(lines, "\n")), misses[0].code}
}
