package budget

import (
	"sync"
	"testing"
)

// fill admits claims of one byte until one is refused.
func fill(a *Account) (claims []Claim) {
	for claim := a.Claim(); claim.Admit(1); claim = a.Claim() {
		claims = append(claims, claim)
	}
	return claims
}

func TestAHogLeavesAShareToItsNeighbour(t *testing.T) {
	b := New(1600)
	if hog, neighbour := len(fill(b.Account("hog"))), len(fill(b.Account("neighbour"))); hog != 1200 || neighbour != 300 {
		t.Errorf("the hog got %d and its neighbour %d, want 1200 and 300", hog, neighbour)
	}
}

func TestSharesEvenOutAsRequestsEnd(t *testing.T) {
	b := New(700)
	first, second := b.Account("first"), b.Account("second")
	for _, claim := range fill(first) {
		claim.Release()
		fill(second)
		fill(first)
	}
	if first.Held() < 295 || second.Held() < 295 {
		t.Errorf("they hold %d and %d, want about 300 each", first.Held(), second.Held())
	}
}

func TestWorkThatHasBegunMayGrowPastWhereNewWorkIsRefused(t *testing.T) {
	a := New(800).Account("a")
	claim := a.Claim()
	if claim.Admit(601) || !claim.Admit(600) || !claim.Resize(700) || claim.Resize(701) || a.Held() != 700 {
		t.Errorf("the account holds %d, want 700", a.Held())
	}
	claim.Release()
	if claim.Resize(10); a.Held() != 0 {
		t.Errorf("a released claim holds %d", a.Held())
	}
}

func TestWhatCanBeSparedIsReleasedBeforeARefusal(t *testing.T) {
	a := New(800).Account("a")
	idle, next := a.Claim(), a.Claim()
	idle.Admit(600)
	defer a.OnShortage(idle.Release)()
	if !next.Admit(100) || a.Held() != 100 {
		t.Errorf("the account holds %d, want 100", a.Held())
	}
}

func TestConcurrentClaimsStayWithinTheShare(t *testing.T) {
	a := New(40000).Account("a")
	var filling sync.WaitGroup
	for range 8 {
		filling.Go(func() { fill(a) })
	}
	if filling.Wait(); a.Held() > 30000 || a.Held() < 29990 {
		t.Errorf("the account holds %d, want 30000", a.Held())
	}
}

func TestAShortageReachesNeighboursThatHoldMuch(t *testing.T) {
	for held, want := range map[int64]int64{99: 99, 100: 0} {
		b := New(1600)
		neighbour := b.Account("neighbour")
		idle := neighbour.Claim()
		idle.Admit(held)
		defer neighbour.OnShortage(idle.Release)()
		if fill(b.Account("busy")); neighbour.Held() != want {
			t.Errorf("of %d idle bytes %d are left, want %d", held, neighbour.Held(), want)
		}
	}
}

func TestLargeWindowsHaveAnAllowanceForEachDirection(t *testing.T) {
	a := New(600).Account("a")
	window, first := a.Widen(Upload, 100)
	_, second := a.Widen(Upload, 1)
	_, other := a.Widen(Download, 50)
	window.Release()
	window.Release()
	if _, again := a.Widen(Upload, 90); !first || second || !other || !again || a.Held() != 140 {
		t.Errorf("granted %t, %t, %t and %t, and the account holds %d", first, second, other, again, a.Held())
	}
}
