// Package extensions holds the API of OLM v1, olm.operatorframework.io/v1, with the fields of all of its releases that the gate reads.
// OLM's own Go package would tie the gate to the fields and the dependencies of one release.
//
// +kubebuilder:object:generate=true
package extensions

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The names that OLM v1 gives.
const (
	Group         = "olm.operatorframework.io"
	ExtensionKind = "ClusterExtension"
	CatalogKind   = "ClusterCatalog"
	// OwnerLabel names the extension that an object was installed for.
	OwnerLabel = Group + "/owner-name"
	// NameLabel holds a catalog's own name, for selectors. catalogd adds it.
	NameLabel = Group + "/metadata.name"
	// WatchAnnotation is how releases before v1.6 are told to watch one namespace.
	WatchAnnotation = Group + "/watch-namespace"
)

// GroupVersion is that of both kinds.
var GroupVersion = schema.GroupVersion{Group: Group, Version: "v1"}

// AddToScheme registers both kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &ClusterExtension{}, &ClusterExtensionList{}, &ClusterCatalog{}, &ClusterCatalogList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}

// ClusterExtension asks for one package.
// +kubebuilder:object:root=true
type ClusterExtension struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              ExtensionSpec   `json:"spec"`
	Status            ExtensionStatus `json:"status,omitzero"`
}

// ClusterExtensionList is a list.
// +kubebuilder:object:root=true
type ClusterExtensionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ClusterExtension `json:"items"`
}

// ExtensionSpec says what to install, where and as whom.
type ExtensionSpec struct {
	Namespace               string  `json:"namespace,omitempty"`
	ServiceAccount          Account `json:"serviceAccount,omitzero"`
	Source                  Source  `json:"source"`
	Install                 Install `json:"install,omitzero"`
	Config                  *Config `json:"config,omitempty"`
	ProgressDeadlineMinutes int32   `json:"progressDeadlineMinutes,omitempty"`
}

// Account names the installer account, in the extension's namespace.
type Account struct {
	Name string `json:"name"`
}

// Source has only one type, Catalog.
type Source struct {
	SourceType string `json:"sourceType"`
	Catalog    Filter `json:"catalog,omitzero"`
}

// Filter picks bundles from catalogs. What it leaves empty matches everything.
type Filter struct {
	PackageName string `json:"packageName"`
	// Version is a range.
	Version                 string                `json:"version,omitempty"`
	Channels                []string              `json:"channels,omitempty"`
	Selector                *metav1.LabelSelector `json:"selector,omitempty"`
	UpgradeConstraintPolicy string                `json:"upgradeConstraintPolicy,omitempty"`
}

// Install tunes the checks that OLM v1 makes.
type Install struct {
	Preflight Preflight `json:"preflight,omitzero"`
}

// Preflight has one check.
type Preflight struct {
	CRDUpgradeSafety CRDUpgradeSafety `json:"crdUpgradeSafety,omitzero"`
}

// CRDUpgradeSafety is Strict or None.
type CRDUpgradeSafety struct {
	Enforcement string `json:"enforcement"`
}

// Config is in only some releases' schemas.
type Config struct {
	ConfigType string                `json:"configType"`
	Inline     *runtime.RawExtension `json:"inline,omitempty"`
}

// ExtensionStatus says what is installed. It says nothing of pods.
type ExtensionStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	Install    Installation       `json:"install,omitzero"`
}

// Installation is empty until the first install.
type Installation struct {
	Bundle Bundle `json:"bundle"`
}

// Bundle names a bundle.
type Bundle struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// ClusterCatalog has catalogd serve the content of an image.
// +kubebuilder:object:root=true
type ClusterCatalog struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              CatalogSpec   `json:"spec"`
	Status            CatalogStatus `json:"status,omitzero"`
}

// ClusterCatalogList is a list.
// +kubebuilder:object:root=true
type ClusterCatalogList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []ClusterCatalog `json:"items"`
}

// CatalogSpec names the image.
type CatalogSpec struct {
	Source           ImageSource `json:"source"`
	Priority         int32       `json:"priority,omitempty"`
	AvailabilityMode string      `json:"availabilityMode,omitempty"`
}

// ImageSource has only one type, Image.
type ImageSource struct {
	Type  string `json:"type"`
	Image Image  `json:"image,omitzero"`
}

// Image is a reference. In a status it has a digest.
type Image struct {
	Ref                 string `json:"ref"`
	PollIntervalMinutes *int   `json:"pollIntervalMinutes,omitempty"`
}

// CatalogStatus says what is served, and where.
type CatalogStatus struct {
	Conditions     []metav1.Condition `json:"conditions,omitempty"`
	ResolvedSource ImageSource        `json:"resolvedSource,omitzero"`
	URLs           URLs               `json:"urls,omitzero"`
}

// URLs has the one under which a catalog's endpoints are.
type URLs struct {
	Base string `json:"base"`
}
