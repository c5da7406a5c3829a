// Package text makes words from users, catalogs and registries safe and short enough to show.
package text

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Line returns s as one printable line: white space is folded, and whatever a terminal could act on is replaced.
func Line(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, strings.Join(strings.Fields(s), " "))
}

// Truncate cuts s to at most limit runes and marks the cut.
func Truncate(s string, limit int) string {
	if utf8.RuneCountInString(s) <= limit {
		return s
	}
	const mark = "..."
	runes := []rune(s)
	if limit <= len(mark) {
		return string(runes[:max(limit, 0)])
	}
	return string(runes[:limit-len(mark)]) + mark
}

// List joins the first limit items and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

// Edit distance is quadratic, and no real name is longer than this.
const maxCompared = 253

// Nearest sorts the candidates by likeness to name. It reports whether the first is close enough to be what was meant.
func Nearest(name string, candidates []string) (sorted []string, likely bool) {
	fold := func(s string) string { return strings.ToLower(Truncate(s, maxCompared)) }
	name = fold(name)
	typos := max(1, min(3, len(name)/3))

	distance := make(map[string]int, len(candidates))
	for _, candidate := range candidates {
		folded := fold(candidate)
		d := levenshtein.ComputeDistance(name, folded)
		if d == 2 && sameLetters(name, folded) {
			d = 1
		}
		// People leave out or add a suffix such as "-operator" as often as they mistype.
		if min(len(name), len(folded)) >= 3 && (strings.Contains(folded, name) || strings.Contains(name, folded)) {
			d = min(d, typos)
		}
		distance[candidate] = d
	}
	sorted = slices.Clone(candidates)
	slices.SortFunc(sorted, func(a, b string) int {
		return cmp.Or(cmp.Compare(distance[a], distance[b]), strings.Compare(a, b))
	})
	sorted = slices.Compact(sorted)
	return sorted, len(sorted) > 0 && distance[sorted[0]] <= typos
}

// sameLetters recognises a swap, which is one slip of the fingers but two edits.
func sameLetters(a, b string) bool {
	return bytes.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}
