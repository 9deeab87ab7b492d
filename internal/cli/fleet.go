package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/cli/admin"
)

const fleetHelp = `

It port-forwards to the enforcers' pods, so it needs to list ratelimitenforcers and pods, and to create
pods/portforward, in their namespaces.`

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
	sites   []admin.Site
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
		only := admin.Replica{Open: func() (admin.Door, error) { return d, nil }}
		if f.sites = []admin.Site{{Name: d.Addr, Replicas: []admin.Replica{only}}}; err == nil && policy != "" {
			f.policy, err = f.localPolicy(policy)
		}
		return err
	}
	if f.cluster, err = f.connect(); err != nil {
		return err
	}
	refs, err := f.enforcers(ctx, policy)
	f.sites = make([]admin.Site, len(refs))
	admin.Together(refs, func(i int, ref v1alpha1.EnforcerRef) { f.sites[i] = f.cluster.site(ctx, ref) })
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
func (c *cluster) site(ctx context.Context, enforcer v1alpha1.EnforcerRef) admin.Site {
	pods, err := c.readyPods(ctx, enforcer)
	s := admin.Site{Name: enforcer.Namespace + "/" + enforcer.Name, Err: err}
	for _, pod := range pods {
		s.Replicas = append(s.Replicas, admin.Replica{Pod: pod, Open: sync.OnceValues(func() (admin.Door, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer time.AfterFunc(c.config.Timeout, cancel).Stop()
			addr, err := admin.Forward(ctx, c.config, c.core, enforcer.Namespace, pod)
			return admin.Door{Addr: addr, Timeout: c.config.Timeout}, apiFailure(err, "create", "pods/portforward", enforcer.Namespace)
		})})
	}
	return s
}

// missed names each miss, and has the exit code of the first. It is nil without any.
func missed(consequence string, misses []admin.Miss) error {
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
	return &failure{errors.New(strings.Join(lines, "\n")), codeOf(misses[0].Cause)}
}
