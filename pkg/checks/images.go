package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

const (
	// longestReference fits any real reference with a digest.
	longestReference = 200
	// namesBudget is how much of a summary the references after the first may take.
	namesBudget   = 64
	detailedNames = 10
)

// imageFindings reports the images that a node could not pull, a finding for each registry and cause.
// OLM stalls on the bundle image and on the operator's own; an operand only matters once someone uses the operator.
func imageFindings(s *facts.Install, b *facts.Bundle) (findings []Finding) {
	var groups []*imageGroup
	for _, image := range b.Images {
		if image.Status == facts.ImagePullable {
			continue
		}
		fault := faultOf(s, &image)
		at := slices.IndexFunc(groups, func(g *imageGroup) bool { return g.imageFault == fault })
		if at < 0 {
			at, groups = len(groups), append(groups, &imageGroup{imageFault: fault})
		}
		groups[at].images = append(groups[at].images, image)
	}
	for _, g := range groups {
		findings = append(findings, g.finding(b))
	}
	return findings
}

// imageFault is what images must share to be reported together.
type imageFault struct {
	code     Code
	class    Class
	registry string
	// problem follows "image X is" or "N images are".
	problem, fix, note string
}

type imageGroup struct {
	imageFault
	images []facts.Image
}

// imageClass weakens a proven fault by what the gate knows of the nodes, and by the image's role.
// Doubt comes first, since policy can deny over an Advisory.
func imageClass(proven Class, image *facts.Image, policy *v1alpha1.Images) Class {
	harmless := (image.Role == facts.OperandImage && !policy.RequireOperands) || image.OnNode || image.Unpacked
	switch {
	case image.Doubt != "":
		return Unverified
	case proven == Advisory, proven == Broken && (harmless || image.Platforms.Partly):
		return Advisory
	case harmless:
		return Unverified
	}
	return proven
}

func (g *imageGroup) finding(b *facts.Bundle) Finding {
	first := &g.images[0]
	subject := fmt.Sprintf("%s image %s", first.Role, shortReference(first))
	verb := "is"
	if len(g.images) > 1 {
		subject, verb = fmt.Sprintf("%d %s (%s)", len(g.images), g.roles(), g.names()), "are"
	}
	if b.Reason == facts.Dependency {
		subject += " of " + b.Describe()
	}
	var others []string
	for _, image := range g.images[1:] {
		others = append(others, image.Reference)
	}
	return Finding{
		Code: g.code, Class: g.class, Culprit: first.Reference, OtherImages: others, Fix: g.fix,
		Summary: fmt.Sprintf("%s %s %s", subject, verb, g.problem),
		Detail:  strings.TrimSpace(g.note + " " + g.attempts()),
	}
}

func (g *imageGroup) roles() string {
	role := g.images[0].Role
	if slices.ContainsFunc(g.images, func(image facts.Image) bool { return image.Role != role }) {
		return "images"
	}
	return string(role) + " images"
}

// names lists as many references as fit a warning. Bundle and operator images come first in a bundle's list.
func (g *imageGroup) names() string {
	names := make([]string, len(g.images))
	shown, length := 1, 0
	for i := range g.images {
		names[i] = shortReference(&g.images[i])
		if i > 0 {
			length += len(names[i])
			if length <= namesBudget {
				shown++
			}
		}
	}
	return text.List(names, shown)
}

func (g *imageGroup) attempts() string {
	var lines []string
	for _, image := range g.images[:min(len(g.images), detailedNames)] {
		var answers []string
		for _, attempt := range image.Tried {
			answers = append(answers, fmt.Sprintf("%s (%s)", attempt.Endpoint, attempt.Answer))
		}
		if len(answers) > 0 {
			lines = append(lines, "Tried "+strings.Join(answers, ", then ")+".")
		} else if len(g.images) > 1 {
			lines = append(lines, "Image "+shortReference(&image)+".")
		}
	}
	return strings.Join(lines, " ")
}

func shortReference(image *facts.Image) string {
	reference := text.Truncate(image.Reference, longestReference)
	if image.Status == facts.ImageInvalid {
		return fmt.Sprintf("%q", reference)
	}
	return cmp.Or(reference, `""`)
}
