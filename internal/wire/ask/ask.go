// Package ask is the protocol in which a sidecar asks an enforcer about a request.
//
// Each request is one POST over h2c, whose two bodies are streams of messages. The sidecar sends a
// message and waits for its Answer. A GET asks only whether a policy covers the port. For both, 204
// says that none does.
//
// A pod keeps its sidecar through upgrades, so a number is never reused, and readers pass over the
// fields and kinds that they do not know.
package ask

import (
	"net/http"
	"slices"
	"time"
)

// Path is where the door for sidecars answers.
const Path = "/v1/sidecar"

// The headers that say where a sidecar stands, beside its token in Authorization.
const (
	PortHeader = "Headgate-Port"
	// LabelsHeader has the pod's labels, written as a URL's query.
	LabelsHeader = "Headgate-Labels"
	// TargetHeader counts only in file mode.
	TargetHeader = "Headgate-Target"
	// ProblemHeader, on a GET, has the reason of a wire.Problem that the sidecar has seen on the port.
	ProblemHeader = "Headgate-Problem"
)

// Heartbeat is how often an enforcer says that it is Working, while an Answer is due.
const Heartbeat = 500 * time.Millisecond

// Kind is what a Message is.
type Kind int

// What a sidecar sends, and the fields of each.
const (
	// Request comes first, but for an Upload: Peer, Method, Host, URI, Header and HasBody.
	Request Kind = 1
	// Response is the head of the application's response: Status and Header.
	Response Kind = 2
	// Piece has a part of its Body, and End the last part, with the trailers in Header.
	Piece Kind = 3
	End   Kind = 4
	// Refusal says that the sidecar answers the request itself: Delay is its Retry-After, and
	// Status what the request counts as.
	Refusal Kind = 5
	// Upload has a part of a request's Body, and gets no Answer. A sidecar sends the parts ahead of the
	// Request, in a second stream, if the first was answered with a Size. An enforcer sends them ahead of
	// its Answer if the application is to get another body.
	Upload Kind = 6
)

// What an enforcer sends.
const (
	Answer  Kind = 16
	Working Kind = 17
)

// Message is one step of an exchange. In an Answer, a Status denies the request, with Header and
// Body. Otherwise Header has the Changes to the header in question, and Delay is how long to wait.
type Message struct {
	Kind                    Kind
	Peer, Method, Host, URI string
	Status                  int
	Header                  http.Header
	Body                    []byte
	Delay                   time.Duration
	Flags                   Flags
	// Size, in an Answer, asks for the request's body, or for more than that many bytes of it.
	Size int64
	// Forecast may come with the Answer that admits a request.
	Forecast Forecast
}

// Forecast is the Answer that most responses would get. If it Holds, a sidecar may apply it and end the
// stream, in place of sending the Response. The zero Forecast never holds.
type Forecast struct {
	// Header has the fields to set on the response.
	Header http.Header
	// Unless names the fields of a response that could lead to another Answer.
	Unless []string
	// Lasts runs from when the Request was sent.
	Lasts time.Duration
}

// Holds reports whether the forecast is for this response, which has come so long after the Request.
// It is for none that is a denial of the application's own.
func (f *Forecast) Holds(status int, header http.Header, after time.Duration) bool {
	return after < f.Lasts && status != http.StatusTooManyRequests &&
		!slices.ContainsFunc(f.Unless, func(name string) bool { return header[name] != nil })
}

// Flags is a set of bits.
type Flags uint64

// The flags. All but HasBody and Reached are for an Answer.
const (
	HasBody Flags = 1 << iota
	// Over says that the enforcer needs to hear no more.
	Over
	// Overloaded says that it has no room for the request.
	Overloaded
	// Lingers says that the response will state a cost, and Metering that it still may.
	Lingers
	Metering
	// WantsEnd asks for an End, and WantsPieces for the body too.
	WantsEnd
	WantsPieces
	// HidesUsage says that the response's usage event is not for the client.
	HidesUsage
	// Reached, in a Refusal, says that the application may have taken the request.
	Reached
)

// If returns the flags, or none.
func (f Flags) If(set bool) Flags {
	if set {
		return f
	}
	return 0
}

// Has reports whether a flag is set.
func (f Flags) Has(flag Flags) bool { return f&flag != 0 }

// Changes returns the fields in which after differs from before. One that is gone has no values.
func Changes(before, after http.Header) http.Header {
	changes := http.Header{}
	for name := range before {
		if after[name] == nil {
			changes[name] = nil
		}
	}
	for name, values := range after {
		if !slices.Equal(before[name], values) {
			changes[name] = values
		}
	}
	return changes
}

// Apply makes the Changes to a header.
func Apply(header, changes http.Header) {
	for name, values := range changes {
		if header[name] = values; len(values) == 0 {
			delete(header, name)
		}
	}
}
