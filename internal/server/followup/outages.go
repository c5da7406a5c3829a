package followup

import (
	"context"
	"slices"
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
)

// patience is how long a trouble that often passes by itself must last before it disturbs a verdict.
const patience = 15 * time.Second

// outages keeps a catalog that is down for a moment, as on a busy node, from having every Subscription judged and written twice.
type outages struct {
	mu      sync.Mutex
	serving sets.Set[types.NamespacedName]
	// young holds the catalogs that stopped serving less than patience ago.
	young map[types.NamespacedName]*time.Timer
}

func newOutages() *outages {
	return &outages{serving: sets.New[types.NamespacedName](), young: map[types.NamespacedName]*time.Timer{}}
}

// note takes a catalog's state. If it has just stopped serving and is not back within patience, lasted is called.
func (o *outages) note(catalog types.NamespacedName, serving bool, lasted func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if serving {
		o.serving.Insert(catalog)
		if timer := o.young[catalog]; timer != nil {
			timer.Stop()
			delete(o.young, catalog)
		}
	} else if o.serving.Has(catalog) {
		o.serving.Delete(catalog)
		o.young[catalog] = time.AfterFunc(patience, func() {
			o.forget(catalog)
			lasted()
		})
	}
}

// forget is for a catalog that someone has changed or deleted, which is no passing trouble.
func (o *outages) forget(catalog types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if timer := o.young[catalog]; timer != nil {
		timer.Stop()
	}
	delete(o.young, catalog)
	o.serving.Delete(catalog)
}

func (o *outages) anyYoung(catalogs []types.NamespacedName) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(catalogs, func(catalog types.NamespacedName) bool { return o.young[catalog] != nil })
}

// serves says what OLM and the kubelet say of a catalog.
func (r *Controller) serves(ctx context.Context, catalog types.NamespacedName) bool {
	var source operators.CatalogSource
	if r.cache.Get(ctx, catalog, &source) != nil || !facts.CatalogReady(&source) {
		return false
	}
	pods, _ := cluster.ServingPods(ctx, r.cache, &source)
	return len(pods) == 0 || slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return cataloghealth.PodReady(&pod) })
}
