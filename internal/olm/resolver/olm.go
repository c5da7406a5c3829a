package resolver

import (
	"context"
	"io"
	"slices"
	"sync"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	olm "github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/sirupsen/logrus"
)

var quiet = &logrus.Logger{Out: io.Discard, Formatter: &logrus.TextFormatter{}, Level: logrus.PanicLevel}

// abort is the panic that ends a resolution early. OLM's resolver takes no context, but it calls back for every
// entry that it looks at and every time that it backtracks, and holds nothing that unwinding would leave locked.
type abort struct{ err error }

func checkDeadline(ctx context.Context) {
	if ctx.Err() != nil {
		panic(abort{context.Cause(ctx)})
	}
}

// harness is one of OLM's resolvers, with the callbacks that point it at a problem.
// They are pooled because each has a CEL environment, which costs more than most solves.
type harness struct {
	logrus.FieldLogger
	resolver *olm.Resolver

	ctx    context.Context
	finder cache.MultiCatalogOperatorFinder
}

var harnesses = sync.Pool{New: func() any {
	h := &harness{FieldLogger: quiet}
	h.resolver = olm.NewDefaultResolver(h, h)
	return h
}}

func (h *harness) Namespaced(...string) cache.MultiCatalogOperatorFinder { return h.finder }

func (h *harness) Debug(...any) { checkDeadline(h.ctx) }

// ask runs OLM's resolver on the installed CSVs and the given catalog entries, and returns the new bundles.
func (p *problem) ask(entries []*cache.Entry) ([]*cache.Entry, error) {
	h := harnesses.Get().(*harness)
	h.ctx, h.finder = p.ctx, p.finder(entries)
	defer func() {
		h.ctx, h.finder = nil, nil
		harnesses.Put(h)
	}()
	subs := make([]*operators.Subscription, len(p.subs))
	for i, m := range p.subs {
		subs[i] = m.sub
	}
	return h.resolver.Resolve([]string{p.ns.name}, subs)
}

// finder puts the entries in OLM's own cache, which knows the order of catalogs.
func (p *problem) finder(entries []*cache.Entry) cache.MultiCatalogOperatorFinder {
	snapshots := map[cache.SourceKey]*cache.Snapshot{}
	for _, e := range slices.Concat(p.installed, entries) {
		key := e.SourceInfo.Catalog
		if snapshots[key] == nil {
			snapshots[key] = &cache.Snapshot{}
		}
		snapshots[key].Entries = append(snapshots[key].Entries, e)
	}
	sources, namespaces := cache.StaticSourceProvider{}, []string{}
	for key, snapshot := range snapshots {
		sources[key] = snapshot
		namespaces = append(namespaces, key.Namespace)
	}
	inner := cache.New(sources, cache.WithLogger(quiet), cache.WithSourcePriorityProvider(p.visibleCatalogs)).Namespaced(namespaces...)
	return abortableCatalogs{inner, deadline{p.ctx}}
}

// deadline is a predicate that is true until it aborts.
type deadline struct{ ctx context.Context }

func (d deadline) Test(*cache.Entry) bool {
	checkDeadline(d.ctx)
	return true
}

func (deadline) String() string { return "in time" }

func (d deadline) and(predicates []cache.Predicate) []cache.Predicate {
	return append([]cache.Predicate{d}, predicates...)
}

type abortableCatalogs struct {
	cache.MultiCatalogOperatorFinder
	deadline deadline
}

func (a abortableCatalogs) Find(predicates ...cache.Predicate) []*cache.Entry {
	return a.MultiCatalogOperatorFinder.Find(a.deadline.and(predicates)...)
}

func (a abortableCatalogs) Catalog(key cache.SourceKey) cache.OperatorFinder {
	checkDeadline(a.deadline.ctx)
	return a.MultiCatalogOperatorFinder.Catalog(key)
}
