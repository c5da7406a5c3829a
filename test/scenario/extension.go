package scenario

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/test/fixture"
)

// V1 is what a scenario for OLM v1 adds. Its files are under data/olm-v1. With "v1: {}", an extension named like the scenario
// installs its package from a shared ClusterCatalog, as an account that may do anything.
// In the outcome, installs names the bundle whose pods all run.
type V1 struct {
	// Extension is a merge patch of that extension. Its key "catalog" is short for spec.source.catalog.
	Extension json.RawMessage `json:"extension,omitempty"`
	// Installed are extensions, written likewise, that run before the judged apply. That is an update if one has its name.
	Installed []json.RawMessage `json:"installed,omitempty"`
	// Catalogs replace the shared one. The extension selects them all, and an act publishes to the first.
	Catalogs []*ClusterCatalog `json:"catalogs,omitempty"`
	// NoAccount leaves out the service account "installer", and Powerless its binding.
	NoAccount bool `json:"noAccount,omitempty"`
	Powerless bool `json:"powerless,omitempty"`
	// Configured asks for a manager with a global pull secret, and with the feature gates for webhooks, one namespace and the check of rights.
	Configured bool `json:"configured,omitempty"`
}

// ClusterCatalog is one with its content. Its name is the scenario's, with Suffix.
type ClusterCatalog struct {
	Suffix string `json:"suffix,omitempty"`
	// Bundles are those of the package that is named like the scenario. The default is the scenario's.
	Bundles []fixture.Bundle `json:"bundles,omitempty"`
	// Packages replaces all of the content.
	Packages     []fixture.Package `json:"packages,omitempty"`
	Priority     int32             `json:"priority,omitempty"`
	ImageMissing bool              `json:"imageMissing,omitempty"`
	Unavailable  bool              `json:"unavailable,omitempty"`

	owner string
}

func (s *Scenario) fillV1() {
	for _, c := range s.V1.Catalogs {
		c.owner = s.Name
		if c.Bundles != nil {
			c.Packages = []fixture.Package{{Name: s.Name, Bundles: c.Bundles}}
		} else if c.Packages == nil {
			c.Packages = s.Packages
		}
	}
}

// SharedV1 returns the ClusterCatalog of the scenarios that bring none.
func (set Set) SharedV1() *ClusterCatalog {
	shared := &ClusterCatalog{owner: SharedCatalog}
	for _, s := range set {
		if len(s.V1.Catalogs) == 0 {
			shared.Packages = append(shared.Packages, s.Packages...)
		}
	}
	return shared
}

// Object returns the ClusterCatalog, less its image.
func (c *ClusterCatalog) Object() *extensions.ClusterCatalog {
	object := &extensions.ClusterCatalog{
		ObjectMeta: metav1.ObjectMeta{Name: c.owner + c.Suffix, Labels: map[string]string{Label: c.owner}},
		Spec:       extensions.CatalogSpec{Source: extensions.ImageSource{Type: "Image"}, Priority: c.Priority},
	}
	if c.Unavailable {
		object.Spec.AvailabilityMode = "Unavailable"
	}
	return object
}

const installer = "installer"

// InstallerManifests returns the account that the extensions install as, and its binding.
func (s *Scenario) InstallerManifests() []client.Object {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: installer, Namespace: s.Name}}
	switch {
	case s.V1.NoAccount:
		return nil
	case s.V1.Powerless:
		return []client.Object{account}
	}
	return []client.Object{account, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: s.Name + "-may-do-anything"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: installer, Namespace: s.Name}},
	}}
}

// Extension returns the scenario's ClusterExtension with a patch applied.
func (s *Scenario) Extension(patch json.RawMessage) (*extensions.ClusterExtension, error) {
	selected := s.Name
	if len(s.V1.Catalogs) == 0 {
		selected = SharedCatalog
	}
	var e struct {
		extensions.ClusterExtension
		Catalog *extensions.Filter `json:"catalog"`
	}
	e.Name, e.Labels, e.Catalog = s.Name, map[string]string{Label: s.Name}, &e.Spec.Source.Catalog
	e.Spec = extensions.ExtensionSpec{Namespace: s.Name, ServiceAccount: extensions.Account{Name: installer}, Source: extensions.Source{
		SourceType: "Catalog", Catalog: extensions.Filter{PackageName: s.Name, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{Label: selected}}},
	}}
	if len(patch) == 0 {
		return &e.ClusterExtension, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(patch))
	decoder.DisallowUnknownFields()
	return &e.ClusterExtension, decoder.Decode(&e)
}

// ApplyExtension creates or updates it, and returns what the API server stored. A bypass reason lets it through a denial.
func (s *Scenario) ApplyExtension(ctx context.Context, api client.Client, patch json.RawMessage, bypass string) (*extensions.ClusterExtension, error) {
	wanted, err := s.Extension(patch)
	if err != nil {
		return nil, err
	}
	if bypass != "" {
		metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, v1alpha1.BypassAnnotation, bypass)
	}
	var e *extensions.ClusterExtension
	err = retry.RetryOnConflict(patiently, func() error {
		e = wanted.DeepCopy()
		_, err := controllerutil.CreateOrUpdate(ctx, api, e, func() error {
			e.Spec, e.Annotations = wanted.Spec, maps.Clone(wanted.Annotations)
			return nil
		})
		return err
	})
	return e, err
}
