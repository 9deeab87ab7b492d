package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/wire"
)

// The reasons of the Events for what a person has made with the plugin.
const (
	eventBlocked    = "Blocked"
	eventLetThrough = "LetThrough"
)

func blocksOf(reported *wire.BlockSummary) *v1alpha1.Blocks {
	if reported == nil {
		return nil
	}
	blocks := &v1alpha1.Blocks{Count: int32(reported.Count)}
	for _, block := range reported.Newest[:min(len(reported.Newest), wire.MaxShownBlocks)] {
		blocks.Newest = append(blocks.Newest, v1alpha1.Block{
			Network: block.Network.String(), Since: seconds(block.Since), Until: seconds(block.Until),
			By: clip(block.By, wire.MaxSignature), Reason: clip(block.Reason, wire.MaxSignature),
		})
	}
	return blocks
}

// newlyMade describes the passes or blocks that a status has gained. They share one Event, since a
// recorder takes those of one reason and moment for repeats, whatever their notes.
func newlyMade(old, next any) (reason, note string) {
	var lines []string
	switch next := next.(type) {
	case v1alpha1.RateLimitPolicyStatus:
		reason = eventLetThrough
		for _, pass := range gained(old.(v1alpha1.RateLimitPolicyStatus).Passes, next.Passes) {
			lines = append(lines, signed(fmt.Sprintf("Key %s bypasses limit %s", pass.Key, pass.Limit), pass.Until, pass.By, pass.Reason))
		}
	case v1alpha1.RateLimitEnforcerStatus:
		reason = eventBlocked
		for _, block := range gainedBlocks(cmp.Or(old.(v1alpha1.RateLimitEnforcerStatus).Blocks, &v1alpha1.Blocks{}), cmp.Or(next.Blocks, &v1alpha1.Blocks{})) {
			lines = append(lines, signed(block.Network+" is blocked", block.Until, block.By, block.Reason))
		}
	}
	return reason, strings.Join(lines, "\n")
}

// gainedBlocks leaves out an older block that has only come into view, since a newer one has ended.
func gainedBlocks(old, next *v1alpha1.Blocks) []v1alpha1.Block {
	return slices.DeleteFunc(gained(old.Newest, next.Newest), func(block v1alpha1.Block) bool {
		return len(old.Newest) > 0 && next.Count <= old.Count && !old.Newest[0].Since.Before(&block.Since)
	})
}

func gained[T any](old, next []T) []T {
	return slices.DeleteFunc(slices.Clone(next), func(entry T) bool {
		return slices.ContainsFunc(old, func(known T) bool { return equality.Semantic.DeepEqual(known, entry) })
	})
}

func signed(what string, until metav1.Time, by, reason string) string {
	what += " until " + until.UTC().Format(time.RFC3339)
	if by != "" {
		what += ", by " + by
	}
	if reason != "" {
		what += ": " + reason
	}
	return what
}
