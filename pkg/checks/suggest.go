package checks

import (
	"fmt"
	"strconv"

	"github.com/subgate/subgate/internal/text"
)

// suggesting returns a finding about a name that does not exist, with those that do, nearest first.
func suggesting(code Code, summary, wanted string, existing []string) Finding {
	const inFix, inDetail = 3, 30
	f := Finding{Code: code, Summary: summary}
	nearest, likely := text.Nearest(wanted, existing)
	switch {
	case len(nearest) == 0:
		f.Fix = "the catalog lists nothing"
		return f
	case !likely:
		f.Fix = "it has " + text.List(nearest, inFix)
	case len(nearest) == 1:
		f.Fix = fmt.Sprintf("did you mean %q?", nearest[0])
	default:
		f.Fix = fmt.Sprintf("did you mean %q? (also: %s)", nearest[0], text.List(nearest[1:], inFix))
	}
	if len(nearest) > inFix+1 {
		f.Detail = "Nearest first: " + text.List(nearest, inDetail) + "."
	}
	return f
}

func quoted(names []string) []string {
	out := make([]string, len(names))
	for i, name := range names {
		out[i] = strconv.Quote(name)
	}
	return out
}
