package checks

import (
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/facts"
)

func TestCatalogs(t *testing.T) {
	source := func(namespace, name string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Subscription.Spec.CatalogSourceNamespace, s.Subscription.Spec.CatalogSource = namespace, name
		}
	}
	dead := func(namespace string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			c := servingCatalog(namespace, "dead")
			c.Source.Spec.Address, c.Source.Status, c.Packages = "", operators.CatalogSourceStatus{}, facts.ProvenAbsent[[]string]()
			s.Catalogs.Value = append(s.Catalogs.Value, c)
		}
	}
	runCases(t, map[string]snapshotCase{
		"no source at all": {source("", ""), nil},
		"typo": {source("olm", "comunity"),
			[]string{`Waiting CatalogNotFound: there is no CatalogSource "comunity" in namespace "olm"; did you mean "community"? (package "etcd" is served by olm/community)`}},
		"the other visible namespace": {source("team", "community"),
			[]string{`Waiting CatalogNotFound: there is no CatalogSource "community" in namespace "team"; did you mean "community" in namespace "olm"?`}},
		"absent from a complete set": {func(s *facts.Snapshot) { source("olm", "x")(s); s.AllObjectsApplied = true }, []string{"Broken CatalogNotFound"}},
		"empty source":               {source("olm", ""), []string{"Broken CatalogNotFound: source is empty"}},
		"third namespace":            {source("other", "community"), []string{`Broken CatalogNotVisible: catalog other/community is in neither this namespace nor the global one, "olm"; set sourceNamespace to "olm"`}},
		"empty namespace":            {source("", "community"), []string{"Broken CatalogNotVisible: sourceNamespace is empty"}},
		"a dead global catalog":      {dead("olm"), []string{"Broken OtherCatalogUnhealthy"}},
		"a dead global catalog that a group still to come may hide": {changes(dead("olm"), func(s *facts.Snapshot) { s.Groups.Value, s.Bundles = nil, nil }),
			[]string{"Waiting OtherCatalogUnhealthy", "Waiting OperatorGroupMissing"}},
		"a dead global catalog that an unread group may hide": {changes(dead("olm"), func(s *facts.Snapshot) {
			s.Groups, s.Bundles = facts.Fact[[]operatorsv1.OperatorGroup]{Gap: facts.Failed("forbidden")}, nil
		}), []string{"Unverified OtherCatalogUnhealthy", "Unverified CheckIncomplete"}},
		"an unrelated catalog": {dead("team"), []string{"Broken OtherCatalogUnhealthy: unrelated catalog team/dead blocks every install in this namespace; it has an invalid spec"}},
	})
}

func TestRefusals(t *testing.T) {
	refused := func(r facts.Refusal, more ...func(*facts.Snapshot)) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Bundles, s.Refusal, s.Steps = nil, &r, facts.Fact[[]facts.Step]{Gap: facts.BlockedBy("refused", codes.With(codes.Refusal)...)}
			for _, change := range more {
				change(s)
			}
		}
	}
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
		"a typo needs no other catalog":             {refused(facts.Refusal{Cause: facts.NoPackage}, unreadCatalog), []string{"Broken PackageNotFound", "Unverified CatalogUnreachable"}},
		"a typo, and another catalog rolls":         {refused(facts.Refusal{Cause: facts.NoChannel}, rolling("other")), []string{"Broken ChannelNotFound"}},
		"a typo, and its own catalog rolls":         {refused(facts.Refusal{Cause: facts.NoChannel}, rolling("community")), []string{"Waiting ChannelNotFound"}},
		"an ignored typo leaves all else unchecked": {refused(facts.Refusal{Cause: facts.NoChannel}, ignoring(ChannelNotFound)), []string{"Broken ChannelNotFound", "Unverified CheckIncomplete"}},
		"dependency":                         {refused(unmet), []string{`Broken DependencyUnsatisfied: bundle etcd.v1 requires package "certs" >=1.0.0, which no visible catalog can supply`}},
		"any catalog may bring a dependency": {refused(unmet, rolling("other")), []string{"Waiting DependencyUnsatisfied"}},
		"neighbour": {refused(facts.Refusal{Cause: facts.NoCatalog, AlreadyStuck: true, Culprit: neighbour(metav1.Time{})}),
			[]string{`Broken NamespaceBlocked: this namespace is already stuck on Subscription "other": its catalog team/later is missing`}},
		"neighbour from the same apply": {refused(facts.Refusal{Cause: facts.NoCatalog, AlreadyStuck: true, Culprit: neighbour(metav1.Time{})}, func(s *facts.Snapshot) {
			s.OtherSubscriptions = facts.Known([]operators.Subscription{*neighbour(metav1.Now())})
		}), []string{"Waiting NamespaceBlocked"}},
		"copied from a dependency": {func(s *facts.Snapshot) { s.Orphans = facts.Known([]string{"etcd"}) }, []string{"Broken ResolutionFailed: the olm.generated-by annotation"}},
	})
}
