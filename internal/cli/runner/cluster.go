package runner

import (
	"context"
	"fmt"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/extensions"
)

// Cluster is a read-only connection.
type Cluster struct {
	Config    *rest.Config
	Reader    client.Reader
	Discovery discovery.DiscoveryInterface
	// Reviewer is only for reviews, which store nothing.
	Reviewer client.Writer
}

const defaultRequestTimeout = 30 * time.Second

// Connect makes sure that the cluster answers and has OLM, so that neither fault is mistaken for a finding.
func Connect(ctx context.Context, config *rest.Config) (*Cluster, error) {
	requests := rest.CopyConfig(config)
	requests.QPS, requests.Burst, requests.WarningHandlerWithContext = 200, 400, rest.NoWarnings{}
	if requests.Timeout == 0 {
		requests.Timeout = defaultRequestTimeout
	}
	apis, err := discovery.NewDiscoveryClientForConfig(requests)
	if err != nil {
		return nil, err
	}
	ask := func(api schema.GroupVersion) error {
		return apis.RESTClient().Get().AbsPath("/apis", api.String()).Do(ctx).Error()
	}
	err = ask(operators.SchemeGroupVersion)
	if apierrors.IsNotFound(err) {
		err = ask(extensions.GroupVersion)
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("the cluster at %s does not serve %s or %s, so OLM is not installed there", config.Host, operators.SchemeGroupVersion, extensions.GroupVersion)
	case err != nil:
		return nil, fmt.Errorf("cannot use the cluster at %s: %w", config.Host, err)
	}
	reader, err := client.New(requests, client.Options{Scheme: cluster.NewScheme()})
	if err != nil {
		return nil, err
	}
	return &Cluster{Config: config, Reader: newSharingReader(reader), Discovery: apis, Reviewer: reader}, nil
}

// Capabilities returns what Helm would learn of the cluster, as far as it answers.
func (c *Cluster) Capabilities() (capabilities manifest.Capabilities) {
	if version, err := c.Discovery.ServerVersion(); err == nil {
		capabilities.KubeVersion = version.GitVersion
	}
	_, lists, _ := c.Discovery.ServerGroupsAndResources()
	for _, list := range lists {
		capabilities.APIVersions = append(capabilities.APIVersions, list.GroupVersion)
		for _, resource := range list.APIResources {
			capabilities.APIVersions = append(capabilities.APIVersions, list.GroupVersion+"/"+resource.Kind)
		}
	}
	return capabilities
}
