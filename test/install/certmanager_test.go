package install_test

import (
	"crypto"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/cert-manager/cert-manager/pkg/controller/cainjector"
	"github.com/cert-manager/cert-manager/pkg/util/pki"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/subgate/subgate/test/testbed"
)

// issuer does the work of cert-manager's issuing controllers, with their own
// library: it follows a Certificate to its Issuer and writes the Secret.
type issuer struct {
	t      *testing.T
	client client.Client
	cas    map[string]keyPair // by Secret name
}

type keyPair struct {
	certificate *x509.Certificate
	key         crypto.Signer
	pem         []byte
}

func (i *issuer) issue(name string) *corev1.Secret {
	t, ctx := i.t, i.t.Context()
	var certificate cmapi.Certificate
	var from cmapi.Issuer
	require.NoError(t, i.client.Get(ctx, client.ObjectKey{Namespace: testbed.GateNamespace, Name: name}, &certificate))
	require.NoError(t, i.client.Get(ctx, client.ObjectKey{Namespace: testbed.GateNamespace, Name: certificate.Spec.IssuerRef.Name}, &from))

	key, err := pki.GeneratePrivateKeyForCertificate(&certificate)
	require.NoError(t, err)
	template, err := pki.CertificateTemplateFromCertificate(&certificate)
	require.NoError(t, err)
	template.PublicKey = key.Public()
	ca := keyPair{certificate: template, key: key}
	if from.Spec.SelfSigned == nil {
		require.Contains(t, i.cas, from.Spec.CA.SecretName)
		ca = i.cas[from.Spec.CA.SecretName]
	}
	certPEM, signed, err := pki.SignCertificate(template, ca.certificate, key.Public(), ca.key)
	require.NoError(t, err)
	keyPEM, err := pki.EncodePKCS8PrivateKey(key)
	require.NoError(t, err)
	if signed.IsCA {
		ca = keyPair{signed, key, certPEM}
		i.cas[certificate.Spec.SecretName] = ca
	}

	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: certificate.Namespace, Name: certificate.Spec.SecretName,
			Annotations: map[string]string{cmapi.CertificateNameKey: name},
		},
		Data: map[string][]byte{corev1.TLSCertKey: certPEM, corev1.TLSPrivateKeyKey: keyPEM, "ca.crt": ca.pem},
	}
	require.NoError(t, client.IgnoreNotFound(i.client.Delete(ctx, secret)))
	require.NoError(t, i.client.Create(ctx, secret))
	return secret
}

func TestCertManagerOverlay(t *testing.T) {
	t.Parallel()
	module := succeeds(t, attempt(t, nil, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager"))
	cluster := testbed.New(t, testbed.Options{CRDPaths: []string{filepath.Join(strings.TrimSpace(module), "deploy", "crds")}})
	ctx := t.Context()
	s := newService(t, cluster)
	manifests := s.manifests(t, "OVERLAY=cert-manager")
	succeeds(t, cluster.Kubectl(ctx, manifests, "apply", "--validate=strict", "-f", "-"))
	requirePermissions(t, cluster, gateUser,
		permission{"get", "secrets", "olm", "puller", true},
		permission{"create", "secrets", "subgate-system", "", false},
		permission{"patch", "mutatingwebhookconfigurations.admissionregistration.k8s.io", "", "subgate", false},
	)

	kinds := testbed.Scheme
	require.NoError(t, cmapi.AddToScheme(kinds))
	// The injector takes its field manager's name from the user agent.
	injector := rest.CopyConfig(cluster.Config)
	injector.UserAgent = "cert-manager-cainjector"
	runManager(t, injector, manager.Options{Scheme: kinds}, func(mgr manager.Manager) error {
		return cainjector.RegisterAllInjectors(ctx, mgr, cainjector.SetupOptions{
			EnableCertificatesDataSource: true,
			EnabledReconcilersFor: map[string]bool{
				cainjector.MutatingWebhookConfigurationName:   true,
				cainjector.ValidatingWebhookConfigurationName: true,
			},
		})
	})
	admin, err := client.New(cluster.Config, client.Options{Scheme: kinds})
	require.NoError(t, err)
	certManager := &issuer{t: t, client: admin, cas: map[string]keyPair{}}
	certManager.issue("subgate-root")

	pod := typed[appsv1.Deployment](t, parse(t, manifests)["Deployment subgate-system/subgate"]).Spec.Template.Spec
	assert.Contains(t, pod.Containers[0].Args, "--cert-dir="+pod.Containers[0].VolumeMounts[0].MountPath)
	volume := t.TempDir()
	issueAndMount := func() {
		secret := certManager.issue("subgate-tls")
		require.Equal(t, secret.Name, pod.Volumes[0].Secret.SecretName)
		for file, data := range secret.Data {
			require.NoError(t, os.WriteFile(filepath.Join(volume, file), data, 0o600))
		}
	}

	issueAndMount()
	replica := s.addReplica(t, volume)
	user, err := cluster.As("user")
	require.NoError(t, err)
	eventually(t, func() error { return s.call(ctx, user) })

	first := s.lastServed(replica)
	requireNoFailure(t, s, user, func() {
		issueAndMount()
		eventually(t, func() error {
			if s.lastServed(replica).Leaf.Equal(first.Leaf) {
				return errors.New("still serving the first certificate")
			}
			return nil
		})
		succeeds(t, cluster.Kubectl(ctx, manifests, "apply", "-f", "-"))
	})
}
