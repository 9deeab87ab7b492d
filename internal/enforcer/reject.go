package enforcer

// Rejection is why a door turned a caller away without deciding its request.
type Rejection string

// The rejections.
const (
	// RejectedToken: the check token is missing or wrong.
	RejectedToken Rejection = "token"
	// RejectedMalformed: the call is too large, cannot be read, or lacks what its gateway must send.
	RejectedMalformed Rejection = "malformed"
)

// NoteRejection counts a call that got no verdict, and logs one a minute. A caller that fails open
// lets such a request through, and tells nobody.
func (e *Engine) NoteRejection(door Door, why Rejection) {
	e.metrics.rejected.WithLabelValues(door.String(), string(why)).Inc()
	e.rejectionLog.Do(func() { e.options.Logger.Warn("rejecting checks", "door", door.String(), "reason", why) })
}
