package export

import (
	"reflect"
	"slices"
)

// Op is a kind of Test.
type Op uint8

// The kinds of Test.
const (
	OpAnd Op = iota
	OpOr
	OpNot
	OpLeaf
)

// Test is a condition on a request. The functions that build one keep it simple: an And or an Or has
// two parts or more, and none of its own kind. Only a whole test can be Always or Never.
type Test[T any] struct {
	Op    Op
	Parts []Test[T]
	Leaf  T
}

// Leaf is a test that the vendor makes in one step.
func Leaf[T any](leaf T) Test[T] { return Test[T]{Op: OpLeaf, Leaf: leaf} }

// And passes if all parts do, and so always if there are none.
func And[T any](parts ...Test[T]) Test[T] { return join(OpAnd, parts) }

// Or passes if any part does, and so never if there are none.
func Or[T any](parts ...Test[T]) Test[T] { return join(OpOr, parts) }

// Always reports whether every request passes.
func (t Test[T]) Always() bool { return t.Op == OpAnd && len(t.Parts) == 0 }

// Never reports whether no request passes.
func (t Test[T]) Never() bool { return t.Op == OpOr && len(t.Parts) == 0 }

func not[T any](t Test[T]) Test[T] {
	switch {
	case t.Always():
		return Or[T]()
	case t.Never():
		return And[T]()
	}
	return Test[T]{Op: OpNot, Parts: []Test[T]{t}}
}

func join[T any](op Op, parts []Test[T]) Test[T] {
	joined := Test[T]{Op: op}
	for _, part := range parts {
		own := []Test[T]{part}
		if part.Op == op {
			own = part.Parts
		} else if part.Always() || part.Never() {
			return part
		}
		for _, next := range own {
			if !slices.ContainsFunc(joined.Parts, func(t Test[T]) bool { return reflect.DeepEqual(t, next) }) {
				joined.Parts = append(joined.Parts, next)
			}
		}
	}
	if len(joined.Parts) == 1 {
		return joined.Parts[0]
	}
	return joined
}
