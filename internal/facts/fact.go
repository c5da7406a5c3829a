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
	// Gap explains an Unknown. Its Why may also explain an Absent.
	Gap
}

// Known returns a present fact.
func Known[T any](value T) Fact[T] { return Fact[T]{State: Present, Value: value} }

// ProvenAbsent returns an absent fact.
func ProvenAbsent[T any]() Fact[T] { return Fact[T]{State: Absent} }

// Get returns the value and whether it is present.
func (f Fact[T]) Get() (T, bool) { return f.Value, f.State == Present }

// Gap says why a fact is unknown.
type Gap struct {
	Kind GapKind
	// Why is for people. No code branches on it.
	Why string
	// Codes are those of the findings that can account for a GapBlocked.
	Codes []string
}

// GapKind decides whether a gap is reported.
type GapKind uint8

const (
	// GapForgotten is the zero value: no code said why. It is reported as a fault of the gate.
	GapForgotten GapKind = iota
	// GapFailed is a read that gave an error.
	GapFailed
	// GapTimedOut is a read that the deadline cut off.
	GapTimedOut
	// GapBlocked follows from a fault. It is reported only if that fault is not.
	GapBlocked
	// GapSkipped was left out at the user's wish. The command line lists it.
	GapSkipped
	// GapNotNeeded cannot change the answer.
	GapNotNeeded
)

// TimeRanOut is how a deadline is worded.
const TimeRanOut = "time ran out"

// Failed is the gap that an error leaves.
func Failed(why string) Gap { return Gap{Kind: GapFailed, Why: why} }

// TimedOut is the gap that a deadline leaves.
func TimedOut() Gap { return Gap{Kind: GapTimedOut, Why: TimeRanOut} }

// BlockedBy is the gap that a fault with one of these codes leaves.
func BlockedBy(why string, codes ...string) Gap { return Gap{Kind: GapBlocked, Why: why, Codes: codes} }

// Skipped is the gap that the user asked for. what names the checks that go without.
func Skipped(what string) Gap { return Gap{Kind: GapSkipped, Why: what} }

// NotNeeded is the gap of a fact that no check will ask for.
func NotNeeded() Gap { return Gap{Kind: GapNotNeeded} }

// Unreadable reports whether the fact was asked for in vain.
func (g Gap) Unreadable() bool { return g.Kind == GapFailed || g.Kind == GapTimedOut }
