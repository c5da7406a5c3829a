package manifest

import (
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

func (v value) keys() []string { return slices.Sorted(maps.Keys(v.fields())) }

func (v value) string() string {
	s, _ := v.data.(string)
	return s
}

// get follows keys. What is absent has nil data and its parent's place.
func (v value) get(keys ...string) value {
	for _, key := range keys {
		child := value{data: v.fields()[key], path: key, at: v.at, origin: v.origin}
		if v.path != "" {
			child.path = v.path + "." + key
		}
		if keyNode, node := lookUp(v.node, key); node != nil {
			child.node, child.at = node, v.origin.line(keyNode.Line)
		}
		v = child
	}
	return v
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

// repeatedKeys returns the keys that the mapping has twice, each at the place that counts.
func (v value) repeatedKeys() []value {
	node := unalias(v.node)
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	var repeated []value
	count := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i].Value
		if count[key]++; count[key] == 2 && key != "<<" {
			repeated = append(repeated, v.get(key))
		}
	}
	return repeated
}

// lookUp finds the last entry with that key, as the last one wins. Merged entries are not searched.
func lookUp(mapping *yaml.Node, key string) (keyNode, node *yaml.Node) {
	if mapping = unalias(mapping); mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil, nil
	}
	for i := len(mapping.Content) - 2; i >= 0; i -= 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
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
