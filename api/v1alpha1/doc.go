// Package v1alpha1 holds Headgate's three kinds: RateLimitPolicy, ClusterRateLimitPolicy and RateLimitEnforcer.
//
// The schema defaults nothing in a spec, so an object reads back exactly as it was applied.
// The comment on each field says what leaving it out means.
//
// +kubebuilder:object:generate=true
// +groupName=headgate.dev
package v1alpha1

//go:generate go tool -modfile=../../tools/go.mod controller-gen object crd paths=. output:crd:dir=../../config/crd
//go:generate go run ../../hack/apidocs ../../docs/api.md
