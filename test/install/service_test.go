package install_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/subgate/subgate/internal/server/certs"
	"github.com/subgate/subgate/test/testbed"
)

// service stands in for the gate's Service and pods. The API server reaches it by
// the Service's name, and every call is a new handshake with the next ready replica.
// It allows everything, with a warning that names the path called.
type service struct {
	cluster *testbed.Cluster
	port    int

	mu       sync.Mutex
	replicas []*certs.Source
	turn     int
	// served holds each replica's latest certificate.
	served map[*certs.Source]*tls.Certificate
}

func newService(t *testing.T, cluster *testbed.Cluster) *service {
	t.Helper()
	s := &service{cluster: cluster, served: map[*certs.Source]*tls.Certificate{}}
	mux := http.NewServeMux()
	for _, path := range []string{"/mutate", "/validate"} {
		mux.Handle(path, &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
			return admission.Allowed("").WithWarnings(path)
		})})
	}
	server := httptest.NewUnstartedServer(mux)
	server.TLS = &tls.Config{GetCertificate: s.nextCertificate}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.SetKeepAlivesEnabled(false)
	server.StartTLS()
	t.Cleanup(server.Close)
	s.port = server.Listener.Addr().(*net.TCPAddr).Port
	return s
}

func (s *service) nextCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ready := slices.DeleteFunc(slices.Clone(s.replicas), func(r *certs.Source) bool { return r.Ready(nil) != nil })
	if len(ready) == 0 {
		return nil, fmt.Errorf("none of %d replicas is ready", len(s.replicas))
	}
	// One write makes two calls, so each replica takes two turns.
	s.turn++
	replica := ready[s.turn/2%len(ready)]
	certificate, err := replica.GetCertificate(hello)
	s.served[replica] = certificate
	return certificate, err
}

// manifests renders an install that calls this service and fails closed on both webhooks.
func (s *service) manifests(t *testing.T, env ...string) string {
	t.Helper()
	var out strings.Builder
	for document := range strings.SplitSeq(succeeds(t, deploy(t, "render", env...)), "---\n") {
		if strings.Contains(document, "\nkind: Service\n") {
			document = "apiVersion: v1\nkind: Service\nmetadata: {name: subgate, namespace: subgate-system}\n" +
				"spec: {type: ExternalName, externalName: 127.0.0.1}\n"
		}
		out.WriteString(document + "---\n")
	}
	return strings.NewReplacer(
		"failurePolicy: Ignore", "failurePolicy: Fail",
		"timeoutSeconds: 5\n---", "timeoutSeconds: 15\n---",
		"    service:\n", fmt.Sprintf("    service:\n      port: %d\n", s.port),
	).Replace(out.String())
}

// addReplica runs a certificate source with the install's own permissions.
func (s *service) addReplica(t *testing.T, certDir string) *certs.Source {
	t.Helper()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, s.cluster.WriteAccountKubeconfig(t.Context(), kubeconfig, testbed.GateNamespace, "subgate", ""))
	account, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)

	var source *certs.Source
	runManager(t, account, manager.Options{}, func(mgr manager.Manager) (err error) {
		source, err = certs.Setup(mgr, certs.Options{CertDir: certDir, Namespace: testbed.GateNamespace})
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.replicas = append(s.replicas, source)
	return source
}

func (s *service) lastServed(replica *certs.Source) *tls.Certificate {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.served[replica]
}

// call makes one write, and fails unless it went through both webhooks.
func (s *service) call(ctx context.Context, user *testbed.User) error {
	response := user.Create(ctx, testbed.Subscription("default", "probe", "olm", "catalog"), client.DryRunAll)
	if response.Err == nil && len(response.Warnings) != 2 {
		return fmt.Errorf("called only %v", response.Warnings)
	}
	return response.Err
}

func runManager(t *testing.T, account *rest.Config, options manager.Options, setup func(manager.Manager) error) {
	t.Helper()
	options.Metrics = metricsserver.Options{BindAddress: "0"}
	options.Controller = config.Controller{SkipNameValidation: new(true)}
	mgr, err := manager.New(account, options)
	require.NoError(t, err)
	require.NoError(t, setup(mgr))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })
}
