package cli

import (
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/headgate-dev/headgate/internal/wire"
)

func TestALiftIsAWholeLineAndRunsAsTheSameUser(t *testing.T) {
	f := &fleet{app: &app{kube: genericclioptions.NewConfigFlags(false)}}
	*f.kube.Impersonate, *f.kube.ImpersonateGroup = "ann", []string{"on call"}
	hold := wire.Hold{Policy: "shop/orders", Limit: "all", Key: "*", State: wire.HoldSpent, Shared: true}
	var out strings.Builder
	(&whyResult{Holds: []foundHold{{Hold: hold, Lift: f.liftHold(&hold)}}, Pods: 1}).print(&out)
	want := "\nTo lift for every client:\n  kubectl headgate reset shop/orders '*' --limit all --as ann --as-group 'on call'\n"
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("got %q, want it to end with %q", out.String(), want)
	}
}
