package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/cli/report"
)

// secret is in every file outside the repository. As a channel, it would be printed.
const secret = "s3cret"

const chartHeader = "{apiVersion: v2, name: chart, version: 1.0.0}\n"

// withRepository returns a user who has a Git checkout r with one healthy target, and files beside it.
func withRepository(t *testing.T) *user {
	t.Helper()
	u := withoutCluster(t)
	u.env = append(u.env, "PATH="+filepath.Join(u.dir, "bin"))
	u.write("r/.git/config", "# "+secret)
	u.write("r/.git/sub.yaml", subscriptionTo(secret))
	u.write("r/healthy/sub.yaml", subscriptionTo("stable"))
	u.write("outside/sub.yaml", subscriptionTo(secret))
	u.write("outside/kustomization.yaml", "resources: [sub.yaml]")
	u.write("outside/values.yaml", "channel: "+secret)
	u.write("outside/env", "channel="+secret)
	return u
}

func (u *user) link(name, target string) {
	u.t.Helper()
	path := filepath.Join(u.dir, name)
	require.NoError(u.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(u.t, os.Symlink(target, path))
}

// script puts a program on the user's PATH.
func (u *user) script(name, body string) {
	u.t.Helper()
	// A file that this process writes could still be open in another test's child, and could then not be run.
	source := u.write("bin/."+name, "#!/bin/sh\n"+body+"\n")
	out := u.exec(u.command("install", "-m", "755", source, "bin/"+name), "")
	require.Zero(u.t, out.code, "%s", out)
}

// chart writes one whose Subscription has this channel.
func (u *user) chart(dir, channel string) {
	u.write(dir+"/Chart.yaml", chartHeader)
	u.write(dir+"/values.yaml", "channel: stable")
	u.write(dir+"/templates/sub.yaml", subscriptionTo(channel))
}

func application(name, source string) string {
	return fmt.Sprintf("---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s}, spec: {source: %s}}\n", name, source)
}

func applicationSet(name, generator, path string) string {
	return fmt.Sprintf("---\n{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: %s}, spec: {goTemplate: true, generators: [%s], "+
		"template: {metadata: {name: app}, spec: {source: {path: '%s'}}}}}\n", name, generator, path)
}

func policyGenerator(path string) string {
	return "{apiVersion: policy.open-cluster-management.io/v1, kind: PolicyGenerator, metadata: {name: g}, " +
		"policyDefaults: {namespaceSelector: {include: [team]}}, policies: [{name: p, manifests: [{path: " + path + "}]}]}"
}

// refuses checks the repository. Exactly the wanted targets must be unreadable, each with its words, and the healthy one must be judged.
func (u *user) refuses(want map[string]string, args ...string) report.Run {
	u.t.Helper()
	run := u.checkRun(2, append([]string{"--repo", "r"}, args...)...)
	faults := map[string]string{}
	for _, fault := range run.Unreadable {
		faults[fault.Target] += fault.String()
	}
	for target, words := range want {
		assert.Contains(u.t, faults[target], words, target)
		delete(faults, target)
	}
	assert.Empty(u.t, faults)
	assert.Equal(u.t, u.namespace+"/stable pass", verdictsByTarget(run)["healthy"])
	assert.NotContains(u.t, fmt.Sprintf("%+v", run), secret)
	return run
}

func TestNothingInARepositoryRuns(t *testing.T) {
	t.Parallel()
	u := withRepository(t)
	ran := filepath.Join(u.dir, "ran")
	u.script("git", ": > "+ran)
	u.script("program", ": > "+ran)
	program := filepath.Join(u.dir, "bin/program")
	address, connections := bystander(t)

	want := map[string]string{}
	for dir, c := range map[string][2]string{
		"ref":       {"resources: ['file://" + u.dir + "/outside?ref=--upload-pack=" + program + "']", "?ref=--upload-pack="},
		"url":       {"resources: ['http://" + address + "/org/repo']", address + "/org/repo"},
		"scp":       {"bases: ['git@127.0.0.1:org/repo']", "git@127.0.0.1:org/repo"},
		"component": {"components: ['git::ssh://127.0.0.1/org/repo']", "ssh://127.0.0.1/org/repo"},
		"patch":     {"patches: [{path: 'http://" + address + "/patch.yaml'}]", address + "/patch.yaml"},
		"data":      {"configMapGenerator: [{name: a, files: ['a=http://" + address + "/data']}]", address + "/data"},
		"inline":    {"transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: \"http://" + address + "/inline\"}']", "not fetched"},
		"plugin":    {"resources: [sub.yaml]\ntransformers: [function.yaml]", "it runs a plugin"},
	} {
		u.write("r/"+dir+"/kustomization.yaml", c[0])
		want[dir] = c[1]
	}
	u.write("r/plugin/sub.yaml", subscriptionTo("stable"))
	u.write("r/plugin/function.yaml", "{apiVersion: example.com/v1, kind: Run, metadata: {name: a, annotations: {config.kubernetes.io/function: 'exec: {path: "+program+"}'}}}")

	u.chart("r/chart", "{{ .Values.channel }}")
	u.chart("r/schema", "{{ .Values.channel }}")
	u.write("r/schema/values.schema.json", `{"$ref": "http://`+address+`/schema.json"}`)
	u.write("r/chart/a,b.yaml", "channel: fast")
	u.write("r/apps/apps.yaml", application("release", "{path: chart, helm: {releaseName: '--post-renderer="+program+"'}}")+
		application("comma", "{path: chart, helm: {valueFiles: ['a,b.yaml'], parameters: [{name: --post-renderer, value: "+program+"}]}}")+
		application("edit", "{path: plugin, kustomize: {components: ['ssh://127.0.0.1/org/edit']}}"))
	want["chart (Application release in apps)"] = "release name"
	want["plugin (Application edit in apps)"] = "ssh://127.0.0.1/org/edit"

	assert.Contains(t, u.run(2, "", append([]string{"check"}, u.offline("-k", "r/plugin")...)...).stderr, want["plugin"])
	delete(want, "plugin") // Argo CD deploys it.
	verdicts := verdictsByTarget(u.refuses(want))
	assert.Equal(t, u.namespace+"/fast pass", verdicts["chart (Application comma in apps)"])
	assert.Equal(t, u.namespace+"/stable pass", verdicts["schema"])
	assert.Contains(t, u.run(2, "", append([]string{"check"}, u.offline("-k", "r/ref")...)...).stderr, want["ref"])
	assert.NoFileExists(t, ran)
	assert.Zero(t, connections.Load())
}

func TestNothingOutsideARepositoryIsRead(t *testing.T) {
	t.Parallel()
	u := withRepository(t)
	const outside = "outside the repository"
	want := map[string]string{}
	for dir, kustomization := range map[string]string{
		"file":      "resources: [../../outside/sub.yaml]",
		"absent":    "resources: [../../outside/absent.yaml]",
		"base":      "resources: [../../outside]",
		"absolute":  "resources: [" + u.dir + "/outside/sub.yaml]",
		"env":       "configMapGenerator: [{name: a, envs: [../../outside/env]}]",
		"git":       "resources: [../.git/sub.yaml]",
		"linked":    "resources: [sub.yaml]",
		"generator": "generators: [generator.yaml]",
	} {
		u.write("r/"+dir+"/kustomization.yaml", kustomization)
		want[dir] = outside
	}
	u.link("r/linked/sub.yaml", "../../outside/sub.yaml")
	u.write("r/generator/generator.yaml", policyGenerator("../../outside/sub.yaml"))
	u.link("r/whole/kustomization.yaml", "../../outside/kustomization.yaml")
	u.link("r/plain/sub.yaml", "../../outside/sub.yaml")
	u.link("r/into-git/sub.yaml", "../.git/sub.yaml")
	u.link("r/away", "../outside")
	u.chart("r/files", `{{ .Files.Get "env" }}`)
	u.link("r/files/env", "../../outside/env")
	u.chart("r/chart", "{{ .Values.channel }}")
	u.link("r/chart-values/values.txt", "../../outside/values.yaml")
	u.link("r/sites/site.txt", "../../outside/values.yaml")
	u.link("r/overridden/.argocd-source.yaml", "../../outside/values.yaml")
	u.write("r/apps/apps.yaml", application("dots", "{path: chart, helm: {valueFiles: [../../outside/values.yaml]}}")+
		application("link", "{path: chart, helm: {valueFiles: [/chart-values/values.txt]}}")+
		application("away", "{path: away}")+application("plain", "{path: plain}")+application("overridden", "{path: overridden}")+
		applicationSet("sites", "{git: {files: [{path: sites/*}]}}", "{{.channel}}")+
		"---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: flux}, "+
		"spec: {chart: {spec: {chart: chart, sourceRef: {kind: GitRepository}, valuesFiles: [../outside/values.yaml]}}}}")
	for _, target := range []string{
		"whole", "into-git", "files", "plain (Application plain in apps)",
		"chart (Application dots in apps)", "chart (Application link in apps)", "chart (HelmRelease flux in apps)",
		"apps/apps.yaml (Application away)", "apps/apps.yaml (Application overridden)", "apps/apps.yaml (ApplicationSet sites)",
	} {
		want[target] = outside
	}
	assert.Contains(t, u.refuses(want).SkippedTargets, "away: it leads outside the repository, so it is not read")

	u.link("r/catalog/catalog.yaml", "../../outside/values.yaml")
	u.link("r/bundle/manifests/csv.yaml", "../../../outside/values.yaml")
	u.link("r/baseline.yaml", "../outside/values.yaml")
	for _, args := range [][]string{
		{"-k", "r/base"}, {"-k", "r/away"}, {"-k", "r/env", "--load-restrictor", "LoadRestrictionsNone"}, {"-k", "r/generator"},
		{"-f", "r/plain"}, {"-f", "r/plain/sub.yaml"}, {"-f", "r/away"}, {"-f", "r/generator/generator.yaml"}, {"--repo", "r/away"},
		{"-f", "r/healthy", "--catalog", "olm/other=r/catalog"}, {"--bundle", "r/bundle"}, {"-f", "r/healthy", "--baseline", "r/baseline.yaml"},
	} {
		out := u.run(2, "", append([]string{"check"}, u.offline(args...)...)...)
		assert.Contains(t, out.stderr, outside, args)
		assert.NotContains(t, out.String(), secret, args)
	}
}

func TestARepositorySeesNoEnvironment(t *testing.T) {
	t.Parallel()
	u := withRepository(t)
	u.env = append(u.env, "TOKEN="+secret)
	u.chart("r/chart", `{{ env "TOKEN" }}`)
	u.write("r/flux/sub.yaml", subscriptionTo("${TOKEN}"))
	u.write("r/apps/apps.yaml", application("chart", "{path: chart}")+applicationSet("set", "{list: {elements: [{}]}}", `{{ env "TOKEN" }}`)+
		"---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: flux}, spec: {path: flux, postBuild: {substitute: {a: b}}}}")
	run := u.refuses(map[string]string{"chart (Application chart in apps)": `"env" not defined`, "apps/apps.yaml (ApplicationSet set)": `"env" not defined`})
	assert.Equal(t, u.namespace+"/ unverified", verdictsByTarget(run)["flux (Kustomization flux in apps)"])
}

func TestWhatARepositoryMayRead(t *testing.T) {
	t.Parallel()
	u := withRepository(t)
	u.write("r/overlay/kustomization.yaml", "resources: [../healthy/sub.yaml]")
	u.write("r/shared/channel", "fast")
	u.chart("r/chart", `{{ .Files.Get "channel" }}`)
	u.link("r/chart/channel", "../shared/channel")
	u.write("r/chart/.helmignore", "venv\n")
	u.link("r/chart/venv", "../../outside")
	u.write("r/caf\xe9/sub.yaml", subscriptionTo("stable"))
	run := u.checkRun(0, "--repo", "r")
	passes := u.namespace + "/stable pass"
	assert.Equal(t, map[string]string{"overlay": passes, "caf\ufffd": passes, "chart": u.namespace + "/fast pass"}, verdictsByTarget(run))

	u.chart("strict/chart", "stable")
	u.write("strict/chart/values.schema.json", `{"$schema": "http://json-schema.org/draft-07/schema#", "required": ["size"]}`)
	assert.Contains(t, u.checkRun(2, "--repo", "strict").Unreadable[0].Message, "size")

	u.write("r/policies/kustomization.yaml", "generators: [../shared/generator.yaml]")
	u.write("r/shared/generator.yaml", policyGenerator("../healthy/sub.yaml"))
	for _, fault := range u.checkRun(2, "--repo", "r", "--load-restrictor", "LoadRestrictionsRootOnly").Unreadable {
		assert.Contains(t, []string{"overlay", "policies"}, fault.Target)
		assert.Contains(t, fault.Message, "LoadRestrictionsNone")
	}
	assert.Contains(t, u.run(2, "", append([]string{"check"}, u.offline("-k", "r/policies")...)...).stderr, "LoadRestrictionsNone")
	assert.Equal(t, map[string]string{"": "team/stable pass"}, verdictsByTarget(u.checkRun(0, "-f", "r/shared/generator.yaml")))

	// A mounted ConfigMap is a folder of links.
	u.write("mounted/..2026/sub.yaml", subscriptionTo("stable"))
	u.link("mounted/..data", "..2026")
	u.link("mounted/sub.yaml", "..data/sub.yaml")
	assert.Len(t, u.checkRun(0, "-f", "mounted").Results, 1)
	assert.Len(t, u.results(u.run(0, subscriptionTo("stable"), append([]string{"check", "-o", "json"}, u.offline("-f", "/dev/stdin")...)...)), 1)

	// Without Git, and away from the working directory, only a flag can say where the repository starts.
	other := withoutCluster(t)
	other.write("base/kustomization.yaml", "resources: [sub.yaml]")
	other.write("base/sub.yaml", subscriptionTo("stable"))
	overlay := filepath.Dir(other.write("overlay/kustomization.yaml", "resources: [../base]"))
	assert.Contains(t, u.run(2, "", append([]string{"check"}, u.offline("-k", overlay)...)...).stderr, "--root")
	assert.Len(t, u.checkRun(0, "-k", overlay, "--root", other.dir).Results, 1)
}

func TestPipesAndCyclesEnd(t *testing.T) {
	t.Parallel()
	u := withRepository(t)
	u.write("r/a/kustomization.yaml", "resources: [../b]")
	u.write("r/b/kustomization.yaml", "resources: [../a]")
	u.write("r/self/kustomization.yaml", "resources: [.]")
	u.write("r/built/kustomization.yaml", "resources: [pipe]")
	u.write("r/plain/other.txt", "")
	u.chart("r/chart", "stable")
	for _, pipe := range []string{"r/built/pipe", "r/plain/pipe.yaml", "r/chart/pipe"} {
		require.NoError(t, syscall.Mkfifo(filepath.Join(u.dir, pipe), 0o600))
	}
	u.link("r/device/null.yaml", os.DevNull)
	u.chart("r/circle", "stable")
	u.link("r/circle/again", ".")
	const irregular = "not a regular file"
	u.refuses(map[string]string{
		"a": "cycle detected", "self": "cycle detected", "built": irregular, "plain": irregular, "chart": irregular,
		"device": "outside the repository", "circle": "links",
	})
	assert.Contains(t, u.run(2, "", append([]string{"check"}, u.offline("-f", "r/plain")...)...).stderr, irregular)
}

const endless = "{{ range until 9999 }}{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}{{ end }}"

func TestRenderingEndsAtTheTimeLimit(t *testing.T) {
	t.Parallel()
	u := withRepository(t)
	u.chart("r/chart", endless)
	u.write("r/apps/apps.yaml", applicationSet("endless", "{list: {elements: [{}]}}", endless)+application("later", "{path: later}"))
	u.write("r/later/sub.yaml", subscriptionTo("fast"))
	// Each level builds the one below twice.
	const levels = 30
	u.write("r/levels/0/kustomization.yaml", "configMapGenerator: [{name: a}]")
	for i := range levels {
		for _, side := range []string{"a", "b"} {
			u.write(fmt.Sprintf("r/levels/%d%s/kustomization.yaml", i, side), fmt.Sprintf("{resources: [../%d], namePrefix: %s}", i, side))
		}
		u.write(fmt.Sprintf("r/levels/%d/kustomization.yaml", i+1), fmt.Sprintf("resources: [../%[1]da, ../%[1]db]", i))
	}
	const limit = "over the time limit of 2s"
	run := u.refuses(map[string]string{"chart": limit, "apps/apps.yaml (ApplicationSet endless)": limit, "levels/30": limit}, "--render-timeout", "2s")
	assert.Equal(t, u.namespace+"/fast pass", verdictsByTarget(run)["later (Application later in apps)"])
}

func TestRenderingEndsAtTheSizeLimits(t *testing.T) {
	t.Parallel()
	u := withRepository(t)
	// Were the limit to fail, this would take 2 GB and no more.
	const greedy = `{{ repeat 2000000000 "x" | len }}`
	u.chart("r/chart", greedy)
	u.chart("r/wordy", `{{ repeat 34000000 "x" }}`)
	u.write("r/apps/apps.yaml", applicationSet("greedy", "{list: {elements: [{}]}}", `{{ $a := repeat 2000000000 "x" }}`+endless+`{{ len $a }}`))
	const limit = "over the memory limit of 1024 MiB"
	u.refuses(map[string]string{"chart": limit, "wordy": "32 MiB of output", "apps/apps.yaml (ApplicationSet greedy)": limit}, "--render-timeout", "5m")
}
