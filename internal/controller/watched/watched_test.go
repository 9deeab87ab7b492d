package watched_test

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/headgate-dev/headgate/internal/controller/watched"
)

func TestAControllerHearsOfEarlierEntriesAndOfEachChange(t *testing.T) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	expect := func(when string, want ...string) {
		t.Helper()
		var got []string
		for queue.Len() > 0 {
			request, _ := queue.Get()
			queue.Done(request)
			got = append(got, request.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: reconciles %q, want %q", when, got, want)
		}
	}
	var m watched.Map[types.NamespacedName, *int]
	a, b := types.NamespacedName{Name: "a"}, types.NamespacedName{Name: "b"}
	m.Set(a, new(1))
	if err := m.Source(watched.Itself[*int]).Start(t.Context(), queue); err != nil {
		t.Fatal(err)
	}
	expect("at the start", "a")
	m.Set(a, new(1))
	m.Set(b, nil)
	expect("after the same content")
	m.Set(b, new(2))
	m.Set(a, nil)
	expect("after an addition and a removal", "b", "a")
	if all := m.All(); len(all) != 1 || *all[b] != 2 || m.Get(a) != nil {
		t.Errorf("it holds %v, want only b", all)
	}
}
