package checks

import (
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

func TestCatalogs(t *testing.T) {
	source := func(namespace, name string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Subscription.Spec.CatalogSourceNamespace, s.Subscription.Spec.CatalogSource = namespace, name
		}
	}
	runCases(t, map[string]snapshotCase{
		"no source at all": {source("", ""), nil},
		"typo": {source("olm", "comunity"),
			[]string{`Waiting CatalogNotFound: there is no CatalogSource "comunity" in namespace "olm"; did you mean "community"? (package "etcd" is served by olm/community)`}},
		"the other visible namespace": {source("team", "community"),
			[]string{`Waiting CatalogNotFound: there is no CatalogSource "community" in namespace "team"; did you mean "community" in namespace "olm"?`}},
		"absent from a complete set": {func(s *facts.Snapshot) { source("olm", "x")(s); s.Complete = true }, []string{"Broken CatalogNotFound"}},
		"empty source":               {source("olm", ""), []string{"Broken CatalogNotFound: source is empty"}},
		"third namespace":            {source("other", "community"), []string{`Broken CatalogNotVisible: catalog other/community is in neither this namespace nor the global one, "olm"; set sourceNamespace to "olm"`}},
		"empty namespace":            {source("", "community"), []string{"Broken CatalogNotVisible: sourceNamespace is empty"}},
		"an unrelated catalog": {func(s *facts.Snapshot) {
			dead := servingCatalog("team", "dead")
			dead.Source.Spec.Address, dead.Source.Status, dead.Packages = "", operators.CatalogSourceStatus{}, facts.Missing[[]string]()
			s.Catalogs.Value = append(s.Catalogs.Value, dead)
		}, []string{"Broken OtherCatalogUnhealthy: unrelated catalog team/dead blocks every install in this namespace; it has an invalid spec"}},
	})
}

func TestRefusals(t *testing.T) {
	refused := func(r facts.Refusal, more ...func(*facts.Snapshot)) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Bundles, s.Resolution = nil, facts.Known(facts.Resolution{Refusal: &r})
			for _, change := range more {
				change(s)
			}
		}
	}
	partial := func(s *facts.Snapshot) { s.Partial = true }
	neighbour := func(created metav1.Time) *operators.Subscription {
		return &operators.Subscription{
			ObjectMeta: metav1.ObjectMeta{Name: "other", CreationTimestamp: created},
			Spec:       &operators.SubscriptionSpec{Package: "redis", CatalogSource: "later", CatalogSourceNamespace: "team"},
		}
	}
	unmet := facts.Refusal{Cause: facts.UnmetDependency, Bundle: "etcd.v1", Requirement: `package "certs" >=1.0.0`}
	runCases(t, map[string]snapshotCase{
		"channel": {refused(facts.Refusal{Cause: facts.NoChannel, Existing: []string{"alpha", "stable"}}, func(s *facts.Snapshot) { s.Subscription.Spec.Channel = "stabel" }),
			[]string{`Broken ChannelNotFound: package "etcd" has no channel "stabel"; did you mean "stable"? (also: alpha)`}},
		"a typo needs no other catalog": {refused(facts.Refusal{Cause: facts.NoPackage}, partial), []string{"Broken PackageNotFound"}},
		"dependency":                    {refused(unmet), []string{`Broken DependencyUnsatisfied: bundle etcd.v1 requires package "certs" >=1.0.0, which no visible catalog can supply`}},
		"a dependency needs them all":   {refused(unmet, partial), nil},
		"neighbour": {refused(facts.Refusal{Cause: facts.NoCatalog, AlreadyStuck: true, Culprit: neighbour(metav1.Time{})}),
			[]string{`Broken NamespaceBlocked: this namespace is already stuck on Subscription "other": its catalog team/later is missing`}},
		"neighbour from the same apply": {refused(facts.Refusal{Cause: facts.NoCatalog, AlreadyStuck: true, Culprit: neighbour(metav1.Time{})}, func(s *facts.Snapshot) {
			s.Neighbours = facts.Known([]operators.Subscription{*neighbour(metav1.Now())})
		}), []string{"Waiting NamespaceBlocked"}},
		"copied from a dependency": {func(s *facts.Snapshot) { s.Orphans = facts.Known([]string{"etcd"}) }, []string{"Broken ResolutionFailed: the olm.generated-by annotation"}},
	})
}
