// Package compile turns a RateLimitPolicy into the configuration that an enforcer runs.
//
// It is pure, and repeats every check of the CRD's schema, because file mode and the CLI have no
// API server. It adds the checks that a schema cannot make.
package compile

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/roster"
	"github.com/headgate-dev/headgate/internal/wire"
)

const defaultTopKeys = 5

// Inputs are the objects that a policy refers to.
type Inputs struct {
	// Enforcer gives the defaults for clientIP and the jwksHosts. It may be nil.
	Enforcer *v1alpha1.RateLimitEnforcer
	// Consumers are the ConfigMaps that spec.consumers names or selects, in the order of their names.
	// Roster is that of the version in force, and may be nil.
	Consumers []*corev1.ConfigMap
	Roster    *roster.Roster
	// Prices is the ConfigMap that spec.llm.pricesFrom names. Without it, no model has a price.
	Prices *corev1.ConfigMap
	// Cluster is set for a cluster policy, which is given as its AsPolicy.
	Cluster *v1alpha1.ClusterScope
}

// Result is a compiled policy.
type Result struct {
	Policy *wire.Policy
	// Roster is nil for a policy without consumers.
	Roster *roster.Roster
}

// compiler carries what the parts of one policy need to know of each other.
type compiler struct {
	checker
	policy  *v1alpha1.RateLimitPolicy
	spec    *v1alpha1.RateLimitPolicySpec
	inputs  Inputs
	regexes []regexField
	// expressions counts those that have been checked.
	expressions int
}

// Policy checks a policy and fills in its defaults. With any error, the Result is empty.
// Equal arguments give equal results, which share no memory that can change with them.
func Policy(p *v1alpha1.RateLimitPolicy, in Inputs) (Result, field.ErrorList) {
	c := &compiler{policy: p, spec: &p.Spec, inputs: in}
	at := field.NewPath("spec")
	if in.Cluster == nil {
		c.identity(p.Namespace, p.Name)
	} else {
		c.clusterScope(at)
	}
	c.enforcerRef(at.Child("enforcerRef"))
	mode := c.mode(at.Child("mode"), c.spec.Mode)
	onStoreError := c.onStoreError(at.Child("onStoreError"), c.spec.OnStoreError, v1alpha1.OnStoreErrorLocal)
	compiled := &wire.Policy{
		Namespace:   p.Namespace,
		Name:        p.Name,
		UID:         string(p.UID),
		Targets:     c.targets(at.Child("targetRefs")),
		Selects:     c.selectors(at.Child("targetSelectors")),
		Integration: c.integration(at.Child("integration")),
		Mode:        wire.Mode(mode),
		ClientIP:    c.clientIP(at.Child("clientIP")),
		CORS:        c.cors(at.Child("cors")),
		JWT:         c.jwt(at.Child("jwt")),
		JWTProvider: c.jwtProvider(at.Child("jwtProvider")),
		Consumers:   c.consumers(at.Child("consumers")),
		QuotaPath:   c.quotaPath(at.Child("quotaPath")),
		Exempt:      c.matches(at.Child("exempt"), c.spec.Exempt, 64),
		Tiers:       c.tiers(at.Child("tiers")),
		Limits:      c.limits(at.Child("limits"), mode, onStoreError),
		Response:    c.response(at.Child("response")),
		TopKeys:     defaultTopKeys,
	}
	if usage := c.spec.Usage; usage != nil {
		compiled.TopKeys = int(optionalNumber(&c.checker, at.Child("usage", "topKeys"), usage.TopKeys, defaultTopKeys, 0, wire.MaxTopKeys))
	}
	compiled.MaxBodyBytes, compiled.LLM = c.maxBodySize(at.Child("maxBodySize")), c.llm(at.Child("llm"), compiled.Limits)
	c.countPer(at.Child("countPer"), compiled.Limits)
	consumers := c.roster(at.Child("consumers"), compiled)
	compiled.Version = compiled.LeastVersion()
	c.size(at, compiled)
	c.regexSize()
	if len(c.errs) > 0 {
		return Result{}, c.errs
	}
	return Result{Policy: compiled, Roster: consumers}, nil
}

func (c *checker) identity(namespace, name string) {
	c.ownName(name)
	c.text(field.NewPath("metadata", "namespace"), namespace, dnsLabel)
}

func (c *checker) ownName(name string) {
	at := field.NewPath("metadata")
	if name == "" {
		c.required(at.Child("name"), "give it a name")
	} else if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		c.invalid(at.Child("name"), name, strings.Join(problems, "; "))
	}
}

func (c *compiler) size(at *field.Path, compiled *wire.Policy) {
	size := len(wire.Encode(compiled))
	if size <= wire.MaxPolicySize {
		return
	}
	fix := "shorten its lists or split it"
	if compiled.Consumers != nil && len(compiled.Consumers.Entries) > 0 {
		fix = fmt.Sprintf("it has %d consumers, so remove unused ones and their old keys, or take them from consumers.configMapSelector, which holds more", len(compiled.Consumers.Entries))
	}
	c.forbidden(at, fmt.Sprintf("the policy compiles to %d bytes, and the most is %d: %s", size, wire.MaxPolicySize, fix))
}

func (c *compiler) isCheck() bool { return c.spec.Integration == v1alpha1.IntegrationCheck }

func (c *compiler) isGateway() bool {
	return c.spec.EffectiveIntegration() == v1alpha1.IntegrationGateway
}

func (c *compiler) isInPlace() bool {
	return c.spec.EffectiveIntegration() == v1alpha1.IntegrationInPlace
}

func (c *compiler) integration(at *field.Path) wire.Integration {
	given := choice(&c.checker, at, c.spec.Integration, v1alpha1.IntegrationProxy, v1alpha1.IntegrationCheck, v1alpha1.IntegrationGateway, v1alpha1.IntegrationInPlace)
	switch {
	case c.spec.Integration == "" || len(c.spec.TargetRefs)+len(c.spec.TargetSelectors) == 0:
	case (given == v1alpha1.IntegrationGateway) == c.spec.OnServices():
		c.invalid(at, string(given), "integration is Gateway for routes and Gateways, and Proxy, Check or InPlace for Services: remove it")
	case len(c.spec.TargetSelectors) > 0 && given != c.spec.EffectiveIntegration():
		c.invalid(at, string(given), "a policy with targetSelectors limits its Services in place: remove integration")
	}
	return wire.Integration(c.spec.EffectiveIntegration())
}

func (c *compiler) mode(at *field.Path, mode v1alpha1.Mode) v1alpha1.Mode {
	return choice(&c.checker, at, mode, v1alpha1.ModeEnforce, v1alpha1.ModeShadow, v1alpha1.ModeDisabled)
}

func (c *compiler) onStoreError(at *field.Path, value, inherited v1alpha1.OnStoreError) v1alpha1.OnStoreError {
	if value == "" {
		return inherited
	}
	return choice(&c.checker, at, value, v1alpha1.OnStoreErrorLocal, v1alpha1.OnStoreErrorAllow, v1alpha1.OnStoreErrorDeny)
}

func (c *compiler) tiers(at *field.Path) []wire.Tier {
	names := map[string]bool{}
	return each(&c.checker, at, c.spec.Tiers, 32, func(at *field.Path, tier v1alpha1.Tier) wire.Tier {
		c.name(at.Child("name"), tier.Name, names)
		notEmpty(&c.checker, at.Child("match"), tier.Match)
		if tier.Match == nil && c.spec.Consumers == nil {
			c.required(at.Child("match"), "no request can reach a tier without match: give it a match or set spec.consumers")
		}
		return wire.Tier{Name: tier.Name, Match: c.matches(at.Child("match"), tier.Match, 16)}
	})
}
