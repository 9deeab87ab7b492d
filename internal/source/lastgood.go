package source

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"github.com/headgate-dev/headgate/internal/wire"
)

// lastGood remembers the last good version of each object in a set of files.
//
// An object with an error keeps that version. So does one that has vanished from a file with an
// error, since the file may be cut short: removals take effect once the file is clean. Consumers
// are no part of that version: they follow their ConfigMap.
type lastGood struct {
	policies map[objectKey]keptPolicy
	// inputs are the enforcers and consumers ConfigMaps.
	inputs map[objectKey]Document
}

type keptPolicy struct {
	wire.Loaded
	file string
	// refused says that the files hold no good version now.
	refused bool
	// consumers names this version's ConfigMap, and editedConsumers that of the refused edit.
	consumers, editedConsumers string
}

// update takes the files' present documents. The errors are among the snapshot's Faults too.
func (l *lastGood) update(documents []Document) (wire.Snapshot, []error) {
	results := Compile(documents)
	broken := brokenFiles(results)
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
		documents, results = mended, Compile(mended)
	}
	next := lastGood{policies: map[objectKey]keptPolicy{}, inputs: map[objectKey]Document{}}
	for i := range results {
		fail(&results[i])
		snapshot.Faults = results[i].appendWarnings(snapshot.Faults)
		next.add(&results[i], l)
	}
	for key, kept := range l.policies {
		if _, present := next.policies[key]; !present && broken.has(kept.file) {
			kept.refused = true
			next.policies[key] = kept
		}
	}
	*l = next
	for _, key := range slices.SortedFunc(maps.Keys(l.policies), compareKeys) {
		snapshot.Faults = append(snapshot.Faults, l.followConsumers(key, documents)...)
		snapshot.Policies = append(snapshot.Policies, l.policies[key].Loaded)
	}
	return snapshot, errs
}

func (l *lastGood) add(result *Result, before *lastGood) {
	if result.Object == nil {
		return
	}
	key := result.key()
	old, known := before.policies[key]
	switch {
	case result.err() != nil:
		if known {
			old.file, old.refused, old.editedConsumers = result.File, true, consumersOf(result.Policy)
			l.policies[key] = old
		}
	case result.Compiled == nil:
		l.inputs[key] = result.Document
	default:
		loaded := result.loaded()
		if known && old.Hash == loaded.Hash {
			loaded = old.Loaded
		}
		l.policies[key] = keptPolicy{Loaded: loaded, file: result.File, consumers: consumersOf(result.Policy)}
	}
}

// withLastInputs puts the last good enforcers and ConfigMaps in place of those that are bad or
// lost, so that their policies can still be edited. Of a bad ConfigMap it takes the entries that
// can be read. It returns nil if there are none such.
func (l *lastGood) withLastInputs(results []Result, documents []Document, broken fileSet) (mended []Document, replaced []Result) {
	restore := map[objectKey]Document{}
	for key, input := range l.inputs {
		if broken.has(input.File) {
			restore[key] = input
		}
	}
	for _, document := range documents {
		if document.Object != nil {
			delete(restore, document.key())
		}
	}
	for _, result := range results {
		if result.Object == nil || len(result.Errors) == 0 {
			continue
		}
		input, known := l.inputs[result.key()]
		if !known {
			continue
		}
		replaced = append(replaced, result)
		if restore[result.key()].Object == nil {
			restore[result.key()] = input
		}
		// A copy in another file has no say.
		if result.key().kind == configMapKind && result.File == input.File {
			if salvaged, ok := salvage(result.Document); ok {
				restore[result.key()] = salvaged.Document
			}
		}
	}
	if len(restore) == 0 {
		return nil, nil
	}
	mended = slices.DeleteFunc(slices.Clone(documents), func(document Document) bool {
		return document.Object != nil && restore[document.key()].Object != nil
	})
	return slices.AppendSeq(mended, maps.Values(restore)), replaced
}

type fileSet map[string]bool

// has counts a file whose directory could not be read.
func (s fileSet) has(path string) bool { return s[filepath.Clean(path)] || s[filepath.Dir(path)] }

func brokenFiles(results []Result) fileSet {
	broken := fileSet{}
	for i := range results {
		if results[i].err() != nil {
			broken[filepath.Clean(results[i].File)] = true
		}
	}
	return broken
}

func compareKeys(a, b objectKey) int {
	return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
}

func sortPolicies(policies []wire.Loaded) {
	slices.SortFunc(policies, func(a, b wire.Loaded) int {
		return cmp.Or(cmp.Compare(a.Policy.Namespace, b.Policy.Namespace), cmp.Compare(a.Policy.Name, b.Policy.Name))
	})
}
