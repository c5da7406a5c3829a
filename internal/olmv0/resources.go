package olmv0

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/resources"
)

// gatherResources validates the existing custom resources of each CRD version that is served before and after.
// OLM does that whenever it writes a CRD that exists, even an unchanged one.
func (g *gathering) gatherResources(ctx context.Context, b *facts.Bundle) {
	content, known := b.Content.Get()
	if !known || g.wroteCRDs(b) {
		return
	}
	for i := range content.CRDs {
		crd := &content.CRDs[i]
		existing := g.Snapshot.ExistingCRDs.Value[crd.Name]
		// OLM cannot write such a CRD at all, which is a finding of its own.
		if existing.Obstructs(crd) {
			continue
		}
		for _, version := range crd.Spec.Versions {
			if _, served := existing.Schemas[version.Name]; !served || !version.Served || existing.Deleting {
				continue
			}
			key := facts.SchemaKey{CRD: crd.Name, Version: version.Name}
			change := &resources.Change{Shipped: crd, Existing: existing, Version: version.Name, Schema: content.Schemas[key]}
			r := facts.Resources{SchemaKey: key, Converted: crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter}
			r.SharedSchema = !slices.ContainsFunc(crd.Spec.Versions, func(other apiextensionsv1.CustomResourceDefinitionVersion) bool {
				return !bytes.Equal(content.Schemas[facts.SchemaKey{CRD: crd.Name, Version: other.Name}], change.Schema)
			})
			g.validateResources(ctx, change, &r)
			b.Resources = append(b.Resources, r)
		}
	}
}

// wroteCRDs reports whether OLM has run the bundle's plan to its end, and so is past validating resources for it.
func (g *gathering) wroteCRDs(b *facts.Bundle) bool {
	plan, known := g.Snapshot.InstallPlan.Get()
	return known && plan.Status.Phase == operators.InstallPlanPhaseComplete && slices.Contains(plan.Spec.ClusterServiceVersionNames, b.Name)
}

func (g *gathering) validateResources(ctx context.Context, change *resources.Change, r *facts.Resources) {
	var err error
	r.Stricter, err = g.resources.Compare(ctx, change)
	if err != nil {
		r.Invalid.Gap = cluster.GapOf(err)
		return
	}
	invalid, err := g.resources.Validate(ctx, change, g.Reads.Since)
	r.Invalid, r.Forbidden = engine.ToFact(g, "existing custom resources", invalid, err), apierrors.IsForbidden(err)
	// The API server's own words may quote a resource, which can be another tenant's.
	status, refused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case r.Forbidden:
		r.Invalid.Why = "the right to list them is missing"
	case refused:
		r.Invalid.Why = "the API server answers a list of them with: " + http.StatusText(int(status.ErrStatus.Code))
	case meta.IsNoMatchError(err):
		r.Invalid.Why = "the API server does not serve them yet"
	}
	if webhook := change.Existing.Webhook; webhook != nil && refused {
		if status.ErrStatus.Code == http.StatusInternalServerError {
			r.Invalid.State = facts.Absent
		}
		if g.serviceIsGone(ctx, *webhook) {
			r.WebhookGone = webhook.String()
		}
	}
}

func (g *gathering) serviceIsGone(ctx context.Context, service types.NamespacedName) bool {
	var services corev1.ServiceList
	err := g.Live.List(ctx, &services, client.InNamespace(service.Namespace), client.MatchingFields{metav1.ObjectNameField: service.Name})
	return service.Name != "" && err == nil && len(services.Items) == 0
}
