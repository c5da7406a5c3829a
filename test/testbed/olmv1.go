package testbed

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed/loopback"
)

// The names of the played OLM v1. None is upstream's or OpenShift's, since the gate must assume none.
const (
	V1Namespace = "played-olm"
	V1Service   = "catalogs"
	// InstallerAccount is the one that Extension names.
	InstallerAccount = "installer"

	v1Manager = "manager"
	v1Host    = V1Service + "." + V1Namespace + ".svc"
)

// OLMv1 plays operator-controller and catalogd. It serves catalogs as catalogd does, and its methods write what the two would have written.
type OLMv1 struct {
	// Listener is catalogd's.
	*loopback.Listener
	// CA is that of catalogd's certificate.
	CA []byte

	cluster  *Cluster
	catalogs sync.Map
}

// InstallOLMv1 installs OLM v1.5.1, with no catalog. It ends with the cluster.
func (c *Cluster) InstallOLMv1(ctx context.Context) (*OLMv1, error) {
	o := &OLMv1{cluster: c}
	if err := errors.Join(o.serve(), c.CreateNamespace(ctx, V1Namespace, nil)); err != nil {
		return nil, err
	}
	named := metav1.ObjectMeta{Name: V1Namespace}
	return o, errors.Join(
		c.Client.Create(ctx, &rbacv1.ClusterRole{ObjectMeta: named, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{extensions.Group}, Resources: []string{"clusterextensions/status"}, Verbs: []string{"update"}},
		}}),
		c.createAccount(ctx, V1Namespace, v1Manager, named.Name), o.SetManager(ctx, "v1.5.1"), o.SetCA(ctx, o.CA), o.SetCRDs("namespace", "serviceAccount", "source"),
	)
}

func (o *OLMv1) serve() (err error) {
	var key []byte
	o.CA, key, err = cert.GenerateSelfSignedCertKey(v1Host, nil, nil)
	if err != nil {
		return err
	}
	pair, err := tls.X509KeyPair(o.CA, key)
	if err != nil {
		return err
	}
	o.Listener, err = loopback.Listen()
	if err != nil {
		return err
	}
	paths := http.NewServeMux()
	paths.HandleFunc("GET /catalogs/{name}/api/v1/all", func(w http.ResponseWriter, r *http.Request) {
		lines, found := o.catalogs.Load(r.PathValue("name"))
		if !found {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/jsonl")
		_, _ = w.Write(lines.([]byte))
	})
	server := &httptest.Server{
		Listener: o.Listener, TLS: &tls.Config{Certificates: []tls.Certificate{pair}},
		Config: &http.Server{Handler: paths, ReadHeaderTimeout: Patience, ErrorLog: log.New(io.Discard, "", 0)},
	}
	server.StartTLS()
	c := o.cluster
	c.dns.add(v1Host)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servers = append(c.servers, server)
	return nil
}

// SetCRDs installs or replaces the two CRDs. They keep any field, and require these in an extension's spec.
func (o *OLMv1) SetCRDs(required ...string) error {
	define := func(kind string, required []string) *apiextensionsv1.CustomResourceDefinition {
		crd := fixture.API(kind + "." + extensions.Group).CRD()
		crd.Spec.Scope = apiextensionsv1.ClusterScoped
		version := &crd.Spec.Versions[0]
		version.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
		version.Schema.OpenAPIV3Schema.Properties = map[string]apiextensionsv1.JSONSchemaProps{"spec": {Type: "object", XPreserveUnknownFields: new(true), Required: required}}
		return crd
	}
	_, err := envtest.InstallCRDs(o.cluster.Config, envtest.CRDInstallOptions{
		CRDs: []*apiextensionsv1.CustomResourceDefinition{define(extensions.ExtensionKind, required), define(extensions.CatalogKind, nil)}, MaxTime: Patience,
	})
	return err
}

// SetManager replaces the manager's pod with a ready one that has this image tag and these arguments.
func (o *OLMv1) SetManager(ctx context.Context, tag string, args ...string) error {
	c := o.cluster
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: V1Namespace, Name: v1Manager, Labels: map[string]string{"control-plane": "operator-controller-controller-manager"}},
		Spec: corev1.PodSpec{ServiceAccountName: v1Manager, Containers: []corev1.Container{
			{Name: v1Manager, Image: "registry.test/olm/operator-controller:" + tag, Args: args},
		}},
	}
	if err := errors.Join(client.IgnoreNotFound(c.Client.Delete(ctx, pod.DeepCopy())), c.Client.Create(ctx, pod)); err != nil {
		return err
	}
	return c.SetPodState(ctx, pod, nil)
}

// SetCA writes the webhook configuration from which the gate learns catalogd's CA. It has no rule, and so is never called.
func (o *OLMv1) SetCA(ctx context.Context, ca []byte) error {
	configuration := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: V1Namespace}}
	_, err := controllerutil.CreateOrUpdate(ctx, o.cluster.Client, configuration, func() error {
		configuration.Webhooks = []admissionv1.MutatingWebhook{{
			Name: "catalogs.olm.test", FailurePolicy: new(admissionv1.Ignore), SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: V1Namespace, Name: V1Service}, CABundle: ca},
		}}
		return nil
	})
	return err
}

// Serve has a ClusterCatalog serve published content, and creates it if need be.
func (o *OLMv1) Serve(ctx context.Context, name string, content *fixture.Content) error {
	lines, err := content.CatalogLines()
	if err != nil {
		return err
	}
	return o.ServeLines(ctx, name, lines)
}

// ServeLines is Serve for a catalog that has one JSON document a line.
func (o *OLMv1) ServeLines(ctx context.Context, name string, lines []byte) error {
	_, port, err := net.SplitHostPort(o.Addr().String())
	if err != nil {
		return err
	}
	o.catalogs.Store(name, lines)
	// The gate may ask for this image, so it too is on loopback.
	repository := o.Addr().String() + "/" + name
	catalog := ClusterCatalog(name, repository+":latest")
	catalog.Labels = catalog.AllLabels()
	if err := client.IgnoreAlreadyExists(o.cluster.Client.Create(ctx, catalog)); err != nil {
		return err
	}
	return o.cluster.UpdateStatus(ctx, catalog, func() {
		status := &catalog.Status
		status.ResolvedSource = extensions.ImageSource{Type: "Image", Image: extensions.Image{Ref: fmt.Sprintf("%s@sha256:%x", repository, sha256.Sum256(lines))}}
		status.URLs.Base = "https://" + net.JoinHostPort(v1Host, port) + "/catalogs/" + name
		succeed(&status.Conditions, catalog.Generation, "Serving", "Progressing")
	})
}

func succeed(conditions *[]metav1.Condition, generation int64, types ...string) {
	for _, name := range types {
		meta.SetStatusCondition(conditions, metav1.Condition{Type: name, Status: metav1.ConditionTrue, Reason: "Succeeded", ObservedGeneration: generation})
	}
}

// MarkInstalled creates a bundle's Deployments, all available, and records the bundle on its extension.
func (o *OLMv1) MarkInstalled(ctx context.Context, e *extensions.ClusterExtension, bundle *fixture.Built) error {
	c := o.cluster
	for _, spec := range bundle.CSV.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: e.Spec.Namespace, Name: spec.Name, Labels: map[string]string{extensions.OwnerLabel: e.Name}}, Spec: *spec.Spec.DeepCopy()}
		if err := c.Client.Create(ctx, d); err != nil {
			return err
		}
		err := c.UpdateStatus(ctx, d, func() {
			n := *d.Spec.Replicas
			d.Status = appsv1.DeploymentStatus{
				ObservedGeneration: d.Generation, Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
				Conditions: []appsv1.DeploymentCondition{{Type: appsv1.DeploymentAvailable, Status: corev1.ConditionTrue}},
			}
		})
		if err != nil {
			return err
		}
	}
	return c.UpdateStatus(ctx, e, func() {
		e.Status.Install.Bundle = extensions.Bundle{Name: bundle.CSV.Name, Version: bundle.CSV.Spec.Version.String()}
		succeed(&e.Status.Conditions, e.Generation, "Installed", "Progressing")
	})
}

// CreateInstaller gives a namespace an InstallerAccount that may do anything.
func (c *Cluster) CreateInstaller(ctx context.Context, namespace string) error {
	return c.createAccount(ctx, namespace, InstallerAccount, "cluster-admin")
}

func (c *Cluster) createAccount(ctx context.Context, namespace, name, clusterRole string) error {
	return errors.Join(
		c.Client.Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: namespace + "-" + name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: clusterRole},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: name}},
		}),
		c.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}),
	)
}

// Extension installs a package from one catalog, as the InstallerAccount. It is named after the namespace and the package.
func Extension(namespace, pkg, catalog string, channels ...string) *extensions.ClusterExtension {
	return &extensions.ClusterExtension{
		TypeMeta:   metav1.TypeMeta{APIVersion: extensions.GroupVersion.String(), Kind: extensions.ExtensionKind},
		ObjectMeta: metav1.ObjectMeta{Name: namespace + "-" + pkg},
		Spec: extensions.ExtensionSpec{
			Namespace: namespace, ServiceAccount: extensions.Account{Name: InstallerAccount},
			Source: extensions.Source{SourceType: "Catalog", Catalog: extensions.Filter{
				PackageName: pkg, Channels: channels, Selector: &metav1.LabelSelector{MatchLabels: map[string]string{extensions.NameLabel: catalog}},
			}},
		},
	}
}

// ClusterCatalog is a catalog with an image.
func ClusterCatalog(name, image string) *extensions.ClusterCatalog {
	return &extensions.ClusterCatalog{
		TypeMeta:   metav1.TypeMeta{APIVersion: extensions.GroupVersion.String(), Kind: extensions.CatalogKind},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       extensions.CatalogSpec{Source: extensions.ImageSource{Type: "Image", Image: extensions.Image{Ref: image}}},
	}
}
