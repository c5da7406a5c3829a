package images

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	configv1 "github.com/openshift/api/config/v1"
	openshiftoperator "github.com/openshift/api/operator/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/images/mirror"
	"github.com/subgate/subgate/internal/memo"
)

const (
	openshiftConfig = "openshift-config"
	clusterObject   = "cluster"
)

var (
	globalPullSecret = types.NamespacedName{Namespace: openshiftConfig, Name: "pull-secret"}
	// OpenShift keeps its own release pullable through mirrors, even when its registry is blocked.
	releasePayload = mirror.Scopes{"quay.io/openshift-release-dev/ocp-release", "quay.io/openshift-release-dev/ocp-v4.0-art-dev"}
)

// openshift is what a cluster publishes about how its nodes pull. On plain Kubernetes it is zero.
type openshift struct {
	present bool
	mirrors []mirror.Rule
	// sources is nil without the cluster's Image object.
	sources     *configv1.RegistrySources
	proxy       configv1.ProxyStatus
	authorities []v1alpha1.CertificateAuthority
	signatures  signaturePolicies
	// release is the cluster's own release image. It is read only if a registry is blocked.
	release string
	// unreadAuthority says why a CA bundle is missing from authorities.
	unreadAuthority string
}

func (in *Inspector) readOpenShift(ctx context.Context, reader client.Reader) (o openshift, problem string) {
	found := func(err error, resource string) bool {
		if err != nil && !isAbsent(err) && problem == "" {
			problem = in.unreadable(err, resource)
		}
		o.present = o.present || err == nil
		return err == nil
	}
	var digests configv1.ImageDigestMirrorSetList
	var tags configv1.ImageTagMirrorSetList
	var policies openshiftoperator.ImageContentSourcePolicyList
	found(reader.List(ctx, &digests), "imagedigestmirrorsets")
	found(reader.List(ctx, &tags), "imagetagmirrorsets")
	found(reader.List(ctx, &policies), "imagecontentsourcepolicies")
	o.mirrors = mirrorSetRules(digests.Items, tags.Items, policies.Items)

	if o.present {
		o.signatures = in.readSignaturePolicies(ctx, reader)
	}

	var image configv1.Image
	if found(reader.Get(ctx, types.NamespacedName{Name: clusterObject}, &image), "images.config.openshift.io") {
		o.sources = &image.Spec.RegistrySources
		o.trustByHost(in.authorityBundles(ctx, reader, openshiftConfig, image.Spec.AdditionalTrustedCA.Name, &o))
		// The installer leaves a mirror's CA in user-ca-bundle, which nodes trust whether or not the Proxy names it.
		o.trustEverywhere(in.authorityBundles(ctx, reader, openshiftConfig, "user-ca-bundle", &o))
		o.trustByHost(in.authorityBundles(ctx, reader, openshiftConfig+"-managed", "image-registry-ca", &o))
		if len(o.sources.BlockedRegistries) > 0 {
			o.release = in.releaseImage(ctx, reader)
		}
	}
	var proxy configv1.Proxy
	if found(reader.Get(ctx, types.NamespacedName{Name: clusterObject}, &proxy), "proxies.config.openshift.io") {
		// The status is what nodes use: it adds the cluster's own networks to noProxy.
		o.proxy = proxy.Status
		if o.proxy == (configv1.ProxyStatus{}) {
			o.proxy = configv1.ProxyStatus{HTTPProxy: proxy.Spec.HTTPProxy, HTTPSProxy: proxy.Spec.HTTPSProxy, NoProxy: proxy.Spec.NoProxy}
		}
		o.trustEverywhere(in.authorityBundles(ctx, reader, openshiftConfig, proxy.Spec.TrustedCA.Name, &o))
	}
	return o, problem
}

func (o *openshift) trustEverywhere(bundles map[string]string) {
	if pem := bundles["ca-bundle.crt"]; pem != "" {
		o.authorities = append(o.authorities, v1alpha1.CertificateAuthority{PEM: pem})
	}
}

func (o *openshift) trustByHost(bundles map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(bundles)) {
		// A key cannot hold a colon.
		o.authorities = append(o.authorities, v1alpha1.CertificateAuthority{Host: strings.Replace(key, "..", ":", 1), PEM: bundles[key]})
	}
}

// releaseImage returns "" if the cluster does not say.
func (in *Inspector) releaseImage(ctx context.Context, reader client.Reader) string {
	image, _ := in.platform.Get(ctx, "release", time.Time{}, func(ctx context.Context) memo.Answer[string] {
		var version configv1.ClusterVersion
		err := reader.Get(ctx, types.NamespacedName{Name: "version"}, &version)
		return memo.Answer[string]{Value: version.Status.Desired.Image, Err: err, TTL: objectTTL}
	})
	return image
}

// blocked returns the entries of blockedRegistries that reach the nodes. OpenShift drops one that would cut it off from its own release.
func (o *openshift) blocked() mirror.Scopes {
	listed := mirror.Scopes(o.sources.BlockedRegistries)
	usual := releasePayload[0] + "@sha256:" + strings.Repeat("0", 64)
	release, err := reference.ParseNamed(cmp.Or(o.release, usual))
	if err != nil {
		return listed
	}
	digestMirrors := mirror.NewTable(slices.DeleteFunc(slices.Clone(o.mirrors), func(rule mirror.Rule) bool { return !rule.Digests }))
	route, _ := digestMirrors.Route(release)
	if slices.ContainsFunc(route.Endpoints, func(endpoint reference.Named) bool { return !listed.Cover(endpoint.Name()) }) {
		return listed
	}
	return slices.DeleteFunc(slices.Clone(listed), func(entry string) bool { return mirror.Scopes{entry}.Cover(release.Name()) })
}

func (in *Inspector) authorityBundles(ctx context.Context, reader client.Reader, namespace, name string, o *openshift) map[string]string {
	if name == "" {
		return nil
	}
	key := types.NamespacedName{Namespace: namespace, Name: name}
	bundles, err := in.authorities.Get(ctx, key, time.Time{}, func(ctx context.Context) memo.Answer[*corev1.ConfigMap] {
		bundles := &corev1.ConfigMap{}
		err := reader.Get(ctx, key, bundles)
		return memo.Answer[*corev1.ConfigMap]{Value: bundles, Err: err, TTL: objectTTL, Bytes: bundles.Size()}
	})
	if err != nil {
		if !isAbsent(err) {
			o.unreadAuthority = cmp.Or(o.unreadAuthority, in.unreadable(err, "configmap "+key.String()))
		}
		return nil
	}
	return bundles.Data
}

func mirrorSetRules(digests []configv1.ImageDigestMirrorSet, tags []configv1.ImageTagMirrorSet, policies []openshiftoperator.ImageContentSourcePolicy) (rules []mirror.Rule) {
	rule := func(source string, mirrors []configv1.ImageMirror, policy configv1.MirrorSourcePolicy, forTags bool) {
		r := mirror.Rule{Source: source, Digests: !forTags, Tags: forTags, NeverContactSource: policy == configv1.NeverContactSource}
		for _, location := range mirrors {
			r.Mirrors = append(r.Mirrors, string(location))
		}
		rules = append(rules, r)
	}
	// A cache lists in no fixed order, and the same settings must compare equal.
	for _, set := range cluster.Sorted(digests) {
		for _, m := range set.Spec.ImageDigestMirrors {
			rule(m.Source, m.Mirrors, m.MirrorSourcePolicy, false)
		}
	}
	for _, set := range cluster.Sorted(tags) {
		for _, m := range set.Spec.ImageTagMirrors {
			rule(m.Source, m.Mirrors, m.MirrorSourcePolicy, true)
		}
	}
	for _, policy := range cluster.Sorted(policies) {
		for _, m := range policy.Spec.RepositoryDigestMirrors {
			rules = append(rules, mirror.Rule{Source: m.Source, Mirrors: m.Mirrors, Digests: true})
		}
	}
	return rules
}
