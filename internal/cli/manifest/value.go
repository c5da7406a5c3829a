package manifest

import (
	"iter"
	"maps"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// value is a piece of a document that knows where it was written.
type value struct {
	data any
	// path is its name within its object, as in spec.config.env[0].
	path string
	at   Location

	// node may be nil. Its line numbers count from origin.
	node   *yaml.Node
	origin Location
}

func newValue(data any, node *yaml.Node, origin Location) value {
	v := value{data: data, node: node, origin: origin, at: origin}
	if node != nil {
		v.at = origin.line(node.Line)
	}
	return v
}

func (v value) fields() map[string]any {
	fields, _ := v.data.(map[string]any)
	return fields
}

func (v value) string() string {
	s, _ := v.data.(string)
	return s
}

// get follows keys. What is absent has nil data and its parent's place.
func (v value) get(keys ...string) value {
	for _, key := range keys {
		var written entry
		for e := range v.writtenEntries() {
			if e.key.Value == key {
				written = e
			}
		}
		v = v.child(key, written)
	}
	return v
}

// entries yields a mapping's values in the order of their keys.
func (v value) entries() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		written := map[string]entry{}
		for e := range v.writtenEntries() {
			written[e.key.Value] = e
		}
		for _, key := range slices.Sorted(maps.Keys(v.fields())) {
			if !yield(key, v.child(key, written[key])) {
				return
			}
		}
	}
}

// entry is a key and its value in the text. Of two with one key, the later counts. Merged ones have none.
type entry struct{ key, node *yaml.Node }

func (v value) writtenEntries() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		node := unalias(v.node)
		for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if !yield(entry{node.Content[i], node.Content[i+1]}) {
				return
			}
		}
	}
}

func (v value) child(key string, written entry) value {
	child := value{data: v.fields()[key], path: key, at: v.at, origin: v.origin}
	if v.path != "" {
		child.path = v.path + "." + key
	}
	if written.node != nil {
		child.node, child.at = written.node, v.origin.line(written.key.Line)
	}
	return child
}

func (v value) items() []value {
	list, _ := v.data.([]any)
	node := unalias(v.node)
	items := make([]value, len(list))
	for i, data := range list {
		items[i] = value{data: data, path: v.path + "[" + strconv.Itoa(i) + "]", at: v.at, origin: v.origin}
		if node != nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
			items[i].node, items[i].at = node.Content[i], v.origin.line(node.Content[i].Line)
		}
	}
	return items
}

// written returns a scalar as its author typed it: 4.10, where data has 4.1.
func (v value) written() (string, bool) {
	if node := unalias(v.node); node != nil && node.Kind == yaml.ScalarNode {
		return node.Value, true
	}
	return "", false
}

// repeatedKeys returns each entry whose key the mapping already has.
func (v value) repeatedKeys() (repeated []value) {
	seen := map[string]bool{}
	for e := range v.writtenEntries() {
		if seen[e.key.Value] && e.key.Value != "<<" {
			repeated = append(repeated, v.child(e.key.Value, e))
		}
		seen[e.key.Value] = true
	}
	return repeated
}

func unalias(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// nested returns a mapping whose entries were all taken from v's, and so keep v's lines.
func (v value) nested(entries map[string]any) value {
	outer := value{data: entries, at: v.at, origin: v.origin}
	if v.node != nil {
		outer.node = &yaml.Node{Kind: yaml.MappingNode}
		for key := range entries {
			outer.node.Content = append(outer.node.Content, &yaml.Node{Value: key, Line: v.at.Line - v.origin.Line + 1}, v.node)
		}
	}
	return outer
}
