package budget

// Direction is the way in which an HTTP/2 window lets data flow.
type Direction int

// The directions have separate allowances, so that idle connections do not slow responses.
const (
	Upload Direction = iota
	Download
)

// An account's large windows of one direction may take this part of what is free. They only make
// transfers faster, and have to leave room for thousands of streams with small ones.
const windowsPart = 6

// Widen claims bytes for a large window, if the account holds no more than is free.
// The claim is only to be released.
func (a *Account) Widen(direction Direction, bytes int64) (Claim, bool) {
	if a == nil {
		return Claim{}, true
	}
	free := a.budget.size - a.budget.used.Load()
	if a.windows[direction].Add(bytes) > free/windowsPart || !a.try(bytes, 1) {
		a.windows[direction].Add(-bytes)
		return Claim{}, false
	}
	return Claim{account: a, bytes: bytes, windows: &a.windows[direction]}, true
}
