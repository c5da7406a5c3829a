package resolver

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/blang/semver/v4"
	"github.com/operator-framework/api/pkg/constraints"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/registry"

	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/text"
)

// requirement is one dependency of a bundle. OLM keeps its own parser private, so this one builds the same
// predicates, and adds where to look for bundles that match.
type requirement struct {
	cache.Predicate
	// text completes "bundle X requires ...".
	text string
	// Every match has one of capabilities, unless anywhere is set.
	capabilities []catalog.Capability
	anywhere     bool
}

var celEnvironment = sync.OnceValue(constraints.NewCelEnvironment)

var requirementParsers = map[string]func(value []byte) (*requirement, error){
	"olm.gvk.required": func(value []byte) (*requirement, error) {
		var gvk constraints.GVKConstraint
		err := json.Unmarshal(value, &gvk)
		return requireAPI(gvk), err
	},
	"olm.package.required": func(value []byte) (*requirement, error) {
		var pkg constraints.PackageConstraint
		if err := json.Unmarshal(value, &pkg); err != nil {
			return nil, err
		}
		return requirePackage(pkg)
	},
	"olm.label.required": func(value []byte) (*requirement, error) {
		var label registry.LabelProperty
		err := json.Unmarshal(value, &label)
		return &requirement{
			Predicate:    cache.LabelPredicate(label.Label),
			text:         fmt.Sprintf("an operator labelled %q", label.Label),
			capabilities: []catalog.Capability{catalog.LabelCapability(label.Label)},
		}, err
	},
	constraints.OLMConstraintType: func(value []byte) (*requirement, error) {
		constraint, err := constraints.Parse(value)
		if err != nil {
			return nil, err
		}
		r, err := requireConstraint(constraint)
		if err == nil && constraint.FailureMessage != "" {
			r.text += fmt.Sprintf(" (%s)", text.Truncate(constraint.FailureMessage, 120))
		}
		return r, err
	},
}

func isRequirement(p *api.Property) bool { return requirementParsers[p.Type] != nil }

func requireAPI(gvk constraints.GVKConstraint) *requirement {
	capability := catalog.APICapability(gvk.Group, gvk.Version, gvk.Kind)
	return &requirement{
		Predicate:    cache.ProvidingAPIPredicate(registry.APIKey{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind}),
		text:         "API " + apiName(capability),
		capabilities: []catalog.Capability{capability},
	}
}

func apiName(t catalog.Capability) string {
	return fmt.Sprintf("%s (%s/%s)", t.Name, t.Group, t.Version)
}

func requirePackage(pkg constraints.PackageConstraint) (*requirement, error) {
	versions, err := semver.ParseRange(pkg.VersionRange)
	if err != nil {
		return nil, err
	}
	return &requirement{
		Predicate:    cache.And(cache.PkgPredicate(pkg.PackageName), cache.VersionInRangePredicate(versions, pkg.VersionRange)),
		text:         fmt.Sprintf("package %q %s", pkg.PackageName, pkg.VersionRange),
		capabilities: []catalog.Capability{catalog.PackageCapability(pkg.PackageName)},
	}, nil
}

func requireConstraint(c constraints.Constraint) (*requirement, error) {
	switch {
	case c.GVK != nil:
		return requireAPI(*c.GVK), nil
	case c.Package != nil:
		return requirePackage(*c.Package)
	case c.All != nil:
		r, parts, err := requireCompound(c.All, "all", cache.And)
		for _, part := range parts {
			if !part.anywhere {
				r.capabilities, r.anywhere = part.capabilities, false
				break
			}
		}
		return r, err
	case c.Any != nil:
		r, parts, err := requireCompound(c.Any, "any", cache.Or)
		r.anywhere = false
		for _, part := range parts {
			r.capabilities, r.anywhere = append(r.capabilities, part.capabilities...), r.anywhere || part.anywhere
		}
		return r, err
	case c.Not != nil:
		r, _, err := requireCompound(c.Not, "none", cache.Not)
		return r, err
	case c.Cel != nil:
		checkCost(c.Cel.Rule)
		predicate, err := cache.CreateCelPredicate(celEnvironment(), c.Cel.Rule, c.FailureMessage)
		return &requirement{Predicate: predicate, text: fmt.Sprintf("an operator that matches %q", text.Truncate(c.Cel.Rule, 120)), anywhere: true}, err
	}
	return nil, errors.New("the constraint is empty")
}

func requireCompound(c *constraints.CompoundConstraint, word string, combine func(...cache.Predicate) cache.Predicate) (*requirement, []*requirement, error) {
	var (
		parts      []*requirement
		predicates []cache.Predicate
		texts      []string
	)
	for _, constraint := range c.Constraints {
		part, err := requireConstraint(constraint)
		if err != nil {
			return &requirement{}, nil, err
		}
		parts, predicates, texts = append(parts, part), append(predicates, part.Predicate), append(texts, part.text)
	}
	return &requirement{Predicate: combine(predicates...), text: fmt.Sprintf("%s of [%s]", word, strings.Join(texts, ", ")), anywhere: true}, parts, nil
}
