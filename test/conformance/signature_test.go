//go:build containers_image_openpgp

package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.podman.io/image/v5/copy"
	"go.podman.io/image/v5/directory"
	"go.podman.io/image/v5/docker"
	"go.podman.io/image/v5/signature"
	"go.podman.io/image/v5/signature/sigstore"
	"go.podman.io/image/v5/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// node is a registry, and CRI-O's pull library with the files that OpenShift writes for a signature policy.
type node struct {
	*testing.T
	registry *ociregistry.Registry
	dir      string
}

func (n *node) write(name, content string) string {
	path := filepath.Join(n.dir, name)
	require.NoError(n, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(n, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (n *node) system(mirrors string) *types.SystemContext {
	return &types.SystemContext{
		DockerCertPath:           filepath.Dir(n.write("certs/ca.crt", n.registry.CA)),
		RegistriesDirPath:        filepath.Dir(n.write("registries.d/all.yaml", "default-docker: {use-sigstore-attachments: true, lookaside: \"file://"+n.dir+"\"}")),
		SystemRegistriesConfPath: n.write(filepath.Base(n.TempDir())+".conf", mirrors), SystemRegistriesConfDirPath: n.TempDir(),
		BlobInfoCacheDir: n.TempDir(), DockerAuthConfig: &types.DockerAuthConfig{},
	}
}

func (n *node) reference(name string) types.ImageReference {
	reference, err := docker.ParseReference("//" + name)
	require.NoError(n, err)
	return reference
}

// copy runs the library under a policy with these scopes beside the default, which accepts anything.
func (n *node) copy(to types.ImageReference, from, scopes string, options copy.Options) error {
	policy, err := signature.NewPolicyFromBytes([]byte(`{"default": [{"type": "insecureAcceptAnything"}], "transports": {"docker": {` + scopes + `}}}`))
	require.NoError(n, err)
	checker, err := signature.NewPolicyContext(policy)
	require.NoError(n, err)
	_, err = copy.Image(n.Context(), checker, to, n.reference(from), &options)
	return err
}

// The source and its mirror each hold an index with all, some or none of its signatures, and the policy covers one of them.
func TestSignaturesAgreeWithContainersImage(t *testing.T) {
	n := &node{T: t, registry: ociregistry.New(t), dir: t.TempDir()}
	host, via := n.registry.Host, crane.WithTransport(n.registry.Transport())
	var index v1.ImageIndex = empty.Index
	for _, architecture := range []string{"s390x", runtime.GOARCH} {
		image, err := random.Image(64, 1)
		require.NoError(t, err)
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}})
	}
	require.NoError(t, n.registry.Push(host+"/unsigned:v1", index))
	keys, err := sigstore.GenerateKeyPair([]byte("passphrase"))
	require.NoError(t, err)
	signed := host + "/signed"
	require.NoError(t, n.copy(n.reference(signed+":v1"), host+"/unsigned:v1", "", copy.Options{
		SourceCtx: n.system(""), DestinationCtx: n.system(""), ImageListSelection: copy.CopyAllImages,
		SignBySigstorePrivateKeyFile: n.write("key", string(keys.PrivateKey)), SignSigstorePrivateKeyPassphrase: []byte("passphrase"),
	}))
	requirement := fmt.Sprintf(`[{"type": "sigstoreSigned", "keyPath": %q, "signedIdentity": {"type": "exactRepository", "dockerRepository": %q}}]`, n.write("key.pub", string(keys.PublicKey)), signed)

	fill := func(repository, signatures string) {
		if signatures == "absent" {
			return
		}
		require.NoError(t, crane.Copy(signed+":v1", repository+":v1", via))
		platform := map[string]*v1.Platform{"own": {OS: "linux", Architecture: runtime.GOARCH}, "foreign": {OS: "linux", Architecture: "s390x"}}
		for of := range strings.FieldsSeq(signatures) {
			digest, err := crane.Digest(signed+":v1", via, crane.WithPlatform(platform[of]))
			require.NoError(t, err)
			tag := ":" + strings.Replace(digest, ":", "-", 1) + ".sig"
			require.NoError(t, crane.Copy(signed+tag, repository+tag, via))
		}
	}
	cases, refusals := 0, 0
	for _, inSource := range []string{"", "own", "index foreign"} {
		for _, inMirror := range []string{"absent", "", "own", "index foreign"} {
			for _, covered := range []string{"source", "mirror"} {
				cases++
				root := fmt.Sprintf("%s/case-%d/", host, cases)
				fill(root+"source/app", inSource)
				fill(root+"mirror/app", inMirror)
				local, err := directory.NewReference(t.TempDir())
				require.NoError(t, err)
				mirrors := fmt.Sprintf("[[registry]]\nlocation = %q\n[[registry.mirror]]\nlocation = %q\n", root+"source", root+"mirror")
				refusal := n.copy(local, root+"source/app:v1", fmt.Sprintf("%q: %s", root+covered, requirement), copy.Options{SourceCtx: n.system(mirrors)})
				want := facts.ImagePullable
				if refusal != nil {
					require.ErrorContains(t, refusal, "A signature was required, but no signature exists")
					want, refusals = facts.ImageUnsigned, refusals+1
				}
				assert.Equal(t, want, n.gateSays(root, covered), "source %q, mirror %q, policy on the %s", inSource, inMirror, covered)
			}
		}
	}
	assert.InDelta(t, cases/2, refusals, float64(cases)/4, "both answers must be common")
}

func (n *node) gateSays(root, covered string) facts.ImageStatus {
	named := metav1.ObjectMeta{Name: "cluster"}
	objects := fake.NewClientBuilder().WithScheme(cluster.NewScheme()).WithObjects(
		&corev1.Node{ObjectMeta: named, Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: runtime.GOARCH, ContainerRuntimeVersion: "cri-o://1.33"}}},
		&configv1.Image{ObjectMeta: named},
		&configv1.ClusterImagePolicy{ObjectMeta: named, Spec: configv1.ClusterImagePolicySpec{Scopes: []configv1.ImageScope{configv1.ImageScope(root + covered)}}},
		&configv1.ImageTagMirrorSet{ObjectMeta: named, Spec: configv1.ImageTagMirrorSetSpec{
			ImageTagMirrors: []configv1.ImageTagMirrors{{Source: root + "source", Mirrors: []configv1.ImageMirror{configv1.ImageMirror(root + "mirror")}}},
		}},
	).Build()
	inspector := images.New(images.Options{Live: objects, Log: logr.Discard(), Workstation: true})
	defer inspector.Close()
	policy := &v1alpha1.GatePolicySpec{Images: v1alpha1.Images{CertificateAuthorities: []v1alpha1.CertificateAuthority{{PEM: n.registry.CA}}}}
	session := inspector.Begin(n.Context(), images.Env{Reader: objects, Policy: policy})
	return session.CheckCatalogImage(n.Context(), facts.Origin{Trust: facts.AsGlobal}, root+"source/app:v1").Status
}
