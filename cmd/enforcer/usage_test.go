package main

import "testing"

func TestTheUsageAPIServesOnlyItsOwnAndListedNamespaces(t *testing.T) {
	settings := usageSettings{namespaces: []string{"billing"}}
	inCluster, inFiles := settings.serves("shop/default"), settings.serves("")
	for policy, want := range map[string]bool{
		"shop/orders": true, "billing/invoices": true, "/ceiling": true, "shopping/orders": false, "other/shop": false, "default/orders": false,
	} {
		if got := inCluster(policy); got != want || !inFiles(policy) {
			t.Errorf("%s: served is %t in a cluster and %t in file mode, want %t and true", policy, got, inFiles(policy), want)
		}
	}
}
