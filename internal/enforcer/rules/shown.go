package rules

import (
	"encoding/hex"
	"net/netip"
	"strconv"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// readShown undoes show exactly, where parsePart reads what a person typed.
func readShown(text string) keyPart {
	text, byAddress := strings.CutPrefix(text, addressPrefix)
	if hash, found := strings.CutPrefix(text, hashPrefix); found {
		if sum, err := hex.DecodeString(hash); err == nil && len(sum) == len(digest{}) {
			return keyPart{digest: digest(sum), hashed: true, byAddress: byAddress}
		}
	}
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		text = unquoted
	}
	return newKeyPart(text, false, byAddress)
}

// WithKey returns the step with a key that KeyName once gave. It hides the parts that the limit hashes
// today, and reports false if the key no longer has the limit's shape.
func (s Step) WithKey(shown string) (Step, bool) {
	texts, fits := s.Limit.splitKey([]string{shown})
	s.key = nil
	for i := 0; i < len(texts) && fits; i++ {
		part := readShown(texts[i])
		part.hashed = part.hashed || part.byAddress && s.Limit.Policy.hidesClient || !part.byAddress && s.Limit.Key[i].Hashed
		s.key = append(s.key, part)
	}
	return s, fits
}

// ConsumerHash returns the digest of the name of the step's consumer, or nil.
func (s *Step) ConsumerHash() []byte {
	if s.Consumer == nil {
		return nil
	}
	sum := digestOf([]byte(s.Consumer.Name))
	return sum[:]
}

// StepOfHash is StepOf for a ConsumerHash.
func (l *Limit) StepOfHash(tier string, consumer []byte) Step {
	step := Step{Limit: l, Tier: tier}
	if len(consumer) == len(digest{}) && l.Policy.consumers != nil {
		step.Consumer = l.Policy.consumers.ByNameHash(digest(consumer))
	}
	return step
}

// Network returns the addresses that the key stands for, or says why it stands for none that can be kept out.
func (s *Step) Network() (network netip.Prefix, whyNot string) {
	if len(s.key) != 1 || s.Limit.Key[0].From != wire.FromClientIP {
		return network, "the key is not ClientIP alone"
	}
	network, err := wire.ParseNetwork(s.key[0].value)
	switch {
	case s.key[0].hashed:
		return netip.Prefix{}, "the address is hashed"
	case err != nil:
		return netip.Prefix{}, "the address is unknown"
	case s.Limit.Policy.TrustsProxyIn(network) != "":
		return netip.Prefix{}, "the address is a trusted proxy's"
	}
	return network, ""
}

// RefusedClient returns the address of the client that Refusal turns away, shown as a key in place of a
// missing value, and the name of its consumer if it has one.
func (pl *Plan) RefusedClient() (key, consumer string) {
	part := newKeyPart(unknownClient, false, true)
	if pl.refused.client.Addr.IsValid() {
		part = newKeyPart(pl.refused.client.String(), pl.Refusal.Policy.hidesClient, true)
	}
	if pl.refused.consumer != nil {
		consumer = pl.refused.consumer.Name
	}
	return part.show(), consumer
}

// LimitNamed returns a limit of the policy, or nil.
func (p *Policy) LimitNamed(name string) *Limit {
	for _, l := range p.Limits {
		if l.Name == name {
			return l
		}
	}
	return nil
}
