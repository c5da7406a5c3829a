package facts

import (
	"regexp"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
)

// Hold is the proof that an upgrade is broken, kept for when the gate can no longer tell. It is stored as JSON.
type Hold struct {
	Subscription string `json:"subscription"`
	// Target is what the Subscription asked for. A proof says nothing about another.
	Target   Target  `json:"target"`
	Bundle   string  `json:"bundle"`
	Image    string  `json:"image,omitempty"`
	Replaces string  `json:"replaces"`
	Faults   []Fault `json:"faults"`
}

// Fault is a Broken finding. Code and Culprit identify it; Summary and Fix are only shown.
type Fault struct {
	Code    string `json:"code"`
	Culprit string `json:"culprit,omitempty"`
	// OtherImages are those that share the fault of the image that Culprit names.
	OtherImages []string `json:"otherImages,omitempty"`
	Summary     string   `json:"summary"`
	Fix         string   `json:"fix,omitempty"`
}

// Blames reports whether the hold rests on that image of that bundle.
func (h *Hold) Blames(bundle, image string) bool {
	return h.Bundle == bundle && slices.ContainsFunc(h.Faults, func(f Fault) bool { return f.Culprit == image || slices.Contains(f.OtherImages, image) })
}

// Held begins the words with which a hold denies a plan.
func Held(installed, bundle string) string {
	return "the upgrade from " + installed + " to " + bundle + " is held"
}

var heldWords = regexp.MustCompile(Held(`(\S+)`, `(\S+)`))

// HeldUpgrade returns the bundle that, by OLM's report, a hold has denied this Subscription. It proves nothing, but says where to look.
func HeldUpgrade(sub *operators.Subscription) string {
	for _, match := range heldWords.FindAllStringSubmatch(sub.Status.GetCondition(operators.SubscriptionBundleUnpackFailed).Message, -1) {
		if match[1] == sub.Status.InstalledCSV {
			return match[2]
		}
	}
	return ""
}

var busyConditions = []operators.SubscriptionConditionType{operators.SubscriptionResolutionFailed, operators.SubscriptionBundleUnpacking, operators.SubscriptionBundleUnpackFailed}

// IsBusy reports whether OLM says that it is not done with a Subscription.
func IsBusy(sub *operators.Subscription) bool {
	return slices.ContainsFunc(busyConditions, func(kind operators.SubscriptionConditionType) bool {
		return sub.Status.GetCondition(kind).Status == corev1.ConditionTrue
	})
}
