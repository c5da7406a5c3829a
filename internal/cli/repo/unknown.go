package repo

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/subgate/subgate/internal/cli/manifest"
)

// openParameters stand for all that a generator would get from a cluster or another service. Each one that is not given is manifest.Unknown.
func openParameters() parameters { return parameters{manifest.Unknown: true} }

func (p parameters) isOpen() bool { return p[manifest.Unknown] != nil }

const (
	// chooseFunction stands in for a condition that cannot be decided.
	chooseFunction = "_choose"
	// maxChoices bounds how many of those one text may have, since every combination is rendered.
	maxChoices = 10
)

// possibleTexts returns each text that a Go template can give, whatever the unknown parameters are.
// A value that comes from one is printed as manifest.Unknown, and a condition on one is taken both ways.
func possibleTexts(t *template.Template, p parameters) (texts []string, err error) {
	rewriter{parameters: p, dotIsTop: true, unknownVariables: map[string]bool{}}.list(t.Root)
	for combination, choices := 0, 0; combination < 1<<choices; combination++ {
		made := 0
		// A list serves if, with and range alike.
		t.Funcs(template.FuncMap{chooseFunction: func() []string {
			taken := combination >> made & 1
			made++
			return slices.Repeat([]string{manifest.Unknown}, taken)
		}})
		var out strings.Builder
		err = t.Execute(&out, map[string]any(p))
		// Argo CD makes no Application where a branch fails.
		if err == nil {
			texts = append(texts, out.String())
		}
		choices = max(choices, made)
		if choices > maxChoices {
			return nil, fmt.Errorf("a template is over the limit of %d conditions on values that only a cluster can fill in", maxChoices)
		}
	}
	if len(texts) == 0 {
		return nil, err
	}
	return texts, nil
}

var yamlKey = regexp.MustCompile(`^[ -]*[\w./-]+: `)

// commonText returns what holds for all the texts. If they are YAML that differs only in some keys' values, those are unknown. Otherwise all of it is.
func commonText(texts []string) string {
	common := strings.Split(texts[0], "\n")
	for _, text := range texts[1:] {
		lines := strings.Split(text, "\n")
		if len(lines) != len(common) {
			return manifest.Unknown
		}
		for i, line := range lines {
			switch key := yamlKey.FindString(line); {
			case line == common[i]:
			case key != "" && key == yamlKey.FindString(common[i]):
				common[i] = key + manifest.Unknown
			default:
				return manifest.Unknown
			}
		}
	}
	return strings.Join(common, "\n")
}

// doubt says how much of an expression's value is unknown.
type doubt int

const (
	known doubt = iota
	// partlyUnknown is a value that is given, but has manifest.Unknown in it.
	partlyUnknown
	unknown
)

// rewriter changes a parsed template so that it computes nothing from an unknown value.
type rewriter struct {
	parameters parameters
	// Inside with and range, the dot is no longer the parameters, and is as doubtful as dot says.
	dotIsTop         bool
	dot              doubt
	unknownVariables map[string]bool
}

func (r rewriter) list(list *parse.ListNode) {
	if list == nil {
		return
	}
	for i, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			r.action(node.Pipe)
		case *parse.IfNode:
			r.branch(&node.BranchNode)
		case *parse.WithNode:
			r.branch(&node.BranchNode)
		case *parse.RangeNode:
			r.branch(&node.BranchNode)
		case *parse.TemplateNode:
			if node.Pipe != nil && r.doubtOf(node.Pipe) != known {
				list.Nodes[i] = &parse.TextNode{NodeType: parse.NodeText, Text: []byte(manifest.Unknown)}
			}
		}
	}
}

// action keeps the commands that only print a doubtful value, and puts manifest.Unknown in place of any other's result.
func (r rewriter) action(pipe *parse.PipeNode) {
	var kept []*parse.CommandNode
	piped := known
	for _, command := range pipe.Cmds {
		own := r.doubtOf(command)
		piped = max(piped, own)
		if piped == known || (own != unknown && onlyPrints(command)) {
			kept = append(kept, command)
		} else {
			kept = commandOf(&parse.StringNode{NodeType: parse.NodeString, Quoted: strconv.Quote(manifest.Unknown), Text: manifest.Unknown})
		}
	}
	pipe.Cmds = kept
	if piped != known {
		r.markVariables(pipe)
	}
}

func (r rewriter) branch(branch *parse.BranchNode) {
	inner, subject := r, known
	if r.doubtOf(branch.Pipe) != known {
		subject, branch.Pipe.Cmds = unknown, commandOf(parse.NewIdentifier(chooseFunction))
		r.markVariables(branch.Pipe)
	}
	if branch.NodeType != parse.NodeIf {
		inner.dotIsTop, inner.dot = false, subject
	}
	inner.list(branch.List)
	r.list(branch.ElseList)
}

func (r rewriter) markVariables(pipe *parse.PipeNode) {
	for _, variable := range pipe.Decl {
		r.unknownVariables[variable.Ident[0]] = true
	}
}

func commandOf(node parse.Node) []*parse.CommandNode {
	return []*parse.CommandNode{{NodeType: parse.NodeCommand, Args: []parse.Node{node}}}
}

func onlyPrints(command *parse.CommandNode) bool {
	function, calls := command.Args[0].(*parse.IdentifierNode)
	return !calls || slices.Contains([]string{"toYaml", "toJson", "quote", "indent", "nindent"}, function.Ident)
}

// doubtOf looks at an expression, or at what index would find under the given keys of it.
func (r rewriter) doubtOf(node parse.Node, keys ...string) (worst doubt) {
	switch node := node.(type) {
	case *parse.DotNode:
		return r.doubtUnderDot(keys)
	case *parse.FieldNode:
		return r.doubtUnderDot(slices.Concat(node.Ident, keys))
	case *parse.VariableNode:
		if node.Ident[0] == "$" {
			return r.parameters.doubtAt(slices.Concat(node.Ident[1:], keys))
		} else if r.unknownVariables[node.Ident[0]] {
			return unknown
		}
	case *parse.ChainNode:
		return r.doubtOf(node.Node)
	case *parse.PipeNode:
		if slices.ContainsFunc(node.Cmds, func(command *parse.CommandNode) bool { return r.doubtOf(command) != known }) {
			return unknown
		}
	case *parse.CommandNode:
		if literal, indexes := indexKeys(node); indexes {
			return r.doubtOf(node.Args[1], literal...)
		}
		for _, argument := range node.Args {
			worst = max(worst, r.doubtOf(argument))
		}
	}
	return worst
}

// indexKeys returns the keys of a command like: index .metadata.labels "env".
func indexKeys(command *parse.CommandNode) (keys []string, indexes bool) {
	if len(command.Args) < 3 || command.Args[0].String() != "index" {
		return nil, false
	}
	for _, argument := range command.Args[2:] {
		key, literal := argument.(*parse.StringNode)
		if !literal {
			return nil, false
		}
		keys = append(keys, key.Text)
	}
	return keys, true
}

func (r rewriter) doubtUnderDot(path []string) doubt {
	if r.dotIsTop {
		return r.parameters.doubtAt(path)
	}
	return r.dot
}

func (p parameters) doubtAt(path []string) doubt {
	var value any = map[string]any(p)
	for _, key := range path {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	switch {
	case p.isOpen() && (value == nil || len(path) == 0):
		return unknown
	case strings.Contains(fmt.Sprint(value), manifest.Unknown):
		return partlyUnknown
	}
	return known
}
