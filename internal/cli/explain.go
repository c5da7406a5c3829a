package cli

import (
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/explain"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
)

func newExplain(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain SUBSCRIPTION|clusterextension/NAME",
		Short: "Say why an install is stuck",
		Long: `Say why an install is stuck: the cause, then the findings, then OLM's own state
(conditions, InstallPlan, unpack Job, ClusterServiceVersion and pods). For a container that crashes, it reads the log.`,
		Example:           `  kubectl subgate explain etcd -n payments`,
		Args:              oneSubscription,
		ValidArgsFunction: o.completeInstalls,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.noWaivers, o.outages = true, true
			var explanation *report.Explanation
			out, err := o.judgeLive(cmd.Context(), args, func(r *runner.Runner, objects []client.Object, out outcome) {
				judgement := out.judgements[0]
				explanation = explain.Explain(cmd.Context(), r, objects[0], judgement)
				explanation.Notes = out.notes
			})
			if err != nil {
				return err
			}
			if o.output == jsonFormat {
				return finish(o.run(out), report.JSON(o.streams.Out, explanation))
			}
			p := o.printer()
			p.Explanation(explanation)
			return finish(o.run(out), p.Err())
		},
	}
	o.addCommonFlags(cmd, textFormat, jsonFormat)
	o.addSkipImagesFlag(cmd)
	return cmd
}
