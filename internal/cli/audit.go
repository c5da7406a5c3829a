package cli

import (
	"github.com/spf13/cobra"

	"github.com/subgate/subgate/internal/cli/report"
)

func newAudit(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [-A]",
		Short: "Judge the Subscriptions that exist, and show what enforce would do",
		Long: `Judge the Subscriptions that exist, and show what mode enforce would do with each.

The gate need not be installed.`,
		Example: `  # Before turning on enforce
  kubectl subgate audit -A

  # Today's Subscriptions against the next release's catalog
  kubectl subgate audit -A --catalog community=registry.example.com/catalog:v4.20`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out, err := o.judgeLive(cmd.Context(), nil, nil)
			if err != nil {
				return err
			}
			run := o.run(out)
			return finish(run, o.write(run, (*report.Printer).Audit))
		},
	}
	o.addCommonFlags(cmd, textFormat, jsonFormat, junitFormat, sarifFormat, markdownFormat)
	o.addAllNamespacesFlag(cmd)
	o.addCatalogFlag(cmd)
	o.addSkipImagesFlag(cmd)
	return cmd
}
