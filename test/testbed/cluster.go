// Package testbed runs the gate on loopback against a real kube-apiserver and etcd.
//
// No OLM and no kubelet run here: the methods in olm.go and olmv1.go write what they would have written.
// The sub-packages catalogserver and ociregistry supply catalogs and registries.
package testbed

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	goruntime "runtime"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/operator-framework/api/crds"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/extensions"
)

const (
	// GlobalNamespace is OLM's global catalog namespace.
	GlobalNamespace = "olm"
	// Patience bounds every wait. It is long because a loaded machine is slow, not because anything should be.
	Patience = 2 * time.Minute
)

// Scheme knows Kubernetes' types, OLM's and the gate's.
var Scheme = func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, apiregistrationv1.AddToScheme,
		operatorsv1.AddToScheme, operatorsv1alpha1.AddToScheme, extensions.AddToScheme, v1alpha1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(scheme))
	return scheme
}()

// Options vary a Cluster. The zero value has OLM's CRDs, its catalog-operator Deployment and the GatePolicy CRD.
type Options struct {
	// WithoutOLM leaves OLM to a later InstallOLM.
	WithoutOLM bool
	// WithoutGlobalNamespace leaves that out too, as on a cluster that will have only OLM v1.
	WithoutGlobalNamespace bool
	// CRDPaths are files or folders of further CRDs.
	CRDPaths []string
	// AllCores is for benchmarks. Otherwise the control plane runs on half the cores, where it spends less on waking idle threads.
	AllCores bool
	// APIServerFlags replace the test bed's own. Their names have no dashes in front.
	APIServerFlags map[string]string
}

// Cluster is a running control plane.
type Cluster struct {
	// Config and Client are an administrator's.
	Config *rest.Config
	Client client.WithWatch
	// Kubeconfig is the path of the administrator's kubeconfig.
	Kubeconfig string

	env    *envtest.Environment
	root   string
	dir    string
	assets string
	audit  *auditLog
	dns    *dns

	mu      sync.Mutex
	gates   []*Gate
	servers []*httptest.Server
}

// New runs a cluster until the test ends.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	c, err := Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Start runs a cluster until Stop.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	log.SetLogger(logr.Discard())
	c := &Cluster{}
	c.root, err = Root()
	if err != nil {
		return nil, err
	}
	c.assets, err = Tool("control-plane")
	if err != nil {
		return nil, err
	}
	c.dir, err = os.MkdirTemp("", "subgate-cluster-")
	if err != nil {
		return nil, err
	}
	if err := c.start(ctx, options); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, options Options) (err error) {
	c.dns, err = startDNS()
	if err != nil {
		return err
	}
	c.env, err = c.environment(options)
	if err != nil {
		return err
	}
	c.Config, err = c.env.Start()
	if err != nil {
		return fmt.Errorf("start the control plane: %w", err)
	}
	c.Config.WarningHandlerWithContext = rest.NoWarnings{}
	c.Client, err = client.NewWithWatch(c.Config, client.Options{Scheme: Scheme})
	if err != nil {
		return err
	}
	c.Kubeconfig = filepath.Join(c.dir, "kubeconfig")
	if err := os.WriteFile(c.Kubeconfig, c.env.KubeConfig, 0o600); err != nil || options.WithoutGlobalNamespace {
		return err
	}
	if err := c.CreateNamespace(ctx, GlobalNamespace, nil); err != nil || options.WithoutOLM {
		return err
	}
	return c.InstallOLM(ctx)
}

func (c *Cluster) environment(options Options) (_ *envtest.Environment, err error) {
	apiServer, etcd := &envtest.APIServer{}, &envtest.Etcd{}
	var env []string
	if !options.AllCores {
		env = append(env, fmt.Sprint("GOMAXPROCS=", (goruntime.NumCPU()+1)/2))
	}
	apiServer.Path, err = leash(c.dir, filepath.Join(c.assets, "kube-apiserver"), env...)
	if err != nil {
		return nil, err
	}
	etcd.Path, err = leash(c.dir, filepath.Join(c.assets, "etcd"), env...)
	if err != nil {
		return nil, err
	}
	c.audit, err = newAuditLog(c.dir)
	if err != nil {
		return nil, err
	}
	apiServer.Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		Set("audit-policy-file", c.audit.policy).
		Set("audit-log-path", c.audit.path).
		Set("audit-log-maxsize", "0")
	for name, value := range options.APIServerFlags {
		apiServer.Configure().Set(name, value)
	}
	return &envtest.Environment{
		Scheme:                   Scheme,
		UseExistingCluster:       new(false),
		ControlPlane:             envtest.ControlPlane{APIServer: apiServer, Etcd: etcd, KubectlPath: filepath.Join(c.assets, "kubectl")},
		ControlPlaneStartTimeout: Patience,
		ControlPlaneStopTimeout:  Patience,
		CRDDirectoryPaths:        append([]string{filepath.Join(c.root, "config", "webhook", "crd.yaml")}, options.CRDPaths...),
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: Patience},
		ErrorIfCRDPathMissing:    true,
	}, nil
}

// InstallOLM installs OLM's CRDs, and the objects from which its version and the global catalog namespace are discovered.
func (c *Cluster) InstallOLM(ctx context.Context) error {
	var definitions []*apiextensionsv1.CustomResourceDefinition
	for _, crd := range []*apiextensionsv1.CustomResourceDefinition{
		crds.CatalogSource(), crds.ClusterServiceVersion(), crds.InstallPlan(), crds.OperatorCondition(), crds.OperatorGroup(), crds.Subscription(),
	} {
		definitions = append(definitions, crd.DeepCopy())
	}
	if _, err := envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{CRDs: definitions, MaxTime: Patience}); err != nil {
		return fmt.Errorf("install OLM's CRDs: %w", err)
	}
	return errors.Join(c.Client.Create(ctx, CatalogOperator(GlobalNamespace, "--namespace", GlobalNamespace)), c.Client.Create(ctx, PackageServer(GlobalNamespace, "v0.46.0")))
}

// EtcdURL is where etcd listens, for seeding more objects than the API server could take in good time.
func (c *Cluster) EtcdURL() string { return c.env.ControlPlane.Etcd.URL.String() }

// Stop ends the cluster's gates and the control plane, and removes their files.
func (c *Cluster) Stop() error {
	c.mu.Lock()
	gates, servers := c.gates, c.servers
	c.mu.Unlock()
	for _, gate := range gates {
		gate.Kill()
	}
	for _, server := range servers {
		server.Close()
	}
	var err error
	if c.env != nil {
		err = c.env.Stop()
	}
	if c.dns != nil {
		err = errors.Join(err, c.dns.conn.Close())
	}
	return errors.Join(err, os.RemoveAll(c.dir))
}
