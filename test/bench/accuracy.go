package main

// The figures of the accuracy workloads. Too little refills in a day's window to blur the count.
const (
	replicas = 3

	raceLimit    = 1_000
	raceRequests = 6 * raceLimit

	userLimit      = 100
	otherUsers     = 9
	sharedLimit    = (1 + otherUsers) * userLimit
	hammerRequests = 5 * sharedLimit
)

var racing = pressure{connections: 2 * replicas, streams: 21}

// race sends one key to every replica at once.
func race(t *trial) sample {
	r := t.startRig(replicas, racing)
	result := r.sendAll(raceRequests, 0, 1)
	return sample{
		admitted:     float64(result.Allowed),
		overAdmitted: percentOver(result.Allowed, raceLimit),
		wrongAnswers: r.wrong(result.Allowed-raceLimit, result.Failed),
	}
}

// hammer has one user go far over their limit. The others then ask for exactly what should be
// left of the shared budget.
func hammer(t *trial) sample {
	r := t.startRig(replicas, racing)
	const owed = otherUsers * userLimit
	abuser := r.sendAll(hammerRequests, 0, 1)
	others := r.sendAll(owed, 1, otherUsers)
	return sample{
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
