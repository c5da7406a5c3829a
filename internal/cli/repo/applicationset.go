package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/manifest"
)

type applicationSet struct {
	Spec struct {
		GoTemplate        bool
		GoTemplateOptions []string
		Generators        []json.RawMessage
		Template          json.RawMessage
		TemplatePatch     string
	}
}

type generator struct {
	List *struct {
		Elements     []parameters
		ElementsYaml string
	}
	Git      *gitGenerator
	Clusters struct{ Values map[string]string }
	Matrix   *struct{ Generators []json.RawMessage }
	Merge    *struct {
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
		list, _ := value.([]any)
		for i, item := range list {
			maps.Copy(flat, parameters{fmt.Sprint(key, ".", i): item}.flat())
		}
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

// expand returns the Applications of a set, as JSON. The error is about the rest.
func (f *finder) expand(ctx context.Context, raw []byte) ([][]byte, error) {
	reply, err := expandJob.Call(ctx, &f.Renderer.Worker, expandRequest{f.listing, raw})
	if reply.Problem != "" {
		err = errors.New(reply.Problem)
	}
	return reply.Applications, err
}

type expandRequest struct {
	Listing listing
	Set     []byte
}

type expandReply struct {
	Applications [][]byte
	// Problem is the first error.
	Problem string
}

func (r *expandReply) note(err error) {
	if err != nil {
		r.Problem = cmp.Or(r.Problem, err.Error())
	}
}

// expandJob runs a set's templates, which may never end, in the worker.
var expandJob = child.Job[expandRequest, expandReply]{Name: "expand", Do: func(request expandRequest) (reply expandReply) {
	var set applicationSet
	if err := json.Unmarshal(request.Set, &set); err != nil {
		return expandReply{Problem: err.Error()}
	}
	for _, written := range set.Spec.Generators {
		all, err := request.Listing.generateFromJSON(&set, written)
		template := set.templateFor(written)
		for _, p := range all {
			if application, err := set.application(template, p); err != nil {
				reply.note(err)
			} else {
				reply.Applications = append(reply.Applications, application)
			}
		}
		reply.note(err)
	}
	return reply
}}

// templateFor lays a generator's own template over the set's.
func (s *applicationSet) templateFor(generator []byte) []byte {
	var kinds map[string]struct{ Template parameters }
	var template parameters
	// What has another shape has no template.
	_ = errors.Join(json.Unmarshal(generator, &kinds), json.Unmarshal(s.Spec.Template, &template))
	for _, kind := range kinds {
		template = overlaid(template, withoutBlanks(kind.Template))
	}
	encoded, _ := json.Marshal(template) // it came from JSON
	return encoded
}

// withoutBlanks drops the empty strings that the CRD makes people write.
func withoutBlanks(fields map[string]any) map[string]any {
	for key, value := range fields {
		if nested, ok := value.(map[string]any); ok {
			withoutBlanks(nested)
		} else if value == "" {
			delete(fields, key)
		}
	}
	return fields
}

func (s *applicationSet) application(template []byte, p parameters) ([]byte, error) {
	rendered, err := s.renderJSON(template, p)
	if err != nil || s.Spec.TemplatePatch == "" {
		return rendered, err
	}
	patches, err := s.renderAll(s.Spec.TemplatePatch, p)
	if err != nil {
		return nil, err
	}
	if common := commonText(patches); common != manifest.Unknown {
		return patched(rendered, common)
	}
	return patchedAlike(rendered, patches)
}

func patched(application []byte, text string) ([]byte, error) {
	patch, err := kyaml.YAMLToJSON([]byte(text))
	if err != nil || string(patch) == "null" {
		return application, err
	}
	return jsonpatch.MergePatch(application, patch)
}

// patchedAlike applies one of several possible patches, provided that the Application deploys the same with each.
func patchedAlike(rendered []byte, patches []string) (result []byte, err error) {
	outcomes := make([]application, len(patches))
	for i, patch := range patches {
		result, err = patched(rendered, patch)
		if err == nil {
			err = json.Unmarshal(result, &outcomes[i])
		}
		if err != nil {
			return nil, fmt.Errorf("a branch of its templatePatch: %w", err)
		}
		if !reflect.DeepEqual(outcomes[i].Spec, outcomes[0].Spec) {
			return nil, errors.New("its templatePatch decides what is deployed by a value that only a cluster can fill in")
		}
	}
	// The name is also that of a Helm release.
	if slices.ContainsFunc(outcomes, func(app application) bool { return app.Metadata.Name != outcomes[0].Metadata.Name }) {
		return patched(result, fmt.Sprintf("metadata: {name: %q}", manifest.Unknown))
	}
	return result, nil
}

var (
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	placeholder = regexp.MustCompile(`\{\{[^{}]*\}\}`)
)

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
	texts, err := s.renderAll(text, p)
	if err != nil {
		return "", err
	}
	return commonText(texts), nil
}

// renderAll returns more than one text only for a template that decides by an unknown parameter.
func (s *applicationSet) renderAll(text string, p parameters) ([]string, error) {
	if !strings.Contains(text, "{{") {
		return []string{text}, nil
	}
	if !s.Spec.GoTemplate {
		flat := p.flat()
		return []string{placeholder.ReplaceAllStringFunc(text, func(use string) string {
			if value, set := flat[strings.Trim(use, "{} ")]; set {
				return value
			} else if p.isOpen() {
				return manifest.Unknown
			}
			return use
		})}, nil
	}
	t := template.New("template").Funcs(templateFunctions())
	if slices.Contains(s.Spec.GoTemplateOptions, "missingkey=error") {
		t.Option("missingkey=error")
	}
	t, err := t.Parse(text)
	if err != nil {
		return nil, err
	}
	return possibleTexts(t, p)
}
