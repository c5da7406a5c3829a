package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// offline returns the flags that stand in for a cluster, with the common packages in a folder.
func (u *user) offline(more ...string) []string {
	u.write(".catalog/catalog.json", string(u.catalogJSON(u.content, fixture.CSVMetadata)))
	return append([]string{"--catalog", common + "=.catalog", "--catalog-namespace", "olm", "-f", u.write(".policy.yaml", u.yaml(u.policy(nil)))}, more...)
}

// files writes a txtar archive.
func (u *user) files(archive string) {
	for _, file := range txtar.Parse([]byte(archive)).Files {
		u.write(file.Name, string(file.Data))
	}
}

func subscriptionTo(channel string) string {
	return "apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\nmetadata: {name: good}\nspec:\n  name: good\n  channel: " + channel + "\n  source: common\n  sourceNamespace: olm\n"
}

func (u *user) checkRun(code int, args ...string) report.Run {
	u.t.Helper()
	var run report.Run
	out := u.run(code, "", append([]string{"check", "-o", "json"}, u.offline(args...)...)...)
	require.NoError(u.t, json.Unmarshal([]byte(out.stdout), &run), "%s", out)
	return run
}

func verdictsByTarget(run report.Run) map[string]string {
	verdicts := map[string]string{}
	for _, r := range run.Results {
		verdicts[r.Target] += fmt.Sprintf("%s/%s %s", r.Namespace, r.Channel, r.Verdict)
	}
	return verdicts
}

func TestSeveralKustomizations(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	u.files(`
-- base/kustomization.yaml --
resources: [sub.yaml]
namespace: team
-- base/sub.yaml --
` + subscriptionTo("stable") + `
-- prod/kustomization.yaml --
resources: [../base]
patches: [{path: channel.yaml, target: {kind: Subscription}}]
-- prod/channel.yaml --
- op: replace
  path: /spec/channel
  value: stabel
-- inline/kustomization.yaml --
resources: [../prod]
patches:
- patch: |
    apiVersion: operators.coreos.com/v1alpha1
    kind: Subscription
    metadata: {name: good}
    spec: {channel: fats}
-- outside/kustomization.yaml --
resources: [../base/sub.yaml]
`)
	run := u.checkRun(1, "-k", "prod", "-k", "inline", "-k", "base")
	assert.Equal(t, map[string]string{"prod": "team/stabel broken", "inline": "team/fats broken", "base": "team/stable pass"}, verdictsByTarget(run))
	assert.Equal(t, "prod/channel.yaml:3", run.Results[0].Findings[0].SetAt.String())
	assert.Equal(t, "inline/kustomization.yaml:7", run.Results[1].Findings[0].SetAt.String())

	run = u.checkRun(2, "-k", "outside", "-k", "base")
	assert.Len(t, run.Results, 1)
	assert.Contains(t, run.Unreadable[0].Message, "--load-restrictor")
	u.checkRun(0, "-k", "outside", "--load-restrictor", "LoadRestrictionsNone")
}

func TestInputsAsPeopleHaveThem(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	u.write("mixed/sub.yaml", subscriptionTo("stable"))
	u.write("mixed/node.yaml", "apiVersion: v1\nkind: Node\nmetadata:\n  {{- .metadata | toYaml }}\n")
	u.write("mixed/odd.json", "{\x00}\x00")
	u.write("mixed/huge.yaml", strings.Repeat("- a\n", 9<<20))
	assert.Len(t, u.checkRun(0, "-R", "-f", "mixed").Notes, 3)
	u.write("mixed/cut.yaml", strings.Join(strings.Split(subscriptionTo("stable"), ""), "\x00"))
	assert.Contains(t, u.run(2, "", append([]string{"check"}, u.offline("-f", "mixed")...)...).stderr, "cut.yaml")

	assert.Equal(t, []string{"good: ChannelNotFound=Broken"}, findings(u.check(1, "kind: Other\napiVersion: v1\n---# next\n"+subscriptionTo("stabel"), u.offline()...)))
	namespace := "{apiVersion: v1, kind: Namespace, metadata: {name: " + u.namespace + "}}\n---\n"
	assert.Equal(t, []string{"good: OperatorGroupMissing=Waiting"}, findings(u.check(0, namespace+subscriptionTo("stable"), u.offline()...)))

	for policy, want := range map[string]string{
		"metadata: {name: default}":                                "must be named cluster",
		"metadata: {name: cluster}, spec: {budgets: {check: 1ms}}": "at least 100ms",
		"metadata: {name: cluster}, spec: {alsoEnforce: [Pods]}":   "spec.alsoEnforce[0]",
	} {
		out := u.run(2, "{apiVersion: subgate.io/v1alpha1, kind: GatePolicy, "+policy+"}", append([]string{"check", "-f", "-"}, u.offline()...)...)
		assert.Contains(t, out.stderr, want)
	}

	args := u.offline()
	u.write(".catalog/catalog.json", "\ufeff"+string(u.catalogJSON(u.content, fixture.CSVMetadata)))
	assert.Empty(t, findings(u.check(0, subscriptionTo("stable"), args...)))
}

func TestAnOperatorPolicysOwnRules(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	policy := func(spec, subscription string) string {
		return "{apiVersion: policy.open-cluster-management.io/v1beta1, kind: OperatorPolicy, metadata: {name: p}, spec: {complianceType: musthave, " + spec +
			", subscription: {name: good, namespace: team, channel: fast, source: common, sourceNamespace: olm" + subscription + "}}}"
	}
	const approval = "upgradeApproval: None, "
	assert.Equal(t, []string{"good: VersionNotApproved=Broken"}, findings(u.check(1, policy(approval+"versions: [good.v1.0.0]", ""), u.offline()...)))
	u.check(0, policy(approval+`versions: ["good.v1.0.0, good.v1.1.0"]`, ""), u.offline()...)
	u.check(0, policy(approval+"versions: [good.v1.1.0]", ", startingCSV: good.v1.0.0"), u.offline()...)
	for manifest, want := range map[string]string{
		policy("severity: low", ""):                                       "upgradeApproval",
		policy(approval+"severity: low", ", installPlanApproval: Manual"): "installPlanApproval",
		policy(approval+"severity: low", ", chanel: a"):                   "chanel",
		policy(approval+"operatorGroup: {namespace: team}", ""):           "operatorGroup.name",
		policy(approval+"operatorGroup: {name: g, namespace: other}", ""): "another namespace",
	} {
		assert.Contains(t, u.run(2, manifest, append([]string{"check", "-f", "-"}, u.offline()...)...).stderr, want)
	}
}

var repository = `
-- r/base/kustomization.yaml --
resources: [sub.yaml]
-- r/base/sub.yaml --
` + subscriptionTo("patch-me") + `
-- r/base/forgotten.yaml --
` + subscriptionTo("forgotten") + `
-- r/overlays/stable/kustomization.yaml --
resources: [../../base]
namespace: overlay
patches: [{target: {kind: Subscription}, patch: '- {op: replace, path: /spec/channel, value: stable}'}]
-- r/overlays/unbuildable/kustomization.yaml --
resources: [../../base, absent.yaml]
-- r/unrelated/kustomization.yaml --
resources: [absent.yaml]
-- r/plain/sub.yaml --
` + subscriptionTo("stabel") + `
-- r/clusters/prod/flux.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: vars}, data: {CHANNEL: fast}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: known}
spec: {path: ./flux, targetNamespace: flux, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: secret}
spec: {path: ./flux, postBuild: {substituteFrom: [{kind: Secret, name: vars}]}}
-- r/flux/deep/sub.yaml --
` + subscriptionTo("${CHANNEL:=stabel}") + `
-- r/argo/apps.yaml --
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: charted}
spec: {destination: {namespace: helm}, source: {path: chart, helm: {parameters: [{name: channel, value: fast}]}}}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: teams}
spec:
  goTemplate: true
  generators:
  - matrix: {generators: [{git: {directories: [{path: teams/*}, {path: teams/old, exclude: true}]}}, {list: {elements: [{stage: Dev}]}}]}
  template:
    metadata: {name: "{{.path.basename}}"}
    spec: {destination: {namespace: "{{.path.basename}}-{{.stage | lower}}"}, source: {path: "{{.path.path}}"}}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: listed}
spec:
  generators: [{git: {files: [{path: "sites/*.json"}]}}]
  template:
    metadata: {name: "{{site.name}}"}
    spec: {destination: {namespace: "{{site.name}}"}, source: {path: teams/a}}
-- r/sites/one.json --
{"site": {"name": "edge"}}
-- r/teams/a/sub.yaml --
` + subscriptionTo("stable") + `
-- r/teams/old/sub.yaml --
` + subscriptionTo("gone") + `
-- r/chart/Chart.yaml --
{apiVersion: v2, name: good, version: 1.0.0}
-- r/chart/values.yaml --
channel: unset
-- r/chart/templates/sub.yaml --
` + subscriptionTo("{{ .Values.channel }}") + `
-- r/policies/kustomization.yaml --
generators: [generator.yaml]
-- r/policies/generator.yaml --
apiVersion: policy.open-cluster-management.io/v1
kind: PolicyGenerator
metadata: {name: generator}
policyDefaults: {namespaceSelector: {include: [managed]}}
policies: [{name: good, manifests: [{path: input, patches: [{spec: {channel: fast}}]}]}]
-- r/policies/input/sub.yaml --
` + subscriptionTo("patch-me")

func TestRepository(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	u.files(repository)
	args := []string{"--repo", "r", "--exclude", "teams/old"}

	run := u.checkRun(2, args...)
	assert.Equal(t, map[string]string{
		"overlays/stable": "overlay/stable pass",
		"plain":           u.namespace + "/stabel broken",
		"policies":        "managed/fast pass",
		"flux (Kustomization known in clusters/prod)":  "flux/fast pass",
		"flux (Kustomization secret in clusters/prod)": u.namespace + "/ unverified",
		"chart (Application charted in argo)":          "helm/fast pass",
		"teams/a (Application a in argo)":              "a-dev/stable pass",
		"teams/a (Application edge in argo)":           "edge/stable pass",
	}, verdictsByTarget(run))
	require.Len(t, run.Unreadable, 2)
	assert.Equal(t, []string{"overlays/unbuildable", "unrelated"}, []string{run.Unreadable[0].Target, run.Unreadable[1].Target})
	assert.Equal(t, []string{"teams/old: excluded"}, run.SkippedTargets)
	assert.Equal(t, &report.Coverage{Judged: 8, Unrendered: []string{"r/base/forgotten.yaml"}}, run.Coverage)
	for _, format := range []string{"text", "markdown", "junit", "sarif"} {
		out := u.run(2, "", append([]string{"check", "-o", format}, u.offline(args...)...)...)
		assert.Regexp(t, `(?s)Coverage: 8 Subscriptions judged.*r/base/forgotten.yaml`, out.stdout)
	}

	t.Run("baseline", func(t *testing.T) {
		u.checkRun(0, append(args, "--write-baseline", "known.yaml")...)
		args := append(args, "--baseline", "known.yaml")
		u.write("r/plain/sub.yaml", "# The lines move.\n\n"+subscriptionTo("stabel"))
		u.checkRun(0, args...)

		u.write("r/plain/sub.yaml", subscriptionTo("'<b>|`@team'"))
		out := u.run(1, "", append([]string{"check", "-o", "markdown"}, u.offline(args...)...)...)
		assert.Contains(t, out.stdout, "| **yes** | `"+u.namespace+"/good in plain` | ChannelNotFound (Broken) | `package \"good\" has no channel \"<b>¦ˋ@team\"` |")
		assert.Contains(t, out.stdout, "the baseline has an entry that was not found")

		u.write("known.yaml", subscriptionTo("stable"))
		assert.Contains(t, u.run(2, "", append([]string{"check"}, u.offline(args...)...)...).stderr, "not a baseline")
	})
}

func TestAMistypedHeaderDoesNotHideATarget(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	for dir, slip := range map[string][2]string{
		"case":  {"Subscription", "subscription"},
		"kind":  {"Subscription", "Subscripton"},
		"group": {"operators.", "operator."},
		"built": {"Subscription", "Subscripton"},
	} {
		u.write("r/"+dir+"/sub.yaml", strings.Replace(subscriptionTo("stable"), slip[0], slip[1], 1))
	}
	u.write("r/built/kustomization.yaml", "resources: [sub.yaml]")
	u.write("r/lower/group.yaml", "apiVersion: operators.coreos.com/v1\nkind: operatorGroup\nmetadata: {name: group}\n")

	var unreadable []string
	for _, target := range u.checkRun(2, "--repo", "r").Unreadable {
		unreadable = append(unreadable, target.Target)
	}
	assert.ElementsMatch(t, []string{"case", "kind", "group", "built", "lower"}, unreadable)
}

func TestOneTargetMayBringAnothersGroup(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	u.write("r/operator/sub.yaml", u.yaml(testbed.Subscription("to-come", "good", testbed.GlobalNamespace, common)))
	assert.Equal(t, []string{"good: OperatorGroupMissing=Broken"}, findings(u.results(u.run(1, "", "check", "--repo", "r", "-o", "json"))))
	u.write("r/team/group.yaml", u.yaml(testbed.OperatorGroup("to-come", "group")))
	assert.Equal(t, []string{"good: OperatorGroupMissing=Waiting"}, findings(u.results(u.run(0, "", "check", "--repo", "r", "-o", "json"))))
}
