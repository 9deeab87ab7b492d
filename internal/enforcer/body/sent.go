package body

import (
	"errors"
	"net/http"
)

// Sent is what a door has of a request's body. The zero Sent is a request without one.
type Sent struct {
	Data  []byte
	State State
}

// State says how much of a body a door has.
type State uint8

// The states.
const (
	// Whole: Data is all of it, or more than any policy reads.
	Whole State = iota
	// Unread: the door reads it if it is asked to.
	Unread
	// Unseen: the door cannot read it.
	Unseen
	// Overflowed: it is more than the gateway can hold.
	Overflowed
)

// Why a body that may be fine has given no value.
var (
	ErrUnread = errors.New("the body has not been read yet")
	ErrUnseen = errors.New("the request came without its body")
	// ErrOverflowed is for a body of Overflowed.
	ErrOverflowed = &Fault{Status: http.StatusRequestEntityTooLarge, Message: "the body is larger than the gateway holds for the rate limiter"}
)
