package report

import (
	"slices"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// In a repository one fault may reach many targets. All formats but JSON and JUnit give it once.

const maxNamed = 10

// fault is a finding of the first result that has it, with the later ones that do.
type fault struct {
	Finding
	others []*Result
	// places are where the others have it, if that is somewhere else.
	places []manifest.Location
}

// reach names the other results, or is empty.
func (f *fault) reach() string {
	var titles []string
	for _, other := range f.others {
		titles = append(titles, other.title())
	}
	return text.List(titles, maxNamed)
}

// faults returns for each result the findings that no earlier one has.
func (r *Run) faults() [][]*fault {
	type identity struct {
		code                 checks.Code
		class                checks.Class
		summary, fix, waiver string
		fails                bool
	}
	all, seen := make([][]*fault, len(r.Results)), map[identity]*fault{}
	first := map[*fault]manifest.Location{}
	for i := range r.Results {
		result := &r.Results[i]
		for _, f := range result.Findings {
			id, at := identity{f.Code, f.Class, f.Summary, f.Fix, result.Waiver, f.Fails}, result.locate(f)
			known := seen[id]
			if known == nil || result.Target == "" {
				seen[id] = &fault{Finding: f}
				all[i], first[seen[id]] = append(all[i], seen[id]), at
				continue
			}
			known.others = append(known.others, result)
			if at != first[known] && at.File != "" && !slices.Contains(known.places, at) {
				known.places = append(known.places, at)
			}
		}
	}
	return all
}

// unreadableLines gives each fault once, with the other targets that have it.
func (r *Run) unreadableLines() (lines []string) {
	type identity struct {
		manifest.Location
		message string
		fails   bool
	}
	identityOf := func(u Unreadable) identity { return identity{u.place(), u.Message, u.Fails} }
	var first []Unreadable
	targets := map[identity][]string{}
	for _, u := range r.Unreadable {
		id := identityOf(u)
		if targets[id] == nil {
			first = append(first, u)
		}
		if !slices.Contains(targets[id], u.Target) {
			targets[id] = append(targets[id], u.Target)
		}
	}
	for _, u := range first {
		line := u.String()
		if others := targets[identityOf(u)][1:]; len(others) > 0 {
			line += " (also in " + text.List(others, maxNamed) + ")"
		}
		if !u.Fails {
			line += " (in the baseline)"
		}
		lines = append(lines, line)
	}
	return lines
}
