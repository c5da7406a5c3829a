// Image builds what the Dockerfile builds, for several platforms, and pushes it. It needs no daemon and no root.
// It logs in as docker and podman do, and prints the image's name with its digest.
package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

var (
	version   = flag.String("version", "dev", "what the commands and the image's label say")
	platforms = flag.String("platforms", "linux/amd64 linux/arm64 linux/ppc64le linux/s390x", "separated by spaces or commas; those other than Linux are left out")
	caBundle  = flag.String("ca-bundle", "/etc/ssl/certs/ca-certificates.crt", "the authorities that the image trusts")
	source    = flag.String("source", ".", "the checkout")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if err := run(flag.Arg(0)); err != nil {
		log.Fatal("image: ", err)
	}
}

func run(image string) error {
	tag, err := name.NewTag(image, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("set IMG to a name such as registry.example.com/subgate:v1.0.0: %w", err)
	}
	var wanted []v1.Platform
	for platform := range strings.FieldsSeq(strings.ReplaceAll(*platforms, ",", " ")) {
		if architecture, isLinux := strings.CutPrefix(platform, "linux/"); isLinux {
			wanted = append(wanted, v1.Platform{OS: "linux", Architecture: architecture})
		}
	}
	if len(wanted) == 0 {
		return fmt.Errorf("PLATFORMS %q names no Linux platform", *platforms)
	}
	// The builds take minutes, so a missing login is found first.
	if err := remote.CheckPushPermission(tag, authn.DefaultKeychain, remote.DefaultTransport); err != nil {
		return fmt.Errorf("cannot push to %s: %w", tag, err)
	}

	var index v1.ImageIndex = empty.Index
	for _, platform := range wanted {
		log.Println("building for", platform)
		built, err := build(platform)
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: built, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return err
	}
	digest, err := index.Digest()
	fmt.Printf("%s@%s\n", tag, digest)
	return err
}

func build(platform v1.Platform) (v1.Image, error) {
	bin, err := os.MkdirTemp("", "subgate-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(bin)
	if _, err := os.Stat(*caBundle); err != nil {
		return nil, fmt.Errorf("set CA_BUNDLE to a file of root certificates: %w", err)
	}
	compile := exec.Command("go", "build", "-ldflags", "-s -w -X github.com/subgate/subgate/internal/version.Version="+*version, "-o", bin, "./cmd/...")
	compile.Dir, compile.Stderr = *source, os.Stderr
	compile.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+platform.OS, "GOARCH="+platform.Architecture)
	if err := compile.Run(); err != nil {
		return nil, err
	}
	layer, err := layerOf([]entry{
		{"subgate", filepath.Join(bin, "webhook"), 0o755},
		{"usr/local/bin/kubectl-subgate", filepath.Join(bin, "kubectl-subgate"), 0o755},
		{"etc/ssl/certs/ca-certificates.crt", *caBundle, 0o644},
		{"licenses/LICENSE", filepath.Join(*source, "LICENSE"), 0o644},
		{"tmp/", "", 0o1777},
	})
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/subgate"}, User: "65532:65532", Env: []string{"PATH=/usr/local/bin"},
			ExposedPorts: map[string]struct{}{"9443/tcp": {}, "8080/tcp": {}, "8081/tcp": {}},
			Labels: map[string]string{
				"org.opencontainers.image.title":       "subgate",
				"org.opencontainers.image.description": "Says at admission whether an OLM Subscription will install",
				"org.opencontainers.image.licenses":    "Apache-2.0",
				"org.opencontainers.image.version":     *version,
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

// entry is a file of the image, or a folder if it has no source.
type entry struct {
	name, source string
	mode         int64
}

// layerOf records no times, so that one commit gives one digest.
func layerOf(entries []entry) (v1.Layer, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for _, e := range entries {
		var content []byte
		var err error
		if e.source != "" {
			content, err = os.ReadFile(e.source)
		}
		err = cmp.Or(err, archive.WriteHeader(&tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(content))}))
		if err == nil {
			_, err = archive.Write(content)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer))
}
