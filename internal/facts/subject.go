package facts

import (
	"github.com/subgate/subgate/internal/text"
)

// SubjectKind is the kind of object that is judged.
type SubjectKind string

// The kinds that the gate judges.
const (
	SubscriptionSubject  SubjectKind = "Subscription"
	InstallPlanSubject   SubjectKind = "InstallPlan"
	CatalogSourceSubject SubjectKind = "CatalogSource"
	OperatorGroupSubject SubjectKind = "OperatorGroup"

	ClusterExtensionSubject SubjectKind = "ClusterExtension"
	ClusterCatalogSubject   SubjectKind = "ClusterCatalog"
)

// Subject names the object that is judged.
type Subject struct {
	Kind      SubjectKind
	Installer Installer
	// Namespace is the one that the object installs into or affects. It gives the mode.
	Namespace, Name string
	// Package is the one that the object asks for, if it asks for one.
	Package string
}

// Installer is a controller that acts on subjects, with the words that fixes use for its settings.
type Installer struct {
	// ConfigField is where a user changes the operator's pods, and BundleSecrets where the bundle image's pull secrets are listed.
	ConfigField, BundleSecrets string
}

// OLMv0 acts on Subscriptions, InstallPlans, CatalogSources and OperatorGroups.
var OLMv0 = Installer{ConfigField: "spec.config", BundleSecrets: "the CatalogSource's spec.secrets"}

// OLMv1 acts on ClusterExtensions and ClusterCatalogs.
var OLMv1 = Installer{ConfigField: "spec.config.inline.deploymentConfig", BundleSecrets: "the imagePullSecrets of operator-controller's service account"}

// Command returns the line that runs a command of kubectl subgate on the subject.
func (s Subject) Command(verb string) string {
	if s.Kind == ClusterExtensionSubject {
		return "kubectl subgate " + verb + " " + text.Quote("clusterextension/"+s.Name)
	}
	return Command(verb, s.Namespace, s.Name)
}
