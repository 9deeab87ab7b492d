package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/headgate-dev/headgate/internal/wire"
)

// LookUp finds a key that a person gave in each limit whose key has that shape. Its error says
// which shapes there are.
func (p *Policy) LookUp(req wire.KeyRequest) ([]Step, error) {
	var steps []Step
	var shapes []string
	for _, l := range p.Limits {
		if req.Limit != "" && l.Name != req.Limit {
			continue
		}
		shapes = append(shapes, fmt.Sprintf("%s takes %v", l.Name, l.sources))
		if key, fits := l.parseKey(req.Key); fits {
			step := Step{Limit: l, key: key}
			step.Tier = cmp.Or(req.Tier, consumerTier(&step))
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 {
		return nil, fmt.Errorf("give one value for each part of the key: %s", strings.Join(shapes, "; "))
	}
	shareHiding(steps)
	return steps, nil
}

// shareHiding hashes a value in every limit if one hashes it. It may be a credential meant for
// that limit alone, and what is shown for the others goes into logs and status. An address
// shows as its own limit shows it.
func shareHiding(steps []Step) {
	hidden := map[digest]bool{}
	for _, s := range steps {
		for _, part := range s.key {
			hidden[part.digest] = hidden[part.digest] || part.hashed
		}
	}
	for _, s := range steps {
		for i, part := range s.key {
			if !s.Limit.wantsAddress(i, part) {
				s.key[i].hashed = hidden[part.digest]
			}
		}
	}
}

func consumerTier(s *Step) string {
	i := slices.IndexFunc(s.Limit.Key, func(part wire.KeyPart) bool { return part.From == wire.FromConsumer })
	if i < 0 || s.Limit.Policy.Consumers == nil {
		return ""
	}
	for _, consumer := range s.Limit.Policy.Consumers.Entries {
		if digestOf([]byte(consumer.Name)) == s.key[i].digest {
			return consumer.Tier
		}
	}
	return ""
}
