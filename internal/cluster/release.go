package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/blang/semver/v4"
	configv1 "github.com/openshift/api/config/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// Releases finds out which OLM runs on the cluster.
type Releases struct {
	live  client.Reader
	found *memo.Cache[struct{}, facts.Release]
}

// NewReleases reads from live, at most once a minute unless asked for a fresher answer.
func NewReleases(live client.Reader, work *memo.Group) *Releases {
	return &Releases{live, newSingle[struct{}, facts.Release](work)}
}

// Get returns the OLM, as found no earlier than since.
func (i *Releases) Get(ctx context.Context, since time.Time) (facts.Release, error) {
	return i.found.Get(ctx, struct{}{}, since, func(ctx context.Context) memo.Answer[facts.Release] {
		return keep(discoverRelease(ctx, i.live))
	})
}

// discoverRelease believes only what lies where OLM usually lives, since a tenant can make the same objects elsewhere.
func discoverRelease(ctx context.Context, live client.Reader) (found facts.Release, err error) {
	var deployments appsv1.DeploymentList
	if err := live.List(ctx, &deployments, client.MatchingLabels{"app": "catalog-operator"}); err != nil {
		return found, err
	}
	home := ""
	for i := range deployments.Items {
		if d := &deployments.Items[i]; slices.Contains(olmNamespaces, d.Namespace) {
			home = d.Namespace
			if timeout, err := time.ParseDuration(argument(d, "bundle-unpack-timeout", "10m")); err == nil {
				found.Unpacker = &facts.Unpacker{UtilImage: argument(d, "util-image", ""), Timeout: timeout}
				// A bare flag is followed by another argument, not by its value.
				found.Unpacker.SetsUser = argument(d, "set-workload-user-id", "false") != "false"
			}
		}
	}

	// ClusterVersion runs ahead during an upgrade, and this does not.
	var operator configv1.ClusterOperator
	switch err := live.Get(ctx, client.ObjectKey{Name: "operator-lifecycle-manager-catalog"}, &operator); {
	case err == nil:
		found.OpenShift = true
		if at := slices.IndexFunc(operator.Status.Versions, func(v configv1.OperandVersion) bool { return v.Name == "operator" }); at >= 0 {
			found.Version = released(operator.Status.Versions[at].Version)
		}
		var infrastructure configv1.Infrastructure
		err := live.Get(ctx, client.ObjectKey{Name: "cluster"}, &infrastructure)
		found.Hosted = infrastructure.Status.ControlPlaneTopology == configv1.ExternalTopologyMode
		if meta.IsNoMatchError(err) || apierrors.IsForbidden(err) {
			return found, nil
		}
		return found, client.IgnoreNotFound(err)
	case !meta.IsNoMatchError(err) && !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
		return found, err
	case home == "":
		return found, nil
	}

	var csv operators.ClusterServiceVersion
	if err := live.Get(ctx, client.ObjectKey{Namespace: home, Name: "packageserver"}, &csv); err != nil || csv.IsCopied() {
		return found, client.IgnoreNotFound(err)
	}
	found.Version = released(cmp.Or(csv.Labels["olm.version"], csv.Spec.Version.String()))
	return found, nil
}

// released returns nil for the stamps of a build from a checkout, such as 0.0.0-dev and 0.0.1-snapshot.
func released(version string) *semver.Version {
	parsed, err := semver.ParseTolerant(version)
	if err != nil || (parsed.Major == 0 && parsed.Minor == 0) {
		return nil
	}
	return &parsed
}
