package cli

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"os"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/version"
)

// offline reports whether the manifests are judged with no cluster, and so with no look at a kubeconfig.
func (o *options) offline() bool {
	// A bundle alone is worth judging with no cluster at hand.
	return o.hasManifests() && !o.withCluster && o.sync == "" && (len(o.catalogs) > 0 || (o.bundle != "" && o.noClusterConfigured()))
}

func (o *options) hasManifests() bool {
	return len(o.files)+len(o.kustomizations) > 0 || o.repo+o.sync+o.bundle != "" || o.allPackages
}

func (o *options) namespace() (string, error) {
	if o.offline() || *o.kube.Namespace != "" {
		return cmp.Or(*o.kube.Namespace, metav1.NamespaceDefault), nil
	}
	namespace, _, err := o.kube.ToRawKubeConfigLoader().Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return metav1.NamespaceDefault, nil
	}
	return namespace, err
}

func (o *options) connect(ctx context.Context) (*runner.Cluster, error) {
	config, err := o.kube.ToRESTConfig()
	// With no kubeconfig, kubectl's loader falls back to a port on this machine, which is never what was meant.
	if clientcmd.IsEmptyConfig(err) || (err == nil && config.Host == "http://localhost:8080" && *o.kube.APIServer == "" && o.noClusterConfigured()) {
		return nil, errors.New("no cluster is configured; set --kubeconfig, or check manifests without one by --catalog NAME=IMAGE|DIR")
	} else if err != nil {
		return nil, err
	}
	config.UserAgent = "kubectl-subgate/" + version.String()
	return runner.Connect(ctx, config)
}

func (o *options) noClusterConfigured() bool {
	raw, err := o.kube.ToRawKubeConfigLoader().RawConfig()
	return err != nil || cmp.Or(*o.kube.Context, *o.kube.ClusterName, raw.CurrentContext) == ""
}

// inPod reports whether this process runs in any cluster. The kubelet sets the variable in every container.
func inPod() bool { return os.Getenv("KUBERNETES_SERVICE_HOST") != "" }

// inPodOf reports whether this process runs in the cluster that it talks to, where catalogs' Services can be dialled.
func inPodOf(cluster *runner.Cluster) bool {
	server, err := url.Parse(cluster.Config.Host)
	service := os.Getenv("KUBERNETES_SERVICE_HOST")
	return err == nil && service != "" && (server.Hostname() == service || strings.HasPrefix(server.Hostname(), "kubernetes.default"))
}
