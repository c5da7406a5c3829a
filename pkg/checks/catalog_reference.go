package checks

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// catalogReference checks spec.source and spec.sourceNamespace. OLM looks only in the Subscription's own namespace
// and the global one, and calls a catalog anywhere else missing. Leaving both fields empty means "any catalog".
func catalogReference(s *facts.Snapshot) []Finding {
	source := s.Source()
	if source == (types.NamespacedName{}) {
		return nil
	}
	global, globalKnown := s.GlobalNamespace.Get()
	own := s.Subject.Namespace
	notVisible := func(summary, fix string) []Finding {
		return []Finding{{Code: CatalogNotVisible, Class: Broken, Culprit: source.String(), Summary: summary, Fix: fix}}
	}

	switch {
	case source.Namespace != own && !globalKnown:
		return nil
	case source.Namespace == "":
		return notVisible(fmt.Sprintf("sourceNamespace is empty, so OLM will not find catalog %q", source.Name), sourceNamespaceFix(s))
	case source.Name == "":
		return []Finding{{Code: CatalogNotFound, Class: Broken, Summary: "source is empty while sourceNamespace is set", Fix: "name a catalog, or empty both to search them all"}}
	case source.Namespace != own && source.Namespace != global:
		findings := notVisible(fmt.Sprintf("catalog %s is in neither this namespace nor the global one, %q", source, global), sourceNamespaceFix(s))
		findings[0].restsOn = globalNamespace
		return findings
	case source.Namespace != own && s.GlobalCatalogsHidden():
		return notVisible(fmt.Sprintf("OperatorGroup %q hides the global catalogs, %s included", s.Group().Name, source),
			"remove its exclude-global-namespace-resolution annotation, or use a catalog in this namespace")
	case s.Catalogs.State == facts.Present && s.Catalog(source) == nil:
		return []Finding{catalogNotFound(s)}
	}
	return nil
}

func sourceNamespaceFix(s *facts.Snapshot) string {
	for _, c := range s.Catalogs.Value {
		if c.Source.Name == s.Source().Name {
			return fmt.Sprintf("set sourceNamespace to %q", c.Source.Namespace)
		}
	}
	return fmt.Sprintf("create the catalog in %q or %q and set sourceNamespace to match", s.Subscription.Namespace, s.GlobalNamespace.Value)
}

func catalogNotFound(s *facts.Snapshot) Finding {
	source, pkg := s.Source(), s.Subscription.Spec.Package
	f := Finding{
		Code: CatalogNotFound, Class: Broken, Culprit: source.String(), restsOn: nothingToCome,
		Summary: fmt.Sprintf("there is no CatalogSource %q in namespace %q", source.Name, source.Namespace),
		Fix:     "create it, or correct spec.source",
	}
	if s.Offline {
		f.Summary = fmt.Sprintf("catalog %s is neither in the manifests nor given with --catalog", source)
		f.Fix = fmt.Sprintf("add --catalog %s=IMAGE|DIR, or correct spec.source", text.Quote(source.Name))
	}
	var names, serving []string
	namespaceOf := map[string]string{}
	for i := range s.Catalogs.Value {
		c := &s.Catalogs.Value[i]
		names = append(names, c.Source.Name)
		if namespaceOf[c.Source.Name] != source.Namespace {
			namespaceOf[c.Source.Name] = c.Source.Namespace
		}
		if slices.Contains(c.Packages.Value, pkg) {
			serving = append(serving, c.Key().String())
		}
	}
	names, likely := text.Nearest(source.Name, names)
	switch {
	case likely && namespaceOf[names[0]] == source.Namespace:
		f.Fix = fmt.Sprintf("did you mean %q?", names[0])
	case likely:
		f.Fix = fmt.Sprintf("did you mean %q in namespace %q?", names[0], namespaceOf[names[0]])
	}
	if len(serving) > 0 {
		f.Fix += fmt.Sprintf(" (package %q is served by %s)", pkg, text.List(serving, 3))
	}
	if len(names) > 0 {
		f.Detail = "Visible catalogs: " + text.List(names, 20) + "."
	}
	return f
}
