package runner

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/distribution/reference"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/facts"
)

// Catalog is content that the user gives for a CatalogSource: an image or a folder.
type Catalog struct {
	// Namespace may be empty.
	Namespace, Name string
	Image, Folder   string
	// Bundle says that the content is one bundle, around which a catalog is made.
	Bundle bool
}

// String returns the flag that gave it.
func (c Catalog) String() string {
	if c.Bundle {
		return "--bundle " + c.Image + c.Folder
	}
	return "--catalog " + c.Name + "=" + c.Image + c.Folder
}

// GivenError says that a catalog that the user gave cannot be read.
type GivenError struct {
	Catalog Catalog
	Err     error
}

func (e *GivenError) Error() string { return fmt.Sprintf("%s: %v", e.Catalog, e.Err) }

// ParseBundle reads IMAGE|DIR, for a catalog in that namespace.
func ParseBundle(content, namespace string) (Catalog, error) {
	c := Catalog{Namespace: namespace, Name: "subgate-bundle", Bundle: true}
	err := c.setContent(content, "--bundle", "bundle")
	return c, err
}

// ParseCatalog reads [NAMESPACE/]NAME=IMAGE|DIR.
func ParseCatalog(value string) (Catalog, error) {
	key, content, _ := strings.Cut(value, "=")
	c := Catalog{Name: key}
	if namespace, name, ok := strings.Cut(key, "/"); ok {
		c.Namespace, c.Name = namespace, name
	}
	if content == "" || len(validation.IsDNS1123Subdomain(c.Name)) > 0 || (c.Name != key && len(validation.IsDNS1123Label(c.Namespace)) > 0) {
		return c, fmt.Errorf("--catalog %q: write NAME=IMAGE or NAME=DIR, where NAME is what the Subscriptions have in spec.source", value)
	}
	err := c.setContent(content, "--catalog "+key, "catalog")
	return c, err
}

func (c *Catalog) setContent(content, flag, what string) error {
	if info, err := os.Stat(content); err == nil && info.IsDir() {
		c.Folder = content
		return nil
	} else if err == nil {
		return fmt.Errorf("%s: %s is a file; give the folder that holds the %s", flag, content, what)
	}
	// A mistyped folder must not be looked for on Docker Hub, so an image needs a host.
	c.Image = strings.TrimPrefix(content, "docker://")
	if named, err := reference.ParseNormalizedNamed(c.Image); err != nil || !strings.HasPrefix(c.Image, reference.Domain(named)+"/") {
		return fmt.Errorf("%s: %q is neither a folder nor an image reference with a registry host", flag, content)
	}
	return nil
}

// withGivenCatalogs adds a CatalogSource for each catalog that the user gave, keeping the priority and secrets of one that exists.
func (r *Runner) withGivenCatalogs(ctx context.Context, live client.Reader, objects []manifest.Object) ([]manifest.Object, error) {
	r.given, r.catalogImages, r.namedImages = map[client.ObjectKey]Catalog{}, map[client.ObjectKey]string{}, map[client.ObjectKey]string{}
	if len(r.Catalogs) == 0 {
		return objects, nil
	}
	var list operators.CatalogSourceList
	if err := live.List(ctx, &list); err != nil && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("finding the CatalogSources that --catalog replaces: %w", err)
	}
	existing := map[client.ObjectKey]*operators.CatalogSource{}
	for i := range list.Items {
		existing[client.ObjectKeyFromObject(&list.Items[i])] = &list.Items[i]
	}
	for _, object := range objects {
		if source, ok := object.Object.(*operators.CatalogSource); ok {
			existing[client.ObjectKeyFromObject(source)] = source
		}
	}

	objects = slices.Clone(objects)
	for _, catalog := range r.Catalogs {
		if _, ofV1 := r.givenV1[catalog.Name]; ofV1 && !subscribedTo(catalog.Name, objects) &&
			!slices.ContainsFunc(slices.Collect(maps.Keys(existing)), func(key client.ObjectKey) bool { return key.Name == catalog.Name }) {
			continue
		}
		keys := r.placesOf(catalog, existing, objects)
		if len(keys) == 0 {
			return nil, fmt.Errorf("--catalog %s: the cluster has no such CatalogSource; write NAMESPACE/%[1]s or set --catalog-namespace", catalog.Name)
		}
		for _, key := range keys {
			if _, again := r.given[key]; again {
				return nil, fmt.Errorf("--catalog %s is given twice", catalog.Name)
			}
			source := &operators.CatalogSource{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
			source.Spec.SourceType, source.Spec.Image = operators.SourceTypeGrpc, catalog.Image+catalog.Folder
			if replaced := existing[key]; replaced != nil {
				source.Spec.Priority, source.Spec.Secrets, r.namedImages[key] = replaced.Spec.Priority, replaced.Spec.Secrets, replaced.Spec.Image
			}
			r.given[key], r.catalogImages[key] = catalog, catalog.Image
			if catalog.Image == "" && existing[key] != nil {
				r.catalogImages[key] = existing[key].Spec.Image
			}
			objects = append(objects, manifest.Object{Object: source})
		}
	}
	return objects, nil
}

// placesOf finds the namespaces for a bare name: where such a CatalogSource is, else where Subscriptions can and do look for it.
func (r *Runner) placesOf(c Catalog, existing map[client.ObjectKey]*operators.CatalogSource, objects []manifest.Object) []client.ObjectKey {
	if c.Namespace != "" {
		return []client.ObjectKey{{Namespace: c.Namespace, Name: c.Name}}
	}
	var keys []client.ObjectKey
	for key := range existing {
		if key.Name == c.Name {
			keys = append(keys, key)
		}
	}
	if len(keys) > 0 && r.Cluster != nil {
		return keys
	}
	for _, object := range objects {
		if sub, ok := object.Object.(*operators.Subscription); ok && sub.Spec != nil {
			key := facts.SourceOf(sub)
			if key.Name == c.Name && (key.Namespace == sub.Namespace || (key.Namespace == r.global && r.global != "")) && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	if len(keys) == 0 && r.global != "" {
		keys = append(keys, client.ObjectKey{Namespace: r.global, Name: c.Name})
	}
	return keys
}
