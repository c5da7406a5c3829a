// Package facts holds what the engine gathers and the checks read. Its values are shared with caches: never change one.
package facts

// State says whether a fact was established. The zero value proves nothing.
type State uint8

// The states of a fact.
const (
	Unknown State = iota
	Present
	Absent
)

// Fact is something that may be present, absent or unknown.
type Fact[T any] struct {
	State State
	Value T
	// Why explains an Unknown, and may explain an Absent. It is empty when the fact was not needed.
	Why string
}

// TimeRanOut is the Why of a fact that the deadline cut off.
const TimeRanOut = "time ran out"

// Known returns a present fact.
func Known[T any](value T) Fact[T] { return Fact[T]{State: Present, Value: value} }

// Missing returns a fact that is proven absent.
func Missing[T any]() Fact[T] { return Fact[T]{State: Absent} }

// Get returns the value and whether it is present.
func (f Fact[T]) Get() (T, bool) { return f.Value, f.State == Present }
