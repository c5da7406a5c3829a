package bundle

import (
	"bytes"
	"encoding/json"
	"regexp"

	yaml "go.yaml.in/yaml/v3"
	k8syaml "k8s.io/apimachinery/pkg/util/yaml"
)

// A parsed node takes a few hundred bytes, so a manifest's size alone does not bound the memory that it needs.
const (
	maxNodes = 200_000
	nodeCost = maxManifestBytes / maxNodes
)

// The parser reads UTF-16 too, hence the NUL.
var anchor = regexp.MustCompile(`&\x00?[\w-]`)

// firstDocument returns a file's first YAML or JSON document as JSON. OLM reads no further either.
func firstDocument(data []byte) (json.RawMessage, error) {
	if len(data) > maxManifestBytes {
		return nil, overLimit("the size of one manifest", maxManifestBytes>>20, " MiB")
	}
	if roughNodes(data) > maxNodes {
		return nil, overLimit("the number of fields in one manifest", maxNodes, "")
	}
	if anchor.Match(data) && !json.Valid(data) {
		var root yaml.Node
		if err := yaml.Unmarshal(data, &root); err != nil {
			return nil, err
		}
		if expandedSize(&root, map[*yaml.Node]int{}) > 2*maxManifestBytes {
			return nil, overLimit("the size of one manifest with its YAML aliases expanded", 2*maxManifestBytes>>20, " MiB")
		}
	}
	const sniffBytes = 30
	var document json.RawMessage
	err := k8syaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), sniffBytes).Decode(&document)
	return document, err
}

var hasContent = regexp.MustCompile(`(?m)^\s*[^\s#-]`)

// hasMoreDocuments reports whether a file has more than one YAML document that is not empty. It decodes none.
func hasMoreDocuments(data []byte) bool {
	documents := 0
	for document := range bytes.SplitSeq(data, []byte("\n---")) {
		if hasContent.Match(document) {
			documents++
		}
	}
	return documents > 1
}

// roughNodes counts the marks that can start a field or an item.
func roughNodes(data []byte) (nodes int) {
	for i, c := range data {
		switch c {
		case ',', '[', '{':
			nodes++
		case ':', '-', '?':
			if i+1 == len(data) || data[i+1] <= ' ' || data[i+1] > '~' {
				nodes++
			}
		}
	}
	return nodes
}

// expandedSize weighs a node with its aliases written out. It stops adding past the limit, so it cannot overflow.
func expandedSize(node *yaml.Node, anchored map[*yaml.Node]int) int {
	if node.Alias != nil {
		return max(nodeCost, anchored[node.Alias])
	}
	size := nodeCost + len(node.Value)
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchored), 4*maxManifestBytes)
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}

// ParseBytes estimates the memory that Parse needs beside the files, which it reads one at a time.
func ParseBytes(files [][]byte) (most int) {
	const copies, bytesPerNode = 8, 400
	for _, data := range files {
		size := len(data)
		if anchor.Match(data) && bytes.Contains(data, []byte("*")) {
			size += maxManifestBytes / 2
		}
		most = max(most, copies*size+bytesPerNode*roughNodes(data))
	}
	return most
}
