package integration

import (
	"fmt"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/loopback"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

const imageSettings = `
apiVersion: config.openshift.io/v1
kind: ImageDigestMirrorSet
metadata: {name: first}
spec:
  imageDigestMirrors:
  - {source: $source, mirrors: [$mirror/all], mirrorSourcePolicy: NeverContactSource}
  - {source: $source/merged, mirrors: [$mirror/b, $mirror/a], mirrorSourcePolicy: NeverContactSource}
  - {source: "*.corp.test", mirrors: [$mirror/all], mirrorSourcePolicy: NeverContactSource}
---
apiVersion: config.openshift.io/v1
kind: ImageDigestMirrorSet
metadata: {name: second}
spec:
  imageDigestMirrors:
  - {source: $source/merged, mirrors: [$mirror/c, $mirror/b]}
  - {source: $trusted/sparse, mirrors: [$mirror/sparse]}
---
apiVersion: config.openshift.io/v1
kind: ImageTagMirrorSet
metadata: {name: tags}
spec:
  imageTagMirrors:
  - {source: $source/tagged, mirrors: [$mirror/all], mirrorSourcePolicy: NeverContactSource}
---
apiVersion: operator.openshift.io/v1alpha1
kind: ImageContentSourcePolicy
metadata: {name: legacy}
spec:
  repositoryDigestMirrors:
  - {source: $source/legacy, mirrors: [$mirror/all]}
  - {source: $trusted/app, mirrors: [$mirror/absent]}
---
apiVersion: config.openshift.io/v1
kind: Image
metadata: {name: cluster}
spec:
  additionalTrustedCA: {name: registries}
  registrySources: {insecureRegistries: [$insecure], blockedRegistries: [$source/blocked]}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: openshift-config, name: registries}
data: {"$trustedKey": $ca, proxied.example.com: $ca}
---
apiVersion: config.openshift.io/v1
kind: Proxy
metadata: {name: cluster}
spec: {httpsProxy: "$proxy"}
`

// TestOpenShiftImageSettings runs each of OpenShift's pull rules through the gate, from objects that the real CRDs accept.
func TestOpenShiftImageSettings(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Options{CRDPaths: openShiftCRDs(t)})
	for _, namespace := range []string{"openshift-config", "openshift-marketplace"} {
		require.NoError(t, b.CreateNamespace(t.Context(), namespace, nil))
	}
	// Only the mirror's certificate is trusted by the GatePolicy.
	policy, mirror := b.basePolicy(), b.site.Registry
	policy.Images.CertificateAuthorities[0].Host = mirror.Host
	require.NoError(t, b.SetPolicy(t.Context(), policy))
	source, trusted, insecure, stranger := ociregistry.New(t), ociregistry.New(t), ociregistry.New(t), ociregistry.New(t)

	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH})
	require.NoError(t, err)
	index := mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image})
	expand := strings.NewReplacer(
		"$source", source.Host, "$mirror", mirror.Host, "$insecure", insecure.Host, "$stranger", stranger.Host,
		"$trustedKey", strings.Replace(trusted.Host, ":", "..", 1), "$trusted", trusted.Host,
		"$ca", fmt.Sprintf("%q", trusted.CA), "$proxy", startTunnel(t, trusted.Host),
		"$digest", digestOf(t, image), "$index", digestOf(t, index),
	).Replace
	require.NoError(t, mirror.Push(expand("$mirror/all/app:v1"), image))
	require.NoError(t, mirror.Push(expand("$mirror/all/blocked/app:v1"), image))
	for _, registry := range []*ociregistry.Registry{trusted, insecure, stranger} {
		require.NoError(t, registry.Push(registry.Host+"/app:v1", image))
	}
	for _, registry := range []*ociregistry.Registry{trusted, mirror} {
		require.NoError(t, registry.Push(registry.Host+"/sparse:v1", index))
	}
	require.NoError(t, mirror.Delete(expand("$mirror/sparse@$digest")))
	applied := b.Kubectl(t.Context(), expand(imageSettings), "create", "-f", "-")
	require.NoError(t, applied.Err, applied.Stderr)
	require.NoError(t, b.startGate(t.Context(), testbed.GateOptions{Kustomization: "config/overlays/openshift", FailClosed: true}))

	cases := []struct{ name, image, finding, mention string }{
		{name: "digest-mirror", image: "$source/app@$digest"},
		{name: "tag-and-digest", image: "$source/app:gone@$digest"},
		{name: "tag-mirror", image: "$source/tagged/app:v1"},
		{name: "content-source-policy", image: "$source/legacy/app@$digest"},
		{name: "wildcard", image: "a.b.corp.test/app@$digest"},
		{name: "source-after-mirror", image: "$trusted/app@$digest"},
		{name: "insecure", image: "$insecure/app:v1"},
		{name: "proxied", image: "proxied.example.com/app:v1"},
		{"untrusted", "$stranger/app:v1", "RegistryUnreachable=Unverified", "unknown authority"},
		{"tag-under-digest-rule", "$source/app:v1", "ImageBlocked=Broken", "ImageTagMirrorSet"},
		{"longest-source-only", "$source/merged/app@$digest", "ImageNotFound=Broken", "is not in $mirror"},
		{"sparse-mirror", "$trusted/sparse@$index", "ImagePlatformMissing=Broken", "incomplete in $mirror"},
		{"blocked-though-mirrored", "$source/blocked/app@$digest", "ImageBlocked=Broken", "blockedRegistries"},
	}
	var packages []fixture.Package
	for _, c := range cases {
		packages = append(packages, fixture.Package{Name: c.name, Bundles: []fixture.Bundle{{Operator: fixture.Image{Ref: expand(c.image)}}}})
	}
	content, err := b.site.Publish(t.Context(), packages...)
	require.NoError(t, err)
	server, err := testbed.Serve(content, fixture.CSVMetadata)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	require.NoError(t, b.CreateReadyCatalog(t.Context(), testbed.CatalogSource(testbed.GlobalNamespace, "settings", server.Addr)))
	expect := func(t *testing.T, pkg, finding, mention string) {
		s := b.space(t, v1alpha1.ModeEnforce)
		response := s.expect(testbed.Subscription(s.name, pkg, testbed.GlobalNamespace, "settings"), strings.Fields(finding)...)
		assert.Contains(t, response.Text(), expand(mention))
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { expect(t, c.name, c.finding, c.mention) })
	}

	t.Run("merged mirrors are tried in order", func(t *testing.T) {
		var order string
		for _, request := range mirror.Requests() {
			if name, _, ok := strings.Cut(strings.TrimPrefix(request.Path, "/v2/"), "/app/"); ok && len(name) == 1 && !strings.Contains(order, name) {
				order += name
			}
		}
		assert.Equal(t, "cba", order)
	})
	t.Run("a forbidden source sees nothing", func(t *testing.T) {
		assert.Empty(t, source.Requests())
		assert.NotContains(t, strings.Join(b.NamesLookedUp(), " "), "corp.test")
	})
	t.Run("a new allow list is followed", func(t *testing.T) {
		patch := expand(`{"spec": {"registrySources": {"blockedRegistries": null, "allowedRegistries": ["$mirror", "$source"]}}}`)
		patched := b.Kubectl(t.Context(), "", "patch", "images.config.openshift.io", "cluster", "--type=merge", "-p", patch)
		require.NoError(t, patched.Err, patched.Stderr)
		expect(t, "blocked-though-mirrored", "", "")
		expect(t, "insecure", "ImageBlocked=Broken", "allowedRegistries")
	})
}

func digestOf(t *testing.T, artifact interface{ Digest() (v1.Hash, error) }) string {
	digest, err := artifact.Digest()
	require.NoError(t, err)
	return digest.String()
}

// startTunnel runs a proxy that connects every client to one loopback address, and returns its URL.
func startTunnel(t *testing.T, target string) string {
	proxy := httptest.NewServer(loopback.Tunnel(target))
	t.Cleanup(proxy.Close)
	return proxy.URL
}
