package main

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/headgate-dev/headgate/internal/enforcer/budget"
)

const (
	minMemoryLimit = 32 << 20
	// codeBytes is the program's own pages, which the runtime does not count.
	codeBytes = 48 << 20
)

// memoryLimit is the flag --memory-limit. Zero means that it was not given.
type memoryLimit int64

func (m *memoryLimit) Type() string   { return "size" }
func (m *memoryLimit) String() string { return fmt.Sprint(int64(*m)) }

func (m *memoryLimit) Set(text string) error {
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.Value() < minMemoryLimit {
		return errors.New("give a size such as 512Mi or 2Gi, of at least 32Mi")
	}
	*m = memoryLimit(quantity.Value())
	return nil
}

// newBudget follows the flag, or else the cgroup's limit, or else the machine's memory. It has the
// garbage collector stay under that too, unless GOMEMLIMIT already does.
func newBudget(flag memoryLimit, logger *slog.Logger) *budget.Budget {
	limit := int64(flag)
	if limit == 0 {
		found, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
		if limit = int64(min(found, math.MaxInt64/16)); err != nil {
			logger.Warn("the memory limit is unknown, so requests are not bounded; give --memory-limit", "error", err)
			return nil
		}
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(min(limit/100*85, limit-codeBytes), limit/2))
	}
	logger.Info("memory is bounded", "limit", limit, "budget", budget.SizeFor(limit))
	return budget.New(budget.SizeFor(limit))
}
