package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"
)

// ErrGrantConflict means that a grant's ID has been used for another limit, key or amount.
var ErrGrantConflict = errors.New("the id has been used for another grant")

// Grant adds to one counter's allowance. Its ID is unique within the rule's policy.
type Grant struct {
	ID      string
	Counter Counter
	Rule    *Rule
	// Key is the key as status shows it.
	Key    string
	Amount int64
}

// Name is a digest of the policy and the ID.
func (g *Grant) Name() [16]byte { return digestOf(g.Rule.Policy, g.ID) }

// Terms is a digest of what it grants to whom.
func (g *Grant) Terms() [16]byte { return digestOf(g.Rule.Name, g.Key, fmt.Sprint(g.Amount)) }

// Memory is how long its ID is remembered: for the longest that its period can last, and a month more.
func (g *Grant) Memory() time.Duration { return g.Rule.UsualWindow() + 35*24*time.Hour }

func digestOf(parts ...string) [16]byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%+q", parts))
	return [16]byte(sum[:16])
}
