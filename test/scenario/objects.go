package scenario

import (
	"maps"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
)

// Label is on every namespace of a scenario. Its value is the scenario's name.
const Label = "scenario"

// AllNamespaces returns the scenario's namespaces, its own first.
func (s *Scenario) AllNamespaces() []string { return append([]string{s.Name}, s.Namespaces...) }

// Manifests returns new copies of what must exist before the catalogs, in order: namespaces in enforce mode,
// secrets, further objects and OperatorGroups. A further object that has a namespace must name it.
func (s *Scenario) Manifests() ([]client.Object, error) {
	var objects []client.Object
	for _, name := range s.AllNamespaces() {
		objects = append(objects, &corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{Label: s.Name, v1alpha1.ModeLabel: string(v1alpha1.ModeEnforce)}},
		})
	}
	maps.Copy(objects[0].GetLabels(), s.Labels)
	objects[0].SetAnnotations(maps.Clone(s.Annotations))
	for _, secret := range s.Secrets {
		config, err := s.env.Site.DockerConfig(secret.Password)
		if err != nil {
			return nil, err
		}
		objects = append(objects, &corev1.Secret{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
			ObjectMeta: metav1.ObjectMeta{Name: secret.Name, Namespace: secret.Namespace},
			Type:       corev1.SecretTypeDockerConfigJson,
			Data:       map[string][]byte{corev1.DockerConfigJsonKey: config},
		})
	}
	for _, object := range s.Objects {
		objects = append(objects, object.DeepCopy())
	}
	for _, g := range s.Groups {
		objects = append(objects, &operatorsv1.OperatorGroup{
			TypeMeta:   metav1.TypeMeta{APIVersion: operatorsv1.SchemeGroupVersion.String(), Kind: operatorsv1.OperatorGroupKind},
			ObjectMeta: metav1.ObjectMeta{Name: g.Name, Namespace: g.Namespace, Annotations: maps.Clone(g.Annotations)},
			Spec:       *g.DeepCopy(),
		})
	}
	return objects, nil
}

// Source returns the CatalogSource, less the image, address or ConfigMap, which depend on who serves it.
func (c *Catalog) Source() *operators.CatalogSource {
	source := &operators.CatalogSource{
		TypeMeta:   metav1.TypeMeta{APIVersion: operators.SchemeGroupVersion.String(), Kind: operators.CatalogSourceKind},
		ObjectMeta: metav1.ObjectMeta{Name: c.Name, Namespace: c.Namespace},
		Spec:       operators.CatalogSourceSpec{SourceType: operators.SourceTypeGrpc, Priority: c.Priority, Secrets: c.Secrets},
	}
	if c.State == SpecInvalid {
		source.Spec.SourceType = "http"
	}
	if c.Restricted {
		source.Spec.GrpcPodConfig = &operators.GrpcPodConfig{SecurityContextConfig: operators.Restricted}
	}
	if c.State == PodRefused {
		source.Spec.GrpcPodConfig = &operators.GrpcPodConfig{SecurityContextConfig: operators.Legacy}
	}
	return source
}

// Object returns a new copy of the Subscription.
func (sub *Subscription) Object() *operators.Subscription {
	return &operators.Subscription{
		TypeMeta:   metav1.TypeMeta{APIVersion: operators.SchemeGroupVersion.String(), Kind: operators.SubscriptionKind},
		ObjectMeta: metav1.ObjectMeta{Name: sub.Name, Namespace: sub.Namespace, Annotations: maps.Clone(sub.Annotations)},
		Spec: &operators.SubscriptionSpec{
			Package: sub.Package, Channel: *sub.Channel, CatalogSource: *sub.Source, CatalogSourceNamespace: *sub.SourceNamespace,
			StartingCSV: sub.StartingCSV, InstallPlanApproval: sub.Approval, Config: sub.Config.DeepCopy(),
		},
	}
}
