// Package version names the release that a binary was built from.
package version

// Version is set at link time by make.
var Version = "dev"
