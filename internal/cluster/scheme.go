package cluster

import (
	configv1 "github.com/openshift/api/config/v1"
	openshiftoperator "github.com/openshift/api/operator/v1alpha1"
	quotav1 "github.com/openshift/api/quota/v1"
	securityv1 "github.com/openshift/api/security/v1"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	packages "github.com/operator-framework/operator-lifecycle-manager/pkg/package-server/apis/operators/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgo "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/extensions"
)

// NewScheme returns a scheme with Kubernetes', OLM's, OpenShift's and the gate's kinds.
func NewScheme() *runtime.Scheme {
	s := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		clientgo.AddToScheme, apiextensionsv1.AddToScheme, apiregistrationv1.AddToScheme,
		operators.AddToScheme, operatorsv1.AddToScheme, operatorsv2.AddToScheme, packages.AddToScheme,
		configv1.Install, openshiftoperator.Install, quotav1.Install, securityv1.Install,
		extensions.AddToScheme, v1alpha1.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(s))
	return s
}
