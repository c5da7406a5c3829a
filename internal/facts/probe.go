package facts

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// ImageProbe is a pull for a node to try.
type ImageProbe struct {
	Reference  string
	PullPolicy corev1.PullPolicy
	// Placement has only the fields that choose the node.
	Placement corev1.PodSpec
	// OwnSecrets says that the real pod brings credentials, which the probe lacks. Then only a success tells anything.
	OwnSecrets bool `json:"-"`
	// Doubt is one that a node's failure does not remove.
	Doubt string `json:"-"`
}

// ProbeTerms say who asks for a probe, and what will do as an answer.
type ProbeTerms struct {
	Namespace string
	// MayStart is false if only what is known already may be used.
	MayStart bool
	// Since is how recent a failure must be. The zero value takes any that is remembered.
	Since time.Time
	// NoWait leaves a probe that has not finished to the next caller.
	NoWait bool
}

// TakeAnswer replaces the gate's view of the image with a node's. While a node has yet to answer, the gate's own proves nothing.
func (i *Image) TakeAnswer(answer Fact[ImageStatus]) {
	switch status, answered := answer.Get(); {
	case !answered:
		i.Doubt, i.NodeLate = cmp.Or(i.Doubt, answer.Why), answer.Kind == GapTimedOut
	case status == ImagePullable:
		*i = Image{Reference: i.Reference, Role: i.Role, Status: ImagePullable, ByNode: true}
	case !i.Probe.OwnSecrets:
		i.Status, i.Doubt, i.ByNode = status, i.Probe.Doubt, true
	}
}
