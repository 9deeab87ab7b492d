// Package enforcer turns a Request into a Decision. Every door adapts its protocol to these two
// types, so a policy gives the same verdicts through all of them.
package enforcer

import (
	"net/http"
	"net/netip"

	"github.com/headgate-dev/headgate/internal/enforcer/match"
)

// Door is the way a request came in, which decides what a limit can do with it.
type Door uint8

// The doors. DoorProxy serves Proxy policies and the others serve Check policies.
const (
	DoorProxy Door = iota
	DoorCheckAPI
	DoorForwardAuth
	DoorExtAuthz
	DoorRLS
	doorCount
)

// String returns the door's name in metrics and logs.
func (d Door) String() string {
	return [doorCount]string{"proxy", "check", "forward_auth", "ext_authz", "rls"}[d]
}

func (d Door) seesResponse() bool { return d == DoorProxy || d == DoorCheckAPI }

// Request is what a door knows of a request. Any field but Door and Target may be empty.
// The engine normalises the values, and keeps none of them after Decide returns.
type Request struct {
	Door Door
	// Target is "<namespace>/<name>".
	Target string
	// Section is the name of the target's port. Only the proxy knows it.
	Section string
	// Peer is the address that the proxy, gateway or application got the request from. If a
	// policy trusts it, the policy's client IP header is read to find the client behind it.
	Peer   netip.Addr
	Method string
	Host   string
	// URI is the path and query as they were sent, not decoded.
	URI string
	// Header has canonical names.
	Header     http.Header
	Attributes []Attribute
	// Cost, if HasCost, replaces the policy's costs in every limit but Concurrency. It lies
	// between 0, which asks whether anything is left and takes nothing, and wire.MaxFigure.
	Cost    int64
	HasCost bool
}

// Attribute is a value that an application or an RLS descriptor gave.
type Attribute = match.Attribute
