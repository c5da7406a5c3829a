package cli

import (
	"cmp"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/facts"
)

func newAudit(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [-A]",
		Short: "Judge the Subscriptions and ClusterExtensions that exist, and show what enforce would do",
		Long: `Judge the Subscriptions and ClusterExtensions that exist, and show what mode enforce would do with each.

The gate need not be installed.`,
		Example: `  # Before turning on enforce
  kubectl subgate audit -A

  # Today's Subscriptions against the next release's catalog
  kubectl subgate audit -A --catalog community=registry.example.com/catalog:v4.20`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.outages = true
			var leftovers []report.Leftover
			var unread []string
			out, err := o.judgeLive(cmd.Context(), nil, func(r *runner.Runner, _ []client.Object, out outcome) {
				leftovers, unread = findLeftovers(cmd.Context(), r.Cluster.Reader, out.namespace)
			})
			if err != nil {
				return err
			}
			for i := range out.judgements {
				out.judgements[i].Progress = progressOf(&out.judgements[i])
			}
			run := o.run(out)
			run.Leftovers, run.Notes = leftovers, append(run.Notes, unread...)
			if o.output == wideFormat {
				o.output = textFormat
				return finish(run, o.write(run, (*report.Printer).WideAudit))
			}
			return finish(run, o.write(run, (*report.Printer).Audit))
		},
	}
	o.addCommonFlags(cmd, textFormat, wideFormat, jsonFormat, junitFormat, sarifFormat, markdownFormat)
	o.addAllNamespacesFlag(cmd)
	o.addCatalogFlag(cmd)
	o.addSkipImagesFlag(cmd)
	return cmd
}

// progressOf is nil for a Subscription that was not judged.
func progressOf(j *runner.Judgement) *report.Progress {
	s := j.Facts
	if s.Extension != nil {
		p := &report.Progress{Version: s.Extension.Installed().Version, Approval: string(operators.ApprovalAutomatic)}
		if j.Bundle != j.InstalledCSV {
			p.NextVersion = s.Path.Version
		}
		return p
	}
	if s.Subject.Kind != facts.SubscriptionSubject {
		return nil
	}
	p := &report.Progress{Approval: string(s.Subscription.GetInstallPlanApproval())}
	if csv := facts.FindCSV(s.CSVs.Value, j.InstalledCSV); csv != nil {
		p.Version = csv.Spec.Version.String()
	}
	if j.Bundle != j.InstalledCSV {
		p.NextVersion = j.Bundle
		if s.Path.From == j.Bundle {
			p.NextVersion = cmp.Or(s.Path.Version, j.Bundle)
		}
	}
	if plan, found := s.InstallPlan.Get(); found && plan.Status.Phase != operators.InstallPlanPhaseComplete {
		p.PendingPlan, p.PlanPhase = plan.Name, string(plan.Status.Phase)
	}
	return p
}
