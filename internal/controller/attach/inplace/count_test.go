package inplace

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/headgate-dev/headgate/internal/controller/inject"
	"github.com/headgate-dev/headgate/internal/resolve"
)

var (
	shared   = inject.Enforcer{Namespace: "headgate-system", Name: "shared"}
	other    = inject.Enforcer{Namespace: "shop", Name: "own"}
	selector = map[string]string{"app": "web"}
	backend  = &resolve.Backend{Target: resolve.ServiceTarget("shop", "web"), Selector: selector, Ports: []resolve.BackendPort{{Name: "web", TargetPort: "http", Port: 80}}}
)

func service(name string, enforcer inject.Enforcer) inject.Service {
	return inject.Service{Name: name, Selector: selector, Ports: []string{"http"}, Enforcer: enforcer}
}

// made is a pod as the webhook leaves it under some Services, with an owner such as "StatefulSet/db".
func made(name, owner string, hostNetwork bool, services ...inject.Service) endpoint {
	full := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, Labels: map[string]string{"app": "web", "pod-template-hash": "7d4b9"}},
		Spec:       corev1.PodSpec{HostNetwork: hostNetwork, Containers: []corev1.Container{{Ports: []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}}}}},
	}
	if kind, name, owned := strings.Cut(owner, "/"); owned {
		full.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, Controller: new(true)}}
	}
	full, _ = inject.Pod(full, services, inject.Image{})
	ports := map[string]int32{}
	for _, port := range inject.NamedPorts(full) {
		if port.Name == "http" {
			ports["web"] = port.ContainerPort
		}
	}
	return endpoint{name: name, pod: digestPod(full), ports: ports}
}

func TestCount(t *testing.T) {
	own := service("web", shared)
	limited, bypassed := made("a", "", false, own), made("b", "", false, own)
	bypassed.ports = map[string]int32{"web": 8080}
	for name, test := range map[string]struct {
		endpoints  []endpoint
		first      []inject.Service
		want, says string
	}{
		"no pods":                {want: "0/0"},
		"all limited":            {endpoints: []endpoint{limited, limited}, want: "2/2"},
		"a pod without the port": {endpoints: []endpoint{limited, {name: "b"}}, want: "1/1"},
		"a pod not yet seen":     {endpoints: []endpoint{{name: "b", ports: limited.ports}}, want: "0/1 Pending"},
		"past the sidecar":       {endpoints: []endpoint{bypassed}, want: "0/1 RolloutNeeded"},
		"a Deployment's": {
			endpoints: []endpoint{limited, made("b", "ReplicaSet/my-web-7d4b9", false), made("c", "ReplicaSet/my-web-7d4b9", false)},
			want:      "1/3 RolloutNeeded", says: "Run: kubectl rollout restart deployment/my-web -n shop",
		},
		"other workloads": {
			endpoints: []endpoint{made("a", "StatefulSet/db", false), made("b", "DaemonSet/agent", false), made("c", "ReplicaSet/bare", false)},
			want:      "0/3 RolloutNeeded",
			says:      "kubectl delete pod/c -n shop; kubectl rollout restart daemonset/agent -n shop; kubectl rollout restart statefulset/db -n shop",
		},
		"an owner that is no name": {endpoints: []endpoint{made("a", "StatefulSet/db; date", false)}, want: "0/1 RolloutNeeded", says: "Run: kubectl delete pod/a -n shop"},
		"many bare pods": {
			endpoints: []endpoint{made("a", "", false), made("b", "", false), made("c", "", false), made("d", "", false), made("e", "", false)},
			want:      "0/5 RolloutNeeded", says: "pod/c -n shop; and 2 more like these",
		},
		"asks its former enforcer": {endpoints: []endpoint{made("a", "", false, service("web", other))}, want: "0/1 RolloutNeeded"},
		"another Service wins": {
			endpoints: []endpoint{made("a", "", false, service("older", other))}, first: []inject.Service{service("older", other)},
			want: "0/1 Conflicted", says: "name that one in enforcerRef",
		},
		"no rollout would help": {endpoints: []endpoint{made("a", "", false), made("b", "", true, own)}, want: "0/2 UnsupportedTarget", says: "integration: Proxy"},
	} {
		state := count(backend, shared, append(test.first, own), test.endpoints)
		got, message := fmt.Sprint(state.Limited, "/", state.Total), ""
		if state.Issue != nil {
			got, message = got+" "+state.Issue.Reason, state.Issue.Message
		}
		if got != test.want || !strings.HasSuffix(message, test.says) {
			t.Errorf("%s: want %s ending in %q, got %s: %s", name, test.want, test.says, got, message)
		}
	}
}

func TestAServicePortForTheSidecarsMetricsNeedsNoRollout(t *testing.T) {
	own, scraped := service("web", shared), *backend
	own.Ports = append(own.Ports, "headgate-stats")
	scraped.Ports = []resolve.BackendPort{backend.Ports[0], {Name: "stats", TargetPort: "headgate-stats", Port: 81}}
	limited := made("a", "", false, own)
	limited.ports["stats"] = 18471
	if state := count(&scraped, shared, []inject.Service{own}, []endpoint{limited}); state.Limited != 1 || state.Issue != nil {
		t.Errorf("got %+v", state)
	}
}

func TestCeilingWinsAPortAndThenTheOldestService(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }
	ranked := func(name string, enforcer inject.Enforcer, rank inject.Rank) inject.Service {
		s := service(name, enforcer)
		s.Rank = rank
		return s
	}
	var got []string
	for _, s := range table([]claim{
		{Service: ranked("a-young", other, inject.RankTeam), since: day(2)},
		{Service: ranked("old", other, inject.RankTeam), since: day(1)},
		{Service: ranked("old", other, inject.RankTeam), since: day(1), policy: resolve.Key("shop", "second")},
		{Service: ranked("youngest", shared, inject.RankCeiling), since: day(3)},
		{Service: ranked("default", shared, inject.RankDefault), since: day(0)},
	}) {
		got = append(got, s.Name)
	}
	if fmt.Sprint(got) != "[youngest old a-young default]" {
		t.Errorf("got %s", got)
	}
}
