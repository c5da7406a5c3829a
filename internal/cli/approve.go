package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/repair"
	"github.com/subgate/subgate/internal/cli/runner"
)

func newApprove(o *options) *cobra.Command {
	var upTo string
	cmd := &cobra.Command{
		Use:   "approve SUBSCRIPTION [--up-to VERSION]",
		Short: "Approve a Subscription's InstallPlans, if they are sound and stay within its limit",
		Long: `Wait for a Manual Subscription's InstallPlan, and approve it if it is sound and goes no further than --up-to, or else
than spec.startingCSV. The other Manual Subscriptions in the same plan are held to their own startingCSV.

It goes on until the last version within the limit has succeeded. Run again, it does nothing.`,
		Example: `  kubectl subgate approve etcd -n payments
  kubectl subgate approve etcd -n payments --up-to 1.4.2`,
		Args:              oneSubscription,
		ValidArgsFunction: o.completeSubscriptions,
		RunE: func(cmd *cobra.Command, args []string) error {
			approval := &repair.Approval{Say: o.printer().Line}
			if cmd.Flags().Changed("up-to") {
				limit, err := semver.Parse(strings.TrimPrefix(upTo, "v"))
				if err != nil {
					return fmt.Errorf("--up-to %q: give a whole version, such as 1.4.2", upTo)
				}
				approval.UpTo = &limit
			}
			return o.change(cmd.Context(), args[0], func(api client.Client, r *runner.Runner, key client.ObjectKey) error {
				ctx, cancel := context.WithTimeout(cmd.Context(), o.timeout)
				defer cancel()
				approval.API, approval.Judge = api, r
				return approval.Run(ctx, key)
			})
		},
	}
	o.addClusterFlags(cmd, "time limit for the whole command")
	o.addSkipImagesFlag(cmd)
	addChoice(cmd, &o.failOn, "fail-on", "", "mildest class of finding that keeps a plan from being approved", "unverified", "waiting", "broken", "advisory")
	cmd.Flags().StringVar(&upTo, "up-to", "", "the highest `VERSION` to approve (default: that of spec.startingCSV)")
	return cmd
}
