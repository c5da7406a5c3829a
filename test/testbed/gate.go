package testbed

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// GateOptions vary a Gate. The zero value is the default install.
type GateOptions struct {
	// Args follow the test bed's own flags, and so override them.
	Args []string
	// Env is added to an environment that has little but the Deployment's GOGC.
	Env []string
	// Kustomization is the install to apply, from the top of the checkout. The default is config/webhook.
	Kustomization string
	// Source is the folder from which the gate is built and installed. The default is this checkout.
	Source string
	// FailClosed turns a gate that is late or gone into an error, where the default would pass for consent.
	FailClosed bool
	// Patient gives both webhooks the longest timeout there is, so that a busy machine does not pass for a late gate.
	Patient bool
	// APIServer is the URL of a TCP proxy through which the gate reaches the API server.
	APIServer string
	// WatchLag, if set, says how late the gate hears of a change. Its other requests are answered at once.
	WatchLag func() time.Duration
}

// Gate is the webhook binary, running as the install's service account.
type Gate struct {
	// URL is where it serves /mutate and /validate, and HTTP a client that trusts its certificate.
	URL  string
	HTTP *http.Client
	// LogPath is the file that receives its log.
	LogPath string

	cluster               *Cluster
	options               GateOptions
	command               []string
	metricsURL, healthURL string
	ca                    []byte
	webhooks              []*unstructured.Unstructured

	process *exec.Cmd
	exited  chan struct{}
	exitErr error
}

// StartGate installs and starts a gate, and returns once the API server calls it. It ends with the cluster.
func (c *Cluster) StartGate(ctx context.Context, options GateOptions) (*Gate, error) {
	g, err := c.NewGate(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := g.Start(); err != nil {
		return nil, err
	}
	if err := g.WaitReady(ctx); err != nil {
		return nil, err
	}
	return g, g.Register(ctx)
}

// NewGate applies the install, less its webhook configurations, and prepares a gate without starting it.
func (c *Cluster) NewGate(ctx context.Context, options GateOptions) (*Gate, error) {
	binary, err := BuildFrom(options.Source, "webhook")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(c.dir, "gate-")
	if err != nil {
		return nil, err
	}
	binary, err = leash(dir, binary)
	if err != nil {
		return nil, err
	}
	g := &Gate{cluster: c, options: options, LogPath: filepath.Join(dir, "log")}
	g.webhooks, err = c.install(ctx, options.Source, cmp.Or(options.Kustomization, "config/webhook"))
	if err != nil {
		return nil, err
	}
	server, err := c.serverFor(options)
	if err != nil {
		return nil, err
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	if err := errors.Join(c.WriteAccountKubeconfig(ctx, kubeconfig, GateNamespace, gateName, server), g.writeCertificate(dir)); err != nil {
		return nil, err
	}
	addrs, err := freeAddrs(3)
	if err != nil {
		return nil, err
	}
	g.URL, g.metricsURL, g.healthURL = "https://"+addrs[0], "http://"+addrs[1], "http://"+addrs[2]
	g.command = append([]string{
		binary, "--kubeconfig=" + kubeconfig, "--cert-dir=" + dir, "--namespace=" + GateNamespace, "--shutdown-delay=0s",
		"--webhook-addr=" + addrs[0], "--metrics-addr=" + addrs[1], "--health-addr=" + addrs[2],
	}, options.Args...)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.gates = append(c.gates, g)
	return g, nil
}

// serverFor returns the URL at which a gate reaches the API server.
func (c *Cluster) serverFor(options GateOptions) (server string, err error) {
	server, lag := cmp.Or(options.APIServer, c.Config.Host), options.WatchLag
	if lag == nil {
		lag, err = watchLagFromEnv()
		if lag == nil {
			return server, err
		}
	}
	return c.lagWatches(server, lag)
}

func (g *Gate) writeCertificate(dir string) error {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	g.ca, g.HTTP = chain, &http.Client{Timeout: Patience, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	return errors.Join(os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
}

// freeAddrs picks below the ephemeral range, where no outgoing connection can take a port while the gate is down.
func freeAddrs(count int) (addrs []string, err error) {
	for range 1000 {
		var listener net.Listener
		listener, err = net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(18000)))
		if err != nil {
			continue
		}
		defer func() { _ = listener.Close() }()
		addrs = append(addrs, listener.Addr().String())
		if len(addrs) == count {
			return addrs, nil
		}
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}

// Start starts the process, or starts it again on the same addresses.
func (g *Gate) Start() error {
	log, err := os.OpenFile(g.LogPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	process := exec.Command(g.command[0], g.command[1:]...)
	process.Env = append([]string{"GOGC=50", "PATH=" + os.Getenv("PATH"), g.cluster.DNSEnv()}, g.options.Env...)
	process.Stdout, process.Stderr = log, log
	if err := process.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	g.process, g.exited = process, exited
	go func() {
		g.exitErr = process.Wait()
		close(exited)
	}()
	return nil
}

// Running reports whether the process is alive.
func (g *Gate) Running() bool {
	select {
	case <-g.exited:
		return false
	default:
		return g.process != nil
	}
}

// PID is the process's ID.
func (g *Gate) PID() int { return g.process.Process.Pid }

// WaitReady waits for /readyz.
func (g *Gate) WaitReady(ctx context.Context) error {
	err := Poll(ctx, func() error {
		if !g.Running() {
			return nil
		}
		return g.Probe(ctx, "/readyz")
	})
	if !g.Running() {
		err = fmt.Errorf("it exited: %v", g.exitErr)
	}
	if err != nil {
		return fmt.Errorf("the gate is not ready: %w; its log ends:\n%s", err, g.LogTail(20))
	}
	return nil
}

// Register points the install's webhook configurations at this gate, and waits until the API server calls both.
func (g *Gate) Register(ctx context.Context) error {
	for _, configuration := range g.webhooks {
		redirected, err := redirect(configuration, g.URL, g.ca, g.options)
		if err != nil {
			return err
		}
		if err := g.cluster.Apply(ctx, redirected); err != nil {
			return err
		}
	}
	return Poll(ctx, func() error {
		probeErr := g.cluster.Client.Create(ctx, Subscription("default", "probe", "default", "probe"), client.DryRunAll)
		if meta.IsNoMatchError(probeErr) {
			probeErr = g.cluster.Client.Create(ctx, Extension("default", "probe", "probe"), client.DryRunAll)
		}
		series, err := g.series(ctx, "subgate_admission_duration_seconds")
		called := 0
		for _, metric := range series {
			if metric.GetHistogram().GetSampleCount() > 0 {
				called++
			}
		}
		if called < len(g.webhooks) {
			return errors.Join(errors.New("the API server does not call both webhooks"), probeErr, err)
		}
		return nil
	})
}

// Terminate sends SIGTERM, waits, and returns an error unless the gate exited with 0.
func (g *Gate) Terminate(ctx context.Context) error {
	if err := g.process.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	select {
	case <-g.exited:
		return g.exitErr
	case <-ctx.Done():
		return fmt.Errorf("the gate did not exit: %w", ctx.Err())
	}
}

// Kill ends the process at once.
func (g *Gate) Kill() {
	if g.Running() {
		_ = g.process.Process.Kill()
		<-g.exited
	}
}

// Log is all that the gate has logged.
func (g *Gate) Log() string {
	log, err := os.ReadFile(g.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// LogTail is the end of the log.
func (g *Gate) LogTail(lines int) string {
	all := strings.Split(strings.TrimSpace(g.Log()), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}
