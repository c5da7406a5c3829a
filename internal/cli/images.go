package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/imageset"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

func newImages(o *options) *cobra.Command {
	var missing bool
	cmd := &cobra.Command{
		Use:   "images [SUBSCRIPTION... | -A | -f FILE|DIR|- | -k DIR | --repo DIR]",
		Short: "List the images that an install will pull, with their role and status",
		Long: `List the images of an install, its dependencies, the installed version and the later upgrades, with their role and status.

With no names and no manifests, it takes every Subscription and ClusterExtension of the namespace.`,
		Example: `  kubectl subgate images -f subscription.yaml

  # What the mirror still lacks, one reference a line
  kubectl subgate images -k overlays/prod --missing --fail-on unverified > to-mirror.txt

  # A configuration for oc-mirror v2
  kubectl subgate images --repo . -o imageset --fail-on never > imageset.yaml`,
		Args: func(_ *cobra.Command, args []string) error {
			if (o.hasManifests() && (len(args) > 0 || o.allNamespaces)) || (len(args) > 0 && o.allNamespaces) {
				return errors.New("give names, -A or manifests, but only one of them")
			}
			return nil
		},
		ValidArgsFunction: o.completeInstalls,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			o.allImages = true
			var out outcome
			if o.hasManifests() {
				out, err = o.judgeManifests(cmd.Context())
			} else {
				out, err = o.judgeLive(cmd.Context(), args, nil)
			}
			if err != nil {
				return err
			}
			list := listImages(out)
			if o.output == imageSetFormat {
				err = o.writeImageSet(out, list)
			} else {
				err = o.writeImages(list, missing)
			}
			// The images of installed versions and later upgrades give no finding, and must not pass for verified.
			unsure := len(list.Incomplete) > 0 || slices.ContainsFunc(list.Images, func(i report.Image) bool { return i.Unverified() || i.Missing() })
			err = finish(o.run(out), err)
			if err == nil && unsure && runner.Threshold(o.failOn).ReachedBy(checks.Unverified) {
				return errFindings
			}
			return err
		},
	}
	o.addCommonFlags(cmd, textFormat, jsonFormat, imageSetFormat)
	o.addManifestFlags(cmd)
	o.addAllNamespacesFlag(cmd)
	cmd.Flags().BoolVar(&missing, "missing", false, "print only the references of missing images")
	return cmd
}

func listImages(out outcome) *report.Images {
	list := &report.Images{Images: []report.Image{}, Notes: out.notes}
	if len(out.judgements) == 0 {
		list.Notes = append(list.Notes, "no Subscription found")
	}
	for _, fault := range out.unreadable {
		list.Incomplete = append(list.Incomplete, fault.String())
	}
	for _, file := range cmp.Or(out.coverage, &report.Coverage{}).Unrendered {
		list.Incomplete = append(list.Incomplete, file+": no target renders its Subscription")
	}
	for _, judgement := range out.judgements {
		name := judgement.Namespace + "/" + judgement.Name
		if judgement.Name == "" {
			name = judgement.String()
		} else if judgement.Kind == extensions.ExtensionKind {
			name = "clusterextension/" + judgement.Name
		}
		for _, bundle := range imageset.Bundles(judgement.Facts) {
			for _, image := range bundle.Images {
				list.Images = append(list.Images, report.Image{
					Reference: image.Reference, Role: image.Role, Status: cmp.Or(string(image.Status), report.Unchecked), Bundle: bundle.Name, Subscription: name,
					Mirror: failingMirror(image),
				})
				if doubt := doubtAbout(image, judgement.Facts); doubt != "" {
					list.Notes = append(list.Notes, fmt.Sprintf("%s: nodes may be able to pull %s all the same: %s", name, image.Reference, doubt))
				}
			}
		}
		switch gap := imageGap(judgement); {
		case gap != "":
			list.Incomplete = append(list.Incomplete, name+": "+gap)
		case judgement.Installed && judgement.Facts.InstalledBundle == nil:
			list.Notes = append(list.Notes, fmt.Sprintf("%s: the catalog no longer has the installed %s, so its images are not listed", name, judgement.InstalledCSV))
		}
		for _, f := range judgement.Findings {
			if f.Fails && len(judgement.Facts.Bundles) > 0 && !codes.Of(f.Code).Is(codes.AboutImage) {
				list.Notes = append(list.Notes, name+": "+f.String())
			}
		}
	}
	// Several targets may have the same Subscription.
	list.Images, list.Incomplete, list.Notes = distinct(list.Images), distinct(list.Incomplete), distinct(list.Notes)
	return list
}

func distinct[T comparable](items []T) []T {
	seen := map[T]int{}
	return slices.DeleteFunc(items, func(item T) bool { seen[item]++; return seen[item] > 1 })
}

func failingMirror(image facts.Image) string {
	if image.RefusedByMirror {
		return cmp.Or(image.LackedBy, image.Registry)
	}
	return image.LackedBy
}

func doubtAbout(image facts.Image, s *facts.Snapshot) string {
	switch {
	case image.Status == facts.ImagePullable:
		return ""
	case image.Status == facts.ImageMissing && s.ImagePolicy.NotFoundIsUnverified:
		return cmp.Or(image.Doubt, "the GatePolicy takes no 404 as proof")
	}
	return image.Doubt
}

// imageGap says why a Subscription may pull more than is listed.
func imageGap(j runner.Judgement) string {
	if j.Verdict == report.Exempt {
		return "the GatePolicy exempts it"
	}
	if len(j.Facts.LaterBundles) < len(j.Facts.Path.Hops) {
		return "not every later upgrade was looked into"
	}
	for _, bundle := range imageset.Bundles(j.Facts) {
		if bundle.Content.State != facts.Present {
			return fmt.Sprintf("bundle %s could not be read, so it may pull images that its catalog does not list", bundle.Name)
		}
		if len(bundle.Omissions) > 0 {
			return bundle.Omissions[0]
		}
	}
	if len(j.Facts.Bundles) > 0 {
		return ""
	}
	if i := slices.IndexFunc(j.Findings, func(f report.Finding) bool { return f.Class != checks.Advisory }); i >= 0 {
		return "no bundle was picked: " + j.Findings[i].String()
	}
	if !j.Installed {
		return "no bundle was picked"
	}
	return ""
}

func (o *options) writeImages(list *report.Images, onlyMissing bool) error {
	if onlyMissing {
		for _, image := range list.Images {
			if image.Unverified() && !image.Missing() {
				list.Incomplete = append(list.Incomplete, fmt.Sprintf("%s: %s may be missing too: it is %s", image.Subscription, image.Reference, image.Status))
			}
		}
		list.Images = slices.DeleteFunc(list.Images, func(image report.Image) bool { return !image.Missing() })
	}
	p := o.printer()
	switch {
	case o.output == jsonFormat:
		return report.JSON(o.streams.Out, list)
	case onlyMissing:
		// Standard output is for the mirroring tool.
		p.References(list.Images)
		o.warnAbout(list)
	default:
		p.Images(list)
	}
	return p.Err()
}

func (o *options) warnAbout(list *report.Images) {
	for _, line := range slices.Concat(list.Incomplete, list.Notes) {
		report.NewPrinter(o.streams.ErrOut, false).Line("warning: %s", line)
	}
}

func (o *options) writeImageSet(out outcome, list *report.Images) error {
	var needs []imageset.Need
	for _, judgement := range out.judgements {
		needs = append(needs, judgement.Needs...)
	}
	configuration, err := imageset.For(needs)
	if err != nil {
		return err
	}
	encoded, err := kyaml.Marshal(configuration)
	o.warnAbout(list)
	if err == nil {
		_, err = io.WriteString(o.streams.Out, text.ForLog(string(encoded)))
	}
	return err
}
