package baseline

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/pkg/checks"
)

func TestOnlyTheFirstFormatHadSentencesForCulprits(t *testing.T) {
	read := func(content string) (*File, error) {
		path := filepath.Join(t.TempDir(), "baseline.yaml")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return Read(path)
	}
	for _, test := range []struct {
		version string
		code    checks.Code
		excused bool
	}{
		{"", checks.DependencyUnsatisfied, true},
		{"", checks.ChannelNotFound, false},
		{"version: 2\n", checks.DependencyUnsatisfied, false},
	} {
		file, err := read(test.version + "findings: [{subscription: team/app, class: Broken, culprit: in other words, code: " + string(test.code) + "}]")
		require.NoError(t, err)
		found := report.Finding{Finding: checks.Finding{Code: test.code, Class: checks.Broken, Culprit: "app"}, Fails: true}
		run := &report.Run{Results: []report.Result{{Namespace: "team", Name: "app", Failed: true, Findings: []report.Finding{found}}}}
		file.Excuse(run)
		assert.Equal(t, test.excused, !run.Results[0].Failed, test)
	}
	_, err := read("version: 4\nfindings: []")
	assert.ErrorContains(t, err, "format version 4")
}
