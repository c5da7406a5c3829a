package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/subgate/subgate/internal/cli/migration"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/text"
)

func newRights(o *options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rights (clusterextension/NAME... | -f FILE|DIR|- | -k DIR)",
		Short: "Print the service account and the RBAC that a ClusterExtension's installer needs",
		Long: `Print the service account and the RBAC that a ClusterExtension's installer needs, ready to apply.
They cover the installed version, the next one and the upgrades that follow it today.`,
		Example: `  kubectl subgate rights -f extension.yaml | kubectl apply -f -
  kubectl subgate rights clusterextension/etcd > etcd-installer.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if o.hasManifests() == (len(args) > 0) {
				return errors.New("give the names of ClusterExtensions, or their manifests")
			}
			return nil
		},
		ValidArgsFunction: o.completeInstalls,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			o.allImages, o.failOn = true, "never"
			var out outcome
			if o.hasManifests() {
				out, err = o.judgeManifests(cmd.Context())
			} else {
				out, err = o.judgeLive(cmd.Context(), args, nil)
			}
			if err != nil {
				return err
			}
			documents, err := installerManifests(out)
			if err == nil {
				_, err = io.WriteString(o.streams.Out, text.ForLog(strings.Join(documents, "---\n")))
			}
			return err
		},
	}
	o.addClusterFlags(cmd, "time limit for each ClusterExtension and each catalog image")
	o.addManifestFlags(cmd)
	return cmd
}

// installerManifests returns nothing unless it has all, since its output is applied.
func installerManifests(out outcome) (documents []string, err error) {
	if len(out.unreadable) > 0 {
		return nil, problemsOf(out.unreadable)
	}
	for _, j := range out.judgements {
		if j.Kind != extensions.ExtensionKind {
			continue
		}
		manifests, err := migration.Installer(j)
		if err != nil {
			return nil, fmt.Errorf("clusterextension/%s: %w", j.Name, err)
		}
		documents = append(documents, manifests)
	}
	if len(documents) == 0 {
		return nil, errors.New("no ClusterExtension was found")
	}
	return distinct(documents), nil
}
