package runner

import (
	"context"
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/resolver"
	"github.com/subgate/subgate/pkg/checks"
)

// WithOtherCSVs adds each CSV that blocks the upgrade of OpenShift and that no judgement covers. OLM counts all, whatever their owner and phase.
func (r *Runner) WithOtherCSVs(ctx context.Context, namespace string, judgements []Judgement) ([]Judgement, error) {
	if r.ClusterUpgrade == nil {
		return judgements, nil
	}
	csvs, err := cluster.CSVs(ctx, r.view, namespace)
	if err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("listing ClusterServiceVersions: %w", err)
	}
	for i := range csvs {
		csv := &csvs[i]
		obstacle := r.ClusterUpgrade.BlockedBy(resolver.MaxOpenShift(csv))
		if obstacle == "" || csv.IsCopied() || slices.ContainsFunc(judgements, func(j Judgement) bool {
			return j.Namespace == csv.Namespace && len(j.Facts.RunningBundles) > 0 && j.Facts.RunningBundles[0].Name == csv.Name
		}) {
			continue
		}
		f := checks.Finding{
			Code: checks.ClusterUpgradeBlocked, Class: checks.Broken, Culprit: csv.Name, Summary: "ClusterServiceVersion " + csv.Name + " " + obstacle,
			Fix: "no Subscription runs it, so subscribe to its package and upgrade it, or delete it",
		}
		source, _ := r.view.Manifest(csv)
		judgements = append(judgements, Judgement{Facts: &facts.Snapshot{}, Result: report.Result{
			Kind: operators.ClusterServiceVersionKind, Namespace: csv.Namespace, Name: csv.Name, Location: source.Location,
			Verdict: checks.Verdict([]checks.Finding{f}), Failed: r.Fails(f), Findings: []report.Finding{{Finding: f, Fails: r.Fails(f)}},
		}})
	}
	return judgements, nil
}

func assumePinsInstalled(objects []manifest.Object) {
	for _, object := range objects {
		if sub, ok := object.Object.(*operators.Subscription); ok && sub.Spec != nil && sub.Spec.InstallPlanApproval == operators.ApprovalManual {
			sub.Status.InstalledCSV, sub.Status.CurrentCSV = sub.Spec.StartingCSV, sub.Spec.StartingCSV
		}
	}
}
