package overlay

import (
	"context"
	"fmt"
	"maps"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
)

// Surroundings are the CatalogSources and OperatorGroups that a set creates, changes or removes.
type Surroundings struct {
	Catalogs []client.ObjectKey
	// GroupsIn are the namespaces whose OperatorGroups change.
	GroupsIn []string
	// ClusterCatalogs says that some of those change.
	ClusterCatalogs bool
}

// Surroundings compares the set with the cluster.
func (o *Overlay) Surroundings(ctx context.Context) (changed Surroundings, err error) {
	note := func(object client.Object) {
		switch object.(type) {
		case *operators.CatalogSource:
			changed.Catalogs = append(changed.Catalogs, client.ObjectKeyFromObject(object))
		case *operatorsv1.OperatorGroup:
			changed.GroupsIn = append(changed.GroupsIn, object.GetNamespace())
		case *extensions.ClusterCatalog:
			changed.ClusterCatalogs = true
		}
	}
	for _, object := range o.objects {
		if !manifest.IsSurrounding(object) {
			continue
		}
		applied, current, err := o.Applied(ctx, object.Object)
		if err != nil {
			return changed, fmt.Errorf("%s: %w", object.Location, err)
		}
		if deleted := object.Intent == manifest.Delete; (deleted && current != nil) || (!deleted && (current == nil || !sameToOLM(applied, current))) {
			note(applied)
		}
	}
	if o.prune == nil {
		return changed, nil
	}
	for _, list := range []client.ObjectList{&operators.CatalogSourceList{}, &operatorsv1.OperatorGroupList{}, &extensions.ClusterCatalogList{}} {
		// A cluster may have only one of the OLMs, and the rights of a check for Subscriptions need not cover the other.
		_, ofV1 := list.(*extensions.ClusterCatalogList)
		if err := o.live.List(ctx, list, client.MatchingLabelsSelector{Selector: o.prune}); err != nil && !meta.IsNoMatchError(err) && (!ofV1 || !apierrors.IsForbidden(err)) {
			return changed, fmt.Errorf("finding what --prune-selector removes: %w", err)
		}
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			if _, inSet := o.objects[o.identify(object)]; !inSet && o.pruned(o.identify(object).kind, object) {
				note(object)
			}
			return nil
		})
	}
	return changed, nil
}

func sameToOLM(applied, current client.Object) bool {
	if group, is := applied.(*operatorsv1.OperatorGroup); is {
		return facts.SameGroupSettings(group, current.(*operatorsv1.OperatorGroup))
	}
	if catalog, is := applied.(*extensions.ClusterCatalog); is {
		stored := current.(*extensions.ClusterCatalog)
		return SameImage(catalog, stored) && catalog.Available() && catalog.Spec.Priority == stored.Spec.Priority && maps.Equal(catalog.AllLabels(), stored.AllLabels())
	}
	return equality.Semantic.DeepEqual(body(applied), body(current))
}
