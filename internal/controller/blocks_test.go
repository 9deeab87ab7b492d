package controller_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/headgate-dev/headgate/api/v1alpha1"
	"github.com/headgate-dev/headgate/internal/names"
	"github.com/headgate-dev/headgate/internal/testenv"
	"github.com/headgate-dev/headgate/internal/wire"
)

func TestBlocksAndPassesShowWhoAndWhyInStatusAndEvents(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.apply("Secret", "bans-token", "stringData: {token: for-the-list}")
	kubectl := exec.Command(testenv.Program(t, "kubectl"), "--kubeconfig", n.Kubeconfig, "--cache-dir", t.TempDir(),
		"apply", "-n", n.name, "-f", testenv.Path(t, "config", "samples", "edge"))
	if output, err := kubectl.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	n.checkPolicy("api", 2)
	pod := n.startPod("default")
	n.policyIs("api", "Ready=True")
	tell := func(path, body string) {
		response, err := http.Post("http://"+pod.AdminAddr+path, "application/json", strings.NewReader(body))
		n.must(err)
		if response.Body.Close(); response.StatusCode != http.StatusOK {
			t.Fatalf("%s answered %s", path, response.Status)
		}
	}
	awaitNote := func(reason, start, end string) {
		n.eventually(func() error {
			if !slices.ContainsFunc(n.events(), func(e eventsv1.Event) bool {
				return e.Reason == reason && strings.HasPrefix(e.Note, start) && strings.Contains(e.Note, end)
			}) {
				return fmt.Errorf("no Event %s says %s…%s", reason, start, end)
			}
			return nil
		})
	}

	var networks []string
	for i := range 40 {
		networks = append(networks, fmt.Sprintf(`"198.51.%d.0/24"`, i))
	}
	many := strings.Join(networks, ",")
	tell(wire.BlockPath, `{"networks": [`+many+`], "forMs": 3600000}`)
	await(n, "default", func(e *v1alpha1.RateLimitEnforcer) bool { return e.Status.Blocks != nil })
	tell(wire.BlockPath, `{"networks": ["203.0.113.0/24"], "forMs": 3600000, "by": "ann", "reason": "100%s scraping"}`)
	await(n, "default", func(e *v1alpha1.RateLimitEnforcer) bool {
		blocks := e.Status.Blocks
		return blocks.Count == 41 && len(blocks.Newest) == wire.MaxShownBlocks && blocks.Newest[0].Network == "203.0.113.0/24" && blocks.Newest[0].By == "ann"
	})
	awaitNote("Blocked", "203.0.113.0/24 is blocked until ", ", by ann: 100%s scraping")

	t.Log("The sample's job reads the addresses with its token")
	dir := t.TempDir()
	n.must(os.WriteFile(filepath.Join(dir, "token"), []byte("for-the-list\n"), 0o600))
	args := await[batchv1.CronJob](n, "edge-list").Spec.JobTemplate.Spec.Template.Spec.InitContainers[0].Args
	endpoint := fmt.Sprintf("%s:%d", names.Enforcer("default"), wire.HTTPPort)
	n.pluginSays(strings.NewReplacer(endpoint, pod.HTTPAddr, "=/token/", "="+dir+"/", "=/list/", "="+dir+"/").Replace(strings.Join(args, " ")), 0, "")
	if list, err := os.ReadFile(filepath.Join(dir, "items.json")); strings.Count(string(list), `"ip"`) != 41 {
		t.Errorf("the job wrote %s, %v", list, err)
	}

	tell(wire.BlockPath, `{"networks": ["203.0.113.0/24", `+many+`]}`)
	await(n, "default", func(e *v1alpha1.RateLimitEnforcer) bool { return e.Status.Blocks == nil })

	tell(wire.AllowPath, `{"policy": "`+n.name+`/api", "key": ["192.0.2.1"], "forMs": 3600000, "by": "bob", "reason": "ticket 4711"}`)
	await(n, "api", func(p *v1alpha1.RateLimitPolicy) bool {
		return len(p.Status.Passes) == 1 && p.Status.Passes[0].By == "bob" && p.Status.Passes[0].Reason == "ticket 4711"
	})
	awaitNote("LetThrough", "Key 192.0.2.1 bypasses limit hourly until ", ", by bob: ticket 4711")
}
