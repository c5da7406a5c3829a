package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	jsonpatch "github.com/evanphx/json-patch/v5"
	sprig "github.com/go-task/slim-sprig/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/manifest"
)

type applicationSet struct {
	Spec struct {
		GoTemplate        bool
		GoTemplateOptions []string
		Generators        []generator
		Template          json.RawMessage
		TemplatePatch     string
	}
}

type generator struct {
	List *struct {
		Elements     []parameters
		ElementsYaml string
	}
	Git    *gitGenerator
	Matrix *struct{ Generators []json.RawMessage }
	Merge  *struct {
		MergeKeys  []string
		Generators []generator
	}
	Selector *metav1.LabelSelector
}

type gitGenerator struct {
	RepoURL, PathParamPrefix string
	Directories, Files       []struct {
		Path    string
		Exclude bool
	}
	Values map[string]string
}

// parameters are whatever a generator's author wrote, so they have no fixed shape.
type parameters map[string]any

// flat gives each value under its path, such as path.basename.
func (p parameters) flat() map[string]string {
	flat := map[string]string{}
	for key, value := range p {
		if nested, ok := value.(map[string]any); ok {
			for inner, text := range parameters(nested).flat() {
				flat[key+"."+inner] = text
			}
		} else {
			flat[key] = fmt.Sprint(value)
		}
	}
	return flat
}

// expand returns the Applications of a set, as JSON. The error is about the rest: mostly those that only a cluster can give.
func (f *finder) expand(ctx context.Context, raw []byte) ([][]byte, error) {
	reply, err := expandJob.Call(ctx, f.Worker, expandRequest{f.listing, raw})
	switch {
	case reply.Refusal != "":
		err = refusal(reply.Refusal)
	case reply.Problem != "":
		err = errors.New(reply.Problem)
	}
	return reply.Applications, err
}

// refusal is an error of the worker of which manifest.Refused was true.
type refusal string

func (r refusal) Error() string { return string(r) }
func (r refusal) Unwrap() error { return child.ErrStopped }

type expandRequest struct {
	Listing listing
	Set     []byte
}

type expandReply struct {
	Applications [][]byte
	// Problem and Refusal are the first error of each kind.
	Problem, Refusal string
}

func (r *expandReply) note(err error) {
	if manifest.Refused(err) {
		r.Refusal = cmp.Or(r.Refusal, err.Error())
	} else if err != nil {
		r.Problem = cmp.Or(r.Problem, err.Error())
	}
}

// expandJob runs a set's templates, which may never end, in the worker.
var expandJob = child.Job[expandRequest, expandReply]{Name: "expand", Do: func(request expandRequest) (reply expandReply) {
	var set applicationSet
	if err := json.Unmarshal(request.Set, &set); err != nil {
		return expandReply{Problem: err.Error()}
	}
	for _, g := range set.Spec.Generators {
		all, err := request.Listing.generate(&set, g)
		for _, p := range all {
			if application, err := set.application(p); err != nil {
				reply.note(err)
			} else {
				reply.Applications = append(reply.Applications, application)
			}
		}
		reply.note(err)
	}
	return reply
}}

func (s *applicationSet) application(p parameters) ([]byte, error) {
	application, err := s.renderJSON(s.Spec.Template, p)
	if err != nil || s.Spec.TemplatePatch == "" {
		return application, err
	}
	text, err := s.render(s.Spec.TemplatePatch, p)
	if err != nil {
		return nil, err
	}
	patch, err := kyaml.YAMLToJSON([]byte(text))
	if err != nil || string(patch) == "null" {
		return application, err
	}
	return jsonpatch.MergePatch(application, patch)
}

var (
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	placeholder = regexp.MustCompile(`\{\{[^{}]*\}\}`)
	notInName   = regexp.MustCompile(`[^-a-z0-9.]`)
)

func normalize(name string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-.")
}

// renderJSON renders each string by itself, as Argo CD does.
func (s *applicationSet) renderJSON(raw []byte, p parameters) (_ []byte, err error) {
	rendered := jsonString.ReplaceAllFunc(raw, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // the pattern took it from valid JSON
		text, failure := s.render(text, p)
		err = cmp.Or(err, failure)
		quoted, _ = json.Marshal(text)
		return quoted
	})
	return rendered, err
}

func (s *applicationSet) render(text string, p parameters) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if !s.Spec.GoTemplate {
		flat := p.flat()
		return placeholder.ReplaceAllStringFunc(text, func(use string) string {
			if value, set := flat[strings.Trim(use, "{} ")]; set {
				return value
			}
			return use
		}), nil
	}
	// The hermetic functions read neither the environment nor the network.
	t := template.New("template").Funcs(sprig.HermeticTxtFuncMap()).Funcs(template.FuncMap{"normalize": normalize})
	if slices.Contains(s.Spec.GoTemplateOptions, "missingkey=error") {
		t.Option("missingkey=error")
	}
	var out strings.Builder
	t, err := t.Parse(text)
	if err == nil {
		err = t.Execute(&out, map[string]any(p))
	}
	return out.String(), err
}
