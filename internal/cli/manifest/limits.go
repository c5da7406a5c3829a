package manifest

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxFileSize = 32 << 20
	// A parsed value takes far more memory than its text, so size alone is no bound.
	maxValues    = 2_000_000
	maxDocuments = 100_000
	// What the aliases of one file may expand to.
	maxAliasValues = 100_000
	maxAliasBytes  = maxFileSize
)

var (
	errFileSize = fmt.Errorf("over the manifest file size limit of %d MiB; split the file", maxFileSize>>20)
	errAliases  = fmt.Errorf("over the YAML alias limit: the aliases of one file may expand to %d values and %d MiB", maxAliasValues, maxAliasBytes>>20)
	errNotText  = errors.New("holds NUL bytes, so it is neither UTF-8 nor UTF-16 with a byte order mark; save it as UTF-8")
)

// tooDense names the limit that content is past, if any. It counts the marks that can start a value, and so errs high.
func tooDense(content string) error {
	if strings.Count(content, "\n---") > maxDocuments {
		return fmt.Errorf("over the limit of %d documents in a manifest file; split the file", maxDocuments)
	}
	values := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		values += strings.Count(content, mark)
	}
	if values > maxValues {
		return fmt.Errorf("over the limit of %d lines and list items in a manifest file; split the file", maxValues)
	}
	return nil
}

func readLimited(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errFileSize
	}
	return data, err
}

// Files that were joined with cat have a byte order mark at the start of a line.
var lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

func readText(r io.Reader) (string, error) {
	data, err := readLimited(r)
	if err != nil {
		return "", err
	}
	content, _, err := transform.String(unicode.BOMOverride(unicode.UTF8.NewDecoder()), string(data))
	if err != nil {
		return "", err
	}
	if strings.ContainsRune(content, 0) {
		return "", errNotText
	}
	return lineEnds.Replace(content), nil
}

// aliasBudget adds up what a file's aliases expand to, without building it.
type aliasBudget struct{ values, bytes int }

// overspentAt returns the alias that takes the file past the limit, or nil.
func (b *aliasBudget) overspentAt(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		if !b.spend(node.Alias) {
			return node
		}
		return nil
	}
	for _, child := range node.Content {
		if alias := b.overspentAt(child); alias != nil {
			return alias
		}
	}
	return nil
}

// spend stops at the limit, so it also ends on an anchor that holds itself.
func (b *aliasBudget) spend(node *yaml.Node) bool {
	b.values++
	b.bytes += len(node.Value)
	if b.values > maxAliasValues || b.bytes > maxAliasBytes {
		return false
	}
	if node.Kind == yaml.AliasNode {
		return b.spend(node.Alias)
	}
	for _, child := range node.Content {
		if !b.spend(child) {
			return false
		}
	}
	return true
}
