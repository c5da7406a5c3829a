package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

var (
	extensionKind      = schema.GroupKind{Group: extensions.Group, Kind: extensions.ExtensionKind}
	clusterCatalogKind = schema.GroupKind{Group: extensions.Group, Kind: extensions.CatalogKind}
)

func (g *Gate) validateExtension(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	if r.Operation == admissionv1.Delete {
		return g.warnOfLoss(ctx, r)
	}
	return forInstall(g.validate)(ctx, r)
}

// warnOfLoss tells whoever deletes an extension what goes with it. It never denies.
func (g *Gate) warnOfLoss(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	e, _, err := parseChange[extensions.ClusterExtension](r)
	if err != nil {
		return unreadable(err)
	}
	var options metav1.DeleteOptions
	_ = json.Unmarshal(r.Options.Raw, &options) // options that do not parse orphan nothing
	rules := g.rulesFor(ctx, g.Cached, r, e)
	o := skip(rules.mode)
	if rules.skip() || rules.mode == v1alpha1.ModeAudit || e.DeletionTimestamp != nil || ptr.Deref(options.PropagationPolicy, "") == metav1.DeletePropagationOrphan {
		return o
	}
	crds, err := cluster.InstalledFor(ctx, g.Cached, e.Name, cluster.CRDMetadata(), "")
	lost := "its CRDs and all of their resources"
	if err == nil && len(crds) == 0 {
		return o
	} else if err == nil {
		lost = g.describeLoss(ctx, crds)
	}
	o.decision, o.response.Warnings = warned, warnings(nil, "this also deletes "+lost+"; --cascade=orphan keeps them, and --dry-run=server shows this first")
	return o
}

// describeLoss gives the number of resources only if it could count them all.
func (g *Gate) describeLoss(ctx context.Context, crds []metav1.PartialObjectMetadata) string {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	var names []string
	var total int
	var err error
	for i := range crds {
		names = append(names, crds[i].Name)
		if err == nil {
			var count int
			count, err = cluster.CountResources(ctx, g.Live, crds[i].Name)
			total += count
		}
	}
	if err != nil {
		return fmt.Sprintf("the CRD %s, and all of their resources, which the gate could not count", text.List(names, 1))
	}
	return fmt.Sprintf("the CRD %s, and their custom resources: %d", text.List(names, 1), total)
}

// validateClusterCatalog warns of a change that breaks extensions. It never denies.
func (g *Gate) validateClusterCatalog(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	before, after, err := parseChange[extensions.ClusterCatalog](r)
	if err != nil {
		return unreadable(err)
	}
	if r.Operation == admissionv1.Update && equality.Semantic.DeepEqual(before.Spec, after.Spec) && maps.Equal(before.AllLabels(), after.AllLabels()) {
		return skip("")
	}
	catalog := cmp.Or(after, before)
	return g.confirmingRules(ctx, r, catalog, func(rules rules) outcome {
		request := policyRequest(r, rules.mode)
		request.Excused = func(checks.Finding) bool { return true }
		report := g.judge(ctx, catalog, engine.Request{Policy: rules.policy, Freshness: engine.Live, Deleted: after == nil, DryRun: true})
		return respond(rules, rules.policy.Decide(request, report.Findings), "")
	})
}
