package wire

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// The formats of documents. Each is written in the oldest that can hold it, so that an older
// enforcer runs all that it can, and refuses a policy that it would run only in part.
const (
	// Version is that of Routes, Index and Report, and of a Policy that needs no later one.
	Version = 1
	// ShardVersion is that of a Shard.
	ShardVersion = 3
	// LatestVersion is the highest that this release reads. See Policy.LeastVersion.
	LatestVersion = 3
)

// How an enforcer finds its configuration among the ConfigMaps of its namespace.
const (
	// EnforcerLabel has the enforcer's name as its value, on its ConfigMaps and its pods.
	EnforcerLabel = "headgate.dev/enforcer"
	// PolicyKey holds a Policy. ShardKey holds a Shard. RoutesKey holds Routes. A ConfigMap has one of them.
	PolicyKey = "policy.json"
	ShardKey  = "consumers.json"
	RoutesKey = "routes.json"
)

// Snapshot is everything that an enforcer should be running.
type Snapshot struct {
	Policies []Loaded
	// Routes is nil in file mode.
	Routes *Routes
	// Faults lists what could not be read. The last good version of each is still in the snapshot.
	Faults []Fault
	// Warnings name fields of policies in files that will not do what they look like.
	Warnings []Fault
}

// Loaded is a policy with the Hash of the document it came from.
type Loaded struct {
	Policy *Policy
	Hash   string
}

// Fault is a piece of configuration that an enforcer could not use.
type Fault struct {
	// Source is the name of a ConfigMap or a file.
	Source  string `json:"source"`
	Message string `json:"message"`
}

// Encode returns the document for a Policy, Shard, Routes or Index.
func Encode[T Policy | Shard | Routes | Index](value *T) []byte {
	document, err := json.Marshal(value)
	if err != nil {
		panic(err) // these types hold only strings, integers and booleans
	}
	return document
}

// Decode reads a document. It refuses a version or a field that it does not know: ignoring a
// newer release's field would enforce something other than what the policy says.
func Decode[T Policy | Shard | Routes | Index](document []byte) (*T, error) {
	var head struct{ Version int }
	if err := json.Unmarshal(document, &head); err != nil {
		return nil, fmt.Errorf("reading configuration: %w", err)
	}
	if head.Version < 1 || head.Version > LatestVersion {
		return nil, fmt.Errorf("configuration has format version %d, and this release reads up to %d", head.Version, LatestVersion)
	}
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.DisallowUnknownFields()
	value := new(T)
	if err := decoder.Decode(value); err != nil {
		return nil, fmt.Errorf("reading configuration: %w", err)
	}
	return value, nil
}

// Hash identifies a document, so that the manager can tell which one a pod runs.
func Hash(document []byte) string {
	sum := sha256.Sum256(document)
	return hex.EncodeToString(sum[:12])
}
