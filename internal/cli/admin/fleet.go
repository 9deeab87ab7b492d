package admin

import (
	"cmp"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// askedTogether bounds the enforcers, and the pods of each, that are asked at once.
const askedTogether = 8

// Site is one enforcer. It has replicas, or an error that says why not.
type Site struct {
	Name     string
	Replicas []Replica
	Err      error
}

// Replica is one pod of a Site. Pod is empty outside Kubernetes.
type Replica struct {
	Pod  string
	Open func() (Door, error)
}

// Answered is a pod's answer.
type Answered[Answer any] struct {
	Site   Site
	Answer Answer
}

// Miss is an enforcer, or one of its pods, that gave no answer.
type Miss struct {
	Enforcer string `json:"enforcer"`
	Pod      string `json:"pod,omitempty"`
	Error    string `json:"error"`
	Cause    error  `json:"-"`
}

// NewMiss returns the Miss that an error has caused.
func NewMiss(enforcer, pod string, cause error) Miss {
	return Miss{enforcer, pod, cause.Error(), cause}
}

// Together calls do for each item, for a few at once.
func Together[T any](items []T, do func(int, T)) {
	var group errgroup.Group
	group.SetLimit(askedTogether)
	for i, item := range items {
		group.Go(func() error {
			do(i, item)
			return nil
		})
	}
	_ = group.Wait() // nothing fails
}

// AskFleet asks every ready pod of each enforcer, or else one after the other until one answers for all.
func AskFleet[Answer any](sites []Site, everyPod bool, call func(Door) (Answer, error)) ([]Answered[Answer], []Miss) {
	answers, misses := make([][]Answered[Answer], len(sites)), make([][]Miss, len(sites))
	Together(sites, func(i int, s Site) {
		if s.Err != nil {
			misses[i] = []Miss{NewMiss(s.Name, "", s.Err)}
			return
		}
		var mu sync.Mutex
		askPod := func(_ int, r Replica) {
			var answer Answer
			d, err := r.Open()
			if err == nil {
				answer, err = call(d)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				misses[i] = append(misses[i], NewMiss(s.Name, r.Pod, err))
			} else {
				answers[i] = append(answers[i], Answered[Answer]{s, answer})
			}
		}
		if everyPod {
			Together(s.Replicas, askPod)
			slices.SortFunc(misses[i], func(a, b Miss) int { return cmp.Compare(a.Pod, b.Pod) })
			return
		}
		for n := 0; n < len(s.Replicas) && answers[i] == nil; n++ {
			misses[i] = nil
			askPod(n, s.Replicas[n])
		}
	})
	return slices.Concat(answers...), slices.Concat(misses...)
}
