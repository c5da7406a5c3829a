package checks

import (
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
)

// premise is something that a finding takes for granted. A check names its premises and gives the class that holds
// if they do. Only weaken lowers a class for a premise that is in doubt.
type premise uint8

const (
	// pickedBundle: OLM will install the bundle that the gate looked at.
	pickedBundle premise = 1 << iota
	// catalogContent: the catalogs hold what the resolver was refused over.
	catalogContent
	// nothingToCome: an absent object is not about to be applied.
	nothingToCome
	// globalCatalogsVisible: the namespace's OperatorGroup does not hide the global catalogs.
	globalCatalogsVisible
	// globalNamespace: the global catalog namespace is the one that the gate takes it to be.
	globalNamespace
	// allCatalogsKnown: there is no catalog beyond those that were searched.
	allCatalogsKnown
)

// weaken lowers a finding's class to what the snapshot proves, and says why.
func weaken(f Finding, s *facts.Snapshot) Finding {
	restsOn := func(p premise) bool { return f.restsOn&p != 0 }
	if (restsOn(nothingToCome) && !s.AllObjectsApplied) || (restsOn(allCatalogsKnown) && s.Offline) {
		f.atMostWaiting()
	}
	if restsOn(catalogContent) && f.Class == Broken && anyRolling(s, refusalCatalogs(s)...) {
		f.Class, f.Summary = Waiting, f.Summary+", while a catalog is rolling out new content"
	}
	if b := bundleNamed(s, f.Bundle); restsOn(pickedBundle) && b != nil {
		f.doubtPick(s, b)
	}
	if groups, known := s.Groups.Get(); restsOn(globalCatalogsVisible) && len(groups) == 0 {
		f.atMostWaiting()
		if !known {
			f.Class = Unverified
		}
		f.Detail += " An OperatorGroup that hides the global catalogs would not be blocked."
	}
	if restsOn(globalNamespace) && s.GlobalNamespaceGuessed {
		f.Class, f.Fix = Unverified, "the global namespace was guessed from the other Subscriptions; set --catalog-namespace to be sure"
	}
	if s.Unconfirmed && f.Class != Unverified {
		f.Class, f.Summary = Unverified, f.Summary+" (not confirmed in time)"
	}
	if s.Subject.Installer == facts.OLMv1 && strings.Contains(f.Fix, facts.OLMv1.ConfigField) && s.Manager.Value.Lacks(facts.ConfiguresDeployments) {
		f.Fix = "change the namespace or the nodes to suit the pod, since " + s.Manager.Value.String() + " has no setting for pods"
	}
	f.restsOn = 0
	return f
}

func (f *Finding) atMostWaiting() {
	if f.Class == Broken {
		f.Class = Waiting
	}
}

// doubtPick weakens a finding about a bundle that OLM may not pick after all.
func (f *Finding) doubtPick(s *facts.Snapshot, b *facts.Bundle) {
	// No other catalog can come before the first choice from the one that is subscribed to.
	source := b.Catalog
	if !b.FirstChoice || s.Subject.Kind == extension || (s.Subject.Kind == subscription && s.Source().Name == "") {
		source = anyCatalog
	}
	if anyRolling(s, source) {
		f.atMostWaiting()
	}
	if other := s.Doubts.OtherBuild; other != "" && f.Class == Broken {
		f.Class, f.Detail = Unverified, f.Detail+" OLM may pick "+other+" instead."
	}
	if !b.FirstChoice && len(s.Doubts.UnreadCatalogs) > 0 && f.Class != Unverified {
		f.Class, f.Detail = Unverified, f.Detail+" OLM may pick another bundle, since it sees a catalog that the gate could not read."
	}
}

// anyCatalog is also the source of a Subscription that names none.
var anyCatalog = types.NamespacedName{}

func anyRolling(s *facts.Snapshot, catalogs ...types.NamespacedName) bool {
	return slices.ContainsFunc(s.Doubts.RollingCatalogs, func(rolling types.NamespacedName) bool {
		return slices.Contains(catalogs, rolling) || slices.Contains(catalogs, anyCatalog)
	})
}

// refusalCatalogs returns the catalogs whose content could lift the resolver's refusal.
func refusalCatalogs(s *facts.Snapshot) []types.NamespacedName {
	r := s.Refusal
	if r == nil {
		return []types.NamespacedName{anyCatalog}
	}
	catalogs := []types.NamespacedName{s.Source()}
	if r.AlreadyStuck {
		catalogs[0] = facts.SourceOf(r.Culprit)
	}
	switch r.Cause {
	case facts.NoCatalog, facts.NoPackage, facts.NoChannel, facts.NoStartingCSV:
		return catalogs
	case facts.Duplicate:
		if i := slices.IndexFunc(s.OtherSubscriptions.Value, func(n operators.Subscription) bool { return n.Name == r.Other }); i >= 0 {
			return append(catalogs, facts.SourceOf(&s.OtherSubscriptions.Value[i]))
		}
	}
	return []types.NamespacedName{anyCatalog}
}

func bundleNamed(s *facts.Snapshot, name string) *facts.Bundle {
	for _, bundles := range [][]facts.Bundle{s.Bundles, s.NeighbourBundles} {
		if i := slices.IndexFunc(bundles, func(b facts.Bundle) bool { return b.Name == name }); i >= 0 {
			return &bundles[i]
		}
	}
	return nil
}
