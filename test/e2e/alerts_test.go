package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// TestAlerts has Prometheus's own evaluator run the shipped rules.
func TestAlerts(t *testing.T) {
	skipOutsideCluster(t)
	manifest, err := os.ReadFile(filepath.Join(repositoryRoot, "config/components/monitoring/alerts.yaml"))
	require.NoError(t, err)
	var rule struct{ Spec json.RawMessage }
	require.NoError(t, yaml.Unmarshal(manifest, &rule))

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.json"), rule.Spec, 0o600))
	mustRun(t, "promtool", "test", "rules", filepath.Join(dir, "alerts.yaml"))
}
