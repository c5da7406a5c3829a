package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

func newImages(o *options) *cobra.Command {
	var missing bool
	cmd := &cobra.Command{
		Use:   "images [SUBSCRIPTION... | -A | -f FILE|DIR|- | -k DIR]",
		Short: "List the images that an install will pull, with their role and status",
		Long: `List the images that an install will pull, its dependencies' included, with their role and status.

With no names and no manifests, it takes every Subscription of the namespace.`,
		Example: `  kubectl subgate images -f subscription.yaml

  # What the mirror still lacks, one reference a line
  kubectl subgate images -k overlays/prod --missing > to-mirror.txt`,
		Args: func(_ *cobra.Command, args []string) error {
			if o.hasManifests() && (len(args) > 0 || o.allNamespaces) || len(args) > 0 && o.allNamespaces {
				return errors.New("give names, -A or manifests, but only one of them")
			}
			return nil
		},
		ValidArgsFunction: o.completeSubscriptions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var out outcome
			if o.hasManifests() {
				out, err = o.judgeManifests(cmd.Context())
			} else {
				out, err = o.judgeLive(cmd.Context(), args, nil)
			}
			if err != nil {
				return err
			}
			return finish(o.run(out), o.writeImages(listImages(out), missing))
		},
	}
	o.addCommonFlags(cmd, textFormat, jsonFormat)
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
	for _, judgement := range out.judgements {
		name := judgement.Namespace + "/" + judgement.Name
		if judgement.Name == "" {
			name = judgement.String()
		}
		for _, bundle := range judgement.Facts.Bundles {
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
		case len(judgement.Facts.Bundles) == 0:
			list.Notes = append(list.Notes, fmt.Sprintf("%s: %s is installed, and there is nothing more to pull", name, judgement.Bundle))
		}
		for _, f := range judgement.Findings {
			if f.Fails && len(judgement.Facts.Bundles) > 0 && !strings.HasPrefix(string(f.Code), "Image") {
				list.Notes = append(list.Notes, name+": "+f.String())
			}
		}
	}
	return list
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
	for _, bundle := range j.Facts.Bundles {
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
		for _, line := range slices.Concat(list.Incomplete, list.Notes) {
			report.NewPrinter(o.streams.ErrOut, false).Line("warning: %s", line)
		}
	default:
		p.Images(list)
	}
	return p.Err()
}
