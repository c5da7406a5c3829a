package facts

import (
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Catalog is a CatalogSource that the Subscription's namespace can see.
type Catalog struct {
	Source *operators.CatalogSource
	// Standalone is set when the caller supplied the content, so that the object's status says nothing.
	Standalone bool
	// Hosted is set when it runs beside a hosted control plane, where only OLM can reach it.
	Hosted bool
	// Pods are the serving pods. Update pods are left out.
	Pods Fact[[]corev1.Pod]
	// ConfigMap is the resource version of a configmap catalog's content.
	ConfigMap        Fact[string]
	ConfigMapCreated time.Time
	// Packages is the outcome of a real query. Absent means that the server was asked and did not answer, and Why says how.
	Packages Fact[[]string]
	// Refused says that the gate's own network rules kept it from asking.
	Refused bool
	// Image is what the gate itself got for spec.image. It is asked only once a pull has failed.
	Image Image

	// LastReady is the last time that this process saw the catalog READY.
	LastReady time.Time
	// NotReadySince is when this process first saw the catalog in its present run of states other than READY.
	NotReadySince time.Time
}

// Key returns the catalog's namespace and name.
func (c *Catalog) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: c.Source.Namespace, Name: c.Source.Name}
}

// CatalogAddress returns where OLM connects for this spec, or "" before OLM has made the Service.
func CatalogAddress(source *operators.CatalogSource) string {
	if source.Spec.Address != "" {
		return source.Spec.Address
	}
	if service := source.Status.RegistryServiceStatus; service != nil && service.ServiceName != "" {
		return service.Address()
	}
	return ""
}

// Ready reports whether the catalog should be serving by now.
func (c *Catalog) Ready() bool { return c.Standalone || CatalogReady(c.Source) }

// CatalogReady reports whether OLM says READY, and says it of the address that the spec now gives.
func CatalogReady(source *operators.CatalogSource) bool {
	state := source.Status.GRPCConnectionState
	if state == nil || state.LastObservedState != "READY" {
		return false
	}
	return state.Address == "" || state.Address == CatalogAddress(source)
}

// PackageListing is what PackageManifests say of one package in one catalog.
type PackageListing struct {
	// Channels is empty if the package is not listed, and Others then names those that are.
	Channels, Others []string
	// Heads gives each channel's newest CSV, and under "" that of the default channel.
	Heads map[string]string
}

// CatalogChange is a CatalogSource as it is about to be. OLM has yet to act on it, so its status says nothing.
type CatalogChange struct {
	Catalog
	Deleted bool
	// Connected says that OLM is connected to the catalog as it is now.
	Connected bool
	// Subscribers name this catalog, as namespace/name.
	Subscribers Fact[[]string]
}
