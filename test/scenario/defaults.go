package scenario

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/test/fixture"
)

// Catalogs returns the catalogs that the scenario brings: all but the shared one.
func (s *Scenario) Catalogs() []*Catalog {
	if s.Catalog == nil {
		return s.OtherCatalogs
	}
	return append([]*Catalog{s.Catalog}, s.OtherCatalogs...)
}

func (s *Scenario) fillDefaults() {
	s.fillCatalogs()

	if s.V1 != nil {
		s.fillV1()
	}
	// Under OLM v1, only what is installed beside the extension needs a group.
	if s.Groups == nil && (s.V1 == nil || s.Catalog != nil) {
		s.Groups = []Group{{}}
	}
	for i := range s.Groups {
		g := &s.Groups[i]
		g.Name = cmp.Or(g.Name, fmt.Sprintf("group-%d", i+1))
		g.Namespace = cmp.Or(g.Namespace, s.Name)
		if !g.AllNamespaces && g.Selector == nil && len(g.TargetNamespaces) == 0 {
			g.TargetNamespaces = []string{g.Namespace}
		}
	}
	for i := range s.Secrets {
		secret := &s.Secrets[i]
		secret.Namespace = cmp.Or(secret.Namespace, s.Name)
		secret.Password = cmp.Or(secret.Password, fixture.Password)
	}

	for i := range s.Before {
		step := &s.Before[i]
		if sub := cmp.Or(step.Install, step.Subscribe); sub != nil {
			picked := s.fillSubscription(sub)
			if step.Install != nil && step.CSVs == nil {
				step.CSVs = picked
			}
		}
	}
	picked := s.fillSubscription(&s.Subscription)
	if s.OLM.Installs == nil && s.OLM.AwaitsApproval == "" && s.OLM.Stalls == nil {
		s.OLM.Installs = picked
	}
	if s.Gate.Bundle == "" && len(s.Gate.Findings) == 0 {
		s.Gate.Bundle = s.OLM.AwaitsApproval
		if len(s.OLM.Installs) > 0 {
			s.Gate.Bundle = s.OLM.Installs[0]
		}
	}
}

func (s *Scenario) fillCatalogs() {
	named := func(packages []fixture.Package) {
		for i := range packages {
			packages[i].Name = cmp.Or(packages[i].Name, s.Name)
		}
	}
	named(s.Packages)
	if !slices.ContainsFunc(s.Packages, func(p fixture.Package) bool { return p.Name == s.Name }) {
		s.Packages = slices.Insert(s.Packages, 0, fixture.Package{Name: s.Name, Bundles: s.Bundles})
	}

	if s.Catalog != nil {
		s.Catalog.Name = cmp.Or(s.Catalog.Name, "own")
		s.Catalog.Packages = s.Packages
	}
	for _, c := range s.Catalogs() {
		c.Name = cmp.Or(c.Name, "other")
		c.Namespace = cmp.Or(c.Namespace, s.Name)
		if len(c.Packages) == 0 {
			c.Packages = []fixture.Package{{Name: s.Name + "-" + c.Name}}
		}
		named(c.Packages)
	}
}

// fillSubscription returns the CSV that the Subscription would pick if nothing stood in the way, if there is one.
func (s *Scenario) fillSubscription(sub *Subscription) []string {
	sub.Package = cmp.Or(sub.Package, s.Name)
	sub.Name = cmp.Or(sub.Name, sub.Package)
	sub.Namespace = cmp.Or(sub.Namespace, s.Name)
	sub.Channel = cmp.Or(sub.Channel, ptr.To("stable"))

	catalogs := s.allCatalogs()
	source, head := catalogs[0], ""
	for _, c := range catalogs {
		i := slices.IndexFunc(c.Packages, func(p fixture.Package) bool { return p.Name == sub.Package })
		if i >= 0 && cmp.Or(ptr.Deref(sub.Source, ""), c.Name) == c.Name {
			source, head = c, c.Packages[i].Head(*sub.Channel)
			break
		}
	}
	sub.Source = cmp.Or(sub.Source, &source.Name)
	sub.SourceNamespace = cmp.Or(sub.SourceNamespace, &source.Namespace)

	if picked := cmp.Or(sub.StartingCSV, head); picked != "" {
		return []string{picked}
	}
	return nil
}

// allCatalogs includes the scenario's part of the shared catalog, first.
func (s *Scenario) allCatalogs() []*Catalog {
	if s.Catalog != nil {
		return s.Catalogs()
	}
	return append([]*Catalog{Set{s}.Shared(s.env)}, s.OtherCatalogs...)
}
