package main

// The figures of the accuracy workloads. Too little refills in a day's window to blur the count.
const (
	replicas = 3

	raceLimit    = 1_000
	raceRequests = 6 * raceLimit

	prefetchRaceLimit    = 50_000
	prefetchRaceRequests = 2 * prefetchRaceLimit

	userLimit      = 100
	otherUsers     = 9
	sharedLimit    = (1 + otherUsers) * userLimit
	hammerRequests = 5 * sharedLimit
)

var racing = pressure{connections: 2 * replicas, streams: 21}

// race sends one key to every replica at once. A limit that prefetches may deny early, but admits none too many.
func race(requests int) func(*trial) measurement {
	return func(t *trial) measurement {
		r := t.startRig(replicas, racing)
		result := r.sendAll(requests, 0, 1)
		over := result.Allowed - t.entry.limit
		if t.entry.prefetch {
			over = max(over, 0)
		}
		return counted{
			admitted:     float64(result.Allowed),
			overAdmitted: percentOver(result.Allowed, t.entry.limit),
			wrongAnswers: r.wrong(over, result.Failed),
		}
	}
}

// hammer has one user go far over their limit. The others then ask for exactly what should be
// left of the shared budget.
func hammer(t *trial) measurement {
	r := t.startRig(replicas, racing)
	const owed = otherUsers * userLimit
	abuser := r.sendAll(hammerRequests, 0, 1)
	others := r.sendAll(owed, 1, otherUsers)
	return counted{
		abuserAdmitted: float64(abuser.Allowed),
		othersAdmitted: float64(others.Allowed),
		abuserOver:     percentOver(abuser.Allowed, userLimit),
		othersOver:     percentOver(others.Allowed, owed),
		wrongAnswers:   r.wrong(abuser.Allowed-userLimit, abuser.Failed, owed-others.Allowed),
	}
}

func percentOver(got, want int) float64 { return 100 * float64(got-want) / float64(want) }

// wrong adds up errors of either sign, and what the servers know to be unsound.
func (r *rig) wrong(errors ...int) (sum float64) {
	for _, n := range errors {
		sum += float64(max(n, -n))
	}
	for _, srv := range r.servers {
		sum += srv.unsound(r.scope)
	}
	return sum
}
