package runner

import (
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// Ask judges one object of any kind, as the cluster is. The findings are those that the GatePolicy neither ignores nor exempts.
func (r *Runner) Ask(ctx context.Context, object client.Object) engine.Report {
	report := r.ask(ctx, object, r.SkipImages)
	report.Findings = r.policy.Decide(policy.Request{Mode: v1alpha1.ModeAudit}, report.WithoutExempt(r.policy)).Findings
	return report
}

// Fails reports whether a finding is at or above --fail-on, by the GatePolicy's actions.
func (r *Runner) Fails(f checks.Finding) bool {
	return r.FailOn != "never" && r.policy.Blocks(f, r.FailOn.class())
}

// Suppose judges a Subscription as if it had the status that it is given with, and its namespace had just these CSVs.
func (r *Runner) Suppose(ctx context.Context, sub *operators.Subscription, csvs []operators.ClusterServiceVersion) (engine.Report, error) {
	other := &Runner{Options: r.Options, Session: r.Session, supposed: withCSVs{r.Cluster.Reader, csvs}}
	other.Outages = false
	if err := other.open(ctx); err != nil {
		return engine.Report{}, err
	}
	defer other.Close()
	// The engine would take the stored status for an object that it recognises.
	sub = sub.DeepCopy()
	sub.UID = ""
	return other.Ask(ctx, sub), nil
}

type withCSVs struct {
	client.Reader
	csvs []operators.ClusterServiceVersion
}

func (w withCSVs) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if list, is := into.(*operators.ClusterServiceVersionList); is {
		list.Items = slices.Clone(w.csvs)
		return nil
	}
	return w.Reader.List(ctx, into, opts...)
}

// Missing reports whether every endpoint answers 404 for an image that a catalog has named, and the GatePolicy takes that as proof.
func (r *Runner) Missing(ctx context.Context, catalog *operators.CatalogSource, reference string) bool {
	image := r.pulls(ctx).CheckCatalogImage(ctx, r.engine.V0.OriginOf(ctx, catalog), reference)
	return !r.SkipImages && image.ProvenAbsent(&r.policy.Spec().Images)
}

// Providers names the packages that provide an API, in the catalogs that a namespace can see.
func (r *Runner) Providers(ctx context.Context, namespace string, api schema.GroupVersionKind) []string {
	return r.engine.V0.Providers(ctx, r.policy, namespace, api)
}
