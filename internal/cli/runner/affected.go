package runner

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/verdict"
)

// addAffected marks the subjects whose catalogs or OperatorGroups the set changes, and adds the cluster's other such Subscriptions.
func (r *Runner) addAffected(ctx context.Context, subjects []subject) ([]subject, error) {
	if r.Cluster == nil || !r.FindAffected {
		return subjects, nil
	}
	changed, err := r.view.Surroundings(ctx)
	if err != nil {
		return nil, err
	}
	// Content that --catalog gives is no change that the set makes.
	changed.Catalogs = slices.DeleteFunc(changed.Catalogs, func(key client.ObjectKey) bool { _, given := r.given[key]; return given })
	namespaces := slices.Clone(changed.GroupsIn)
	for _, key := range changed.Catalogs {
		namespaces = append(namespaces, key.Namespace)
	}
	if slices.ContainsFunc(changed.Catalogs, func(key client.ObjectKey) bool { return key.Namespace == r.global }) {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		subs, err := r.Subscriptions(ctx, namespace)
		if err != nil {
			r.Notes = append(r.Notes, "the Subscriptions that the set's CatalogSources and OperatorGroups affect were not checked: "+err.Error())
		}
		for i := range subs {
			sub := &subs[i]
			at := slices.IndexFunc(subjects, func(s subject) bool { return client.ObjectKeyFromObject(s.object) == client.ObjectKeyFromObject(sub) })
			if at < 0 {
				direct := slices.Contains(changed.GroupsIn, sub.Namespace) || slices.Contains(changed.Catalogs, facts.SourceOf(sub))
				at, subjects = len(subjects), append(subjects, subject{object: sub, unchanged: true, outside: true, bystander: !direct})
			}
			subjects[at].affected = subjects[at].unchanged
		}
	}
	if changed.ClusterCatalogs {
		return r.addExtensions(ctx, subjects), nil
	}
	return subjects, nil
}

// addExtensions takes every extension to be affected. Those outside the set are shown only if it breaks them.
func (r *Runner) addExtensions(ctx context.Context, subjects []subject) []subject {
	all, err := r.Extensions(ctx)
	if err != nil {
		r.Notes = append(r.Notes, "the ClusterExtensions that the set's ClusterCatalogs affect were not checked: "+err.Error())
	}
	for i := range all {
		at := slices.IndexFunc(subjects, func(s subject) bool {
			return client.ObjectKeyFromObject(s.object) == client.ObjectKeyFromObject(&all[i])
		})
		if at < 0 {
			at, subjects = len(subjects), append(subjects, subject{object: &all[i], unchanged: true, outside: true, bystander: true})
		}
		subjects[at].affected = subjects[at].unchanged
	}
	return subjects
}

// judgeBefore gives each affected subject that has findings those that it has on the cluster as it is.
func (r *Runner) judgeBefore(ctx context.Context, subjects []subject, outcomes []engine.Report) error {
	var before *Runner
	var judging errgroup.Group
	judging.SetLimit(parallelJudgements)
	for i := range subjects {
		s := &subjects[i]
		if !s.affected || len(outcomes[i].Findings) == 0 {
			continue
		}
		if before == nil {
			options := r.Options
			options.Set, options.Prune, options.Catalogs, options.CatalogNamespace, options.CatalogWait = nil, nil, nil, r.global, 0
			var err error
			before, err = r.Open(ctx, options)
			if err != nil {
				return err
			}
			defer before.Close()
			before.policy = r.policy
		}
		judging.Go(func() error {
			old := before.ask(ctx, s.object, r.SkipImages)
			s.change = &verdict.Change{Before: old.Findings, FactsBefore: old.Facts, After: outcomes[i].Findings}
			return ctx.Err()
		})
	}
	return judging.Wait()
}
