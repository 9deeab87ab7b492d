// Package rules holds the policies in force, and works out from them what a request is to be
// charged: who is calling, which limits apply, under which keys and at what cost. It asks no store.
package rules

import (
	"net/http"
	"net/netip"
	"time"

	"github.com/headgate-dev/headgate/internal/enforcer/body"
	"github.com/headgate-dev/headgate/internal/enforcer/identity"
	"github.com/headgate-dev/headgate/internal/enforcer/llm"
	"github.com/headgate-dev/headgate/internal/enforcer/match"
	"github.com/headgate-dev/headgate/internal/wire"
)

// Door says what one way of reaching the enforcer can do.
type Door struct {
	// Name is for metrics, logs and status.
	Name string
	// Integration picks the policies that answer at the door.
	Integration wire.Integration
	// SeesResponse says that the door learns each request's outcome. It then holds a Concurrency
	// slot for LeaseTTL, unless it renews it.
	SeesResponse bool
	LeaseTTL     time.Duration
	// SeesBody says that it can read a request's body, and EditsBody that it can send another in its place.
	SeesBody, EditsBody bool
	// Answers says that it can give the client a 200 of its own.
	Answers bool
	// TakesReports says that an application tells it what a request used, whatever the request looked like.
	TakesReports bool
	Waiter       Waiter
	// MaxDelay, unless it is zero, is the longest that the door can wait, whatever a LeakyBucket allows.
	MaxDelay time.Duration
}

// Waiter is who holds a request until its turn in a LeakyBucket.
type Waiter uint8

// The waiters.
const (
	DoorWaits Waiter = iota
	CallerWaits
	NobodyWaits
)

// Request is what a door knows of a request. Any field but Target may be empty.
// The engine normalises the values, and changes none of them. A Hold may refer to them.
type Request struct {
	// Target is a wire.TargetID.
	Target string
	// Section is the name of the target's port or rule. A door may not know it.
	Section string
	// Pod, if set, picks the policies in place of those two. Target is then its ServiceOf.
	Pod *Pod
	// Peer is the address that the proxy, gateway or application got the request from. If a
	// policy trusts it, the policy's client IP header is read to find the client behind it.
	Peer   netip.Addr
	Method string
	Host   string
	// URI is the path and query as they were sent, not decoded.
	URI string
	// Header has canonical names.
	Header http.Header
	// HasBody is for a door that knows of a body which Header does not show.
	HasBody bool
	Body    body.Sent
	// Call is set if an application has said which model the request will call.
	Call       *llm.Call
	Attributes []Attribute
	// Verified holds the tokens that the gateway has verified.
	Verified identity.Verified
	// Cost, if HasCost, replaces the policy's costs in every limit that counts requests, but Concurrency. It lies
	// between 0, which asks whether anything is left and takes nothing, and wire.MaxAmount.
	Cost    int64
	HasCost bool
	// Costs does so for the limits that it names, in any unit.
	Costs map[string]int64
}

// Pod is where a sidecar took a request.
type Pod struct {
	// Namespace is the one that the sidecar has proved, and Port the name of the port.
	Namespace, Port string
	Labels          map[string]string
}

// Attribute is a value that an application or an RLS descriptor gave.
type Attribute = match.Attribute
