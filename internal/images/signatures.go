package images

import (
	"context"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/mirror"
	"github.com/subgate/subgate/internal/memo"
)

// signaturePolicies say which images nodes pull only with a signature. Each kind of policy needs one, so it does not matter which of several wins.
type signaturePolicies struct {
	all []signaturePolicy
	// doubt says why nodes may not follow them, and unread why some may be missing.
	doubt, unread string
}

type signaturePolicy struct {
	// namespace is empty for a ClusterImagePolicy.
	namespace, name string
	scopes          mirror.Scopes
}

// covering names a policy that holds for an image of a pod in that namespace, or returns "". A policy goes by the name as written, not by a mirror's.
func (s *signaturePolicies) covering(namespace, image string) string {
	for _, p := range s.all {
		if (p.namespace == "" || p.namespace == namespace) && p.scopes.Cover(image) {
			return p.name
		}
	}
	return ""
}

func (in *Inspector) readSignaturePolicies(ctx context.Context, reader client.Reader) (s signaturePolicies) {
	add := func(kind string, object client.Object, scopes []configv1.ImageScope) {
		p := signaturePolicy{namespace: object.GetNamespace(), name: facts.ObjectName{Kind: kind, Name: object.GetName()}.String()}
		for _, scope := range scopes {
			p.scopes = append(p.scopes, string(scope))
		}
		s.all = append(s.all, p)
	}
	var ofCluster configv1.ClusterImagePolicyList
	var ofNamespaces configv1.ImagePolicyList
	for _, list := range []client.ObjectList{&ofCluster, &ofNamespaces} {
		if err := reader.List(ctx, list); err != nil && !isAbsent(err) {
			s.unread = in.unreadable(err, "signature policies")
		}
	}
	for _, p := range cluster.Sorted(ofCluster.Items) {
		add("ClusterImagePolicy", &p, p.Spec.Scopes)
	}
	for _, p := range cluster.Sorted(ofNamespaces.Items) {
		add("ImagePolicy", &p, p.Spec.Scopes)
	}
	if len(s.all) > 0 && in.hosted(ctx, reader) {
		s.doubt = "nodes of a hosted control plane take their settings from outside the cluster"
	}
	return s
}

// hosted is false if the cluster does not say.
func (in *Inspector) hosted(ctx context.Context, reader client.Reader) bool {
	topology, _ := in.platform.Get(ctx, "topology", time.Time{}, func(ctx context.Context) memo.Answer[string] {
		var infrastructure configv1.Infrastructure
		err := reader.Get(ctx, types.NamespacedName{Name: clusterObject}, &infrastructure)
		return memo.Answer[string]{Value: string(infrastructure.Status.ControlPlaneTopology), Err: err, TTL: time.Minute}
	})
	return topology == string(configv1.ExternalTopologyMode)
}
