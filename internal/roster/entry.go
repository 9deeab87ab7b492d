package roster

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/headgate-dev/headgate/internal/wire"
)

// emptyKeyDigest is what hashing an unset shell variable gives.
const emptyKeyDigest = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

// maxSelectedKeys is the most keys of a selected consumer, so that any one fits in a shard.
const maxSelectedKeys = 1000

var digestPattern = regexp.MustCompile(`[0-9a-f]{64}`)

// entryText is a value of a consumers ConfigMap. It is read as YAML into strings, not by way of JSON,
// where a digest of digits would become a number. A slip in one of the nodes spoils only that.
type entryText struct {
	Tier        string     `yaml:"tier"`
	KeySHA256   digestList `yaml:"keySHA256"`
	PeriodStart yaml.Node  `yaml:"periodStart"`
	Limits      yaml.Node  `yaml:"limits"`
}

// digestList is a list of digests, or one digest alone.
type digestList []string

func (d *digestList) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*d = digestList{node.Value}
		return nil
	}
	return node.Decode((*[]string)(d))
}

// written is what can be read of an entry without knowing the policy. It never changes.
type written struct {
	// sum is that of its text, and place a hash of its name.
	sum   [sha256.Size]byte
	place uint64
	// plain has no Limits, and no keys if the entry is left out.
	plain   wire.Consumer
	figures []figure
	slips   []string
	// claims are its keys or, if it cannot be read, whatever looks like one in it.
	claims []string
}

// figure is a consumer's own allowance in a limit, as it was written.
type figure struct{ limit, amount string }

// entry is what a written one comes to in one policy. It never changes either.
type entry struct {
	*written
	consumer *wire.Consumer
	warnings []string
}

// about words a warning. None quotes a key's digest, as the likeliest slip is to paste the key itself.
func about(consumer *wire.Consumer, format string, args ...any) string {
	who := fmt.Sprintf("consumer %.253q", consumer.Name)
	if consumer.ConfigMap != "" {
		who += fmt.Sprintf(" in ConfigMap %.253q", consumer.ConfigMap)
	}
	return who + ": " + fmt.Sprintf(format, args...)
}

func (w *written) slip(format string, args ...any) {
	w.slips = append(w.slips, about(&w.plain, format, args...))
}

// readEntry keeps as much of an entry as it can, so that a slip does not lock a customer out.
// configMap is empty unless that was selected.
func readEntry(configMap, name, text string) *written {
	w := &written{sum: sha256.Sum256([]byte(text)), place: placeOf(name), plain: wire.Consumer{Name: name, ConfigMap: configMap}}
	if len(validation.IsConfigMapKey(name)) > 0 {
		w.slip("left out: name it with letters, digits, -, _ and .")
		return w.unreadable(text)
	}
	var fields entryText
	decoder := yaml.NewDecoder(strings.NewReader(text))
	decoder.KnownFields(true)
	if err := decoder.Decode(&fields); err != nil || len(fields.KeySHA256) == 0 {
		w.slip("left out: write {tier: NAME, keySHA256: [DIGEST]}, with at least one digest and no other field but periodStart and limits")
		return w.unreadable(text)
	}
	w.plain.Tier = fields.Tier
	w.readKeys(fields.KeySHA256)
	w.claims = w.plain.KeySHA256
	w.readPeriodStart(&fields.PeriodStart)
	w.readFigures(&fields.Limits)
	return w
}

// unreadable lets an entry that is left out keep its keys from going to another that lists them too.
func (w *written) unreadable(text string) *written {
	w.claims = slices.Compact(slices.Sorted(slices.Values(digestPattern.FindAllString(strings.ToLower(text), -1))))
	return w
}

func (w *written) readKeys(digests []string) {
	seen := map[string]bool{}
	for i, digest := range digests {
		switch digest = strings.ToLower(strings.TrimSpace(digest)); {
		case len(digest) != 2*sha256.Size || !digestPattern.MatchString(digest):
			w.slip("keySHA256[%d] left out: write the key's SHA-256 as 64 hex digits, not the key", i)
		case digest == emptyKeyDigest:
			w.slip("keySHA256[%d] left out: it is the SHA-256 of an empty key, so hash the key again", i)
		case len(seen) == maxSelectedKeys && w.plain.ConfigMap != "":
			w.slip("keySHA256[%d] and those after it left out: a consumer has at most %d keys", i, maxSelectedKeys)
			return
		case !seen[digest]:
			seen[digest], w.plain.KeySHA256 = true, append(w.plain.KeySHA256, digest)
		}
	}
}

func isAbsent(node *yaml.Node) bool { return node.IsZero() || node.ShortTag() == "!!null" }

func (w *written) readPeriodStart(node *yaml.Node) {
	if isAbsent(node) {
		return
	}
	if _, err := time.Parse(time.DateOnly, node.Value); err != nil {
		w.slip("kept without its periodStart: write a date such as 2026-03-17")
	} else {
		w.plain.PeriodStart = node.Value
	}
}

func (w *written) readFigures(node *yaml.Node) {
	if isAbsent(node) {
		return
	}
	var amounts map[string]yaml.Node
	if node.Decode(&amounts) != nil {
		w.slip("kept without its limits: write limits: {NAME: FIGURE}, with each name once")
		return
	}
	for _, limit := range slices.Sorted(maps.Keys(amounts)) {
		w.figures = append(w.figures, figure{limit, amounts[limit].Value})
	}
}

// terms are all that an entry depends on in a policy.
type terms struct {
	tiers []string
	// most has the limits that take a consumer's own figure, and money those that are budgets.
	most  map[string]int64
	money map[string]bool
	// anchored says that some limit reads periodStart.
	anchored bool
}

func termsOf(policy *wire.Policy) terms {
	t := terms{most: policy.OwnFigureBounds(), money: map[string]bool{}}
	for _, tier := range policy.Tiers {
		t.tiers = append(t.tiers, tier.Name)
	}
	for _, limit := range policy.Limits {
		if limit.Unit == wire.Money {
			t.money[limit.Name] = true
		}
		t.anchored = t.anchored || limit.Calendar != nil && limit.Calendar.ByConsumer
	}
	return t
}

// fit leaves out what the policy has no place for. A periodStart that no limit reads goes in silence,
// so that the document needs no newer format for it.
func (t *terms) fit(w *written) entry {
	e := entry{w, &w.plain, slices.Clip(w.slips)}
	hasTier := w.plain.Tier == "" || slices.Contains(t.tiers, w.plain.Tier)
	if hasTier && len(w.figures) == 0 && (t.anchored || w.plain.PeriodStart == "") {
		return e
	}
	e.consumer = new(w.plain)
	if !hasTier {
		e.consumer.Tier, e.warnings = "", append(e.warnings, about(e.consumer, "kept without its tier: add %.63q to spec.tiers", w.plain.Tier))
	}
	if !t.anchored {
		e.consumer.PeriodStart = ""
	}
	for _, f := range w.figures {
		amount, fix := t.amount(f)
		if fix != "" {
			e.warnings = append(e.warnings, about(e.consumer, "kept without its figure for %.63q: %s", f.limit, fix))
			continue
		}
		if e.consumer.Limits == nil {
			e.consumer.Limits = map[string]int64{}
		}
		e.consumer.Limits[f.limit] = amount
	}
	return e
}

// amount returns a figure in its limit's unit, or else how to mend it.
func (t *terms) amount(f figure) (amount int64, fix string) {
	most, takesOne := t.most[f.limit]
	if !takesOne {
		return 0, "the policy has no limit of that name with {from: Consumer} in its key"
	}
	if t.money[f.limit] {
		if millionths, ok := wire.ParseMoney(f.amount); ok {
			return millionths, ""
		}
		return 0, `write an amount from "0" to "1000000" such as "50.00", with up to six decimals`
	}
	amount, err := strconv.ParseInt(f.amount, 10, 64)
	if err != nil || amount < 0 || amount > most {
		return 0, fmt.Sprintf("write a whole number from 0 to %d", most)
	}
	return amount, ""
}
