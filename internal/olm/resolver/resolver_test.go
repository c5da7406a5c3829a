package resolver

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction(catalog.OLMTimer))
}

type (
	subs = []operators.Subscription
	csvs = []operators.ClusterServiceVersion
)

func mustResolve(t *testing.T, r *Resolver, in Input) facts.Resolution {
	t.Helper()
	answer, err := r.Resolve(t.Context(), in)
	require.NoError(t, err)
	return answer
}

func TestPicks(t *testing.T) {
	oldLib := bundle("lib", 1)
	head := bundle("app", 2, needs("db", ">=1.0.0"), needs("lib", ">=1.0.0"))
	head.Deprecation = &api.Deprecation{Message: "old"}
	db := bundle("db", 1, provides("Table"))
	catalogs := indexes(t, mainCatalog(
		bundle("app", 1), head, bundle("app", 3, needsAPI("Absent")), inChannel("fast", head),
		db, oldLib, bundle("lib", 2),
	))

	answer := mustResolve(t, newResolver(t), Input{
		Subscription: subscription("mine", "app"), Catalogs: catalogs,
		Neighbours: subs{*withInstalled(subscription("lib", "lib"), "lib.v1")}, CSVs: csvs{installed(t, oldLib)},
	})
	from := types.NamespacedName{Namespace: global, Name: "main"}
	assert.Equal(t, facts.Resolution{Picks: []facts.Pick{
		{Name: "app.v2", Package: "app", Channel: "stable", Catalog: from, Image: "registry.test/app:2.0.0", Reason: facts.Subscribed,
			Deprecations: []string{"olm.bundle/app.v2: old"}},
		{Name: "db.v1", Package: "db", Channel: "stable", Catalog: from, Image: "registry.test/db:1.0.0", Reason: facts.Dependency,
			Provides: []schema.GroupVersionKind{{Group: "example.com", Version: "v1", Kind: "Table"}}},
		{Name: "lib.v2", Package: "lib", Channel: "stable", Catalog: from, Image: "registry.test/lib:2.0.0", Replaces: "lib.v1"},
	}}, answer)
	assert.True(t, mustResolve(t, newResolver(t), Input{Subscription: subscription("mine", "db"), Catalogs: catalogs}).Picks[0].FirstChoice)
}

func TestAnswersAreRememberedByTheirInputs(t *testing.T) {
	r := newResolver(t)
	ask := func(namespace, name, pkg string, bundles ...*api.Bundle) facts.Resolution {
		sub := subscription(name, pkg)
		sub.Namespace = namespace
		return mustResolve(t, r, Input{Subscription: sub, Catalogs: indexes(t, mainCatalog(bundles...))})
	}
	first := ask("one", "a", "db", bundle("db", 1))
	assert.Same(t, &first.Picks[0], &ask("two", "b", "db", bundle("db", 1)).Picks[0])
	assert.Equal(t, "db.v2", ask("one", "a", "db", bundle("db", 1), bundle("db", 2)).Picks[0].Name)

	refused := ask("one", "a", "typo", bundle("db", 1)).Refusal
	assert.Same(t, refused, ask("one", "a", "typo", bundle("db", 1)).Refusal)
	assert.Contains(t, ask("two", "b", "typo", bundle("db", 1)).Refusal.Raw, "subscription b exists")
}

// pigeons is a tenant's catalog whose package "root" asks for n+1 bundles in n holes, which no solver refutes quickly.
func pigeons(n int) *content {
	c := &content{key: types.NamespacedName{Namespace: "noisy", Name: "pigeons"}}
	root := bundle("root", 1)
	for pigeon := range n + 1 {
		pkg := fmt.Sprint("pigeon", pigeon)
		root.Properties = append(root.Properties, needs(pkg, ">=0.0.0"))
		for hole := range n {
			c.bundles = append(c.bundles, bundle(pkg, hole+1, provides(fmt.Sprint("Hole", hole))))
		}
	}
	c.bundles = append(c.bundles, root)
	return c
}

func hardInput(t *testing.T, name string) Input {
	sub := subscription(name, "root")
	sub.Namespace, sub.Spec.CatalogSourceNamespace, sub.Spec.CatalogSource = "noisy", "noisy", "pigeons"
	return Input{Subscription: sub, Catalogs: indexes(t, pigeons(14))}
}

func TestAHardProblemIsGivenUp(t *testing.T) {
	r := newResolver(t)
	r.tenant.timeout = time.Second
	_, err := r.Resolve(t.Context(), hardInput(t, "mine"))
	assert.EqualError(t, err, "the resolution is over a limit: it may take 1s")
}

func TestOneTenantCannotHoldUpAnother(t *testing.T) {
	r := newResolver(t)
	r.tenant.timeout = time.Hour
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for i := range 20 {
		_, err := r.Resolve(gone, hardInput(t, fmt.Sprint("sub-", i)))
		require.ErrorIs(t, err, context.Canceled)
	}

	own := &content{key: types.NamespacedName{Namespace: team, Name: "own"}, bundles: []*api.Bundle{bundle("web", 1)}}
	for _, catalogs := range [][]Catalog{indexes(t, mainCatalog(bundle("db", 1))), indexes(t, mainCatalog(bundle("db", 1)), own)} {
		assert.Len(t, mustResolve(t, r, Input{Subscription: subscription("mine", "db"), Catalogs: catalogs}).Picks, 1)
	}
}

func TestANamespacesQueueIsBounded(t *testing.T) {
	r, in := newResolver(t), hardInput(t, "")
	r.tenant.timeout = time.Hour
	named := func(name string) Input {
		sub := in.Subscription.DeepCopy()
		sub.Name = name
		return Input{Subscription: sub, Catalogs: in.Catalogs}
	}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for i := range maxPending {
		_, err := r.Resolve(gone, named(fmt.Sprint("sub-", i)))
		require.ErrorIs(t, err, context.Canceled)
	}
	require.Eventually(t, func() bool { return r.tenant.slots.Users("noisy") == maxPending }, time.Minute, time.Millisecond)
	_, err := r.Resolve(t.Context(), named("one-more"))
	assert.EqualError(t, err, "the resolution is over a limit: a namespace may have 256 waiting")
}

func TestLimits(t *testing.T) {
	var many []*api.Bundle
	for i := range 10_001 {
		many = append(many, bundle("db", i+1, needsAPI("Absent"), needs("db", ">=1.0.0")))
	}
	list := "[" + strings.Repeat("1,", 99) + "1]"
	loops := fmt.Sprintf("%[1]s.all(a, %[1]s.all(b, %[1]s.all(c, %[1]s.all(d, a+b+c+d > 0))))", list)
	for want, in := range map[string]Input{
		"its formula may have 2000000 terms":               {Catalogs: indexes(t, mainCatalog(many[:1500]...))},
		"it may involve 10000 channel entries":             {Catalogs: indexes(t, mainCatalog(many...))},
		"a CEL constraint may cost 10000000":               {Catalogs: indexes(t, mainCatalog(bundle("db", 1, needsRule(loops))))},
		"a namespace may have 2000 Subscriptions and CSVs": {Neighbours: make(subs, 2001)},
	} {
		in.Subscription = subscription("mine", "db")
		_, err := newResolver(t).Resolve(t.Context(), in)
		assert.ErrorIs(t, err, ErrLimit)
		assert.ErrorContains(t, err, want)
	}
}

func TestUsualCELRulesAreWithinTheLimit(t *testing.T) {
	for _, rule := range []string{
		`properties.exists(p, p.type == "olm.package" && p.value.packageName == "db" && semver_compare(p.value.version, "1.0.0") >= 0)`,
		`properties.exists(p, p.type == "olm.package" && p.value.packageName.matches("^d.*") && properties.all(q, q.type != p.value.packageName))`,
		`properties.filter(p, p.type == "olm.package").map(p, p.value.packageName).exists(name, name.startsWith("d"))`,
		`properties.exists(p, p.type == "olm.package" && string(p.value.packageName) + "x" in ["dbx", "y"])`,
	} {
		catalogs := indexes(t, mainCatalog(bundle("app", 1, needsRule(rule)), bundle("db", 1)))
		assert.Len(t, mustResolve(t, newResolver(t), Input{Subscription: subscription("mine", "app"), Catalogs: catalogs}).Picks, 2, rule)
	}
}

// The answer is the same either way, so only the size of the problem shows that the short way was taken.
func TestTheSolverSeesOnlyFirstChoicesWhenTheyFit(t *testing.T) {
	var bundles []*api.Bundle
	for _, pkg := range []string{"app", "db"} {
		for i := range 300 {
			bundles = append(bundles, bundle(pkg, i+1, provides(pkg), needs("db", "<100.0.0")))
		}
	}
	r := newResolver(t)
	r.global.entries = 2
	answer := mustResolve(t, r, Input{Subscription: subscription("mine", "app"), Catalogs: indexes(t, mainCatalog(bundles...))})
	require.Len(t, answer.Picks, 2)
	assert.Equal(t, "app.v300", answer.Picks[0].Name)
	assert.Equal(t, "db.v99", answer.Picks[1].Name)
}
