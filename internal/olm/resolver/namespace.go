package resolver

import (
	"cmp"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/projection"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
)

// namespace is an Input as it will be once OLM's bookkeeping has caught up, in a fixed order.
type namespace struct {
	name string
	// subs has the judged Subscription last. They hold only what resolution reads.
	subs        []*operators.Subscription
	csvs        []*operators.ClusterServiceVersion
	failForward bool
	catalogs    []Catalog
}

// settle skips the moments in which OLM itself would refuse only to succeed a little later: a CSV exists before
// its Subscription's status says so, and an old CSV lingers until its replacement is up.
func settle(in Input) *namespace {
	ns := &namespace{
		name:        in.Subscription.Namespace,
		failForward: in.Group != nil && in.Group.UpgradeStrategy() == operatorsv1.UpgradeStrategyUnsafeFailForward,
		catalogs:    slices.Clone(in.Catalogs),
	}
	slices.SortFunc(ns.catalogs, func(a, b Catalog) int {
		return cmp.Or(strings.Compare(a.Index.Key().Namespace, b.Index.Key().Namespace), strings.Compare(a.Index.Key().Name, b.Index.Key().Name))
	})

	var subs []*operators.Subscription
	for i := range in.Neighbours {
		if sub := &in.Neighbours[i]; sub.Spec != nil && sub.Name != in.Subscription.Name {
			subs = append(subs, sub)
		}
	}
	slices.SortFunc(subs, func(a, b *operators.Subscription) int { return strings.Compare(a.Name, b.Name) })
	subs = append(subs, in.Subscription)
	for _, sub := range subs {
		ns.subs = append(ns.subs, &operators.Subscription{
			ObjectMeta: metav1.ObjectMeta{Name: sub.Name, Namespace: ns.name},
			Spec: &operators.SubscriptionSpec{
				Package: sub.Spec.Package, Channel: sub.Spec.Channel, StartingCSV: sub.Spec.StartingCSV,
				CatalogSource: sub.Spec.CatalogSource, CatalogSourceNamespace: sub.Spec.CatalogSourceNamespace,
			},
		})
	}

	for i := range in.CSVs {
		if csv := &in.CSVs[i]; !csv.IsCopied() {
			ns.csvs = append(ns.csvs, csv)
		}
	}
	if len(ns.csvs) > 0 {
		slices.SortFunc(ns.csvs, func(a, b *operators.ClusterServiceVersion) int { return strings.Compare(a.Name, b.Name) })
		ns.assignCSVs(subs)
		ns.dropOutgoingCSVs()
	}
	return ns
}

// assignCSVs sets status.installedCSV in ns.subs, given the full objects in the same order.
func (ns *namespace) assignCSVs(subs []*operators.Subscription) {
	for i, sub := range subs {
		// These are the catalog operator's own steps before it resolves.
		current := sub.Status.CurrentCSV
		if _, generated := sub.Annotations[facts.GeneratedByAnnotation]; generated && sub.Status.InstallPlanRef == nil && sub.Status.Install == nil {
			current = sub.Spec.StartingCSV
		}
		if csv := cmp.Or(ns.csv(current), ns.csv(sub.Status.InstalledCSV)); csv != nil {
			ns.subs[i].Status.InstalledCSV = csv.Name
		}
	}
	// A plan may create its CSV before even status.currentCSV is written, or read.
	for i, sub := range subs {
		status := &ns.subs[i].Status
		for range ns.csvs {
			next := slices.IndexFunc(ns.csvs, func(csv *operators.ClusterServiceVersion) bool {
				if status.InstalledCSV != "" {
					return csv.Spec.Replaces == status.InstalledCSV && !ns.owned(csv)
				}
				return !ns.owned(csv) && madeFor(csv, sub, i == len(subs)-1)
			})
			if next < 0 {
				break
			}
			status.InstalledCSV = ns.csvs[next].Name
		}
	}
}

// madeFor tells a CSV that OLM has just made for sub from a leftover, which OLM never adopts.
func madeFor(csv *operators.ClusterServiceVersion, sub *operators.Subscription, judged bool) bool {
	if sub.CreationTimestamp.IsZero() || csv.CreationTimestamp.Before(&sub.CreationTimestamp) ||
		sub.Status.GetCondition(operators.SubscriptionResolutionFailed).Status == corev1.ConditionTrue {
		return false
	}
	// Timestamps count whole seconds, and the judged Subscription may be getting its own right now.
	if judged && csv.CreationTimestamp.Equal(&sub.CreationTimestamp) {
		return false
	}
	properties, _ := projection.PropertyListFromPropertiesAnnotation(csv.Annotations[projection.PropertiesAnnotationKey])
	for _, p := range properties {
		if capability, ok := catalog.CapabilityOf(p); ok && capability == catalog.PackageCapability(sub.Spec.Package) {
			return true
		}
	}
	return false
}

// dropOutgoingCSVs leaves out the unowned CSVs that are about to go. One whose replacement has failed stays,
// as it does in the cluster.
func (ns *namespace) dropOutgoingCSVs() {
	replacement := map[string]*operators.ClusterServiceVersion{}
	for _, csv := range ns.csvs {
		if csv.Spec.Replaces != csv.Name {
			replacement[csv.Spec.Replaces] = csv
		}
	}
	all := len(ns.csvs)
	ns.csvs = slices.DeleteFunc(ns.csvs, func(csv *operators.ClusterServiceVersion) bool {
		if ns.owned(csv) {
			return false
		}
		last := csv
		for steps := 0; replacement[last.Name] != nil && steps < all; steps++ {
			last = replacement[last.Name]
		}
		return csv.DeletionTimestamp != nil || csv.Status.Phase == operators.CSVPhaseDeleting ||
			(last != csv && last.Status.Phase != operators.CSVPhaseFailed)
	})
}

func (ns *namespace) csv(name string) *operators.ClusterServiceVersion {
	i, found := slices.BinarySearchFunc(ns.csvs, name, func(csv *operators.ClusterServiceVersion, name string) int {
		return strings.Compare(csv.Name, name)
	})
	if !found {
		return nil
	}
	return ns.csvs[i]
}

func (ns *namespace) owned(csv *operators.ClusterServiceVersion) bool {
	return slices.ContainsFunc(ns.subs, func(sub *operators.Subscription) bool { return sub.Status.InstalledCSV == csv.Name })
}

func (ns *namespace) hasTenantCatalog() bool {
	return slices.ContainsFunc(ns.catalogs, func(c Catalog) bool { return c.Index.Tenant() })
}
