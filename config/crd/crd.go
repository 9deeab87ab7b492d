// Package crd embeds the generated CustomResourceDefinitions, for validation without a cluster.
package crd

import "embed"

// Files holds one definition per file.
//
//go:embed headgate.dev_*.yaml
var Files embed.FS
