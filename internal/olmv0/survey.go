package olmv0

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/olm/catalog"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/pkg/policy"
)

// Survey is what the gate can see of the cluster, apart from any one subject.
type Survey struct {
	Release         facts.Fact[facts.Release]
	GlobalNamespace facts.Fact[string]
	Catalogs        facts.Fact[[]SurveyedCatalog]
}

// SurveyedCatalog is a catalog, and what came of asking for one bundle image from each registry that it names.
type SurveyedCatalog struct {
	facts.Catalog
	Health  cataloghealth.Health
	Samples []facts.Image
}

const (
	surveyedAtOnce = 16
	maxSamples     = 8
)

// Survey asks every catalog, and its registries, as a judgement would.
func (i *Installer) Survey(ctx context.Context, p *policy.Policy) Survey {
	g := i.extend(i.engine.NewGathering(facts.Subject{}, engine.Request{Policy: p}, engine.Reads{Reader: i.engine.Cached}))
	s := g.Snapshot
	g.noteGlobalNamespace(g.GlobalNamespace(ctx))
	g.gatherRelease(ctx)
	g.Pulls = g.Images(ctx, p, g.Reads)

	sources, err := cluster.Catalogs(ctx, g.Reads, metav1.NamespaceAll)
	catalogs := make([]SurveyedCatalog, len(sources))
	slots := make(chan struct{}, surveyedAtOnce)
	g.Each(len(sources), func(i int) {
		slots <- struct{}{}
		defer func() { <-slots }()
		c := &catalogs[i]
		c.Source = &sources[i]
		g.history.recall(&c.Catalog)
		g.examine(ctx, &c.Catalog)
		c.Health = cataloghealth.Assess(&c.Catalog, s)
		c.Samples = g.sampleRegistries(ctx, c.Source)
	})
	return Survey{s.Release, s.GlobalNamespace, engine.ToFact(g, "", catalogs, err)}
}

func (g *gathering) sampleRegistries(ctx context.Context, source *operators.CatalogSource) []facts.Image {
	g.mu.Lock()
	index := g.served[client.ObjectKeyFromObject(source)].index
	g.mu.Unlock()
	if index == nil {
		return nil
	}
	byHost := map[string]string{}
	for _, pkg := range index.Packages() {
		for _, entry := range index.Entries(pkg) {
			if host, _, _ := strings.Cut(entry.BundlePath, "/"); host != "" && (byHost[host] != "" || len(byHost) < maxSamples) {
				byHost[host] = entry.BundlePath
			}
		}
	}
	references := slices.Sorted(maps.Values(byHost))
	samples := make([]facts.Image, len(references))
	g.Each(len(samples), func(i int) {
		// A bundle is pulled with the same secrets as its catalog's image.
		samples[i] = g.Pulls.CheckCatalogImage(ctx, g.OriginOf(ctx, source), references[i])
	})
	return samples
}

// Providers names the packages that provide an API, each with its catalog, among those that a namespace can see and that answer.
func (i *Installer) Providers(ctx context.Context, p *policy.Policy, namespace string, api schema.GroupVersionKind) (names []string) {
	g := i.extend(i.engine.NewGathering(facts.Subject{Namespace: namespace}, engine.Request{Policy: p}, engine.Reads{Reader: i.engine.Cached}))
	g.gatherGroup(ctx, namespace)
	g.gatherCatalogs(ctx, namespace, types.NamespacedName{Namespace: namespace})
	for key, served := range g.served {
		for _, pkg := range served.index.Providers(catalog.APICapability(api.Group, api.Version, api.Kind)) {
			names = append(names, fmt.Sprintf("%q of catalog %s", pkg, key))
		}
	}
	slices.Sort(names)
	return names
}
