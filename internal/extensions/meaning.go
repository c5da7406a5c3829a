package extensions

import (
	"bytes"
	"encoding/json"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Installed returns the bundle that OLM v1 has applied last. Its name is empty if there is none.
func (e *ClusterExtension) Installed() Bundle { return e.Status.Install.Bundle }

// FollowsEdges reports whether an upgrade needs an edge from the installed version.
func (f *Filter) FollowsEdges() bool { return f.UpgradeConstraintPolicy != "SelfCertified" }

// Selects reports whether the selector matches a catalog. One that is not valid matches none.
func (f *Filter) Selects(c *ClusterCatalog) bool {
	selector, err := metav1.LabelSelectorAsSelector(f.Selector)
	return f.Selector == nil || (err == nil && selector.Matches(c.AllLabels()))
}

// ChecksCRDs reports whether OLM v1 compares each CRD with the one that exists.
func (e *ClusterExtension) ChecksCRDs() bool {
	return e.Spec.Install.Preflight.CRDUpgradeSafety.Enforcement != "None"
}

// Settings are the known keys of spec.config.inline.
// +kubebuilder:object:generate=false
type Settings struct {
	WatchNamespace   string                        `json:"watchNamespace,omitempty"`
	DeploymentConfig *operators.SubscriptionConfig `json:"deploymentConfig,omitempty"`
}

// Settings decodes spec.config.inline. Like OLM v1, it takes an unknown key for an error.
func (e *ClusterExtension) Settings() (settings Settings, err error) {
	if config := e.Spec.Config; config != nil && config.Inline != nil {
		decoder := json.NewDecoder(bytes.NewReader(config.Inline.Raw))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(&settings)
	}
	return settings, err
}

// AllLabels returns the catalog's labels as they are once it is stored.
func (c *ClusterCatalog) AllLabels() labels.Set {
	return labels.Merge(c.Labels, labels.Set{NameLabel: c.Name})
}

// Available reports whether the catalog takes part in resolution.
func (c *ClusterCatalog) Available() bool { return c.Spec.AvailabilityMode != "Unavailable" }

// Serving reports whether catalogd has content for the catalog. That may be an earlier image's.
func (c *ClusterCatalog) Serving() bool {
	return meta.IsStatusConditionTrue(c.Status.Conditions, "Serving") && c.Status.URLs.Base != ""
}

// Seen reports whether the status is about the present spec.
func (c *ClusterCatalog) Seen() bool {
	progress := meta.FindStatusCondition(c.Status.Conditions, "Progressing")
	return progress != nil && progress.ObservedGeneration >= c.Generation
}

// Failure returns why OLM v1 does not get on with an object, or nil. Progressing is true for a success too, so only its reason tells.
func Failure(conditions []metav1.Condition, generation int64) *metav1.Condition {
	progress := meta.FindStatusCondition(conditions, "Progressing")
	if progress == nil || progress.ObservedGeneration < generation || (progress.Reason != "Retrying" && progress.Reason != "Blocked") {
		return nil
	}
	return progress
}
