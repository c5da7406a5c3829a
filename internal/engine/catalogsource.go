package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/images"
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

func (p catalogPlanner) subject() facts.Subject {
	return facts.Subject{Kind: facts.CatalogSourceSubject, Namespace: p.source.Namespace, Name: p.source.Name}
}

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
		g.gatherNewSource(ctx, &change.Catalog)
	}
	return facts.Plan{Namespace: p.source.Namespace, Steps: facts.Known[[]facts.Step](nil)}
}

// gatherNewSource looks for what the catalog's content is to come from, and has the cluster bear out a 404 for its image.
func (g *gathering) gatherNewSource(ctx context.Context, c *facts.Catalog) {
	// A list that fails vouches for nothing.
	stored, _ := cluster.Catalogs(ctx, g.reads, c.Source.Namespace)
	env := g.pullEnv(ctx, g.reads, g.request.Policy)
	g.pulls = g.beginPulls(ctx, env)
	if c.Source.Namespace != env.GlobalNamespace || slices.ContainsFunc(stored, func(other operators.CatalogSource) bool { return sameOrigin(&other, c.Source) }) {
		g.reachSource(ctx, c, g.pulls)
	} else {
		g.reachUnvouched(ctx, c, env)
	}
	if !c.Image.NotFound() {
		return
	}
	if at := slices.IndexFunc(stored, func(other operators.CatalogSource) bool { return other.Name == c.Source.Name }); at >= 0 && c.Image.Doubt == "" {
		running := &facts.Catalog{Source: &stored[at]}
		running.Pods.Value, _ = cluster.ServingPods(ctx, g.reads, running.Source)
		c.Image.Doubt = g.contradiction(ctx, &c.Image, running, nil)
	}
	if g.asksNodeAbout(&c.Image) {
		g.askNode(ctx, &c.Image, g.probeTerms())
	}
}

func sameOrigin(a, b *operators.CatalogSource) bool {
	return a.Spec.Image == b.Spec.Image && a.Spec.Address == b.Spec.Address && slices.Equal(a.Spec.Secrets, b.Spec.Secrets)
}

// reachUnvouched looks for a global catalog's source as if a tenant had named it: behind the tenants' guard, and with no credentials.
// Anyone who can post a review can claim the global namespace, so only a stored CatalogSource earns its trust.
func (g *gathering) reachUnvouched(ctx context.Context, c *facts.Catalog, env images.Env) {
	env.GlobalNamespace = ""
	claimed := c.Source
	c.Source = claimed.DeepCopy()
	c.Source.Spec.Secrets = nil
	g.reachSource(ctx, c, g.beginPulls(ctx, env))
	c.Source = claimed
	if len(claimed.Spec.Secrets) > 0 && (c.Image.NotFound() || c.Image.Status == facts.ImageUnauthorized) {
		c.Image.Doubt, c.Image.Probe = "the gate uses a global catalog's secrets only once it is stored", nil
	}
}

func (g *gathering) reachSource(ctx context.Context, c *facts.Catalog, pulls imageSession) {
	const limit = 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, min(limit, timeLeft(ctx, 0.9)))
	defer cancel()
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
