package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/subgate/subgate/internal/cli/report"
)

func newCheck(o *options) *cobra.Command {
	var requireSubscriptions bool
	cmd := &cobra.Command{
		Use:   "check (-f FILE|DIR|- | -k DIR)",
		Short: "Judge the Subscriptions in manifests as if all the manifests were applied",
		Long: `Judge the Subscriptions in manifests as if all the manifests were applied.

Their Namespaces, OperatorGroups, CatalogSources, pull secrets, mirror sets and GatePolicy lie over the cluster's.
With --catalog no cluster is needed, and the checks that had to be skipped are listed.`,
		Example: `  # Before applying
  kubectl subgate check -f operators/

  # Before a sync that prunes
  kubectl subgate check -k overlays/prod --prune-selector app.kubernetes.io/instance=operators

  # In a pull request, with no cluster
  helm template . | kubectl subgate check -f - --catalog community=registry.example.com/catalog:v4.19 -o sarif`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; put -f before each file or folder", args[0])
			}
			if !o.hasManifests() {
				return errors.New("give the manifests with -f FILE|DIR|- or -k DIR")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			o.findAffected = true
			out, err := o.judgeManifests(cmd.Context())
			if err != nil {
				return err
			}
			run := o.run(out)
			err = o.write(run, (*report.Printer).Check)
			if err == nil && requireSubscriptions && out.none {
				return errors.New("--require-subscriptions is set, and the manifests hold none")
			}
			return finish(run, err)
		},
	}
	o.addCommonFlags(cmd, textFormat, jsonFormat, junitFormat, sarifFormat)
	o.addManifestFlags(cmd)
	o.addSkipImagesFlag(cmd)
	cmd.Flags().BoolVar(&requireSubscriptions, "require-subscriptions", false, "exit with 2 if the manifests hold no Subscription")
	return cmd
}
