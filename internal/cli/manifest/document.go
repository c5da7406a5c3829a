package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/text"
)

var (
	separator    = regexp.MustCompile(`(?m)^---(?:[ \t]|$)`)
	onlyPreamble = regexp.MustCompile(`\A(?:(?:%.*|[ \t]*(?:#.*)?)(?:\n|\z))*\z`)
	manifestKey  = regexp.MustCompile(`\bapiVersion"?\s*:`)
	parserError  = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// Escaped slashes and surrogates, which the YAML parser refuses.
	jsonOnlyEscape = regexp.MustCompile(`(\\\\)|\\(/|u[dD][89a-fA-F])`)
	// Go and Jinja templates, and the variables of envsubst and Flux.
	template = regexp.MustCompile(`\{\{.*?\}\}|\{\{|\{%.*?%\}|\$\{[^}]*\}|` + Unknown)
)

// Unknown stands for a value that only a cluster can fill in. It is valid as a name, and as plain YAML.
const Unknown = "only-the-cluster-knows"

const renderFirst = "render it first (helm template, envsubst, flux build) and pipe the result to -f -"

// document is one YAML document or JSON value, or the reason that it could not be parsed.
type document struct {
	value
	fault     *Remark
	overLimit bool
}

// documents splits content as kubectl does, so that one bad document does not hide the others.
func documents(start Location, content string) iter.Seq[document] {
	return func(yield func(document) bool) {
		if err := tooDense(content); err != nil {
			yield(document{fault: &Remark{Location{File: start.File}, err.Error()}, overLimit: true})
			return
		}
		if docs, ok := jsonDocuments(start, content); ok {
			for _, doc := range docs {
				if !yield(doc) {
					return
				}
			}
			return
		}
		// kubectl takes this for a separator and a comment, although YAML does not.
		content := strings.ReplaceAll("\n"+content, "\n---#", "\n--- #")[1:]
		var budget aliasBudget
		at, from := start, 0
		for _, next := range append(separator.FindAllStringIndex(content, -1), []int{len(content)}) {
			chunk := content[from:next[0]]
			if !onlyPreamble.MatchString(chunk) {
				if doc := yamlDocument(at, chunk, &budget); !yield(doc) || doc.overLimit {
					return
				}
			}
			at = at.line(strings.Count(chunk, "\n") + 1)
			from = next[0]
		}
	}
}

// jsonDocuments reads a run of JSON values. What only starts like JSON may still be YAML.
func jsonDocuments(at Location, content string) ([]document, bool) {
	if trimmed := strings.TrimSpace(content); !strings.HasPrefix(trimmed, "{") && !strings.HasPrefix(trimmed, "[") {
		return nil, false
	}
	var docs []document
	decoder := json.NewDecoder(strings.NewReader(content))
	for counted := 0; ; {
		var raw json.RawMessage
		var data any
		err := decoder.Decode(&raw)
		if errors.Is(err, io.EOF) {
			return docs, true
		}
		if err != nil || kjson.Unmarshal(raw, &data) != nil {
			return nil, false
		}
		begin := int(decoder.InputOffset()) - len(raw)
		at = at.line(strings.Count(content[counted:begin], "\n") + 1)
		counted = begin
		// The nodes only give line numbers, so JSON that is not also YAML does without.
		node, _ := parseNode(jsonOnlyEscape.ReplaceAllString(string(raw), "$1$2"))
		docs = append(docs, document{value: newValue(data, node, at)})
	}
}

// yamlDocument parses twice: for lines and aliases, then for the values that kubectl's YAML 1.1 parser would send.
func yamlDocument(at Location, chunk string, budget *aliasBudget) document {
	node, err := parseNode(chunk)
	if err != nil {
		return syntaxFault(at, chunk, err)
	}
	if node == nil {
		return document{}
	}
	if alias := budget.overspentAt(node); alias != nil {
		return document{fault: &Remark{at.line(alias.Line), errAliases.Error()}, overLimit: true}
	}
	var data any
	raw, err := kyaml.YAMLToJSON([]byte(chunk))
	if err == nil {
		err = kjson.Unmarshal(raw, &data)
	}
	switch {
	case err == nil:
		return document{value: newValue(data, node, at)}
	case strings.Contains(err.Error(), "excessive aliasing"):
		return document{fault: &Remark{at, "over the YAML alias limit of kubectl's parser: nearly all of the document comes from aliases"}, overLimit: true}
	default:
		return syntaxFault(at, chunk, err)
	}
}

func parseNode(chunk string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(chunk))
	var root, rest yaml.Node
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// Whatever follows the document would otherwise be dropped without a word.
	if err := decoder.Decode(&rest); err == nil {
		return nil, fmt.Errorf("yaml: line %d: a second document must start with --- on a line of its own", rest.Line)
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return root.Content[0], nil
}

// syntaxFault prefers to blame a template, since the parser's own complaint about one helps nobody.
func syntaxFault(at Location, chunk string, err error) document {
	for i, line := range strings.Split(chunk, "\n") {
		if strings.HasPrefix(line, "<<<<<<< ") {
			return document{fault: &Remark{at.line(i + 1), "unresolved merge conflict"}}
		}
		if found := bareTemplate(line); found != "" {
			return document{fault: &Remark{at.line(i + 1), fmt.Sprintf("unrendered template %s; %s", text.Truncate(found, 60), renderFirst)}}
		}
	}
	message := err.Error()
	if match := parserError.FindStringSubmatch(message); match != nil {
		message = message[len(match[0]):]
		if line, err := strconv.Atoi(match[1]); err == nil {
			at = at.line(line)
		}
	}
	message = text.Truncate(message, 200)
	for _, slip := range usualSlips {
		if slip.sign.MatchString(chunk) {
			message += " (" + slip.hint + ")"
			break
		}
	}
	return document{fault: &Remark{at, "not valid YAML or JSON: " + message}}
}

// usualSlips explain the parser's vaguer complaints. Quoting the line instead could show a secret.
var usualSlips = []struct {
	sign *regexp.Regexp
	hint string
}{
	{regexp.MustCompile("(?m)^```"), "it has a Markdown fence"},
	{regexp.MustCompile(`(?m)^\s*(//|/\*)`), "JSON has no comments"},
	{regexp.MustCompile(`(?m)(^ *|:)\x{a0}`), "it has a no-break space, as text copied from a web page often does"},
	{regexp.MustCompile(`(?m)^ *\t+[^\s"{}\[\]]`), "YAML is indented with spaces, not tabs"},
}

// bareTemplate returns a template action that is neither quoted nor in a comment: only those break the syntax.
func bareTemplate(line string) string {
	span := template.FindStringIndex(line)
	if span == nil || line[span[0]] == '$' || strings.ContainsAny(line[:span[0]], `#"'`) {
		return ""
	}
	return line[span[0]:span[1]]
}

// line returns the place of the nth line of a text that starts at l. A text with no line of its own has none inside it either.
func (l Location) line(n int) Location {
	if l.Line == 0 {
		return l
	}
	return Location{File: l.File, Line: l.Line + n - 1}
}
