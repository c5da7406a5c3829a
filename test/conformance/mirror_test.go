package conformance

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/distribution/reference"
	"github.com/stretchr/testify/require"
	theirreference "go.podman.io/image/v5/docker/reference"
	"go.podman.io/image/v5/pkg/sysregistriesv2"
	"go.podman.io/image/v5/types"

	"github.com/subgate/subgate/internal/images/mirror"
)

func TestMirrorsAgreeWithContainersImage(t *testing.T) {
	dir := t.TempDir()
	system := &types.SystemContext{SystemRegistriesConfPath: filepath.Join(dir, "registries.conf"), SystemRegistriesConfDirPath: t.TempDir()}
	var mirrored, forbidden, invalid int
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		rules, conf := randomRules(r)
		require.NoError(t, os.WriteFile(system.SystemRegistriesConfPath, []byte(conf), 0o600))
		sysregistriesv2.InvalidateCache()
		table := mirror.NewTable(rules)
		for range 20 {
			ref, err := reference.ParseNormalizedNamed(pick(r, hosts...) + randomPath(r, 1, 3) + pick(r, ":v1", "@sha256:"+strings.Repeat("a", 64)))
			require.NoError(t, err)
			want, valid := theirEndpoints(t, system, ref.String())
			route, err := table.Route(ref)
			require.Equal(t, valid, err == nil, "seed %d: %s with\n%s", seed, ref, conf)
			var got []string
			for _, endpoint := range route.Endpoints {
				got = append(got, endpoint.String())
			}
			require.Equal(t, want, got, "seed %d: %s with\n%s", seed, ref, conf)
			switch {
			case !valid:
				invalid++
			case len(got) == 0:
				forbidden++
			case got[0] != ref.String():
				mirrored++
			}
		}
	}
	t.Logf("%d references were mirrored, %d left with no endpoint, %d rewritten to nonsense", mirrored, forbidden, invalid)
	require.Greater(t, min(mirrored, forbidden, invalid), 50, "the generator misses a kind of case")
}

func theirEndpoints(t *testing.T, system *types.SystemContext, name string) (endpoints []string, valid bool) {
	registry, err := sysregistriesv2.FindRegistry(system, name)
	require.NoError(t, err)
	if registry == nil {
		return []string{name}, true
	}
	ref, err := theirreference.ParseNamed(name)
	require.NoError(t, err)
	sources, err := registry.PullSourcesFromReference(ref)
	if err != nil {
		return nil, false
	}
	if registry.Blocked {
		sources = sources[:len(sources)-1]
	}
	for _, source := range sources {
		endpoints = append(endpoints, source.Reference.String())
	}
	return endpoints, true
}

// randomRules returns mirror sets, and the registries.conf that OpenShift writes for them.
func randomRules(r *rand.Rand) ([]mirror.Rule, string) {
	var rules []mirror.Rule
	var conf strings.Builder
	used := map[string]bool{}
	for range 1 + r.IntN(8) {
		source := pick(r, pick(r, hosts...)+randomPath(r, 0, 2), pick(r, hosts...), pick(r, "*.reg.test", "*.test", "*.a.reg.test"))
		if used[source] {
			continue
		}
		used[source] = true
		field, blocked := "location", r.IntN(3) == 0
		if strings.HasPrefix(source, "*.") {
			field = "prefix"
		}
		fmt.Fprintf(&conf, "[[registry]]\n%s = %q\nblocked = %t\n", field, source, blocked)
		for _, kind := range pick(r, []string{"digest-only"}, []string{"tag-only"}, []string{"digest-only", "tag-only"}) {
			rule := mirror.Rule{Source: source, Digests: kind == "digest-only", Tags: kind == "tag-only", NeverContactSource: blocked}
			for i := range 1 + r.IntN(3) {
				location := fmt.Sprintf("m%d.mirror%s%s", 9-i, pick(r, "", ":8443"), randomPath(r, 0, 2))
				rule.Mirrors = append(rule.Mirrors, location)
				fmt.Fprintf(&conf, "[[registry.mirror]]\nlocation = %q\npull-from-mirror = %q\n", location, kind)
			}
			rules = append(rules, rule)
		}
	}
	return rules, conf.String()
}
