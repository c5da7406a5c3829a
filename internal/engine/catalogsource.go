package engine

import (
	"context"
	"errors"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/images/netguard"
)

// CatalogSource is the subject that OLM will try to serve. With deleted set, the catalog is about to go.
// Its content is known only once it does serve, and the follow-up controller judges the Subscriptions then.
func CatalogSource(source *operators.CatalogSource, deleted bool) Planner {
	return catalogPlanner{source, deleted}
}

type catalogPlanner struct {
	source  *operators.CatalogSource
	deleted bool
}

func (p catalogPlanner) namespace() string { return p.source.Namespace }

func (p catalogPlanner) plan(ctx context.Context, g *gathering) facts.Plan {
	s := g.snapshot
	change := &facts.CatalogChange{Catalog: facts.Catalog{Source: p.source}, Deleted: p.deleted}
	state := p.source.Status.GRPCConnectionState
	s.CatalogChange, change.Connected = change, state != nil && state.LastObservedState == "READY"

	global, err := g.GlobalNamespace(ctx)
	s.GlobalNamespace = toFact(g, "global catalogs", global, err)
	visibleIn, reader := p.source.Namespace, g.reads.Reader
	if visibleIn == global {
		// No denial rests on them, so they are not worth listing every Subscription of the cluster live.
		visibleIn, reader = metav1.NamespaceAll, g.options.Cached
	}
	subs, err := cluster.Subscriptions(ctx, reader, visibleIn)
	var names []string
	for i := range subs {
		if facts.SourceOf(&subs[i]) == change.Key() {
			names = append(names, client.ObjectKeyFromObject(&subs[i]).String())
		}
	}
	change.Subscribers = toFact(g, "other Subscriptions", names, err)
	if !p.deleted {
		g.foresee(ctx, &change.Catalog)
	}
	return facts.Plan{Namespace: p.source.Namespace, Steps: facts.Known[[]facts.Step](nil)}
}

// foresee looks for what the catalog's content is to come from.
func (g *gathering) foresee(ctx context.Context, c *facts.Catalog) {
	const limit = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, min(limit, timeLeft(ctx, 0.9)))
	defer cancel()
	pulls := g.beginPulls(ctx, g.pullEnv(ctx, g.reads, g.request.Policy))
	switch spec := &c.Source.Spec; {
	case cataloghealth.UsesConfigMap(c.Source):
		g.gatherConfigMap(ctx, c)
	case spec.Address != "":
		_, dial := pulls.CatalogDialer(c.Source)
		if connection, err := dial(ctx, spec.Address); err == nil {
			_ = connection.Close()
		} else if errors.Is(err, netguard.ErrRefused) {
			c.Packages.Gap = cluster.GapOf(err)
		} else {
			c.Packages.Gap = facts.Failed("nothing answers at " + spec.Address)
		}
	case spec.Image != "":
		c.Image = pulls.CheckCatalogImage(ctx, c.Source)
	}
}
