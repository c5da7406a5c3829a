package testbed

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

const (
	// GateNamespace is where config/webhook installs the gate.
	GateNamespace = "subgate-system"
	gateName      = "subgate"
)

// Render builds a kustomization, given by its path from the top of the checkout.
func Render(dir string) ([]*unstructured.Unstructured, error) { return render("", dir) }

func render(source, dir string) ([]*unstructured.Unstructured, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionLegacy
	resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), filepath.Join(cmp.Or(source, root), dir))
	if err != nil {
		return nil, fmt.Errorf("render %s: %w", dir, err)
	}
	var objects []*unstructured.Unstructured
	for _, resource := range resources.Resources() {
		data, err := resource.MarshalJSON()
		if err != nil {
			return nil, err
		}
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(data); err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// Apply applies an object on the server, as the administrator.
func (c *Cluster) Apply(ctx context.Context, object *unstructured.Unstructured) error {
	err := c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.FieldOwner("testbed"), client.ForceOwnership)
	if err != nil {
		return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

// install applies a kustomization, all but its webhook configurations, which it returns.
func (c *Cluster) install(ctx context.Context, source, dir string) (webhooks []*unstructured.Unstructured, err error) {
	objects, err := render(source, dir)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if strings.HasSuffix(object.GetKind(), "WebhookConfiguration") {
			webhooks = append(webhooks, object)
		} else if err := c.Apply(ctx, object); err != nil {
			return nil, err
		}
	}
	return webhooks, nil
}

// redirect points a webhook configuration at a URL in place of the gate's Service.
func redirect(configuration *unstructured.Unstructured, url string, ca []byte, options GateOptions) (*unstructured.Unstructured, error) {
	// A mutating configuration has every field that a validating one has.
	var typed admissionv1.MutatingWebhookConfiguration
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(configuration.Object, &typed); err != nil {
		return nil, err
	}
	for i := range typed.Webhooks {
		hook := &typed.Webhooks[i]
		hook.ClientConfig = admissionv1.WebhookClientConfig{URL: new(url + *hook.ClientConfig.Service.Path), CABundle: ca}
		if options.FailClosed {
			hook.FailurePolicy = new(admissionv1.Fail)
		}
		if options.Patient {
			hook.TimeoutSeconds = new(int32(30))
		}
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&typed)
	return &unstructured.Unstructured{Object: object}, err
}

// WriteAccountKubeconfig writes a kubeconfig with a real token of a service account. An empty server is the API server.
func (c *Cluster) WriteAccountKubeconfig(ctx context.Context, path, namespace, name, server string) error {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 60 * 60))}}
	if err := c.Client.SubResource("token").Create(ctx, account, token); err != nil {
		return fmt.Errorf("get a token for %s/%s: %w", namespace, name, err)
	}
	if server == "" {
		server = c.Config.Host
	}
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"testbed": {Server: server, CertificateAuthorityData: c.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token.Status.Token}},
		Contexts:       map[string]*clientcmdapi.Context{"testbed": {Cluster: "testbed", AuthInfo: name}},
		CurrentContext: "testbed",
	})
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
