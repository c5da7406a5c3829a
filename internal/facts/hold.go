package facts

import "slices"

// Hold is the proof that an upgrade is broken, kept for when the gate can no longer tell. It is stored as JSON.
type Hold struct {
	Subscription string `json:"subscription"`
	// Target is what the Subscription asked for. A proof says nothing about another.
	Target   Target  `json:"target"`
	Bundle   string  `json:"bundle"`
	Image    string  `json:"image,omitempty"`
	Replaces string  `json:"replaces"`
	Faults   []Fault `json:"faults"`
	// Unknowns are those of the snapshot that proved it, which therefore do not matter to the proof.
	Unknowns []string `json:"unknowns,omitempty"`
}

// Fault is a Broken finding.
type Fault struct {
	Code    string `json:"code"`
	Culprit string `json:"culprit,omitempty"`
	Summary string `json:"summary"`
	Fix     string `json:"fix,omitempty"`
}

// Unknowns names all that the snapshot does not know, images included.
func (s *Snapshot) Unknowns() (names []string) {
	for _, gap := range s.Gaps() {
		names = append(names, gap.What)
	}
	for i := range s.Bundles {
		b := &s.Bundles[i]
		for _, image := range b.Images {
			if !image.ByNode && slices.Contains([]ImageStatus{ImageUnchecked, ImageUnreachable, ImageUnauthorized}, image.Status) || image.Doubt != "" {
				names = append(names, image.Reference)
			}
		}
		for _, r := range b.Resources {
			if r.Invalid.State == Unknown {
				names = append(names, r.CRD)
			}
		}
	}
	return names
}

// KnowsLess reports whether something is unknown now that was not among the earlier Unknowns.
func (s *Snapshot) KnowsLess(earlier []string) bool {
	return slices.ContainsFunc(s.Unknowns(), func(name string) bool { return !slices.Contains(earlier, name) })
}
