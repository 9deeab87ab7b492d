package observe

import (
	"fmt"
	"testing"

	"github.com/headgate-dev/headgate/internal/wire"
)

func TestEachAttemptOnAFrozenRedisIsNoNews(t *testing.T) {
	attempt := func(port int) *View {
		message := fmt.Sprintf("read tcp [fd00::7]:%d->[fd00::9]:6379: i/o timeout", port)
		return Merge(1, &wire.Report{Store: wire.StoreHealth{State: wire.StoreDown, Message: message}})
	}
	before, after := attempt(40001), attempt(40002)
	if want := "read tcp [fd00::9]:6379: i/o timeout"; FleetChanged(before, after) || after.Store.Message != want {
		t.Errorf("the store went from %+v to %+v, want %q in both", before.Store, after.Store, want)
	}
}
