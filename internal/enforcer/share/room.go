// Package share divides a bounded number of places among policies, so that none can take them all.
package share

import "sync"

// Room has places. A policy may take one while it has fewer than are free, so one alone takes at
// most half, and a neighbour always finds some. It is safe for concurrent use.
type Room struct {
	mu            sync.Mutex
	places, taken int
	byPolicy      map[string]int
}

// NewRoom returns an empty room.
func NewRoom(places int) *Room { return &Room{places: places, byPolicy: map[string]int{}} }

// Fits reports whether a policy may take another place.
func (r *Room) Fits(policy string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.fits(policy)
}

func (r *Room) fits(policy string) bool { return r.byPolicy[policy] < r.places-r.taken }

// Enter takes one place, which counts for each of the policies, and returns those that it did not fit.
func (r *Room) Enter(policies ...string) (over []string) { return r.add(policies, 1) }

// Leave gives it back.
func (r *Room) Leave(policies ...string) { r.add(policies, -1) }

func (r *Room) add(policies []string, change int) (over []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, policy := range policies {
		if change > 0 && !r.fits(policy) {
			over = append(over, policy)
		}
		if r.byPolicy[policy] += change; r.byPolicy[policy] == 0 {
			delete(r.byPolicy, policy)
		}
	}
	r.taken += change
	return over
}

// Taken returns the number of places that are.
func (r *Room) Taken() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.taken
}
