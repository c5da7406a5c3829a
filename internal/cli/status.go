package cli

import (
	"github.com/spf13/cobra"

	"github.com/subgate/subgate/internal/cli/gatestatus"
	"github.com/subgate/subgate/internal/cli/report"
)

func newStatus(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether the gate is working, and what it is blind to",
		Long: `Say whether the gate is working, and what it is blind to, each with its fix.

It makes two dry runs: of a Subscription in the current namespace, and of a GatePolicy.
The exit code is 1 if the gate is not gating.`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cluster, err := o.connect(cmd.Context())
			if err != nil {
				return err
			}
			namespace, err := o.namespace()
			if err != nil {
				return err
			}
			items, err := gatestatus.Ask(cmd.Context(), cluster.Config, namespace)
			if err != nil {
				return err
			}
			found := report.NewStatus(items)
			if o.output == jsonFormat {
				err = report.JSON(o.streams.Out, found)
			} else {
				p := o.printer()
				p.Status(found)
				err = p.Err()
			}
			if err == nil && !found.Gating {
				return errFindings
			}
			return err
		},
	}
	addChoice(cmd, &o.output, "output", "o", "output format", textFormat, jsonFormat)
	return cmd
}
