package imageset

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/blang/semver/v4"
	kjson "sigs.k8s.io/json"

	"github.com/subgate/subgate/internal/cli/manifest"
)

// Kind is that of a Configuration.
const Kind = "ImageSetConfiguration"

// In returns the configurations among the manifests and in the rest of their repository, but for those with Faults.
func In(set *manifest.Set) (all []Configuration) {
	for i, object := range slices.Concat(set.Foreign, set.ImageSetsElsewhere) {
		if object.Kind != Kind {
			continue
		}
		if c, err := read(object.JSON); err == nil {
			c.elsewhere = i >= len(set.Foreign)
			all = append(all, c)
		}
	}
	return all
}

// Faults returns manifest.Problems for the set's configurations that oc-mirror would refuse, or nil.
func Faults(set *manifest.Set) error {
	var problems manifest.Problems
	for _, object := range set.Foreign {
		if object.Kind != Kind {
			continue
		}
		if _, err := read(object.JSON); err != nil {
			problems = append(problems, manifest.Remark{Location: object.Location, Message: "oc-mirror would refuse this ImageSetConfiguration: " + err.Error()})
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return problems
}

func read(raw []byte) (c Configuration, err error) {
	// Only the operators are held to their fields. The other sections are not modelled.
	var written struct {
		APIVersion string
		Mirror     struct{ Operators json.RawMessage }
	}
	if err := cmp.Or(json.Unmarshal(raw, &c), json.Unmarshal(raw, &written)); err != nil || written.Mirror.Operators == nil || written.APIVersion != apiVersion {
		return c, err
	}
	if unknown, _ := kjson.UnmarshalStrict(written.Mirror.Operators, new([]Catalog)); len(unknown) > 0 {
		return c, fmt.Errorf("in mirror.operators: %w", unknown[0])
	}
	err = repeated("catalog", c.Mirror.Operators, func(c Catalog) string { return c.Catalog + c.TargetCatalog + c.TargetTag })
	for _, catalog := range c.Mirror.Operators {
		err = cmp.Or(err, repeated("package", catalog.Packages, func(p Package) string { return p.Name }))
		for _, pkg := range catalog.Packages {
			if fault := pkg.fault(catalog.Full); fault != nil {
				err = cmp.Or(err, fmt.Errorf("package %q: %w", pkg.Name, fault))
			}
		}
	}
	return c, err
}

func repeated[T any](what string, list []T, name func(T) string) error {
	seen := map[string]bool{}
	for _, entry := range list {
		if seen[name(entry)] {
			return fmt.Errorf("%s %q is listed twice", what, name(entry))
		}
		seen[name(entry)] = true
	}
	return nil
}

func (s Selection) hasRange() bool { return s.MinVersion+s.MaxVersion != "" }

// leavesOut reports whether the package lists channels, and not this one.
func (p *Package) leavesOut(channel string) bool {
	return len(p.Channels) > 0 && !slices.ContainsFunc(p.Channels, func(s Selection) bool { return s.Name == channel })
}

func (p *Package) fault(full bool) error {
	channelHasRange := slices.ContainsFunc(p.Channels, Selection.hasRange)
	switch {
	case p.hasRange() && channelHasRange:
		return errors.New("it has a range of versions, and so has one of its channels")
	case full && (p.hasRange() || channelHasRange):
		return errors.New("it has a range of versions, although its catalog is mirrored in full")
	case p.DefaultChannel != "" && p.leavesOut(p.DefaultChannel):
		return fmt.Errorf("its defaultChannel %q is not among its channels", p.DefaultChannel)
	}
	for _, s := range append(slices.Clip(p.Channels), p.Selection) {
		for _, version := range []string{s.MinVersion, s.MaxVersion} {
			if _, err := semver.ParseTolerant(version); version != "" && err != nil {
				return fmt.Errorf("%q is not a version", version)
			}
		}
	}
	return repeated("channel", p.Channels, func(s Selection) string { return s.Name })
}
