package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"

	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/resources"
)

func (g *gathering) gatherCondition(ctx context.Context, b *facts.Bundle) {
	if b.Installed == nil {
		b.NotUpgradeable.Gap = facts.NotNeeded()
		return
	}
	var condition operatorsv2.OperatorCondition
	err := g.reads.Get(ctx, types.NamespacedName{Namespace: g.snapshot.Namespace, Name: b.Installed.Name}, &condition)
	if err != nil && !meta.IsNoMatchError(err) {
		b.NotUpgradeable = lookUp(g, "OperatorConditions", "", err)
		return
	}
	// The operator writes the spec, and OLM copies that to the status, which it goes by.
	var upgradeable *metav1.Condition
	for _, conditions := range [][]metav1.Condition{condition.Spec.Overrides, condition.Spec.Conditions, condition.Status.Conditions} {
		upgradeable = cmp.Or(upgradeable, meta.FindStatusCondition(conditions, operatorsv2.Upgradeable))
	}
	overridden := meta.FindStatusCondition(condition.Spec.Overrides, operatorsv2.Upgradeable) != nil
	if b.NotUpgradeable = facts.Missing[string](); upgradeable != nil && (upgradeable.Status == metav1.ConditionFalse || overridden && upgradeable.Status != metav1.ConditionTrue) {
		b.NotUpgradeable = facts.Known(cmp.Or(upgradeable.Message, upgradeable.Reason))
	}
}

// gatherResources looks at each version that is served before and after, as OLM does.
func (g *gathering) gatherResources(ctx context.Context, b *facts.Bundle) {
	content, known := b.Content.Get()
	if !known {
		return
	}
	for i := range content.CRDs {
		crd := &content.CRDs[i]
		existing := g.snapshot.ExistingCRDs.Value[crd.Name]
		for _, version := range crd.Spec.Versions {
			if _, served := existing.Schemas[version.Name]; served && version.Served && !existing.Deleting {
				key := facts.SchemaKey{CRD: crd.Name, Version: version.Name}
				change := &resources.Change{Shipped: crd, Existing: existing, Version: version.Name, Schema: content.Schemas[key]}
				r := facts.Resources{SchemaKey: key, Converted: crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter}
				r.SharedSchema = !slices.ContainsFunc(crd.Spec.Versions, func(other apiextensionsv1.CustomResourceDefinitionVersion) bool {
					return !bytes.Equal(content.Schemas[facts.SchemaKey{CRD: crd.Name, Version: other.Name}], change.Schema)
				})
				g.validateResources(ctx, change, b.Installed != nil, &r)
				b.Resources = append(b.Resources, r)
			}
		}
	}
}

func (g *gathering) validateResources(ctx context.Context, change *resources.Change, upgrade bool, r *facts.Resources) {
	var err error
	if r.Stricter, err = g.resources.Compare(ctx, change); err != nil {
		r.Invalid.Gap = cluster.GapOf(err)
		return
	}
	// What the present schema accepts, a laxer one does too. An upgrade still looks, for resources older than the present schema.
	webhook := change.Existing.Webhook
	if r.Stricter == "" && webhook == nil && !upgrade {
		r.Invalid.Gap = facts.NotNeeded()
		return
	}
	invalid, err := g.resources.Validate(ctx, change, g.reads.Since)
	var status *apierrors.StatusError
	switch {
	case webhook != nil && errors.As(err, &status) && status.ErrStatus.Code == http.StatusInternalServerError:
		r.Invalid = facts.Fact[facts.InvalidResources]{State: facts.Absent, Gap: facts.Failed("the API server answers a list of " + r.CRD + " with an internal error")}
		var services corev1.ServiceList
		err := g.options.Live.List(ctx, &services, client.InNamespace(webhook.Namespace), client.MatchingFields{metav1.ObjectNameField: webhook.Name})
		if webhook.Name != "" && err == nil && len(services.Items) == 0 {
			r.WebhookGone = webhook.String()
		}
	case err != nil && r.Stricter == "" && (webhook == nil || apierrors.IsForbidden(err)):
		r.Invalid.Gap = facts.NotNeeded()
	default:
		r.Invalid = toFact(g, "existing custom resources", invalid, err)
	}
}

// gatherLaterBundles has a share of the time to itself. Running out of that leaves the rest of the judgement as it is.
func (g *gathering) gatherLaterBundles(ctx context.Context) {
	s := g.snapshot
	if s.Bundles[0].Reason != facts.Subscribed || len(s.Path.Hops) == 0 {
		return
	}
	maxHops := 32
	if g.options.Workstation {
		maxHops = 512
	}
	s.LaterBundles = make([]facts.Bundle, min(len(s.Path.Hops), maxHops))
	ctx, cancel := context.WithTimeout(ctx, timeLeft(ctx, 0.5))
	defer cancel()
	g.each(len(s.LaterBundles), func(i int) {
		hop := s.Path.Hops[i]
		hop.Reason = facts.Later
		s.LaterBundles[i] = facts.Bundle{Step: facts.Step{Pick: hop.Pick, Config: s.Bundles[0].Config}, MaxOpenShift: hop.MaxOpenShift}
		if g.request.AllImages {
			// Of a later upgrade only the images that OLM waits for are looked up.
			s.LaterBundles[i].Reason = facts.Subscribed
		}
		g.inspect(ctx, &s.LaterBundles[i])
		s.LaterBundles[i].Reason = facts.Later
	})
	for i, before := 0, &s.Bundles[0]; i < len(s.LaterBundles); i, before = i+1, &s.LaterBundles[i] {
		if content, known := before.Content.Get(); known && before.Name == s.LaterBundles[i].Replaces {
			s.LaterBundles[i].Installed = content.CSV
		}
	}
}
