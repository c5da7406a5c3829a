package runner

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/test/fixture"
)

// Subscriptions are judged side by side, so this is where the race detector sees the whole command line at work.
func TestASetIsJudgedWithoutACluster(t *testing.T) {
	content, err := fixture.Site{Public: "registry.test"}.Build(fixture.Package{Name: "app"})
	require.NoError(t, err)
	catalog, err := content.CatalogJSON(fixture.CSVMetadata)
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "catalog.json"), catalog, 0o600))

	var manifests strings.Builder
	channels := slices.Repeat([]string{"stable", "stabel"}, 6)
	for i, channel := range channels {
		fmt.Fprintf(&manifests, "---\n{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: app, namespace: team-%d}, "+
			"spec: {name: app, channel: %s, source: main, sourceNamespace: olm}}\n", i, channel)
	}
	set, err := manifest.Load(manifest.Input{Paths: []string{"-"}, Stdin: strings.NewReader(manifests.String())})
	require.NoError(t, err)
	session := NewSession(t.Context(), nil)
	defer session.Close()
	r, err := session.Open(t.Context(), Options{
		Set: set, Catalogs: []Catalog{{Name: "main", Folder: folder}}, SkipImages: true, FailOn: "broken", Timeout: time.Minute, Progress: func(string) {},
	})
	require.NoError(t, err)
	defer r.Close()
	judgements, err := r.JudgeSet(t.Context())
	require.NoError(t, err)
	require.Len(t, judgements, len(channels))
	for i, judgement := range judgements {
		assert.Equal(t, map[string]string{"stable": "pass", "stabel": "broken"}[channels[i]], judgement.Verdict, "%v", judgement.Findings)
	}
}
