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
// error, since the file may be cut short: removals take effect once the file is clean.
type lastGood struct {
	policies map[objectKey]keptPolicy
	// inputs are the enforcers and consumers ConfigMaps.
	inputs map[objectKey]Document
}

type keptPolicy struct {
	wire.Loaded
	file string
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
		results = Compile(mended)
	}
	next := lastGood{policies: map[objectKey]keptPolicy{}, inputs: map[objectKey]Document{}}
	for i := range results {
		fail(&results[i])
		snapshot.Faults = results[i].appendWarnings(snapshot.Faults)
		next.add(&results[i], l)
	}
	for key, kept := range l.policies {
		if _, present := next.policies[key]; !present && broken.has(kept.file) {
			next.policies[key] = kept
		}
	}
	*l = next
	for _, kept := range l.policies {
		snapshot.Policies = append(snapshot.Policies, kept.Loaded)
	}
	sortPolicies(snapshot.Policies)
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
			l.policies[key] = keptPolicy{old.Loaded, result.File}
		}
	case result.Compiled == nil:
		l.inputs[key] = result.Document
	default:
		loaded := result.loaded()
		if known && old.Hash == loaded.Hash {
			loaded = old.Loaded
		}
		l.policies[key] = keptPolicy{loaded, result.File}
	}
}

// withLastInputs puts the last good enforcers and ConfigMaps in place of those that are bad or
// lost, so that their policies can still be edited. It returns nil if there are none such.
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
		if input, known := l.inputs[result.key()]; known {
			restore[result.key()] = input
			replaced = append(replaced, result)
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

func sortPolicies(policies []wire.Loaded) {
	slices.SortFunc(policies, func(a, b wire.Loaded) int {
		return cmp.Or(cmp.Compare(a.Policy.Namespace, b.Policy.Namespace), cmp.Compare(a.Policy.Name, b.Policy.Name))
	})
}
