package wire

// The reasons of problems with which an enforcer protects itself.
const (
	// ProblemMemoryPressure: a route's requests were refused, as they hold its share of a pod's memory.
	ProblemMemoryPressure = "MemoryPressure"
	// ProblemUpstreamIsEnforcer: a route's upstream resolves to one of the enforcer's own ports.
	ProblemUpstreamIsEnforcer = "UpstreamIsEnforcer"
)
