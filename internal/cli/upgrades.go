package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/blang/semver/v4"
	"github.com/spf13/cobra"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

func newUpgrades(o *options) *cobra.Command {
	var kubernetes, openShift string
	cmd := &cobra.Command{
		Use:   "upgrades [SUBSCRIPTION... | -A | -f FILE|DIR|- | --repo DIR]",
		Short: "Show each installed operator's way to the head of its channel, and where it fails",
		Long: `Show each installed operator's version, every upgrade up to the head of its channel, and the first one that fails.
With --to-kubernetes or --to-openshift, and the next release's --catalog, it says what to do before you upgrade the cluster.`,
		Example: `  kubectl subgate upgrades -A

  # Before an upgrade of OpenShift
  kubectl subgate upgrades -A --to-openshift 4.19 --catalog community=registry.example.com/catalog:v4.19

  # The same with no cluster
  kubectl get subscriptions,clusterserviceversions -A -o yaml > installed.yaml
  kubectl subgate upgrades -f installed.yaml --to-openshift 4.19 --catalog community=./catalog

  # Which operators can move to OLM v1, and how
  kubectl subgate upgrades -A --to-olm-v1
  # What the next release breaks in a GitOps repository
  kubectl subgate upgrades --repo . --to-openshift 4.19 --catalog community=./catalog`,
		Args: func(_ *cobra.Command, args []string) (err error) {
			if (o.hasManifests() && (len(args) > 0 || o.allNamespaces)) || (len(args) > 0 && o.allNamespaces) {
				return errors.New("give names, -A or manifests, but only one of them")
			}
			if o.toV1 && (o.hasManifests() || kubernetes+openShift != "" || (o.output != textFormat && o.output != jsonFormat)) {
				return errors.New("--to-olm-v1 asks about the cluster as it is, and writes text or JSON")
			}
			o.clusterUpgrade, err = parseClusterUpgrade(kubernetes, openShift)
			if o.clusterUpgrade != nil {
				o.clusterUpgrade.NextCatalog = len(o.catalogs) > 0
			}
			return err
		},
		ValidArgsFunction: o.completeInstalls,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			// A bypassed upgrade stalls all the same.
			o.onlyInstalled, o.noWaivers, o.outages = o.repo == "", true, !o.hasManifests()
			var out outcome
			if o.hasManifests() {
				out, err = o.judgeManifests(cmd.Context())
			} else {
				out, err = o.judgeLive(cmd.Context(), args, nil)
			}
			if err != nil {
				return err
			}
			if o.toV1 {
				return finish(o.run(out), o.write(o.run(out), (*report.Printer).Moves))
			}
			for i := range out.judgements {
				out.judgements[i].Upgrades = upgradesOf(&out.judgements[i])
			}
			run := o.run(out)
			return finish(run, o.write(run, (*report.Printer).Upgrades))
		},
	}
	o.addCommonFlags(cmd, textFormat, jsonFormat, junitFormat, sarifFormat, markdownFormat)
	o.addAllNamespacesFlag(cmd)
	o.addCatalogFlag(cmd)
	o.addSkipImagesFlag(cmd)
	o.addRepositoryFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVarP(&o.files, "filename", "f", nil, "exported Subscriptions, and if you have them their CSVs: a `FILE`, a folder, or - for standard input; repeatable")
	flags.BoolVar(&o.toV1, "to-olm-v1", false, "say which operators this cluster's OLM v1 can take over, and print the steps")
	flags.StringVar(&kubernetes, "to-kubernetes", "", "judge for this `VERSION` of Kubernetes, such as 1.33")
	flags.StringVar(&openShift, "to-openshift", "", "judge for this `VERSION` of OpenShift, such as 4.19, and its Kubernetes")
	return cmd
}

// OpenShift 4.x has had Kubernetes 1.(x+13) since 4.3.
const kubernetesAheadOfOpenShift = 13

func parseClusterUpgrade(kubernetes, openShift string) (*facts.ClusterUpgrade, error) {
	minor := func(flag, value string, major uint64, example string) (uint64, error) {
		version, err := semver.ParseTolerant(value)
		if err != nil || version.Major != major || version.Minor == 0 {
			return 0, fmt.Errorf("%s %q: give a version such as %s", flag, value, example)
		}
		return version.Minor, nil
	}
	switch {
	case kubernetes != "" && openShift != "":
		return nil, errors.New("give --to-kubernetes or --to-openshift, not both")
	case kubernetes != "":
		version, err := minor("--to-kubernetes", kubernetes, 1, "1.33")
		return &facts.ClusterUpgrade{Kubernetes: version}, err
	case openShift != "":
		version, err := minor("--to-openshift", openShift, 4, "4.19")
		return &facts.ClusterUpgrade{OpenShift: version, Kubernetes: version + kubernetesAheadOfOpenShift}, err
	}
	return nil, nil
}

// upgradesOf is nil for a Subscription that was not judged.
func upgradesOf(j *runner.Judgement) *report.Upgrades {
	s := j.Facts
	u := &report.Upgrades{Hops: []report.Hop{}}
	switch {
	case s.Subject.Kind == facts.SubscriptionSubject:
		u.Installed = s.Subscription.Status.InstalledCSV
	case s.Extension != nil:
		u.Installed, u.Version = s.Extension.Installed().Name, s.Extension.Installed().Version
	default:
		return nil
	}
	if csv := facts.FindCSV(s.CSVs.Value, u.Installed); csv != nil {
		u.Version = csv.Spec.Version.String()
	}
	if s.Path.From != u.Installed && s.Path.From != "" {
		u.Hops = append(u.Hops, report.Hop{Bundle: s.Path.From, Version: s.Path.Version})
	}
	if u.Installed == "" && s.Path.From == "" && j.Bundle != "" {
		u.Hops = append(u.Hops, report.Hop{Bundle: j.Bundle})
	}
	for _, hop := range s.Path.Hops {
		u.Hops = append(u.Hops, report.Hop{Bundle: hop.Name, Version: hop.Version})
	}
	for i, hop := range u.Hops {
		if slices.ContainsFunc(j.Findings, func(f report.Finding) bool {
			// OLM does not even begin a first hop that it cannot resolve.
			return (i == 0 && f.Code == checks.NoUpgradePath && s.Path.From == u.Installed) ||
				(f.Bundle == hop.Bundle && f.Code != checks.ClusterUpgradeBlocked && (f.Class == checks.Broken || f.Code == checks.LaterUpgradeBroken))
		}) {
			u.FirstFailing = hop.Bundle
			break
		}
	}
	if at := slices.IndexFunc(j.Findings, func(f report.Finding) bool { return f.Code == checks.ClusterUpgradeBlocked }); at >= 0 {
		u.ReachFirst = j.Findings[at].Bundle
	}
	return u
}
