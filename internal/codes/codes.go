// Package codes is the one table of finding codes. Their constants, their docs and the GatePolicy's schema are generated from it.
package codes

import "slices"

// Row is all that is known of a code, apart from the check that finds it.
type Row struct {
	Code string
	// Class is the class, or the classes and when each holds.
	Class, When, Fix string
	// Field is the field of a Subscription's spec in which the fault lies, if there is one.
	Field  string
	Traits Trait
}

// Trait is something that holds for every finding of a code.
type Trait uint

const (
	// InAnotherObject faults may be repaired by the same commit that brings the Subscription.
	InAnotherObject Trait = 1 << iota
	// InAnotherObjectWhileWaiting is that for the Waiting class only.
	InAnotherObjectWhileWaiting
	// IndependentOfContent faults are confirmed without listing a catalog, which takes seconds.
	IndependentOfContent
	// Unwatched faults can end with no event that the gate watches, such as a push to a registry.
	Unwatched
	// WordingVaries from moment to moment while the cause stays the same.
	WordingVaries
	// AboutCatalogState says why a catalog's content is not known.
	AboutCatalogState
	// Refusal says why OLM's resolver finds no solution.
	Refusal
	// AboutImage says why an image cannot be had.
	AboutImage
	// Outage says that an install has come to a stop. Any request may be its repair, so none is denied over it.
	Outage
)

// Of returns a code's row. An unknown code has an empty one.
func Of[C ~string](code C) Row {
	if i := slices.IndexFunc(Table, func(r Row) bool { return r.Code == string(code) }); i >= 0 {
		return Table[i]
	}
	return Row{}
}

// Is reports whether the code has the trait.
func (r Row) Is(trait Trait) bool { return r.Traits&trait != 0 }

// With returns the codes that have the trait.
func With(trait Trait) (found []string) {
	for _, row := range Table {
		if row.Is(trait) {
			found = append(found, row.Code)
		}
	}
	return found
}
