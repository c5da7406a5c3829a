package facts

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/subgate/subgate/internal/extensions"
)

// V1 holds the facts that only OLM v1 has. It stays empty for another installer's subject.
type V1 struct {
	// Extension is set when it is the subject, and NewCatalog when a ClusterCatalog is.
	Extension  *extensions.ClusterExtension
	NewCatalog *NewCatalog

	// Manager is Absent if it has no pod. Its Value is of use whatever the state.
	Manager Fact[Manager]
	// ClusterCatalogs are all of the cluster's, by name.
	ClusterCatalogs Fact[[]ClusterCatalog]
	// Miss is set when resolution finds no bundle, or more than one.
	Miss *Miss

	// InstallNamespace is Absent if the extension's does not exist, and so is InstallerAccount.
	InstallNamespace, InstallerAccount Fact[struct{}]
	InstallerRights                    Fact[Rights]
	// Owners are those of the existing objects that the next bundle would make.
	Owners Fact[[]Owner]
	// CRDChanges are the unsafe ones that the next bundle would make.
	CRDChanges Fact[[]CRDChange]
}

// ClusterCatalog is one, with what the gate learnt of it.
type ClusterCatalog struct {
	*extensions.ClusterCatalog
	// Selected says that the extension's selector matches it, and that it is available.
	Selected bool
	// Standalone is set when the caller supplied the content, so that the object's status says nothing.
	Standalone bool
	// Offers says whether it has the extension's package. It is Unknown for a catalog that was not read.
	Offers Fact[bool]
	// Image is what the gate itself got for its image. It is asked only once catalogd has failed.
	Image Image
}

// Serves reports whether the catalog has content to resolve from.
func (c *ClusterCatalog) Serves() bool { return c.Standalone || c.Serving() }

// NewCatalog is a ClusterCatalog as it is about to be.
type NewCatalog struct {
	ClusterCatalog
	// KeepsContent says that catalogd goes on serving the last image if it cannot pull this one.
	KeepsContent bool
	// Selecting are the extensions that will select it.
	Selecting []string
	// Broken are those that resolve now, and would not.
	Broken Fact[[]BrokenExtension]
}

// BrokenExtension is one that a change to a catalog leaves without a bundle.
type BrokenExtension struct {
	Name string
	Miss Miss
}

// MissCause says which part of an extension's filter leaves no single bundle.
type MissCause uint8

// The causes, in the order of the filters, each with what Miss.Existing lists.
const (
	// MissedCatalog lists nothing.
	MissedCatalog MissCause = iota
	// MissedPackage lists the packages of the selected catalogs.
	MissedPackage
	// MissedChannel lists the package's channels.
	MissedChannel
	// MissedVersion lists the versions in the channels, the highest first.
	MissedVersion
	// MissedEdge lists the way to the nearest version that matches, if there is one.
	MissedEdge
	// Tied lists the catalogs.
	Tied
	// InvalidFilter lists the error.
	InvalidFilter
)

// Miss is a resolution that has failed.
type Miss struct {
	Cause    MissCause
	Existing []string
	// Elsewhere are the other channels that have a version in the range.
	Elsewhere []string
	// Wanted is the highest version in the range, and Downgrade says that it is below the installed one. They are set for MissedEdge.
	Wanted    string
	Downgrade bool
}

// Rendered is one object that OLM v1 makes of a bundle. Its namespace is empty if its kind has none.
type Rendered struct {
	schema.GroupVersionKind
	Namespace, Name string
}

func (r Rendered) String() string { return ObjectName{r.Kind, r.Name}.String() }

// Owner says whose an existing object is. At most one of Extension, Release and Operators is set.
type Owner struct {
	Rendered
	Extension string
	// Release is Helm's, as namespace/name.
	Release string
	// Operators are OLM v0's, each as package.namespace or as the name of a CSV.
	Operators []string
	// Leaving says that the object is being deleted, or is about to be.
	Leaving bool
}

// CRDChange is one difference between an existing CRD and the bundle's that OLM v1 takes for unsafe.
type CRDChange struct {
	CRD, Text string
	// Always says that every release of OLM v1 refuses it.
	Always bool
}

// ClusterCatalog returns the one of that name, or nil.
func (s *V1) ClusterCatalog(name string) *extensions.ClusterCatalog {
	if at := slices.IndexFunc(s.ClusterCatalogs.Value, func(c ClusterCatalog) bool { return c.Name == name }); at >= 0 {
		return s.ClusterCatalogs.Value[at].ClusterCatalog
	}
	return nil
}

// WatchedNamespace returns the one namespace that the operator will be told to watch, or "" for all.
func (s *V1) WatchedNamespace() string {
	manager := s.Manager.Value
	settings, _ := s.Extension.Settings() // a check reports the error
	switch {
	case manager.Lacks(WatchesOneNamespace):
		return ""
	case s.Extension.Spec.Config == nil && !manager.Lacks(ReadsWatchAnnotation):
		return s.Extension.Annotations[extensions.WatchAnnotation]
	}
	return settings.WatchNamespace
}

// TopicManager and TopicOwners are those of the gaps that only OLM v1 has.
const (
	TopicManager Topic = "manager"
	TopicOwners  Topic = "owners"
)

func (s *Snapshot) noteV1(list *gapList) {
	if s.Subject.Kind == ClusterCatalogSubject {
		note(list, s.NewCatalog.Broken, TopicOperators, "", "what it does to extensions")
		return
	}
	note(list, s.ClusterCatalogs, TopicCatalogs, "", "catalogs")
	note(list, s.InstallNamespace, TopicObjects, "", "its namespace")
	note(list, s.InstallerAccount, TopicRights, "", "the installer account")
	note(list, s.Rollouts, TopicRollouts, "", "whether its pods run")
	note(list, s.Manager, TopicManager, "", "OLM v1's version and settings")
	for i := range s.Bundles {
		list.bundle = s.Bundles[i].Name
		note(list, s.InstallerRights, TopicRights, "", "the rights of the installer account")
		note(list, s.Owners, TopicOwners, "", "who owns the bundle's objects")
		note(list, s.CRDChanges, TopicCRDs, "", "the changes to CRDs")
	}
}
