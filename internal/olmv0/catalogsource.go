package olmv0

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/images/netguard"
)

// CatalogSource plans for a catalog that OLM will try to serve, or that is about to go. It installs nothing.
// Its content is known only once it does serve, and the follow-up controller judges the Subscriptions then.
func (i *Installer) CatalogSource(source *operators.CatalogSource) engine.Planner {
	return func(ctx context.Context, shared *engine.Gathering) engine.Planned {
		g, state := i.extend(shared), source.Status.GRPCConnectionState
		change := &facts.CatalogChange{Catalog: facts.Catalog{Source: source}, Deleted: g.Request.Deleted, Connected: state != nil && state.LastObservedState == "READY"}
		g.Snapshot.CatalogChange = change
		g.noteGlobalNamespace(g.GlobalNamespace(ctx))
		g.gatherSubscribers(ctx, change)
		if !change.Deleted {
			g.gatherNewSource(ctx, &change.Catalog)
		}
		return nothingToInstall
	}
}

var nothingToInstall = engine.Planned{Plan: facts.Plan{Steps: facts.Known[[]facts.Step](nil)}}

func (g *gathering) gatherSubscribers(ctx context.Context, change *facts.CatalogChange) {
	visibleIn, reader := change.Source.Namespace, g.Reads.Reader
	if visibleIn == g.Snapshot.GlobalNamespace.Value {
		// No denial rests on them, so they are not worth listing every Subscription of the cluster live.
		visibleIn, reader = metav1.NamespaceAll, g.Cached
	}
	subs, err := cluster.Subscriptions(ctx, reader, visibleIn)
	var names []string
	for i := range subs {
		if facts.SourceOf(&subs[i]) == change.Key() {
			names = append(names, client.ObjectKeyFromObject(&subs[i]).String())
		}
	}
	change.Subscribers = engine.ToFact(g, "other Subscriptions", names, err)
}

// gatherNewSource looks for what the catalog's content is to come from, and has the cluster bear out a 404 for its image.
func (g *gathering) gatherNewSource(ctx context.Context, c *facts.Catalog) {
	g.Pulls = g.Images(ctx, g.Request.Policy, g.Reads)
	// A list that fails vouches for nothing.
	stored := sync.OnceValue(func() []operators.CatalogSource {
		sources, _ := cluster.Catalogs(ctx, g.Reads, c.Source.Namespace)
		return sources
	})
	// Anyone who can post a review can claim the global namespace, so only a stored CatalogSource earns its trust and its secrets.
	origin := g.OriginOf(ctx, c.Source)
	if origin.Trust == facts.AsGlobal && !slices.ContainsFunc(stored(), func(other operators.CatalogSource) bool { return sameOrigin(&other, c.Source) }) {
		origin.Trust, origin.Secrets = facts.AsTenant, nil
	}
	g.reachSource(ctx, c, origin)
	if len(origin.Secrets) < len(c.Source.Spec.Secrets) && (c.Image.NotFound() || c.Image.Status == facts.ImageUnauthorized) {
		c.Image.Doubt, c.Image.Probe = "the gate uses a global catalog's secrets only once it is stored", nil
	}
	if !c.Image.NotFound() {
		return
	}
	if at := slices.IndexFunc(stored(), func(other operators.CatalogSource) bool { return other.Name == c.Source.Name }); at >= 0 && c.Image.Doubt == "" {
		running := &facts.Catalog{Source: &stored()[at]}
		running.Pods.Value, _ = cluster.ServingPods(ctx, g.Reads, running.Source)
		c.Image.Doubt = g.contradiction(ctx, &c.Image, running, nil)
	}
	if g.AsksNodeAbout(&c.Image) {
		g.AskNode(ctx, &c.Image, true)
	}
}

func sameOrigin(a, b *operators.CatalogSource) bool {
	return a.Spec.Image == b.Spec.Image && a.Spec.Address == b.Spec.Address && slices.Equal(a.Spec.Secrets, b.Spec.Secrets)
}

func (g *gathering) reachSource(ctx context.Context, c *facts.Catalog, origin facts.Origin) {
	const limit = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, min(limit, engine.TimeLeft(ctx, engine.ShareOfMain)))
	defer cancel()
	switch spec := &c.Source.Spec; {
	case cataloghealth.UsesConfigMap(c.Source):
		g.gatherConfigMap(ctx, c)
	case spec.Address != "":
		_, dial := g.Pulls.Dialer(origin, spec.Address)
		if connection, err := dial(ctx, spec.Address); err == nil {
			_ = connection.Close()
		} else if errors.Is(err, netguard.ErrRefused) {
			c.Packages.Gap = cluster.GapOf(err)
		} else {
			c.Packages.Gap = facts.Failed("nothing answers at " + spec.Address)
		}
	case spec.Image != "":
		c.Image = g.Pulls.CheckCatalogImage(ctx, origin, spec.Image)
	}
}
