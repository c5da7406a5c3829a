package resolver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"

	"github.com/subgate/subgate/internal/olm/catalog"
)

// packageEntries is one package of one catalog.
type packageEntries struct {
	packageKey
	entries []*cache.Entry
	// channels are in OLM's order of preference: the default, then by name.
	channels []channel
	// regular is false if OLM may raise an error over some entry, or order them in a way of its own.
	regular bool
}

type channel struct {
	name      string
	isDefault bool
	entries   []*cache.Entry
	// order runs from the head down, without the entries that are skipped or off the chain.
	order []*cache.Entry
}

type packageKey struct {
	index *catalog.Index
	pkg   string
}

func newPackageEntries(key packageKey) *packageEntries {
	s := &packageEntries{packageKey: key, entries: key.index.Entries(key.pkg), regular: true}
	for rest := s.entries; len(rest) > 0; {
		c := channel{name: rest[0].Channel(), isDefault: rest[0].SourceInfo.DefaultChannel}
		n := slices.IndexFunc(rest, func(e *cache.Entry) bool { return e.Channel() != c.name })
		if n < 0 {
			n = len(rest)
		}
		c.entries, rest = rest[:n], rest[n:]
		var ok bool
		c.order, ok = chain(c.entries)
		if !ok {
			c.order, s.regular = c.entries, false
		}
		s.channels = append(s.channels, c)
	}
	slices.SortStableFunc(s.channels, func(a, b channel) int { return trueFirst(a.isDefault, b.isDefault) })
	return s
}

// chain orders a channel as OLM does, and reports whether it is well formed.
func chain(entries []*cache.Entry) ([]*cache.Entry, bool) {
	byName := make(map[string]*cache.Entry, len(entries))
	replaced, skipped := make(map[string]bool, len(entries)), map[string]bool{}
	for _, e := range entries {
		// OLM joins these into an identifier with slashes, and takes an empty channel to mean any.
		if byName[e.Name] != nil || e.Channel() == "" || strings.Contains(e.Name, "/") || strings.Contains(e.Channel(), "/") {
			return nil, false
		}
		byName[e.Name], replaced[e.Replaces] = e, true
		for _, skip := range e.Skips {
			skipped[skip] = true
		}
	}
	var heads, order []*cache.Entry
	for _, e := range entries {
		if !replaced[e.Name] && !skipped[e.Name] {
			heads = append(heads, e)
		}
	}
	if len(heads) != 1 {
		return nil, false
	}
	for e, steps := heads[0], 0; e != nil; e, steps = byName[e.Replaces], steps+1 {
		if steps == len(entries) {
			return nil, false
		}
		if !skipped[e.Name] {
			order = append(order, e)
		}
	}
	return order, true
}

// channelOrder compares the channels of two entries as OLM does when it looks for a dependency in one catalog.
func channelOrder(a, b *cache.Entry) int {
	return cmp.Or(
		trueFirst(a.SourceInfo.DefaultChannel, b.SourceInfo.DefaultChannel),
		strings.Compare(a.Package(), b.Package()),
		strings.Compare(a.Channel(), b.Channel()),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
