package engine

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/pkg/policy"
)

// Survey is what the gate can see of the cluster, apart from any one subject.
type Survey struct {
	Installer       facts.Fact[facts.Installer]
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
func (e *Engine) Survey(ctx context.Context, p *policy.Policy) Survey {
	request := Request{Policy: p}
	s := &facts.Snapshot{Now: e.now(), Assumptions: request.assumptions()}
	g := &gathering{Engine: e, request: request, reads: Reads{Reader: e.options.Cached}, snapshot: s, served: map[types.NamespacedName]servedCatalog{}}
	global, err := e.GlobalNamespace(ctx)
	s.GlobalNamespace = toFact(g, "", global, err)
	installer, err := e.installer(ctx, p, time.Time{})
	s.Installer = toFact(g, "", installer, err)
	g.pulls = e.beginPulls(ctx, e.pullEnv(ctx, g.reads, p))

	sources, err := cluster.Catalogs(ctx, g.reads, metav1.NamespaceAll)
	catalogs := make([]SurveyedCatalog, len(sources))
	slots := make(chan struct{}, surveyedAtOnce)
	g.each(len(sources), func(i int) {
		slots <- struct{}{}
		defer func() { <-slots }()
		c := &catalogs[i]
		c.Source = &sources[i]
		e.history.recall(&c.Catalog)
		g.examine(ctx, &c.Catalog)
		c.Health = cataloghealth.Assess(&c.Catalog, s)
		c.Samples = g.sampleRegistries(ctx, c.Source)
	})
	return Survey{s.Installer, s.GlobalNamespace, toFact(g, "", catalogs, err)}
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
	g.each(len(samples), func(i int) {
		// A bundle is pulled with the same secrets as its catalog's image.
		like := *source
		like.Spec.Image = references[i]
		samples[i] = g.pulls.CheckCatalogImage(ctx, &like)
	})
	return samples
}
