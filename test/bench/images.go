package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
)

const (
	registryDelay = 50 * time.Millisecond
	manyImages    = 95
	trials        = 5
)

// images times the first check of a large bundle, of a small one, and skopeo on the large one's images.
func images(ctx context.Context) ([]figure, error) {
	if _, err := exec.LookPath("skopeo"); err != nil {
		return nil, skipped("skopeo is not installed")
	}
	name := func(size, trial int) string { return fmt.Sprintf("images-%d-%d", size, trial) }
	packages := []fixture.Package{withImages("warm-up", 2)}
	for trial := range trials {
		packages = append(packages, withImages(name(manyImages, trial), manyImages), withImages(name(2, trial), 2))
	}
	return onBed(ctx, 1, packages, func(b *bed) ([]figure, error) {
		for _, registry := range b.registries {
			registry.SetFault(slowTokenAuth)
		}
		if _, err := b.startGate(ctx, "warm-up"); err != nil {
			return nil, err
		}
		times := map[int][]time.Duration{}
		for trial := range trials {
			for _, size := range []int{manyImages, 2} {
				pkg := name(size, trial)
				took, err := b.create(ctx, team(0), pkg, pass, client.DryRunAll)
				if err != nil {
					return nil, err
				}
				if asked := b.repositoriesAsked(pkg); asked != size {
					return nil, fmt.Errorf("the gate asked about %d of the %d images of %s", asked, size, pkg)
				}
				times[size] = append(times[size], took)
			}
		}

		log.Println("skopeo")
		skopeo, err := b.timeSkopeo(ctx, name(manyImages, 0))
		if err != nil {
			return nil, err
		}
		many := percentile(times[manyImages], 50)
		return []figure{
			faster("First check of 95 images, against skopeo", many, skopeo, 15),
			within("First check of 95 images, against 2 images", many, percentile(times[2], 50), 3),
		}, nil
	})
}

func (b *bed) repositoriesAsked(pkg string) int {
	asked := map[string]bool{}
	for _, request := range b.registries[pkg].Requests() {
		if match := repositoryPath.FindStringSubmatch(request.Path); match != nil {
			asked[match[1]] = true
		}
	}
	return len(asked)
}

func (b *bed) timeSkopeo(ctx context.Context, pkg string) (time.Duration, error) {
	if len(b.images[pkg]) != manyImages {
		return 0, fmt.Errorf("%s lists %d images", pkg, len(b.images[pkg]))
	}
	dir, err := os.MkdirTemp("", "subgate-bench-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := os.WriteFile(filepath.Join(dir, "ca.crt"), []byte(b.registries[pkg].CA), 0o600); err != nil {
		return 0, err
	}
	start := time.Now()
	for _, image := range b.images[pkg] {
		if output, err := exec.CommandContext(ctx, "skopeo", "inspect", "--raw", "--no-creds", "--cert-dir", dir, "docker://"+image).CombinedOutput(); err != nil {
			return 0, fmt.Errorf("skopeo on %s: %w: %s", image, err, output)
		}
	}
	return time.Since(start), nil
}

var repositoryPath = regexp.MustCompile(`^/v2/(.+)/(?:manifests|blobs)/`)

// slowTokenAuth delays every request, and wants a bearer token whose scopes name the repository.
func slowTokenAuth(w http.ResponseWriter, request *http.Request, next http.Handler) {
	time.Sleep(registryDelay)
	if request.URL.Path == "/token" {
		scopes := strings.Join(request.URL.Query()["scope"], " ")
		_, _ = fmt.Fprintf(w, `{"token":%q,"expires_in":300}`, base64.RawURLEncoding.EncodeToString([]byte("scopes "+scopes)))
		return
	}
	token, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
	allowed, challenge := len(token) > 0, fmt.Sprintf(`Bearer realm="https://%s/token",service="bench"`, request.Host)
	if match := repositoryPath.FindStringSubmatch(request.URL.Path); match != nil {
		scope := "repository:" + match[1] + ":pull"
		allowed, challenge = slices.Contains(strings.Fields(string(token)), scope), fmt.Sprintf("%s,scope=%q", challenge, scope)
	}
	if !allowed {
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	next.ServeHTTP(w, request)
}
