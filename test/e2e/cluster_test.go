package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	gatecluster "github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

const (
	repositoryRoot  = "../.."
	globalNamespace = "olm"
)

var patience = flag.Duration("patience", 6*time.Minute, "the limit of every wait, far beyond what an idle machine needs")

// cluster is the one that run.sh started, with OLM running.
type cluster struct {
	client.Client
	config    *rest.Config
	clientset kubernetes.Interface
	// watched answers from informers, so that a hundred polling tests do not load the API server.
	watched client.Reader
	env     scenario.Env
	// state is run.sh's folder for this cluster.
	state string
	caPEM []byte
	// tools holds OLM's programs. OLM, its unpack Jobs and every catalog run from this one image.
	tools    v1.Image
	toolsRef string
	olmLog   *logTail
	// swaps counts the answers that came too late, and were replaced by those of a dry run.
	swaps atomic.Int64
	// latePlans counts the stories that ended early, since the gate was too late to stop a plan.
	latePlans atomic.Int64
	// configRaces counts the installs that stuck because OLM left out spec.config.
	configRaces atomic.Int64
}

var connectOnce = sync.OnceValues(func() (*cluster, error) {
	log.SetLogger(logr.Discard())
	c := &cluster{state: os.Getenv("SUBGATE_E2E")}
	for _, step := range []func(context.Context) error{c.connectAPI, c.connectRegistries, c.pushBaseImages, c.servePodWebhook, c.installOLM} {
		if err := step(context.Background()); err != nil {
			return nil, err
		}
	}
	return c, nil
})

// connect returns the cluster, or skips the test when run.sh did not start it.
func connect(t *testing.T) *cluster {
	t.Helper()
	skipOutsideCluster(t)
	c, err := connectOnce()
	require.NoError(t, err)
	return c
}

func skipOutsideCluster(t *testing.T) {
	t.Helper()
	if os.Getenv("SUBGATE_E2E") == "" {
		t.Skip("needs the cluster and the programs of test/e2e/run.sh; run make e2e")
	}
}

func (c *cluster) connectAPI(ctx context.Context) (err error) {
	c.config, err = clientcmd.BuildConfigFromFlags("", filepath.Join(c.state, "kubeconfig"))
	if err != nil {
		return err
	}
	c.config.QPS = -1
	c.config.WarningHandler = rest.NoWarnings{}
	c.clientset, err = kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}
	c.Client, err = client.New(c.config, client.Options{Scheme: gatecluster.NewScheme()})
	if err != nil {
		return err
	}
	informers, err := cache.New(c.config, cache.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
	if err != nil {
		return err
	}
	go func() { _ = informers.Start(ctx) }()
	informers.WaitForCacheSync(ctx)
	c.watched = informers
	return nil
}

func (c *cluster) connectRegistries(context.Context) (err error) {
	c.caPEM, err = os.ReadFile(filepath.Join(c.state, "ca.crt"))
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.caPEM)
	c.env = scenario.Env{GlobalNamespace: globalNamespace, Site: fixture.Site{
		Public: "registry.test:5000", Private: "private.test:5001", Mirrored: "mirrored.test:5002", Unreachable: "down.test:5003",
		Options: []remote.Option{remote.WithTransport(&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 16})},
	}}
	return nil
}

// apply is a server-side apply of a YAML manifest.
func apply(ctx context.Context, manifest string) error {
	cmd := exec.CommandContext(ctx, "kubectl", "apply", "--server-side", "--force-conflicts", "-f", "-")
	cmd.Stdin = strings.NewReader(manifest)
	_, err := output(cmd)
	return err
}

// run runs a program from the root of the repository and returns its standard output. KUBECONFIG is set.
func run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = repositoryRoot
	return output(cmd)
}

func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout), err
}

// await polls until check returns nil. If patience runs out first, it returns check's last error.
func await(ctx context.Context, check func() error) error {
	ctx, cancel := context.WithTimeout(ctx, *patience)
	defer cancel()
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(500 * time.Millisecond):
		}
	}
}
