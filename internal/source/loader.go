package source

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/resolve"
	"github.com/headgate-dev/headgate/internal/wire"
)

// loader follows a set of files from one reading to the next.
//
// Package resolve keeps the last good version of a policy with an error. Files add two cases. An
// enforcer or a ConfigMap can have errors too. And an object that has vanished from a file with an
// error stays, since the file may be cut short: removals take effect once the file is clean.
type loader struct {
	policies map[objectKey]loadedPolicy
	// inputs are the last good enforcers and consumers ConfigMaps.
	inputs map[objectKey]Document
}

type loadedPolicy struct {
	resolve.Candidate
	wire.Loaded
	file string
}

// update takes the files' present documents. The errors are among the snapshot's Faults too.
func (l *loader) update(documents []Document) (wire.Snapshot, []error) {
	results := compileAfter(l.policies, v1alpha1.DefaultManagerNamespace, documents)
	broken, present := survey(results)
	var snapshot wire.Snapshot
	var errs []error
	fail := func(result *Result) {
		if err := result.err(); err != nil {
			errs = append(errs, err)
			snapshot.Faults = append(snapshot.Faults, wire.Fault{Source: result.File, Message: err.Error()})
		}
	}
	if mended, replaced := l.withLastInputs(results, documents, broken); mended != nil {
		for i := range replaced {
			fail(&replaced[i])
		}
		documents, results = mended, compileAfter(l.policies, v1alpha1.DefaultManagerNamespace, mended)
	}
	maps.DeleteFunc(l.policies, func(key objectKey, p loadedPolicy) bool { return !broken.has(p.file) && !present[key] })
	if l.inputs = map[objectKey]Document{}; l.policies == nil {
		l.policies = map[objectKey]loadedPolicy{}
	}
	for i := range results {
		fail(&results[i])
		if version := results[i].Compiled; version != nil {
			snapshot.Faults = results[i].appendWarnings(snapshot.Faults, version)
		}
		l.add(&results[i])
	}
	var versions []*resolve.Version
	for _, key := range slices.SortedFunc(maps.Keys(l.policies), compareKeys) {
		versions = append(versions, l.resolve(key, documents, &snapshot))
	}
	doubts := resolve.Doubts(versions)
	for _, version := range versions {
		for _, doubt := range doubts[version] {
			snapshot.Warnings = append(snapshot.Warnings, wire.Fault{Source: version.Policy().String(), Message: doubt.String()})
		}
	}
	return snapshot, errs
}

func (l *loader) add(result *Result) {
	if result.Object == nil {
		return
	}
	key := result.key()
	p, known := l.policies[key]
	switch {
	case result.err() == nil && result.Compiled == nil:
		l.inputs[key] = result.Document
		return
	case result.err() == nil:
		p.Current = result.Compiled
	case !known:
		return
	}
	p.file, p.Candidate.Policy = result.File, cmp.Or(result.Policy, &v1alpha1.RateLimitPolicy{})
	l.policies[key] = p
}

// resolve adds the version of a policy that is in force to a snapshot, and returns it.
func (l *loader) resolve(key objectKey, documents []Document, snapshot *wire.Snapshot) *resolve.Version {
	p := l.policies[key]
	var found bool
	var followed []Document
	version := p.Standalone(func(namespace string, origin resolve.Origin) (configMaps []*corev1.ConfigMap) {
		// A ConfigMap that cannot be read is not gone, so no other takes its place.
		if found {
			return nil
		}
		for _, document := range consumersAmong(documents, namespace, origin) {
			found = true
			if consumers := salvage(document); consumers.configMap != nil {
				l.inputs[consumers.key()] = consumers.Document
				configMaps, followed = append(configMaps, consumers.configMap), append(followed, consumers.Document)
			}
		}
		return configMaps
	})
	if len(followed) > 0 {
		snapshot.Faults = followed[0].appendWarnings(snapshot.Faults, version)
	}
	if version.Hash != p.Hash {
		p.Loaded = wire.Loaded{Policy: version.Decode(), Hash: version.Hash}
	}
	p.Current, p.LastGood = nil, version
	l.policies[key], snapshot.Policies = p, append(snapshot.Policies, p.Loaded)
	return version
}

func (d Document) appendWarnings(faults []wire.Fault, version *resolve.Version) []wire.Fault {
	if len(version.Warnings) == 0 {
		return faults
	}
	return append(faults, wire.Fault{Source: d.File, Message: d.String() + ": " + resolve.ListSome(version.Warnings)})
}

func index(documents []Document, key objectKey) int {
	return slices.IndexFunc(documents, func(document Document) bool { return document.Object != nil && document.key() == key })
}

type fileSet map[string]bool

// has counts a file whose directory could not be read.
func (s fileSet) has(path string) bool { return s[filepath.Clean(path)] || s[filepath.Dir(path)] }

// survey returns the files with errors, and the objects that could be told apart.
func survey(results []Result) (broken fileSet, present map[objectKey]bool) {
	broken, present = fileSet{}, map[objectKey]bool{}
	for _, result := range results {
		if result.err() != nil {
			broken[filepath.Clean(result.File)] = true
		}
		if result.Object != nil {
			present[result.key()] = true
		}
	}
	return broken, present
}

func compareKeys(a, b objectKey) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
}
