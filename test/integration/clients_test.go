package integration

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/testbed"
)

func TestKubectlWrites(t *testing.T) {
	t.Parallel()
	for name, verbs := range map[string]struct{ create, update []string }{
		"client-side apply": {[]string{"apply"}, []string{"apply"}},
		"server-side apply": {[]string{"apply", "--server-side"}, []string{"apply", "--server-side"}},
		"replace":           {[]string{"create"}, []string{"replace"}},
		"forced apply":      {[]string{"apply"}, []string{"apply", "--force"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := shared(t).space(t, v1alpha1.ModeEnforce)
			s.expect(s.sub("advisory"), advisoryFinding)
			kubectl := func(verb []string, channel string) testbed.Output {
				return s.Kubectl(s.ctx, s.yaml(onChannel(s.sub("advisory"), channel)), slices.Concat(verb, []string{"-f", "-"})...)
			}
			requireRefused := func(output testbed.Output) {
				t.Helper()
				require.Error(t, output.Err)
				assert.Contains(t, output.Stderr, `ChannelNotFound: package "advisory" has no channel "stabel"`)
			}

			requireRefused(kubectl(verbs.create, "stabel"))
			created := kubectl(verbs.create, "stable")
			require.NoError(t, created.Err, created.Stderr)
			assert.Contains(t, created.Stderr, "Warning: Deprecated: ")
			before := s.awaitVerdict("advisory", "advisory", "Deprecated")

			again := kubectl(verbs.update, "stable")
			require.NoError(t, again.Err, again.Stderr)
			requireRefused(kubectl(verbs.update, "stabel"))
			after := s.stored("advisory")
			require.NotNil(t, after)
			assert.Equal(t, before.UID, after.UID)
			assert.Equal(t, before.Spec, after.Spec)
			assert.Equal(t, before.Annotations, after.Annotations)
		})
	}
}

func TestKubectlServerDryRun(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	s.expect(s.sub("good"))
	s.expect(s.sub("broken"), brokenFinding)

	output := s.Kubectl(s.ctx, s.yaml(s.sub("good")), "apply", "--dry-run=server", "-o=yaml", "-f", "-")
	require.NoError(t, output.Err, output.Stderr)
	assert.Contains(t, output.Stdout, "subgate.io/verdict: pass")
	assert.Nil(t, s.stored("good"))

	output = s.Kubectl(s.ctx, s.yaml(s.sub("broken")), "apply", "--dry-run=server", "-f", "-")
	require.Error(t, output.Err)
	assert.NoError(t, mentions(output.Stderr, "(Forbidden)", "ImageNotFound: "))
}

func TestKubectlWarningsAsErrors(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeWarn)
	s.expect(s.sub("good"))
	s.expect(s.sub("broken"), brokenFinding)

	output := s.Kubectl(s.ctx, s.yaml(s.sub("good")), "apply", "--warnings-as-errors", "-f", "-")
	require.NoError(t, output.Err, output.Stderr)
	output = s.Kubectl(s.ctx, s.yaml(s.sub("broken")), "apply", "--warnings-as-errors", "-f", "-")
	require.Error(t, output.Err)
	assert.Contains(t, output.Stderr, "Warning: ImageNotFound: ")
	assert.NotNil(t, s.stored("broken"), "kubectl changes only its exit status")
}

func TestHelmInstallAndUpgrade(t *testing.T) {
	t.Parallel()
	binary, err := testbed.Tool("helm")
	require.NoError(t, err)
	s := shared(t).bareSpace(t, v1alpha1.ModeStrict)
	chart := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(chart, "templates"), 0o755))
	for path, content := range map[string]string{
		"Chart.yaml":              "{apiVersion: v2, name: operator, version: 1.0.0}",
		"templates/operator.yaml": s.yaml(onChannel(s.sub("good"), "{{ .Values.channel }}"), testbed.OperatorGroup(s.name, "group", s.name)),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(chart, path), []byte(content), 0o600))
	}
	helm := func(verb, channel string) testbed.Output {
		return s.Run(s.ctx, "", binary, verb, "operator", chart, "--namespace", s.name, "--set", "channel="+channel)
	}

	output := helm("install", "stable")
	require.NoError(t, output.Err, output.Stderr)
	s.awaitVerdict("good", "pass", "")

	output = helm("upgrade", "fats")
	require.Error(t, output.Err)
	assert.Contains(t, output.Stderr, "ChannelNotFound: ")
	assert.Equal(t, "stable", s.stored("good").Spec.Channel)

	output = helm("upgrade", "fast")
	require.NoError(t, output.Err, output.Stderr)
	assert.Equal(t, "good.v1.1.0", s.awaitVerdict("good", "pass", "").Annotations[v1alpha1.BundleAnnotation])
}
