package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

var startV1 = sync.OnceValues(func() (*testbed.OLMv1, error) {
	v1, err := shared.InstallOLMv1(context.Background())
	if err != nil {
		return nil, err
	}
	return v1, v1.Serve(context.Background(), common, shared.content)
})

// direct is needed for the played catalogd, which has no pod to forward to.
const direct = "--catalog-access=direct"

// withV1 returns an administrator of a cluster that has OLM v1 too.
func withV1(t *testing.T) (*user, *testbed.OLMv1) {
	t.Helper()
	u := withCluster(t)
	u.env = append(u.env, u.DNSEnv())
	v1, err := startV1()
	require.NoError(t, err)
	return u, v1
}

// extension is named like its package, so it is not for storing.
func (u *user) extension(pkg string, channels ...string) *extensions.ClusterExtension {
	e := testbed.Extension(u.namespace, pkg, common, channels...)
	e.Name = pkg
	return e
}

// v1Run is the JSON with the keys that OLM v1 has added.
type v1Run struct {
	report.Run
	Summary    struct{ Total, Failed int }
	Extensions []report.Result `json:"clusterExtensions"`
}

func (u *user) v1Run(code int, stdin string, args ...string) (run v1Run) {
	u.t.Helper()
	out := u.run(code, stdin, append(args, "-o", "json")...)
	require.NoError(u.t, json.Unmarshal([]byte(out.stdout), &run), "%s", out)
	return run
}

func (u *user) checkExtensions(code int, manifests string, args ...string) []report.Result {
	u.t.Helper()
	return u.v1Run(code, manifests, append([]string{"check", "-f", "-"}, args...)...).Extensions
}

func extensionOf(channel string) string {
	return `apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata: {name: good}
spec:
  namespace: team
  serviceAccount: {name: installer}
  source:
    sourceType: Catalog
    catalog:
      packageName: good
      channels: [` + channel + "]\n"
}

func TestExtensionsNeedNoCluster(t *testing.T) {
	t.Parallel()
	u, catalog := withCatalogFolder(t)
	policy := "---\n" + u.yaml(u.policy(nil))
	results := u.checkExtensions(1, extensionOf("stabel"), catalog)
	require.Equal(t, []string{"good: ChannelNotFound=Broken"}, findings(results))
	assert.Equal(t, 11, results[0].Findings[0].Line)
	assert.Contains(t, results[0].Findings[0].Fix, `"stable"`)

	// With no channel OLM v1 takes the highest of all, and it ignores nativeAPIs.
	results = u.checkExtensions(1, u.yaml(u.extension("good"), u.extension("waiting"), u.extension("broken"))+policy, catalog)
	require.Equal(t, []string{"broken: ImageNotFound=Broken"}, findings(results))
	assert.Equal(t, "good.v1.1.0", results[0].Bundle)

	_, skipped, _ := strings.Cut(u.run(0, extensionOf("stable")+policy, "check", "-f", "-", catalog).stdout, "Not checked:")
	for _, check := range []string{"installer account", "another installer owns", "Passed the checks that could be made."} {
		assert.Contains(t, skipped, check)
	}
}

func TestAFaultyExtensionManifestIsNotJudged(t *testing.T) {
	t.Parallel()
	u, catalog := withCatalogFolder(t)
	manifests := extensionOf("stable") + "---\n" + u.yaml(testbed.ClusterCatalog(common, u.site.Public+"/catalog:v1"))
	const pkg = "packageName: good"
	for _, c := range []struct{ old, typed, want string }{
		{"channels", "channel", `did you mean "channels"?`},
		{"[stable]", "stable", "channels must be a list"},
		{"[stable]", "[4.10]", `write "4.10"`},
		{pkg, "", "has no spec.source.catalog.packageName"},
		{"ClusterExtension", "ClusterExtention", `did you mean "ClusterExtension"?`},
		{"ClusterExtension", "ＣｌｕｓｔｅｒＥｘｔｅｎｓｉｏｎ", "only ASCII letters"},
		{"kind: ClusterExtension", "", "has no kind"},
		{"namespace: team", "namespace: Team_A", `:5: spec.namespace "Team_A" is not a valid name`},
		{"sourceType: Catalog", "sourceType: catalog", `:8: spec.source.sourceType must be Catalog, not "catalog"`},
		{pkg, pkg + "\n      upgradeConstraintPolicy: selfCertified", "must be CatalogProvided or SelfCertified"},
		{"type: Image", "type: Image\n  availabilityMode: unavailable", "must be Available or Unavailable"},
		{pkg, pkg + "\n      selector: {matchLabels: {tier: '${TIER}'}}", "matchLabels.tier holds the unrendered template ${TIER}"},
	} {
		assert.Contains(t, u.run(2, strings.Replace(manifests, c.old, c.typed, 1), "check", "-f", "-", catalog).stderr, c.want)
	}
}

func TestAClusterCatalogManifestGivesItsImage(t *testing.T) {
	t.Parallel()
	u, _ := withCatalogFolder(t)
	// It takes a --catalog to do without a cluster. One with a namespace is OLM v0's.
	check := func(code int, manifests string, args ...string) []report.Result {
		return u.checkExtensions(code, manifests, append(args, "--catalog=olm/unused=catalog")...)
	}
	image := u.catalogImage(u.site.Public, u.content, fixture.CSVMetadata)
	beside := u.yaml(testbed.ClusterCatalog(common, image), u.policy(nil)) + "---\n"
	assert.Equal(t, "good.v1.0.0", check(0, beside+extensionOf("stable"), "--fail-on", "advisory")[0].Bundle)
	assert.Equal(t, []string{"good: ChannelNotFound=Broken"}, findings(check(1, beside+extensionOf("stabel"))))

	second := testbed.ClusterCatalog("second", image)
	// The cluster may have a third, of a higher priority.
	assert.Equal(t, []string{"good: CatalogAmbiguous=Waiting"}, findings(check(0, beside+extensionOf("stable")+"---\n"+u.yaml(second))))
	second.Spec.Priority = 1
	assert.Equal(t, "second", check(0, beside+extensionOf("stable")+"---\n"+u.yaml(second))[0].Catalog)

	for image, want := range map[string]string{u.site.Public + "/typo:v1": "good: CatalogUnhealthy=Broken", u.site.Unreachable + "/catalog:v1": "good: CatalogUnreachable=Unverified"} {
		manifests := u.yaml(testbed.ClusterCatalog(common, image), u.policy(nil), u.extension("good"))
		assert.Equal(t, []string{want}, findings(check(1, manifests, "--fail-on", "unverified")))
	}
}

func TestJSONKeepsItsMeaningBesideExtensions(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	u.write("r/v0/sub.yaml", subscriptionTo("stable"))
	args := append([]string{"check"}, u.offline("--repo", "r")...)
	assert.NotRegexp(t, `(?i)clusterExtensions|"kind"`, u.run(0, "", append(args, "-o", "json")...).stdout)
	before := u.v1Run(0, "", args...)

	u.files(`
-- r/v1/base/kustomization.yaml --
resources: [extension.yaml]
-- r/v1/base/extension.yaml --
` + strings.Replace(extensionOf("stable"), "packageName", "selector: {matchLabels: {"+extensions.NameLabel+": common}}\n      packageName", 1) + `
-- r/v1/dev/kustomization.yaml --
resources: [../base]
-- r/v1/prod/kustomization.yaml --
resources: [../base]
patches: [{target: {kind: ClusterExtension}, patch: '- {op: replace, path: /spec/source/catalog/channels/0, value: stabel}'}]
`)
	after := u.v1Run(1, "", args...)
	require.Len(t, after.Results, 1)
	assert.Equal(t, before.Results, after.Results)
	assert.Equal(t, map[string]string{"v1/dev": "team/stable pass", "v1/prod": "team/stabel broken"}, verdictsByTarget(report.Run{Results: after.Extensions}))
	assert.Equal(t, &report.Coverage{Judged: 1, JudgedExtensions: 2, Unrendered: []string{}}, after.Coverage)
	// Whoever gates on the summary must not miss a broken extension.
	assert.Equal(t, struct{ Total, Failed int }{3, 1}, after.Summary)
	assert.Contains(t, u.run(1, "", args...).stdout, "Coverage: 1 Subscription and 2 ClusterExtensions judged")
	for format, text := range map[string]string{"junit": "clusterextension/good", "sarif": `"ruleId": "ChannelNotFound"`} {
		assert.Contains(t, u.run(1, "", append(args, "-o", format)...).stdout, text)
	}
}

func TestImagesOfAnExtension(t *testing.T) {
	t.Parallel()
	u, catalog := withCatalogFolder(t)
	manifests := u.yaml(u.extension("broken"), u.policy(nil))
	var list report.Images
	require.NoError(t, json.Unmarshal([]byte(u.run(1, manifests, "images", "-f", "-", catalog, "-o", "json").stdout), &list))
	var rows []string
	for _, image := range list.Images {
		rows = append(rows, string(image.Role)+" "+image.Status)
	}
	assert.ElementsMatch(t, []string{"bundle pullable", "operator pullable", "operator missing", "operand pullable"}, rows)
	assert.Equal(t, u.site.Public+"/broken/proxy:v1.0.0\n", u.run(1, manifests, "images", "-f", "-", catalog, "--missing").stdout)
}

func TestRightsAreWhatCheckAsksFor(t *testing.T) {
	t.Parallel()
	u, _ := withV1(t)
	manifest := u.yaml(u.extension("other"))
	assert.Equal(t, []string{"other: InstallerAccountMissing=Broken"}, findings(u.checkExtensions(1, manifest, direct)))

	rights := u.run(0, manifest, "rights", "-f", "-", direct).stdout
	assert.NotContains(t, rights, `'*'`)
	assert.Empty(t, findings(u.checkExtensions(0, manifest+"---\n"+rights, direct)), "in the same set")
	applied := u.Kubectl(t.Context(), rights, "apply", "-f", "-")
	require.NoError(t, applied.Err, applied.Stderr)
	assert.Empty(t, findings(u.checkExtensions(0, manifest, direct)), "applied")
	revoked := u.Kubectl(t.Context(), "", "delete", "rolebinding", "-n", u.namespace, "other-installer")
	require.NoError(t, revoked.Err, revoked.Stderr)
	assert.Equal(t, []string{"other: InstallerAccountForbidden=Waiting"}, findings(u.checkExtensions(1, manifest, direct, "--fail-on", "waiting")))

	offline, catalog := withCatalogFolder(t)
	assert.Equal(t, rights, offline.run(0, manifest+"---\n"+u.yaml(u.policy(nil)), "rights", "-f", "-", catalog).stdout)
	out := offline.run(2, extensionOf("stabel"), "rights", "-f", "-", catalog)
	assert.Empty(t, out.stdout)
	assert.Contains(t, out.stderr, "stabel")
}

func TestStoredExtensions(t *testing.T) {
	t.Parallel()
	u, v1 := withV1(t)
	ctx := t.Context()
	app := fixture.Package{Name: u.namespace, Bundles: []fixture.Bundle{{}}}
	content := u.publish(app)
	require.NoError(t, v1.Serve(ctx, u.namespace, content))
	require.NoError(t, u.CreateInstaller(ctx, u.namespace))
	e := testbed.Extension(u.namespace, app.Name, u.namespace, "stable")
	name := "clusterextension/" + e.Name
	t.Cleanup(func() { assert.NoError(t, u.Client.Delete(context.Background(), e)) })
	require.NoError(t, u.Client.Create(ctx, e.DeepCopy()))
	assert.Contains(t, u.run(0, "", "upgrades", direct).stdout, e.Name+" has installed nothing yet")
	manifest := u.yaml(e)
	require.NoError(t, v1.MarkInstalled(ctx, e, content.Bundles[0]))
	u.install(u.subscription("good"))

	out := u.run(0, "", "audit", direct).stdout
	assert.Regexp(t, fmt.Sprintf(`%s +%s +%[1]s +yes +pass +allow +-\n`, u.namespace, name), out)
	assert.Regexp(t, u.namespace+` +good +good +yes +pass +allow +-\n`, out)
	assert.NotContains(t, withCluster(t).run(0, "", "audit").stdout, name, "another namespace")
	assert.Empty(t, findings(u.checkExtensions(0, manifest, direct)))
	assert.Contains(t, u.run(2, "", "upgrades", "clusterextension/absent", direct).stderr, `there is no ClusterExtension "absent"`)

	// A change to its catalog is judged by what it does to the extension.
	emptied := u.yaml(testbed.ClusterCatalog(u.namespace, u.catalogImage(u.site.Public, u.content, fixture.CSVMetadata)))
	affected := u.checkExtensions(1, emptied, direct)
	require.Equal(t, []string{e.Name + ": PackageNotFound=Broken"}, findings(affected))
	assert.True(t, affected[0].Affected)

	app.Bundles = append(app.Bundles, fixture.Bundle{Operator: fixture.Image{Missing: true}})
	next := u.publish(app)
	given := "--catalog=" + u.namespace + "=" + filepath.Dir(u.write("next/catalog.json", string(u.catalogJSON(next, fixture.CSVMetadata))))
	row := name + ` +stable +1.0.0 +broken +` + app.Name + `.v1.1.0 +1.1.0\n`
	assert.Regexp(t, name+` +stable +1.0.0 +pass +- +-\n`, u.run(0, "", "upgrades", name, direct).stdout)
	assert.Regexp(t, row, u.run(1, "", "upgrades", name, direct, given).stdout)

	require.NoError(t, v1.Serve(ctx, u.namespace, next))
	assert.Regexp(t, row, u.run(1, "", "upgrades", direct).stdout)
	assert.Regexp(t, name+` .* yes +broken .* ImageNotFound +stable +1.0.0 +1.1.0 `, u.run(1, "", "audit", "-o", "wide", direct).stdout)
	assert.Equal(t, u.site.Public+"/"+app.Name+"/operator:v1.1.0\n", u.run(1, "", "images", name, "--missing", direct).stdout)
	run := u.v1Run(1, "", "audit", direct)
	assert.Empty(t, findings(run.Results))
	assert.Equal(t, []string{e.Name + ": ImageNotFound=Broken"}, findings(run.Extensions))
}
