package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/subgate/subgate/internal/cli/baseline"
	"github.com/subgate/subgate/internal/cli/report"
)

func newCheck(o *options) *cobra.Command {
	var requireSubscriptions bool
	var readBaseline, writeBaseline string
	cmd := &cobra.Command{
		Use:   "check (-f FILE|DIR|- | -k DIR | --repo DIR | --sync KIND/NAMESPACE/NAME | --bundle DIR|IMAGE | --all-packages)",
		Short: "Judge the Subscriptions and ClusterExtensions in manifests as if all the manifests were applied",
		Long: `Judge the Subscriptions and ClusterExtensions in manifests as if all the manifests were applied.

Their Namespaces, OperatorGroups, catalogs, pull secrets, mirror sets and GatePolicy lie over the cluster's.
With --catalog no cluster is needed, and the checks that had to be skipped are listed.`,
		Example: `  # Before applying
  kubectl subgate check -f operators/

  # Before a sync that prunes
  kubectl subgate check -k overlays/prod --prune-selector app.kubernetes.io/instance=operators

  # In a pull request, with no cluster
  helm template . | kubectl subgate check -f - --catalog community=registry.example.com/catalog:v4.19 -o sarif

  # All that a GitOps repository deploys; only new findings fail
  kubectl subgate check --repo . --baseline subgate-baseline.yaml --catalog community=./catalog

  # A bundle that is in no catalog yet
  kubectl subgate check --bundle ./bundle`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; put -f before each file or folder", args[0])
			}
			switch {
			case !o.hasManifests():
				return errors.New("give the manifests with -f FILE|DIR|- or -k DIR, or a repository with --repo DIR")
			case o.allPackages && len(o.catalogs) == 0:
				return errors.New("--all-packages needs --catalog NAME=IMAGE|DIR")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			known := &baseline.File{}
			if readBaseline != "" {
				known, err = baseline.Read(readBaseline)
				if err != nil {
					return fmt.Errorf("--baseline: %w", err)
				}
			}
			o.findAffected = o.bundle == "" && !o.allPackages
			out, err := o.judgeManifests(cmd.Context())
			if err != nil {
				return err
			}
			run := o.run(out)
			if writeBaseline != "" {
				known = baseline.Of(run)
				if err := known.Write(writeBaseline); err != nil {
					return fmt.Errorf("--write-baseline: %w", err)
				}
			}
			known.Excuse(run)
			err = o.write(run, (*report.Printer).Check)
			if err == nil && requireSubscriptions && out.none {
				return errors.New("--require-subscriptions is set, and the manifests hold none")
			}
			return finish(run, err)
		},
	}
	o.addCommonFlags(cmd, textFormat, jsonFormat, junitFormat, sarifFormat, markdownFormat)
	o.addManifestFlags(cmd)
	o.addSkipImagesFlag(cmd)
	cmd.Flags().BoolVar(&requireSubscriptions, "require-subscriptions", false, "exit with 2 if the manifests hold no Subscription and no ClusterExtension")
	flags := cmd.Flags()
	flags.StringVar(&o.sync, "sync", "", "judge the commit that Argo CD or Flux is about to apply, as `application|kustomization/NAMESPACE/NAME`")
	flags.StringVar(&o.bundle, "bundle", "", "judge the bundle in `DIR|IMAGE`, which need not be in a catalog")
	flags.BoolVar(&o.allPackages, "all-packages", false, "judge the head of every channel of --catalog, each by itself")
	flags.StringVar(&readBaseline, "baseline", "", "do not fail on the findings in this `FILE`")
	flags.StringVar(&writeBaseline, "write-baseline", "", "write the findings that fail to this `FILE`, and pass")
	cmd.MarkFlagsMutuallyExclusive("baseline", "write-baseline")
	cmd.MarkFlagsMutuallyExclusive("repo", "sync", "kustomize", "bundle", "all-packages")
	return cmd
}
