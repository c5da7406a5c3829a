package verdict

import (
	"slices"

	"github.com/subgate/subgate/pkg/checks"
)

// ExistedBefore reports whether a fault was there before a change. One fault hides the next, so one that shows only
// once the change has repaired another counts as old too.
func ExistedBefore(f checks.Finding, before, after []checks.Finding) bool {
	// An incomplete judgement of the old state cannot show that the fault is new.
	return slices.ContainsFunc(before, func(old checks.Finding) bool { return old.SameFault(f) || old.Code == checks.CheckIncomplete }) || Repairs(before, after)
}

// Repairs reports whether a change ends some kind of stall.
func Repairs(before, after []checks.Finding) bool {
	return slices.ContainsFunc(before, func(old checks.Finding) bool {
		return old.Class.AtLeast(checks.Waiting) && !slices.ContainsFunc(after, func(now checks.Finding) bool { return now.Code == old.Code })
	})
}
