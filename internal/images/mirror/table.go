// Package mirror works out where a node looks for an image, by the rules of containers/image and OpenShift.
package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
)

// Rule is one entry of a mirror set or of the GatePolicy.
type Rule struct {
	Source  string
	Mirrors []string
	// Digests and Tags say which references the mirrors serve.
	Digests, Tags      bool
	NeverContactSource bool
	// Declared marks a rule from the GatePolicy, whose nodes may run containerd rather than CRI-O.
	Declared bool
}

// Table is the merger of many rules. The zero value has none.
type Table struct {
	// Longest source first.
	entries []entry
}

type entry struct {
	source            string
	digests, tags     []string
	blocked, declared bool
}

// NewTable merges the rules by source.
func NewTable(rules []Rule) Table {
	bySource := map[string][]Rule{}
	for _, rule := range rules {
		// OpenShift drops a rule that mirrors nothing, and its NeverContactSource with it.
		if rule.Source != "" && slices.ContainsFunc(rule.Mirrors, func(m string) bool { return m != rule.Source }) {
			bySource[rule.Source] = append(bySource[rule.Source], rule)
		}
	}
	var table Table
	for _, source := range slices.SortedFunc(maps.Keys(bySource), longestFirst) {
		e := entry{source: source}
		var digests, tags [][]string
		for _, rule := range bySource[source] {
			e.blocked = e.blocked || rule.NeverContactSource
			e.declared = e.declared || rule.Declared
			if rule.Digests {
				digests = append(digests, rule.Mirrors)
			}
			if rule.Tags {
				tags = append(tags, rule.Mirrors)
			}
		}
		e.digests, e.tags = merge(digests), merge(tags)
		table.entries = append(table.entries, e)
	}
	return table
}

func longestFirst(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), strings.Compare(a, b)) }

// Route is where a node looks for one image.
type Route struct {
	// Endpoints are tried in order. There are none when the source is forbidden and no mirror applies.
	Endpoints []reference.Named
	// DigestOnly is set for a tag whose source has mirrors for digests alone.
	DigestOnly bool
	// Declared is set when the mirrors come from the GatePolicy.
	Declared bool
}

// Route returns the endpoints for a normalised reference that has a tag or a digest, but not both.
func (t Table) Route(ref reference.Named) (Route, error) {
	name := ref.String()
	for _, e := range t.entries {
		if matched := matchPrefix(name, e.source); matched >= 0 {
			return e.route(ref, name[matched:])
		}
	}
	return Route{Endpoints: []reference.Named{ref}}, nil
}

func (e entry) route(ref reference.Named, rest string) (Route, error) {
	route := Route{Declared: e.declared}
	mirrors := e.digests
	if _, digested := ref.(reference.Digested); !digested {
		mirrors = e.tags
		route.DigestOnly = len(e.tags) == 0 && len(e.digests) > 0
	}
	sourceTried := false
	for _, location := range mirrors {
		if location == e.source {
			sourceTried = true
			if e.blocked {
				continue
			}
		}
		rewritten, err := reference.ParseNamed(location + rest)
		if err != nil {
			return Route{}, fmt.Errorf("mirror %s of %s does not give a valid reference", location, e.source)
		}
		route.Endpoints = append(route.Endpoints, rewritten)
	}
	if !e.blocked && !sourceTried {
		route.Endpoints = append(route.Endpoints, ref)
	}
	return route, nil
}

// matchPrefix returns how much of the reference the source covers, or -1.
func matchPrefix(ref, source string) int {
	end := len(source)
	if strings.HasPrefix(source, "*.") {
		host, _, _ := strings.Cut(ref, "/")
		at := strings.Index(host, source[1:])
		if at < 0 {
			return -1
		}
		end = at + len(source) - 1
	} else if !strings.HasPrefix(ref, source) {
		return -1
	}
	if end < len(ref) && !strings.ContainsRune("/:@", rune(ref[end])) {
		return -1
	}
	return end
}

// merge returns one order that agrees with every list. Where the lists conflict or leave a choice, the name decides.
func merge(lists [][]string) []string {
	after := map[string][]string{}
	for _, list := range lists {
		for i, location := range list {
			after[location] = append(after[location], list[max(i-1, 0):i]...)
		}
	}
	waiting := slices.Sorted(maps.Keys(after))
	var merged []string
	for len(waiting) > 0 {
		next := max(0, slices.IndexFunc(waiting, func(location string) bool {
			return !slices.ContainsFunc(after[location], func(earlier string) bool {
				_, waits := after[earlier]
				return waits && earlier != location
			})
		}))
		merged = append(merged, waiting[next])
		delete(after, waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
	return merged
}
