package scenario

import (
	"bufio"
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
)

//go:embed data/*.yaml data/olm-v1/*.yaml
var data embed.FS

// SharedCatalog is the name of the global catalog that serves most scenarios' packages.
const SharedCatalog = "shared"

// Env is what differs between the places where scenarios run.
type Env struct {
	GlobalNamespace string
	Site            fixture.Site
	// OLM is a version such as v0.28.0. Empty means the newest.
	OLM string
}

// Mirrors returns the rules that the scenarios expect in the GatePolicy and on the node.
func (e Env) Mirrors() []v1alpha1.Mirror {
	return []v1alpha1.Mirror{{Source: e.Site.Mirrored, Mirrors: []string{e.Site.Mirror()}, NeverContactSource: true}}
}

// Set is a list of scenarios.
type Set []*Scenario

// Load returns every scenario for OLM v0.
func Load(env Env) (Set, error) { return load(env, "data/*.yaml") }

// LoadV1 returns every scenario for OLM v1.
func LoadV1(env Env) (Set, error) { return load(env, "data/olm-v1/*.yaml") }

func load(env Env, pattern string) (Set, error) {
	files, err := fs.Glob(data, pattern)
	if err != nil {
		return nil, err
	}
	var all Set
	for _, file := range files {
		text, err := data.ReadFile(file)
		if err != nil {
			return nil, err
		}
		set, err := Parse(env, text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, s := range set {
			if all.Named(s.Name) != nil {
				return nil, fmt.Errorf("%s: a second scenario is named %s", file, s.Name)
			}
			all = append(all, s)
		}
	}
	return all, nil
}

// Parse reads scenarios from YAML documents.
func Parse(env Env, text []byte) (Set, error) {
	var set Set
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return set, nil
		}
		if err != nil {
			return nil, err
		}
		s, err := parseOne(env, document)
		if err != nil {
			return nil, err
		}
		set = append(set, s)
	}
}

func parseOne(env Env, document []byte) (*Scenario, error) {
	var head struct{ Name string }
	if err := yaml.Unmarshal(document, &head); err != nil {
		return nil, err
	}
	if problems := validation.IsDNS1035Label(head.Name); len(problems) > 0 {
		return nil, fmt.Errorf("scenario name %q: %s", head.Name, problems[0])
	}
	text := strings.NewReplacer(
		"$name", head.Name, "$global", env.GlobalNamespace,
		"$public", env.Site.Public, "$private", env.Site.Private, "$mirrored", env.Site.Mirrored,
	).Replace(string(document))

	s := &Scenario{env: env}
	err := yaml.UnmarshalStrict([]byte(text), s)
	if err == nil {
		err = s.applyVariant()
	}
	if err == nil {
		s.fillDefaults()
		err = s.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("scenario %s: %w", head.Name, err)
	}
	return s, nil
}

// Named returns the scenario with that name, or nil.
func (set Set) Named(name string) *Scenario {
	if i := slices.IndexFunc(set, func(s *Scenario) bool { return s.Name == name }); i >= 0 {
		return set[i]
	}
	return nil
}

// For returns the scenarios that can run in a place.
func (set Set) For(place Place) Set {
	return slices.DeleteFunc(slices.Clone(set), func(s *Scenario) bool { return cmp.Or(s.Only, place) != place || s.Slow })
}

// Slow returns the scenarios that For leaves out for the time that they take.
func (set Set) Slow() Set {
	return slices.DeleteFunc(slices.Clone(set), func(s *Scenario) bool { return !s.Slow })
}

// Shared returns the global catalog that must be READY before any of the scenarios is set up.
func (set Set) Shared(env Env) *Catalog {
	shared := &Catalog{Name: SharedCatalog, Namespace: env.GlobalNamespace}
	for _, s := range set {
		if s.Catalog == nil {
			shared.Packages = append(shared.Packages, s.Packages...)
		}
	}
	return shared
}

func (s *Scenario) validate() error {
	switch {
	case s.About == "":
		return errors.New("about is empty")
	case !slices.Contains([]Place{"", OnNode, InIntegration}, s.Only):
		return fmt.Errorf("unknown place %q", s.Only)
	case len(s.Then) > 0 && s.Only != OnNode && s.V1 == nil:
		return errors.New("then needs only: node")
	case count(len(s.OLM.Installs) > 0, s.OLM.AwaitsApproval != "", len(s.OLM.Stalls) > 0) != 1:
		return errors.New("olm needs exactly one of installs, awaitsApproval and stalls")
	}
	for i, step := range s.Before {
		if step.actions() != 1 {
			return fmt.Errorf("step %d needs exactly one action", i+1)
		}
	}
	for _, c := range s.Catalogs() {
		if !slices.Contains([]CatalogState{"", JustCreated, ImageMissing, PodRefused, SpecInvalid}, c.State) {
			return fmt.Errorf("catalog %s: unknown state %q", c.Name, c.State)
		}
	}
	if err := s.Gate.validate(); err != nil {
		return err
	}
	return Disagreement(s.Gate.Findings, len(s.OLM.Stalls) > 0)
}

func count(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}

func (step *Step) actions() int {
	return count(step.Install != nil, step.Subscribe != nil, step.Create != nil, step.Patch != nil, step.Delete != nil, step.Push != nil, step.Unpush != "", step.Pause != nil)
}
