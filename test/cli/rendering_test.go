package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"
)

// outcomes words a run for comparison: each Subscription as NAMESPACE/NAME CHANNEL and its codes, each unreadable file, and each that was not rendered.
func (u *user) outcomes(code int, args ...string) (lines []string) {
	u.t.Helper()
	run := u.checkRun(code, args...)
	for _, r := range run.Results {
		line := fmt.Sprintf("%s/%s %s", strings.Replace(r.Namespace, u.namespace, "own", 1), r.Name, r.Channel)
		for _, f := range r.Findings {
			line += " " + string(f.Code)
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, fault := range run.Unreadable {
		lines = append(lines, "unreadable "+fault.File+": "+fault.Message)
	}
	for _, file := range run.Coverage.Unrendered {
		lines = append(lines, "unrendered "+file)
	}
	return lines
}

var shorthands = strings.NewReplacer(
	"CHART\n", chartHeader,
	"TEMPLATE\n", subscriptionTo("{{ .Values.channel }}"),
	"APP ", "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\n",
	"APPSET ", "---\napiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: set}\n",
	"FLUX ", "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n",
	"RELEASE ", "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n",
	"GENERATOR ", "apiVersion: policy.open-cluster-management.io/v1\nkind: PolicyGenerator\nmetadata: {name: g}\n",
	"POLICY ", "apiVersion: policy.open-cluster-management.io/v1\nkind: ConfigurationPolicy\nmetadata: {name: p}\n",
	"SOUND\n", subscriptionTo("stable"),
	"TYPO\n", subscriptionTo("stabel"),
)

// Each file in testdata/repositories is a repository. Its comment says what it is about, then gives the exit code and the start of each outcome.
func TestRepositoriesRenderAsTheirToolsDo(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/repositories/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			written, err := os.ReadFile(file)
			require.NoError(t, err)
			u := withoutCluster(t)
			archive := shorthands.Replace(string(written))
			u.files(strings.ReplaceAll(archive, "\n-- ", "\n-- r/"))
			comment := strings.Split(strings.TrimSpace(string(txtar.Parse(written).Comment)), "\n")
			var code int
			_, err = fmt.Sscanf(comment[1], "exit %d", &code)
			require.NoError(t, err)
			got, want := u.outcomes(code, "--repo", "r"), comment[2:]
			for i := range got {
				if at := slices.IndexFunc(want, func(start string) bool {
					return strings.HasPrefix(start, "unreadable") && strings.HasPrefix(got[i], start)
				}); at >= 0 {
					got[i] = want[at]
				}
			}
			assert.ElementsMatch(t, want, got, comment[0])
		})
	}
}

func TestABaselineExcusesOneFile(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	u.write("r/ops/legacy.yaml", strings.Replace(subscriptionTo("4.10"), "{name: good}", "{name: legacy}", 1))
	u.write("r/ops/sub.yaml", subscriptionTo("stable"))
	u.checkRun(0, "--repo", "r", "--write-baseline", "known.yaml")
	u.checkRun(0, "--repo", filepath.Join(u.dir, "r"), "--baseline", "known.yaml")

	u.write("r/ops/sub.yaml", subscriptionTo("stabel"))
	earlierFormat := u.write("earlier.yaml", "{version: 2, findings: [], unreadable: [ops]}")
	for _, baseline := range []string{"known.yaml", earlierFormat} {
		assert.Equal(t, []string{"good: ChannelNotFound=Broken"}, findings(u.checkRun(1, "--repo", "r", "--baseline", baseline).Results))
	}
	assert.Equal(t, []string{"good: ChannelNotFound=Broken"}, findings(u.checkRun(2, "-f", "r/ops").Results), "without --repo too")
	u.write("r/ops/sub.yaml", subscriptionTo("4.20"))
	u.checkRun(2, "--repo", "r", "--baseline", "known.yaml")
}

func TestAFaultIsReportedOnce(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	u.write("r/base/kustomization.yaml", "resources: [sub.yaml]")
	u.write("r/base/sub.yaml", subscriptionTo("stabel"))
	for _, name := range []string{"a", "b", "c"} {
		// kustomize warns that bases is deprecated.
		u.write("r/"+name+"/kustomization.yaml", "{bases: [../base], namespace: "+name+"}")
	}
	for _, format := range []string{"text", "markdown", "sarif"} {
		out := u.run(1, "", append([]string{"check", "-o", format}, u.offline("--repo", "r")...)...)
		assert.Equal(t, 1, strings.Count(out.stdout, "has no channel"), out.stdout)
		assert.Contains(t, out.stdout, "c/good in c")
		assert.Empty(t, out.stderr)
	}
}

func TestTheImageSetOfARepositoryMirrorsIt(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	catalog := u.yaml(imageCatalog("olm", common, "mirror.test/shop/index:v2"))
	u.write("r/a/all.yaml", catalog+"---\n"+subscriptionTo("fast"))
	u.write("r/b/all.yaml", catalog+"---\n"+u.yaml(u.subscription("other")))
	configuration := u.run(0, "", append([]string{"images", "-o", "imageset"}, u.offline("--repo", "r")...)...).stdout
	assert.Regexp(t, `(?s)name: good.*name: other`, configuration)
	u.write("r/mirror/imageset.yaml", configuration)
	assert.Empty(t, findings(u.checkRun(0, "--repo", "r").Results))

	u.write("r/mirror/imageset.yaml", strings.ReplaceAll(configuration, "fast", "stable"))
	assert.Equal(t, []string{"good: NotMirrored=Waiting"}, findings(u.checkRun(0, "--repo", "r").Results))
	u.write("older.yaml", strings.ReplaceAll(configuration, ":v2", ":v1"))
	assert.Contains(t, u.checkRun(0, "-f", "r/a", "-f", "older.yaml").Results[0].Findings[0].Summary, "does not mirror the catalog")

	for packages, want := range map[string]string{
		"{name: good, chanels: []}":  "chanels",
		"{name: good}, {name: good}": "listed twice",
		"{name: good, minVersion: 1.0.0, channels: [{name: fast, minVersion: 1.0.0}]}": "range",
		"{name: good, minVersion: good.v1.0.0}":                                        "not a version",
		"{name: good, defaultChannel: stable, channels: [{name: fast}]}":               "not among its channels",
	} {
		u.write("r/mirror/imageset.yaml", "{apiVersion: mirror.openshift.io/v2alpha1, kind: ImageSetConfiguration, mirror: {operators: [{catalog: index, packages: ["+packages+"]}]}}")
		run := u.checkRun(2, "--repo", "r")
		assert.Contains(t, run.Unreadable[0].Message, want)
		assert.Len(t, run.Results, 2)
	}
}
