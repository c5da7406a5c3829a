package checks

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// clusterCatalogs checks each catalog that an extension selects, because OLM v1 resolves nothing while one of them is not Serving.
func clusterCatalogs(s *facts.Snapshot) (findings []Finding) {
	offered := slices.ContainsFunc(s.ClusterCatalogs.Value, func(c facts.ClusterCatalog) bool { return c.Selected && c.Offers.Value })
	for i := range s.ClusterCatalogs.Value {
		c := &s.ClusterCatalogs.Value[i]
		var f Finding
		switch {
		case !c.Selected || c.Offers.State == facts.Present:
			continue
		case c.Standalone && c.Image.ProvenAbsent(&s.ImagePolicy):
			f = Finding{Code: CatalogUnhealthy, Class: Broken, Summary: fmt.Sprintf("ClusterCatalog %q will not serve: %s", c.Name, c.Offers.Why), Fix: "correct its image, or mirror that"}
		case !c.Serves():
			f = notServing(s, c)
		case c.Offers.Kind == facts.GapFailed:
			f = Finding{Code: CatalogUnreachable, Class: Unverified, Summary: fmt.Sprintf("ClusterCatalog %q could not be read: %s", c.Name, c.Offers.Why), Fix: "open the way to it, or watch the install yourself"}
		default:
			f = notChecked(c.Name, "ClusterCatalog "+strconv.Quote(c.Name), c.Offers.Gap)
		}
		if offered && f.Class.AtLeast(Waiting) {
			f.Code, f.Fix = OtherCatalogUnhealthy, f.Fix+", or leave it out with spec.source.catalog.selector"
			f.Summary = "every selected catalog must serve, and " + f.Summary
		}
		f.Culprit = c.Name
		findings = append(findings, f)
	}
	return findings
}

// notServing is Broken only once catalogd has failed, and the gate cannot pull the image either. catalogd keeps trying.
func notServing(s *facts.Snapshot, c *facts.ClusterCatalog) Finding {
	f := Finding{Code: CatalogStarting, Class: Waiting, Summary: fmt.Sprintf("ClusterCatalog %q is not Serving yet", c.Name), Fix: "wait until it is"}
	failure := extensions.Failure(c.Status.Conditions, c.Generation)
	if failure == nil {
		return f
	}
	f.Summary, f.Detail, f.Fix = fmt.Sprintf("ClusterCatalog %q is not Serving", c.Name), "catalogd says: "+failure.Message, "repair it"
	overdue := s.Now.Sub(failure.LastTransitionTime.Time) > s.GracePeriod
	if missing := c.Image.ProvenAbsent(&s.ImagePolicy); missing {
		f.Code, f.Class, f.Summary = CatalogUnhealthy, Broken, f.Summary+", since its image "+shortReference(&c.Image)+" is not in the registry"
	} else if failure.Reason == "Blocked" || (overdue && c.Image.Status != facts.ImagePullable) {
		f.Code, f.Class = CatalogUnhealthy, Broken
	}
	return f
}

// newClusterCatalog says which extensions a change to a catalog leaves without a bundle, and whether a new image will serve.
func newClusterCatalog(s *facts.Snapshot) (findings []Finding) {
	change := s.NewCatalog
	for _, broken := range change.Broken.Value {
		f := Finding{Code: missCodes[broken.Miss.Cause], Class: Waiting, Culprit: broken.Name, Fix: "point that extension at another catalog first"}
		f.Summary = fmt.Sprintf("after this, no selected catalog has a bundle for ClusterExtension %q, so OLM v1 cannot upgrade it", broken.Name)
		if broken.Miss.Cause == facts.Tied {
			f.Summary = fmt.Sprintf("after this, catalogs %s tie for ClusterExtension %q, so OLM v1 cannot upgrade it", text.List(broken.Miss.Existing, 3), broken.Name)
			f.Fix = "give them different priorities"
		}
		findings = append(findings, f)
	}
	image := &change.Image
	if image.Reference == "" || image.Status == facts.ImagePullable {
		return findings
	}
	fault := faultOf(&s.Install, image)
	f := Finding{Code: CatalogUnreachable, Class: Unverified, Culprit: image.Reference, Summary: fmt.Sprintf("its image %s is %s", shortReference(image), fault.problem), Fix: "watch whether it serves"}
	switch {
	case fault.class != Broken:
	case change.KeepsContent:
		f.Code, f.Class, f.Summary, f.Fix = CatalogUnhealthy, Waiting, f.Summary+", so the old content stays", "correct it, or mirror it"
	default:
		f.Code, f.Class, f.Fix = CatalogUnhealthy, Waiting, "correct it, or mirror it"
		f.Summary += ", which blocks every extension that selects this catalog"
		if len(change.Selecting) > 0 {
			f.Summary += " (" + text.List(change.Selecting, 3) + ")"
		}
	}
	return append(findings, f)
}
