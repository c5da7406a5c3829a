package cli

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/alpha/property"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

func maxOpenShift(version string) fixture.Bundle {
	return fixture.Bundle{Properties: []property.Property{{Type: "olm.maxOpenShiftVersion", Value: json.RawMessage(`"` + version + `"`)}}}
}

func TestUpgrades(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	u.install(u.subscription("good"))
	require.NoError(t, u.Client.Create(t.Context(), u.subscription("other")))
	out := u.run(0, "", "upgrades").stdout
	assert.Regexp(t, ` good +stable +1.0.0 +pass +- +-\n`, out)
	assert.Contains(t, out, "other has installed nothing yet")

	// These releases have images of their own, apart from the common catalog's.
	next := func(bundles ...fixture.Bundle) string {
		for i := range bundles {
			bundles[i].Version = fmt.Sprintf("1.%d.%d", i+1, serial.Add(1))
		}
		content := u.publish(fixture.Package{Name: "good", Bundles: append([]fixture.Bundle{{Channels: []string{"stable", "fast"}}}, bundles...)}, fixture.Package{Name: "other"})
		return "--catalog=common=" + filepath.Dir(u.write(fmt.Sprint(serial.Add(1), "/catalog.json"), string(u.catalogJSON(content, fixture.CSVMetadata))))
	}
	missing := fixture.Bundle{Operator: fixture.Image{Missing: true}}
	assert.Regexp(t, ` 1.0.0 +advisory +good.v1.2.\d+ +1.1.\d+ > 1.2.\d+ > 1.3.\d+\n`, u.run(0, "", "upgrades", next(fixture.Bundle{}, missing, missing)).stdout)
	result := u.results(u.run(1, "", "upgrades", "good", "-o", "json", next(missing, fixture.Bundle{})))[0]
	assert.Len(t, result.Upgrades.Hops, 2)
	assert.Equal(t, result.Upgrades.Hops[0].Bundle, result.Upgrades.FirstFailing)
	for format, text := range map[string]string{"junit": "<failure", "sarif": `"ruleId": "ImageNotFound"`} {
		assert.Contains(t, u.run(1, "", "upgrades", "-o", format, next(missing)).stdout, text)
	}

	// The test cluster is newer than 1.33, and older than 1.99.
	assert.Equal(t, []string{"good: KubeVersionUnsupported=Broken"}, findings(u.results(u.run(1, "", "upgrades", "-o", "json", next(fixture.Bundle{MinKubeVersion: "1.99.0"})))))
	u.run(0, "", "upgrades", "--to-kubernetes", "1.99", next(fixture.Bundle{MinKubeVersion: "1.99.0"}))
	for _, flags := range [][]string{{"--to-kubernetes", "4.19"}, {"--to-openshift", "soon"}, {"--to-openshift", "4.19", "--to-kubernetes", "1.32"}} {
		assert.Contains(t, u.run(2, "", append([]string{"upgrades"}, flags...)...).stderr, flags[0])
	}

	exported := u.Kubectl(t.Context(), "", "get", "subscriptions,clusterserviceversions", "-n", u.namespace, "-o", "yaml")
	require.NoError(t, exported.Err)
	offline := withoutCluster(t).run(1, exported.Stdout+"---\n"+u.yaml(u.policy(nil)), "upgrades", "-f", "-", next(missing))
	assert.Regexp(t, ` good +stable +1.0.0 +broken +good.v1.1.`, offline.stdout)
	assert.NotContains(t, offline.stdout, "ClusterServiceVersion was left out")
}

func TestBeforeAClusterUpgradeFromExportedSubscriptions(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	flowSchema := fixture.Bundle{CSV: json.RawMessage(`{"spec": {"nativeAPIs": [{"group": "flowcontrol.apiserver.k8s.io", "version": "v1beta3", "kind": "FlowSchema"}]}}`)}
	content, err := u.site.Build(
		fixture.Package{Name: "capped", Bundles: []fixture.Bundle{maxOpenShift("4.17"), maxOpenShift("4.18"), maxOpenShift("4.19"), {}}},
		fixture.Package{Name: "abandoned", Bundles: []fixture.Bundle{maxOpenShift("4.18")}},
		fixture.Package{Name: "old-api", Bundles: []fixture.Bundle{flowSchema, {}}},
		fixture.Package{Name: "renamed", Bundles: []fixture.Bundle{{Channels: []string{"stable-2"}}}},
		fixture.Package{Name: "stranded", Bundles: []fixture.Bundle{{Version: "3.0.0"}}},
		fixture.Package{Name: "too-new", Bundles: []fixture.Bundle{{}, {MinKubeVersion: "1.33.0"}}},
		fixture.Package{Name: "fine"})
	require.NoError(t, err)
	var subs []client.Object
	for _, pkg := range []string{"capped", "abandoned", "old-api", "renamed", "stranded", "too-new", "vanished", "fine"} {
		sub := u.subscription(pkg)
		sub.Namespace, sub.Status.InstalledCSV = pkg, fixture.CSVName(pkg, "1.0.0")
		subs = append(subs, sub)
	}
	catalog := "--catalog=common=" + filepath.Dir(u.write("next/catalog.json", string(u.catalogJSON(content, fixture.CSVMetadata))))
	results := u.results(u.run(1, u.yaml(subs...), "upgrades", "-f", "-", catalog, "--to-openshift", "4.19", "--skip-images", "-o", "json"))
	assert.Equal(t, []string{
		"capped: ClusterUpgradeBlocked=Broken", "abandoned: ClusterUpgradeBlocked=Broken", "old-api: ClusterUpgradeBlocked=Broken", "renamed: ChannelNotFound=Broken",
		"stranded: ClusterUpgradeBlocked=Broken", "stranded: CheckIncomplete=Unverified", "too-new: KubeVersionUnsupported=Broken",
		"vanished: PackageNotFound=Broken", "vanished: CheckIncomplete=Unverified",
	}, findings(results))
	for i, want := range []string{"capped.v1.2.0", "", "old-api.v1.1.0", "", "stranded.v3.0.0"} {
		assert.Equal(t, want, results[i].Upgrades.ReachFirst, results[i].Name)
	}
}

func TestWhatElseBlocksAClusterUpgrade(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	old := maxOpenShift("4.18")
	old.Channels = []string{"stable", "fast"}
	content, err := u.site.Build(fixture.Package{Name: "good", Bundles: []fixture.Bundle{old, {Channels: []string{"fast"}}}})
	require.NoError(t, err)
	upgrades := func(code int, manifests string, args ...string) []report.Result {
		catalog := "--catalog=common=" + filepath.Dir(u.write("next/catalog.json", string(u.catalogJSON(content, fixture.CSVMetadata))))
		return u.results(u.run(code, manifests, append([]string{"upgrades", catalog, "--to-openshift", "4.19", "--skip-images", "-o", "json"}, args...)...))
	}

	orphan := upgrades(1, `{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: left.v1, annotations: {
  operatorframework.io/properties: '{"properties": [{"type": "olm.maxOpenShiftVersion", "value": "4.18"}]}'}}}`, "-f", "-")
	assert.Equal(t, []string{"left.v1: ClusterUpgradeBlocked=Broken"}, findings(orphan))

	pinned := "  installPlanApproval: Manual\n  startingCSV: good.v1.0.0\n"
	u.write("r/head/sub.yaml", subscriptionTo("stable"))
	u.write("r/pinned/sub.yaml", subscriptionTo("stable")+pinned)
	u.write("r/pinned-fast/sub.yaml", subscriptionTo("fast")+pinned)
	u.write("r/sound/sub.yaml", subscriptionTo("fast"))
	results := upgrades(1, "", "--repo", "r")
	assert.Equal(t, slices.Repeat([]string{"good: ClusterUpgradeBlocked=Broken"}, 3), findings(results))
	assert.Contains(t, results[1].Findings[0].Fix, `channel "fast"`)
	assert.Equal(t, "good.v1.1.0", results[2].Upgrades.ReachFirst)
	assert.Equal(t, "pass", results[3].Verdict)
}

func TestAChangeIsJudgedByTheSubscriptionsThatItAffects(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	own := testbed.CatalogSource(u.namespace, "own", u.server.Addr)
	own.Labels = map[string]string{"app": u.namespace}
	require.NoError(t, u.CreateReadyCatalog(t.Context(), own))
	sub := u.subscription("good")
	sub.Spec.CatalogSource, sub.Spec.CatalogSourceNamespace = "own", u.namespace
	u.install(sub.DeepCopy())

	second, typo := testbed.OperatorGroup(u.namespace, "second"), imageCatalog(u.namespace, "own", u.site.Public+"/typo:v1")
	for want, manifests := range map[string]string{
		"good: OperatorGroupAmbiguous=Broken": u.yaml(second), "good: CatalogUnhealthy=Broken": u.yaml(typo),
	} {
		results := u.check(1, manifests)
		assert.Equal(t, []string{want}, findings(results))
		assert.True(t, results[0].Affected)
		assert.Equal(t, []string{want}, findings(u.check(1, manifests+"---\n"+u.yaml(sub))), "with the unchanged Subscription in the set")
		u.run(2, manifests, "check", "-f", "-", "--require-subscriptions")
	}
	assert.Equal(t, []string{"good: CatalogNotFound=Broken"}, findings(u.check(1, "", "--prune-selector", "app="+u.namespace)))
	assert.Contains(t, withoutCluster(t).run(0, u.yaml(second), "check", "-f", "-", "-n", u.namespace).stdout, "were not checked")

	// A fault that is there already fails no change, so that none can block the repair.
	require.NoError(t, u.Client.Create(t.Context(), second))
	sound := imageCatalog(u.namespace, "own", u.catalogImage(u.site.Public, u.content, fixture.CSVMetadata))
	assert.Equal(t, []string{"good: OperatorGroupAmbiguous=Broken"}, findings(u.check(0, u.yaml(sound))))
}

func TestWideAudit(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	sub := u.subscription("good")
	sub.Spec.Channel, sub.Spec.InstallPlanApproval = "fast", operators.ApprovalManual
	u.install(sub)
	plan := testbed.InstallPlan(u.namespace, operators.ApprovalManual, "good.v1.1.0")
	require.NoError(t, u.Client.Create(t.Context(), plan))
	require.NoError(t, u.UpdateStatus(t.Context(), plan, func() {
		plan.Status = operators.InstallPlanStatus{Phase: operators.InstallPlanPhaseRequiresApproval, CatalogSources: []string{}}
	}))
	require.NoError(t, u.UpdateStatus(t.Context(), sub, func() {
		sub.Status.CurrentCSV, sub.Status.InstallPlanRef = "good.v1.1.0", &corev1.ObjectReference{Name: plan.Name}
	}))
	assert.Regexp(t, `CHANNEL +VERSION +NEXT +APPROVAL +PENDING PLAN\n.* fast +1\.0\.0 +1\.1\.0 +Manual +`+plan.Name+` \(RequiresApproval\)\n`, u.run(0, "", "audit", "-o", "wide").stdout)
	assert.NotContains(t, u.run(0, "", "audit").stdout, "CHANNEL")
}

func TestOnlyAGapThatCouldHideAFaultExcusesIt(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	server, err := testbed.Serve(u.publish(fixture.Package{Name: u.namespace}), fixture.CSVMetadata)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	require.NoError(t, u.CreateReadyCatalog(t.Context(), testbed.CatalogSource(u.namespace, "own", server.Addr)))
	sub := testbed.Subscription(u.namespace, u.namespace, u.namespace, "own")
	// An image that cannot be known leaves a CheckIncomplete, which has nothing to do with the package.
	sub.Spec.Config = &operators.SubscriptionConfig{Env: []corev1.EnvVar{{Name: "RELATED_IMAGE_PROXY", Value: "$(ELSEWHERE)"}}}
	require.NoError(t, u.Client.Create(t.Context(), sub))
	require.Equal(t, []string{u.namespace + ": CheckIncomplete=Unverified"}, findings(u.results(u.run(0, "", "audit", "-o", "json"))))

	withoutIt := u.yaml(imageCatalog(u.namespace, "own", u.catalogImage(u.site.Public, u.content, fixture.CSVMetadata)))
	dropped := []string{u.namespace + ": PackageNotFound=Broken"}
	assert.Equal(t, dropped, findings(u.check(1, withoutIt)))

	// A catalog that cannot be read may have lacked the package already.
	server.SetDown(true)
	results := u.check(0, withoutIt)
	assert.Equal(t, dropped, findings(results))
	assert.Contains(t, results[0].Waiver, "could not be told")
	u.check(1, withoutIt, "--fail-on", "unverified")
}
