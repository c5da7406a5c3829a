package verdict

import (
	"slices"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

// Age says whether a change brings a fault.
type Age uint8

const (
	// CannotTell means that the state before the change lacked a fact that would have shown the fault.
	CannotTell Age = iota
	// Old faults were there before.
	Old
	// New faults are proven to come with the change.
	New
)

// Change holds the judgements of a subject before and after a change.
type Change struct {
	Before, After []checks.Finding
	// FactsBefore are those that Before came from.
	FactsBefore *facts.Snapshot
}

// AgeOf sorts one of the findings after the change. One fault hides the next, so one that shows only once the change has repaired another is old.
func (c Change) AgeOf(f checks.Finding) Age {
	switch {
	case c.Repairs() || slices.ContainsFunc(c.Before, func(old checks.Finding) bool {
		return old.SameFault(f) && (old.Class != checks.Unverified || f.Class == checks.Unverified)
	}):
		return Old
	case checks.Undecided(f, c.FactsBefore, c.Before):
		return CannotTell
	}
	return New
}

// Repairs reports whether the change ends some kind of stall.
func (c Change) Repairs() bool {
	return slices.ContainsFunc(c.Before, func(old checks.Finding) bool {
		return old.Class.AtLeast(checks.Waiting) && !slices.ContainsFunc(c.After, func(now checks.Finding) bool { return now.Code == old.Code })
	})
}
