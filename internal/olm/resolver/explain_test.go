package resolver

import (
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
)

func TestRefusals(t *testing.T) {
	db1, db2 := bundle("db", 1, provides("Table")), bundle("db", 2, provides("Table"))
	orphan := bundle("orphan", 1, needsAPI("Absent"))
	ring := bundle("ring", 1)
	ring.Replaces = "ring.v2"
	catalogs := indexes(t,
		mainCatalog(
			db1, db2, inChannel("old", db1),
			bundle("app", 1, needs("db", ">=2.0.0")),
			bundle("deep", 1, needs("orphan", ">=1.0.0")),
			bundle("forked", 1), bundle("forked", 3),
			bundle("gone", 1, prohibited()),
			bundle("legacy", 1, needs("db", "<2.0.0")),
			orphan, ring, bundle("ring", 2),
			bundle("rival", 1, provides("Table")),
			bundle("web", 1),
		),
		&content{key: types.NamespacedName{Namespace: team, Name: "own"}, bundles: []*api.Bundle{bundle("private", 1)}},
	)
	packages := catalogs[0].Index.Packages()
	elsewhere := subscription("other", "db")
	elsewhere.Spec.CatalogSource = "deleted"
	unreadable := installed(t, db1)
	unreadable.Spec.CustomResourceDefinitions.Owned = []operators.CRDDescription{{Name: "nodots"}}
	other := func(to string) subs { return subs{*subscription("other", to)} }
	const absent = "API Absent (example.com/v1)"

	for name, c := range map[string]struct {
		to         string
		neighbours subs
		csvs       csvs
		want       facts.Refusal
		culprit    string
		raw        string
	}{
		"package": {to: "private", raw: "no operators found in package private",
			want: facts.Refusal{Cause: facts.NoPackage, Existing: packages, Elsewhere: []string{"team/own"}}},
		"channel": {to: "db/stabel", raw: "no operators found in channel stabel",
			want: facts.Refusal{Cause: facts.NoChannel, Existing: []string{"old", "stable"}}},
		"starting CSV": {to: "db/old/db.v2", raw: "no operators found with name db.v2",
			want: facts.Refusal{Cause: facts.NoStartingCSV, Existing: []string{"db.v1"}, Elsewhere: []string{"stable"}}},
		"dependency": {to: "orphan", raw: "bundle orphan.v1 requires an operator",
			want: facts.Refusal{Cause: facts.UnmetDependency, Bundle: "orphan.v1", Requirement: absent}},
		"a dependency's dependency": {to: "deep",
			want: facts.Refusal{Cause: facts.UnmetDependency, Bundle: "orphan.v1", Requirement: absent}},
		"a dependency held back": {to: "app", neighbours: other("db/old"),
			want: facts.Refusal{Cause: facts.UnmetDependency, Bundle: "app.v1", Requirement: `package "db" >=2.0.0`, Other: "db.v1",
				Reason: `Subscription "other" holds that package at db.v1`}},
		"holds back a neighbour's dependency": {to: "db/old", neighbours: other("app"),
			want: facts.Refusal{Cause: facts.UnmetDependency, Bundle: "app.v1", Requirement: `package "db" >=2.0.0`, Other: "db.v1",
				Reason: `Subscription "mine" holds that package at db.v1`}},
		"two dependents disagree": {to: "legacy", neighbours: other("app"),
			want: facts.Refusal{Cause: facts.UnmetDependency, Bundle: "legacy.v1", Requirement: `package "db" <2.0.0`, Other: "db.v2",
				Reason: "another requirement needs db.v2, and a namespace can hold only one bundle of a package"}},
		"duplicate": {to: "db", neighbours: subs{*withInstalled(subscription("other", "db"), "db.v2")}, csvs: csvs{installed(t, db2)},
			want: facts.Refusal{Cause: facts.Duplicate, Bundle: "db.v2", Other: "other"}},
		"leftover": {to: "db", csvs: csvs{installed(t, db2)}, raw: "is not referenced by a subscription",
			want: facts.Refusal{Cause: facts.Leftover, Bundle: "db.v2", Other: "db.v2"}},
		"leftover with the API": {to: "rival", csvs: csvs{installed(t, db1)},
			want: facts.Refusal{Cause: facts.Leftover, Bundle: "rival.v1", Other: "db.v1", API: "Table (example.com/v1)"}},
		"shared API": {to: "rival", neighbours: other("db"),
			want: facts.Refusal{Cause: facts.SharedAPI, Bundle: "rival.v1", Other: "db.v2", API: "Table (example.com/v1)"}},
		"two heads": {to: "forked",
			want: facts.Refusal{Reason: `channel "stable" of package "forked" has 2 heads: forked.v1, forked.v3`}},
		"no head": {to: "ring",
			want: facts.Refusal{Reason: `channel "stable" of package "ring" has no head, because its entries replace each other in a circle`}},
		"prohibited": {to: "gone",
			want: facts.Refusal{Reason: "bundle gone.v1 has the property olm.deprecated, which forbids installing it"}},

		"a neighbour's typo": {to: "web", neighbours: other("typo"), culprit: "other",
			want: facts.Refusal{AlreadyStuck: true, Cause: facts.NoPackage}},
		"a neighbour's catalog": {to: "web", neighbours: subs{*elsewhere}, culprit: "other",
			want: facts.Refusal{AlreadyStuck: true, Cause: facts.NoCatalog, Elsewhere: []string{"olm/main"}}},
		"a neighbour's channel": {to: "web", neighbours: other("forked"), culprit: "other",
			want: facts.Refusal{AlreadyStuck: true, Reason: `channel "stable" of package "forked" has 2 heads: forked.v1, forked.v3`}},
		"a neighbour's leftover": {to: "web", neighbours: other("db"), csvs: csvs{installed(t, db1)}, culprit: "other",
			want: facts.Refusal{AlreadyStuck: true, Cause: facts.Leftover, Bundle: "db.v2", Other: "db.v1"}},
		"a leftover's dependency": {to: "web", csvs: csvs{installed(t, orphan)},
			want: facts.Refusal{AlreadyStuck: true, Cause: facts.UnmetDependency, Bundle: "orphan.v1", Requirement: absent}},
		"an unreadable CSV": {to: "web", csvs: csvs{unreadable},
			want: facts.Refusal{AlreadyStuck: true, Reason: "OLM cannot read an installed CSV: error parsing crd name: nodots"}},

		"its own typo comes first": {to: "db/stabel", neighbours: other("typo"),
			want: facts.Refusal{Cause: facts.NoChannel, Existing: []string{"old", "stable"}}},
		"its own dependency comes first": {to: "orphan", neighbours: other("typo"),
			want: facts.Refusal{Cause: facts.UnmetDependency, Bundle: "orphan.v1", Requirement: absent}},
	} {
		t.Run(name, func(t *testing.T) {
			in := Input{Subscription: subscription("mine", c.to), Neighbours: c.neighbours, CSVs: c.csvs, Catalogs: catalogs}
			got := mustResolve(t, newResolver(t), in).Refusal
			require.NotNil(t, got)
			assert.Contains(t, got.Raw, c.raw)
			if assert.Equal(t, c.culprit != "", got.Culprit != nil) && got.Culprit != nil {
				assert.Equal(t, c.culprit, got.Culprit.Name)
			}
			got.Raw, got.Culprit = "", nil
			assert.Equal(t, c.want, *got)
		})
	}
}
