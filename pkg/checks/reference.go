package checks

import "github.com/subgate/subgate/internal/codes"

// Code names a kind of finding. Codes are stable across releases.
type Code string

// Description documents one code.
type Description struct {
	Code Code
	// Class is the class, or the classes and when each holds.
	Class string
	When  string
	Fix   string
}

// Describe returns every code's documentation, in the order in which OLM would meet the faults.
func Describe() []Description {
	descriptions := make([]Description, len(codes.Table))
	for i, row := range codes.Table {
		descriptions[i] = Description{Code(row.Code), row.Class, row.When, row.Fix}
	}
	return descriptions
}
