package source

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/headgate-dev/headgate/internal/wire"
)

func withConsumers(limit int, configMap string) string {
	return manifest("a", limit) + fmt.Sprintf("  consumers: {key: {from: Header, name: K}, configMapRef: {name: %s}}\n", configMap)
}

// customers takes entries as "name", whose key is its name, or "name=key".
func customers(configMap string, entries ...string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata:\n", configMap)
	for _, entry := range entries {
		name, key, found := strings.Cut(entry, "=")
		if !found {
			key = name
		}
		fmt.Fprintf(&text, "  %s: '{keySHA256: [%x]}'\n", name, sha256.Sum256([]byte(key)))
	}
	return text.String()
}

// known returns those of some keys that the first policy has.
func known(snapshot wire.Snapshot, keys ...string) string {
	return strings.Join(slices.DeleteFunc(keys, func(key string) bool {
		return !slices.ContainsFunc(slices.Collect(snapshot.Policies[0].Policy.Consumers.All()), func(consumer *wire.Consumer) bool {
			return slices.Contains(consumer.KeySHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(key))))
		})
	}), " ")
}

func TestConsumersInFilesAreFollowedWhateverElseIsWrong(t *testing.T) {
	before, after := customers("customers", "stays", "removed", "rotated"), customers("customers", "stays", "rotated=fresh")
	var crowd []string
	for i := range 10_000 {
		crowd = append(crowd, fmt.Sprint("customer-", i))
	}
	good, others := withConsumers(1, "customers"), customers("others", "other")
	for name, files := range map[string]map[string]string{
		"an invalid policy":            {"policy.yaml": withConsumers(-1, "customers")},
		"an unknown field":             {"policy.yaml": good + "  mood: Shadow\n"},
		"a policy that is not YAML":    {"policy.yaml": good + "  ]\n"},
		"an emptied file":              {"policy.yaml": ""},
		"a policy that is there twice": {"twin.yaml": good},
		"a missing ConfigMap":          {"policy.yaml": withConsumers(2, "typo")},
		"another ConfigMap":            {"policy.yaml": withConsumers(-1, "others"), "others.yaml": others},
		"a renamed ConfigMap":          {"policy.yaml": withConsumers(-1, "renamed"), "customers.yaml": customers("renamed", "stays", "rotated=fresh")},
		"no consumers":                 {"policy.yaml": manifest("a", -1)},
		"too many consumers":           {"customers.yaml": customers("customers", append(crowd, "stays", "rotated=fresh")...)},
		"a bad entry":                  {"policy.yaml": withConsumers(-1, "customers"), "customers.yaml": after + "  slip: '{keySHA256: [xyz]}'\n"},
		"an entry that is no string":   {"customers.yaml": after + "  slip: {tier: pro}\n"},
		"both at once":                 {"policy.yaml": good + "  ]\n", "customers.yaml": after + "  slip: {tier: pro}\n"},
		"a copy of the ConfigMap":      {"backup.yaml": before},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			var kept loader
			expect := func(want string) wire.Snapshot {
				t.Helper()
				snapshot, _ := kept.update((&fileWatcher{cache: map[string]cachedFile{filepath.Join(dir, "policy.yaml"): {hadObjects: true}}}).read(listFiles(dir)))
				if got := known(snapshot, "stays", "removed", "rotated", "fresh", "other"); got != want || snapshot.Policies[0].Policy.Limits[0].Limit != 1 {
					t.Fatalf("%s has the keys %q, want a=1 with %q", summary(snapshot), got, want)
				}
				return snapshot
			}
			save(t, filepath.Join(dir, "policy.yaml"), good)
			save(t, filepath.Join(dir, "customers.yaml"), before)
			expect("stays removed rotated")

			save(t, filepath.Join(dir, "customers.yaml"), after)
			for name, text := range files {
				save(t, filepath.Join(dir, name), text)
			}
			first := expect("stays fresh")
			if again := expect("stays fresh"); len(first.Faults) == 0 || again.Policies[0] != first.Policies[0] {
				t.Errorf("want a fault, and the same policy from a second reading: %v", first.Faults)
			}

			// What was revoked does not come back with the last good ConfigMap.
			save(t, filepath.Join(dir, "customers.yaml"), "]")
			if _, copied := files["backup.yaml"]; !copied {
				expect("stays fresh")
			}
		})
	}
}

func TestSelectedConsumersInFiles(t *testing.T) {
	selecting := func(limit int) string {
		return manifest("a", limit) + "  consumers: {key: {from: Header, name: K}, configMapSelector: {matchLabels: {customers: 'true'}}}\n"
	}
	labelled := func(label, configMap string, entries ...string) string {
		return customers(configMap+", labels: {customers: "+label+"}", entries...)
	}
	const yes = "'true'"
	files := map[string]string{
		"policy": selecting(1), "one": labelled(yes, "one", "a", "b"), "two": labelled(yes, "two", "c"), "three": labelled(yes, "three", "d"),
		"others": customers("unlabelled", "x") + "---\n" + labelled(yes, "foreign, namespace: other", "y"),
	}
	var kept loader
	for i, step := range []struct {
		file, text, want string
		faulty           bool
	}{
		{"", "", "a b c d", false},
		{"two", labelled(yes, "two", "c", "thief=a"), "a b c d", true},
		{"two", labelled("true", "two", "c", "e"), "a b c d e", true},
		{"two", labelled(yes, "two", "c") + "  slip: {tier: pro}\n", "a b c d", true},
		{"two", "]", "a b c d", true},
		{"two", "", "a b d", false},
		{"policy", selecting(-1), "a b d", true},
		{"one", labelled(yes, "one", "b"), "b d", true},
		{"three", customers("three", "d"), "b", true},
		{"one", "", "", true},
		{"one", labelled(yes, "one", "a"), "a", true},
		{"policy", selecting(1), "a", false},
	} {
		files[step.file] = step.text
		var documents []Document
		for name, text := range files {
			documents = append(documents, ParseDocuments(name, strings.NewReader(text))...)
		}
		snapshot, _ := kept.update(documents)
		if got := known(snapshot, "a", "b", "c", "d", "e", "x", "y"); got != step.want || (len(snapshot.Faults) > 0) != step.faulty {
			t.Errorf("step %d: got the keys %q with the faults %v, want %q", i, got, snapshot.Faults, step.want)
		}
	}
}
