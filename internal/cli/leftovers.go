package cli

import (
	"context"
	"errors"
	"fmt"
	"path"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// findLeftovers lists the CSVs that no Subscription owns and, for all namespaces, the CRDs that are stuck in deletion. unread says what it could not look at.
func findLeftovers(ctx context.Context, reader client.Reader, namespace string) (leftovers []report.Leftover, unread []string) {
	csvs, err := cluster.CSVs(ctx, reader, namespace)
	withoutV0 := meta.IsNoMatchError(err)
	// Read after the CSVs, since OLM names a CSV in its Subscription before it creates it.
	var subs operators.SubscriptionList
	if err := errors.Join(err, reader.List(ctx, &subs, client.InNamespace(namespace))); err != nil && !withoutV0 {
		csvs, unread = nil, append(unread, "ClusterServiceVersions with no Subscription were not looked for: "+err.Error())
	}
	accounted := sets.New[client.ObjectKey]()
	for _, sub := range subs.Items {
		for _, name := range []string{sub.Status.InstalledCSV, sub.Status.CurrentCSV, facts.RollbackName(sub.Name)} {
			accounted.Insert(client.ObjectKey{Namespace: sub.Namespace, Name: name})
		}
	}
	for _, csv := range csvs {
		accounted.Insert(client.ObjectKey{Namespace: csv.Namespace, Name: csv.Spec.Replaces})
	}
	for _, csv := range csvs {
		// OLM installs its own package server with no Subscription.
		if !accounted.Has(client.ObjectKeyFromObject(&csv)) && csv.Name != "packageserver" {
			leftovers = append(leftovers, report.Leftover{
				Kind: operators.ClusterServiceVersionKind, Namespace: csv.Namespace, Name: csv.Name, Summary: "no Subscription owns it, so it gets no upgrades",
			})
		}
	}
	if namespace != metav1.NamespaceAll {
		return leftovers, unread
	}
	stuck, err := stuckCRDs(ctx, reader)
	if err != nil {
		unread = append(unread, "CRDs that are stuck in deletion were not looked for: "+err.Error())
	}
	return append(leftovers, stuck...), unread
}

func stuckCRDs(ctx context.Context, reader client.Reader) (stuck []report.Leftover, err error) {
	var all metav1.PartialObjectMetadataList
	all.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinitionList"))
	err = reader.List(ctx, &all)
	for _, item := range all.Items {
		var crd apiextensionsv1.CustomResourceDefinition
		if item.DeletionTimestamp == nil || reader.Get(ctx, client.ObjectKeyFromObject(&item), &crd) != nil {
			continue
		}
		summary := "it is being deleted, and has the finalizers " + text.List(crd.Finalizers, 5)
		resources, err := cluster.ResourcesOf(ctx, reader, &crd)
		if holders := cluster.HoldersAmong(resources); len(holders.Resources) > 0 {
			var names []string
			for _, resource := range holders.Resources {
				names = append(names, path.Join(resource.Namespace, resource.Name))
			}
			summary = fmt.Sprintf("its deletion waits for the finalizer %s on %s", text.List(holders.Finalizers, 5), text.List(names, 10))
		} else if err != nil {
			summary = "it is being deleted, and its resources could not be listed: " + err.Error()
		}
		stuck = append(stuck, report.Leftover{Kind: "CustomResourceDefinition", Name: crd.Name, Summary: text.Line(summary)})
	}
	return stuck, err
}
