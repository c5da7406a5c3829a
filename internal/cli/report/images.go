package report

import (
	"cmp"
	"slices"

	"github.com/subgate/subgate/internal/facts"
)

// Images lists what installs will pull.
type Images struct {
	Images []Image `json:"images"`
	// Incomplete names each Subscription whose images are not all known, with the reason.
	Incomplete []string `json:"incomplete,omitempty"`
	Notes      []string `json:"notes,omitempty"`
}

// Image is one image of one bundle.
type Image struct {
	Reference    string     `json:"reference"`
	Role         facts.Role `json:"role"`
	Status       string     `json:"status"`
	Bundle       string     `json:"bundle"`
	Subscription string     `json:"subscription"`
	// Mirror is one that lacks or refuses the image, when no other endpoint served it either.
	Mirror string `json:"mirror,omitempty"`
}

// Unchecked is the status of an image that was not looked up.
const Unchecked = "unchecked"

// Missing reports whether the image, or the platform or signature that is needed, is proven absent, or a mirror does not serve it.
func (i Image) Missing() bool {
	return i.Mirror != "" || slices.Contains([]facts.ImageStatus{facts.ImageMissing, facts.ImagePlatformMissing, facts.ImageUnsigned}, facts.ImageStatus(i.Status))
}

// Unverified reports whether the image may or may not be there.
func (i Image) Unverified() bool {
	return slices.Contains([]string{Unchecked, string(facts.ImageUnauthorized), string(facts.ImageUnreachable)}, i.Status)
}

// Images writes a table, then what may be missing from it.
func (p *Printer) Images(list *Images) {
	rows := [][]styled{plain("SUBSCRIPTION", "BUNDLE", "ROLE", "STATUS", "IMAGE")}
	for _, image := range list.Images {
		status := styled{image.Status, red}
		if image.Unverified() {
			status.code = purple
		} else if image.Status == string(facts.ImagePullable) {
			status.code = green
		}
		rows = append(rows, append(plain(image.Subscription, image.Bundle, string(image.Role)), status, styled{text: cmp.Or(image.Reference, `""`)}))
	}
	if len(list.Images) > 0 {
		p.table("", rows)
	} else {
		p.Line("No images to list.")
	}
	p.list("Incomplete", list.Incomplete)
	p.list("Notes", list.Notes)
}

// References writes each image once, alone on its line, for a mirroring tool to read.
func (p *Printer) References(images []Image) {
	var references []string
	for _, image := range images {
		references = append(references, image.Reference)
	}
	slices.Sort(references)
	for _, reference := range slices.Compact(references) {
		p.Line("%s", reference)
	}
}
