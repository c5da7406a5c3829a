package resolver

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/oracle"
)

var seeds = flag.Int("seeds", 1000, "how many random clusters to compare with OLM")

// pastFailures are seeds that once found a fault.
var pastFailures = []int{6219}

// OLM's verdict is the same on every run, but its choice is not: it takes Subscriptions, and the channels that
// hold one bundle, in the order of a Go map. So the gate's choice must be one that OLM makes in some run.
const oracleRuns = 300

func TestAgreesWithOLM(t *testing.T) {
	shared := newResolver(t)
	seen := map[string]int{}
	all := slices.Clone(pastFailures)
	for seed := range *seeds {
		all = append(all, seed)
	}
	for _, seed := range all {
		c := randomCluster(t, uint64(seed))
		got, err := shared.Resolve(t.Context(), c.input)
		require.NoError(t, err, "seed %d", seed)

		want, refused := c.askOLM(t, c.subs)
		if !assert.Equal(t, refused != nil, got.Refusal != nil, "seed %d: OLM says %v %v; the gate %+v\n%s", seed, want, refused, got, c) {
			continue
		}
		if refused != nil {
			seen[fmt.Sprintf("cause %d, stuck %t", got.Refusal.Cause, got.Refusal.AlreadyStuck)]++
			c.checkRefusal(t, seed, *got.Refusal)
			continue
		}

		var picks []string
		for _, pick := range got.Picks {
			picks = append(picks, c.pickName(pick.Catalog, pick.Package, pick.Channel, pick.Name))
			seen[fmt.Sprintf("reason %d, upgrade %t", pick.Reason, pick.Replaces != "")]++
		}
		slices.Sort(picks)
		for run := 0; run < oracleRuns && !slices.Equal(want, picks); run++ {
			c.Shuffle(len(c.subs), func(i, j int) { c.subs[i], c.subs[j] = c.subs[j], c.subs[i] })
			want, _ = c.askOLM(t, c.subs)
		}
		assert.Equal(t, want, picks, "seed %d\n%s", seed, c)
	}

	t.Log(seen)
	for cause := facts.OtherRefusal; cause <= facts.SharedAPI; cause++ {
		assert.NotZero(t, seen[fmt.Sprintf("cause %d, stuck false", cause)], "no cluster had cause %d", cause)
	}
	for _, kind := range []string{"reason 0, upgrade true", "reason 1, upgrade false", "reason 1, upgrade true", "reason 2, upgrade false"} {
		assert.NotZero(t, seen[kind], "no solution had %s", kind)
	}
}

func (c *cluster) checkRefusal(t *testing.T, seed int, got facts.Refusal) {
	again, err := newResolver(t).Resolve(t.Context(), c.input)
	require.NoError(t, err)
	again.Refusal.Raw = got.Raw
	if strings.Contains(got.Reason, `channel "`) {
		// Of several malformed channels, OLM names whichever it meets first.
		again.Refusal.Reason = got.Reason
	}
	assert.Equal(t, got, *again.Refusal, "seed %d: the cause must not vary", seed)

	if got.AlreadyStuck && c.input.Subscription.Status.InstalledCSV == "" {
		_, refused := c.askOLM(t, c.subs[:len(c.subs)-1])
		assert.Error(t, refused, "seed %d: OLM resolves the namespace without the Subscription: %+v\n%s", seed, got, c)
	}
}

type cluster struct {
	*rand.Rand
	contents []*content
	subs     []*operators.Subscription // the judged one last
	input    Input
	olm      *oracle.OLM
}

func (c *cluster) askOLM(t *testing.T, subs []*operators.Subscription) ([]string, error) {
	if c.olm == nil {
		whole := oracle.Cluster{Namespace: team, GlobalNamespace: global, CSVs: c.input.CSVs, FailForward: c.input.Group != nil}
		for _, content := range c.contents {
			whole.Catalogs = append(whole.Catalogs, oracle.Catalog{Namespace: content.key.Namespace, Name: content.key.Name, Priority: content.priority, Client: content})
		}
		var err error
		c.olm, err = oracle.New(whole)
		require.NoError(t, err)
	}
	entries, err := c.olm.Resolve(subs...)
	var picks []string
	for _, e := range entries {
		from := types.NamespacedName{Namespace: e.SourceInfo.Catalog.Namespace, Name: e.SourceInfo.Catalog.Name}
		picks = append(picks, c.pickName(from, e.Package(), e.Channel(), e.Name))
	}
	slices.Sort(picks)
	return picks, err
}

func (c *cluster) pickName(from types.NamespacedName, pkg, channel, name string) string {
	if slices.ContainsFunc(c.subs, func(s *operators.Subscription) bool { return s.Spec.Package == pkg && s.Spec.Channel == "" }) {
		channel = "*"
	}
	return fmt.Sprintf("%s/%s/%s", from, channel, name)
}

func (c *cluster) String() string {
	var b strings.Builder
	for _, content := range c.contents {
		fmt.Fprintln(&b, "catalog", content.key, content.priority)
		for _, e := range content.bundles {
			fmt.Fprintln(&b, " ", e.ChannelName, e.CsvName, "replaces", e.Replaces, e.Skips, e.SkipRange, e.Properties[1:])
		}
	}
	for _, sub := range c.subs {
		s := sub.Spec
		fmt.Fprintf(&b, "%s: %q installed %q\n", sub.Name, []string{s.CatalogSourceNamespace, s.CatalogSource, s.Package, s.Channel, s.StartingCSV}, sub.Status.InstalledCSV)
	}
	for _, csv := range c.input.CSVs {
		fmt.Fprintln(&b, "csv", csv.Name, csv.Annotations)
	}
	return b.String()
}

var packageNames = []string{"a", "b", "c", "d", "e", "f", "g"}

func (c *cluster) oneIn(n int) bool { return c.IntN(n) == 0 }

func oneOf[T any](c *cluster, items ...T) T { return items[c.IntN(len(items))] }

func randomCluster(t *testing.T, seed uint64) *cluster {
	c := &cluster{Rand: rand.New(rand.NewPCG(seed, 0))}
	for i, key := range []types.NamespacedName{{Namespace: global, Name: "main"}, {Namespace: global, Name: "extra"}, {Namespace: team, Name: "own"}} {
		if i > 0 && c.oneIn(2) {
			continue
		}
		content := &content{key: key, priority: oneOf(c, 0, 0, 5, -5)}
		for j, pkg := range packageNames {
			if (i == 0 && j < 5) || c.oneIn(2) {
				content.bundles = append(content.bundles, c.randomPackage(pkg)...)
			}
		}
		if len(content.bundles) > 0 {
			c.contents = append(c.contents, content)
		}
	}

	for i := range 1 + c.IntN(3) {
		c.subs = append(c.subs, c.randomSubscription(t, fmt.Sprintf("sub-%d", i)))
	}
	if c.oneIn(5) {
		c.install(t, oneOf(c, oneOf(c, c.contents...).bundles...))
	}
	c.input.Subscription, c.input.Catalogs = c.subs[len(c.subs)-1], indexes(t, c.contents...)
	for _, sub := range c.subs[:len(c.subs)-1] {
		c.input.Neighbours = append(c.input.Neighbours, *sub)
	}
	if c.oneIn(10) {
		c.input.Group = &operatorsv1.OperatorGroup{Spec: operatorsv1.OperatorGroupSpec{UpgradeStrategy: operatorsv1.UpgradeStrategyUnsafeFailForward}}
	}
	return c
}

func (c *cluster) randomPackage(pkg string) []*api.Bundle {
	var versions, entries []*api.Bundle
	for major := range 1 + c.IntN(4) {
		versions = append(versions, bundle(pkg, major+1, c.randomProperties(pkg)...))
	}
	channels := []string{"stable", "alpha", "fast"}
	c.Shuffle(len(channels), func(i, j int) { channels[i], channels[j] = channels[j], channels[i] })
	for _, channel := range channels[:1+c.IntN(3)] {
		start := c.IntN(len(versions))
		if !c.oneIn(3) {
			start = 0
		}
		for i, b := range versions[start : start+1+c.IntN(len(versions)-start)] {
			b = inChannel(channel, b)
			switch previous := b.Replaces; {
			case c.oneIn(8):
				b.Skips = []string{previous}
			case i > 1 && c.oneIn(6):
				b.Skips, b.Replaces = []string{previous}, entries[len(entries)-2].CsvName
			case c.oneIn(6):
				b.SkipRange = "<" + b.Version
			case c.oneIn(120):
				b.Replaces = oneOf(c, "", b.CsvName, versions[len(versions)-1].CsvName)
			}
			entries = append(entries, b)
		}
	}
	return entries
}

func (c *cluster) randomProperties(pkg string) []*api.Property {
	var all []*api.Property
	sometimes := func(n int, p *api.Property) {
		if c.oneIn(n) {
			all = append(all, p)
		}
	}
	kind := func() string { return strings.ToUpper(oneOf(c, packageNames...)) }
	leaf := func() string {
		return oneOf(c, `{"gvk":`+gvk(kind())+`}`, fmt.Sprintf(`{"package":{"packageName":%q,"versionRange":">=2.0.0"}}`, oneOf(c, packageNames...)))
	}
	sometimes(1, provides(strings.ToUpper(pkg)))
	sometimes(10, provides("Shared"))
	sometimes(300, provides(kind()))
	sometimes(8, property("olm.label", `{"label":"lts"}`))
	sometimes(8, property("certified", "true"))
	sometimes(25, prohibited())
	sometimes(5, needs(oneOf(c, packageNames...), oneOf(c, ">=1.0.0", ">=1.0.0", ">=2.0.0", "<2.0.0", "2.0.0")))
	sometimes(8, needsAPI(oneOf(c, kind(), kind(), "Shared")))
	sometimes(25, property("olm.label.required", `{"label":"lts"}`))
	sometimes(25, property("olm.constraint", `{%q:{"constraints":[%s,%s]}}`, oneOf(c, "all", "any", "any", "not"), leaf(), leaf()))
	sometimes(40, property("olm.constraint", `{"all":{"constraints":[{"not":{"constraints":[%s]}},%s]}}`, leaf(), leaf()))
	sometimes(60, needsRule(`properties.exists(p, p.type == "certified")`))
	sometimes(300, oneOf(c, needs("a", "nonsense"), property("olm.constraint", "{}"), needsRule("1 +")))
	sometimes(300, property("olm.package", `{"packageName":%q,"version":"1.0.0"}`, oneOf(c, packageNames...)))
	return all
}

func (c *cluster) randomSubscription(t *testing.T, name string) *operators.Subscription {
	from := oneOf(c, c.contents...)
	b := oneOf(c, from.bundles...)
	sub := subscription(name, b.PackageName)
	spec := sub.Spec
	spec.CatalogSource, spec.CatalogSourceNamespace = from.key.Name, from.key.Namespace
	if !c.oneIn(3) {
		spec.Channel = b.ChannelName
	}
	if c.oneIn(6) {
		spec.StartingCSV = b.CsvName
	}
	if c.oneIn(15) {
		spec.CatalogSource, spec.CatalogSourceNamespace = "", ""
	}
	if c.oneIn(15) {
		*oneOf(c, &spec.Package, &spec.Channel, &spec.StartingCSV, &spec.CatalogSource) = "typo"
	}
	if c.oneIn(3) {
		c.install(t, b)
		withInstalled(sub, b.CsvName)
	}
	return sub
}

func (c *cluster) install(t *testing.T, b *api.Bundle) {
	csv := installed(t, b)
	if c.oneIn(8) {
		csv.Annotations = nil
		csv.Spec.CustomResourceDefinitions.Owned = []operators.CRDDescription{{Name: "things.example.com", Version: "v1", Kind: strings.ToUpper(b.PackageName)}}
	}
	if !slices.ContainsFunc(c.input.CSVs, func(other operators.ClusterServiceVersion) bool { return other.Name == csv.Name }) {
		c.input.CSVs = append(c.input.CSVs, csv)
	}
}
