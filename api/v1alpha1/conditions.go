package v1alpha1

// The condition types of both kinds.
const (
	// ConditionAccepted is true when the spec is valid and nothing that it refers to stands in
	// its way. While it is false, a policy's last good version stays in force.
	ConditionAccepted = "Accepted"
	// ConditionReady is true once at least one enforcer pod is ready and all ready ones run this
	// very configuration.
	ConditionReady = "Ready"
	// ConditionReceiving is false until a request arrives for a policy. Its message says where to send them.
	ConditionReceiving = "Receiving"
	// ConditionDegraded is true while something keeps the object from working as written.
	ConditionDegraded = "Degraded"
	// ConditionStalled is present and true while only an edit can help.
	ConditionStalled = "Stalled"
)

// The reasons of Accepted.
const (
	// ReasonAccepted: the spec is valid.
	ReasonAccepted = "Accepted"
	// ReasonInvalid: a field is wrong, and the message names it.
	ReasonInvalid = "Invalid"
	// ReasonConflicted: an older policy, or an object that the manager did not make, is in the way.
	ReasonConflicted = "Conflicted"
	// ReasonTargetNotFound: a target Service or its port does not exist.
	ReasonTargetNotFound = "TargetNotFound"
)
