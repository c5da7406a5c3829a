package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

const typo = `# A comment.
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata:
  name: good
spec:
  name: good
  channel: stabel
  source: common
  sourceNamespace: olm
`

func TestTextGivesFileAndLine(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	u.write("app/good.yaml", typo)
	u.write("app/README.md", "Not a manifest.")
	out := u.run(1, "", "check", "-f", "app")
	assert.Contains(t, out.stdout, "app/good.yaml:2: "+u.namespace+"/good: broken\n")
	assert.Contains(t, out.stdout, `ChannelNotFound [Broken]: package "good" has no channel "stabel"`)
	assert.Contains(t, out.stdout, "app/good.yaml:8\n")
	assert.Contains(t, out.stdout, `did you mean "stable"?`)
	assert.NotContains(t, out.stdout, "\x1b")
	assert.Empty(t, out.stderr)

	u.write("app/kustomization.yaml", "resources: [good.yaml]\npatches:\n- target: {kind: Subscription}\n  patch: '- {op: replace, path: /spec/channel, value: fast}'\n")
	assert.Equal(t, "app/good.yaml:2: "+u.namespace+"/good in app: pass (good.v1.1.0)\n\n1 Subscription: 1 pass. Passed.\n", u.run(0, "", "check", "-k", "app").stdout)
}

func TestFailOn(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	levels := []string{"never", "broken", "waiting", "unverified", "advisory"}
	for worst, pkg := range levels[1:] {
		manifest := u.yaml(u.subscription(pkg))
		assert.Equal(t, pkg, u.check(1, manifest, "--fail-on", pkg)[0].Verdict)
		assert.Equal(t, pkg, u.check(0, manifest, "--fail-on", levels[worst])[0].Verdict)
	}
	out := u.run(0, u.yaml(u.subscription("unverified")), "check", "-f", "-")
	assert.Contains(t, out.stdout, "ImageUnauthorized [Unverified]")
	assert.Contains(t, out.stdout, "1 could not be verified")
	assert.NotContains(t, out.stdout, "Passed")
}

func TestTheSetOverlaysTheCluster(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	fresh := u.namespace + "-new"
	sub := testbed.Subscription(fresh, "novel", fresh, "own")
	group := testbed.OperatorGroup(fresh, "group", fresh)
	content := u.publish(fixture.Package{Name: "novel"})
	catalog := imageCatalog(fresh, "own", u.catalogImage(u.site.Public, content, fixture.CSVMetadata))

	assert.ElementsMatch(t, []string{"novel: CatalogNotFound=Broken", "novel: OperatorGroupMissing=Broken"}, findings(u.check(1, u.yaml(sub))))
	results := u.check(0, u.yaml(sub, group, catalog))
	assert.Empty(t, findings(results))
	assert.Equal(t, "novel.v1.0.0", results[0].Bundle)

	catalog.Spec.Image = u.catalogImage(u.site.Private, content, fixture.CSVMetadata)
	catalog.Spec.Secrets = []string{"pull"}
	assert.Equal(t, []string{"novel: CatalogUnreachable=Unverified"}, findings(u.check(0, u.yaml(sub, group, catalog))))
	config, err := u.site.DockerConfig(fixture.Password)
	require.NoError(t, err)
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: fresh, Name: "pull"},
		Type:       corev1.SecretTypeDockerConfigJson, StringData: map[string]string{corev1.DockerConfigJsonKey: string(config)},
	}
	assert.Empty(t, findings(u.check(0, u.yaml(sub, group, catalog, secret))))

	catalog.Spec.Image = u.site.Public + "/catalogs/catalog:absent"
	assert.Equal(t, []string{"novel: CatalogUnhealthy=Broken"}, findings(u.check(1, u.yaml(sub, group, catalog))))
}

func TestAnImageThatOLMWillOverwriteProvesNothing(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	catalog := imageCatalog(u.namespace, "own", u.site.Public+"/index:placeholder")
	catalog.Annotations = map[string]string{"olm.catalogImageTemplate": u.site.Public + "/index:v{kube_major_version}.{kube_minor_version}"}
	manifests := u.yaml(catalog, testbed.Subscription(u.namespace, "novel", u.namespace, "own"))
	assert.Equal(t, []string{"novel: CatalogUnreachable=Unverified"}, findings(u.check(0, manifests)))
}

func TestANewCatalogIsAskedAtItsAddress(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	manifests := u.yaml(testbed.CatalogSource(u.namespace, "own", u.server.Addr), testbed.Subscription(u.namespace, "good", u.namespace, "own"))
	for _, access := range []string{"direct", "port-forward"} {
		assert.Equal(t, "pass", u.check(0, manifests, "--catalog-access", access)[0].Verdict, access)
	}
}

func TestConflictsWithinTheSet(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	widget := []fixture.Bundle{{Provides: []fixture.API{"Widget.example.test"}}}
	content := u.publish(fixture.Package{Name: "left", Bundles: widget}, fixture.Package{Name: "right", Bundles: widget})
	u.write("catalog/index.json", string(u.catalogJSON(content, fixture.CSVMetadata)))
	check := func(code int, rightNamespace string, rightTargets ...string) []string {
		return findings(u.check(code, u.yaml(
			testbed.OperatorGroup("a", "group", "a"), testbed.Subscription("a", "left", "olm", common),
			testbed.OperatorGroup(rightNamespace, "group", rightTargets...), testbed.Subscription(rightNamespace, "right", "olm", common),
		), "--catalog", "common=catalog", "--skip-images"))
	}
	assert.Empty(t, check(0, "b", "b"))
	assert.Equal(t, []string{"right: APIConflict=Broken"}, check(1, "b"))
	assert.Equal(t, []string{"left: APIConflict=Broken", "right: APIConflict=Broken"}, check(1, "a", "a"))
}

func TestCatalogImageBumpAndNewChannelInOneCommit(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	catalog := testbed.CatalogSource(u.namespace, "own", u.server.Addr)
	require.NoError(t, u.CreateReadyCatalog(t.Context(), catalog.DeepCopy()))
	sub := testbed.Subscription(u.namespace, "other", u.namespace, "own")
	sub.Spec.Channel = "next"
	assert.Equal(t, []string{"other: ChannelNotFound=Broken"}, findings(u.check(1, u.yaml(catalog, sub))))

	next := u.publish(fixture.Package{Name: "other", Bundles: []fixture.Bundle{{Version: "2.0.0", Channels: []string{"next"}}}})
	bumped := imageCatalog(u.namespace, "own", u.catalogImage(u.site.Public, next, fixture.CSVMetadata))
	assert.Equal(t, "other.v2.0.0", u.check(0, u.yaml(bumped, sub))[0].Bundle)
}

func TestACheckDoesNotBlockItsOwnRepair(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	ctx := t.Context()
	installed := u.subscription("other")
	u.install(installed.DeepCopy())
	stuck := u.subscription("absent")
	stuck.Labels = map[string]string{"app": u.namespace}
	require.NoError(t, u.Client.Create(ctx, stuck.DeepCopy()))

	results := u.check(0, u.yaml(installed))
	assert.Equal(t, []string{"other: NamespaceBlocked=Broken"}, findings(results))
	assert.Contains(t, results[0].Waiver, "installed")

	csv := &operators.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Namespace: u.namespace, Name: "other.v1.0.0"}}
	setHistory := func(phases ...operators.ClusterServiceVersionPhase) {
		require.NoError(t, u.UpdateStatus(ctx, csv, func() {
			csv.Status.Conditions = nil
			for _, csv.Status.Phase = range phases {
				csv.Status.Conditions = append(csv.Status.Conditions, operators.ClusterServiceVersionCondition{Phase: csv.Status.Phase})
			}
		}))
	}
	setHistory(operators.CSVPhaseInstalling, operators.CSVPhaseFailed)
	assert.True(t, u.check(1, u.yaml(installed))[0].Failed, "it has never been installed")
	setHistory(operators.CSVPhaseSucceeded, operators.CSVPhaseFailed)
	assert.NotEmpty(t, u.check(0, u.yaml(installed))[0].Waiver, "it is only down")
	setHistory(operators.CSVPhaseSucceeded)

	wanted := u.yaml(installed, u.subscription("good"))
	assert.Contains(t, findings(u.check(1, wanted)), "good: NamespaceBlocked=Broken")
	assert.Empty(t, findings(u.check(0, wanted, "--prune-selector", "app="+u.namespace)))
	assert.Contains(t, findings(u.check(1, u.yaml(stuck), "--prune-selector", "app="+u.namespace)), "absent: PackageNotFound=Broken")
	stuck.Spec.Package = "good"
	assert.Empty(t, findings(u.check(0, u.yaml(installed, stuck))))

	installed.Spec.Channel = "stabel"
	assert.Contains(t, findings(u.check(1, u.yaml(installed, stuck))), "other: ChannelNotFound=Broken")
}

func TestADeadCatalogIsPrunedOrRepaired(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	dead := imageCatalog(u.namespace, "dead", u.site.Public+"/catalogs/catalog:gone")
	dead.Labels = map[string]string{"app": u.namespace}
	live := dead.DeepCopy()
	require.NoError(t, u.Client.Create(t.Context(), live))
	_, err := u.CreateCatalogPod(t.Context(), live, &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"})
	require.NoError(t, err)
	require.NoError(t, u.UpdateStatus(t.Context(), live, func() {
		live.Status.GRPCConnectionState = &operators.GRPCConnectionState{LastObservedState: testbed.TransientFailure, LastConnectTime: metav1.NewTime(time.Now())}
	}))

	sub := u.subscription("good")
	assert.Equal(t, []string{"good: OtherCatalogUnhealthy=Broken"}, findings(u.check(1, u.yaml(sub, dead))))
	assert.Empty(t, findings(u.check(0, u.yaml(sub), "--prune-selector", "app="+u.namespace)))
	dead.Spec.Image = u.catalogImage(u.site.Public, u.publish(fixture.Package{Name: "mended"}), fixture.CSVMetadata)
	assert.Empty(t, findings(u.check(0, u.yaml(sub, dead))))
}

func TestGatePolicyIsHonoured(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	broken := u.subscription("broken")
	action := func(code string, action v1alpha1.Action) *v1alpha1.GatePolicy {
		return u.policy(func(spec *v1alpha1.GatePolicySpec) { spec.Actions = map[string]v1alpha1.Action{code: action} })
	}
	assert.Empty(t, findings(u.check(0, u.yaml(broken, action("ImageNotFound", v1alpha1.ActionIgnore)))))
	assert.Equal(t, "broken", u.check(0, u.yaml(broken, action("ImageNotFound", v1alpha1.ActionWarn)))[0].Verdict)
	assert.Equal(t, "advisory", u.check(1, u.yaml(u.subscription("advisory"), action("Deprecated", v1alpha1.ActionDeny)))[0].Verdict)
	assert.Contains(t, u.run(2, u.yaml(broken, action("Nonsense", v1alpha1.ActionDeny)), "check", "-f", "-").stderr, `"Nonsense" is not a finding code`)

	exempting := u.policy(func(spec *v1alpha1.GatePolicySpec) { spec.Exemptions.Packages = []string{"bro*"} })
	assert.Equal(t, "exempt", u.check(0, u.yaml(broken, exempting))[0].Verdict)
	off := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: u.namespace, Labels: map[string]string{v1alpha1.ModeLabel: "off"}}}
	assert.Contains(t, u.check(0, u.yaml(broken, off))[0].Waiver, "off")

	broken.Annotations = map[string]string{v1alpha1.BypassAnnotation: "the nodes have it"}
	assert.Contains(t, u.check(0, u.yaml(broken))[0].Waiver, "the nodes have it")
	assert.True(t, u.check(1, u.yaml(broken, u.policy(func(spec *v1alpha1.GatePolicySpec) { spec.ForbidBypass = true })))[0].Failed)
}

func TestOperatorPolicy(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	const policy = `apiVersion: policy.open-cluster-management.io/v1beta1
kind: OperatorPolicy
metadata: {name: good}
spec:
  complianceType: musthave
  upgradeApproval: None
  subscription: {name: good, namespace: %s, channel: "%s"}
`
	for _, namespace := range []string{u.namespace, u.namespace + "-without-group"} {
		results := u.check(0, fmt.Sprintf(policy, namespace, "fast"))
		assert.Empty(t, findings(results))
		assert.Equal(t, "olm/common", results[0].Catalog)
	}
	assert.Equal(t, []string{"good: ChannelNotFound=Broken"}, findings(u.check(1, fmt.Sprintf(policy, u.namespace, "slow"))))
	assert.Equal(t, []string{"good: CheckIncomplete=Unverified"}, findings(u.check(0, fmt.Sprintf(policy, u.namespace, "{{hub .Channel hub}}"))))

	u.install(u.subscription("good"))
	assert.Equal(t, "stable", u.check(0, fmt.Sprintf(policy, u.namespace, ""))[0].Channel, "the controller keeps what the policy leaves open")
}

func TestTooFewRightsIsUnverified(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	ctx := t.Context()
	named := metav1.ObjectMeta{Namespace: u.namespace, Name: "tenant"}
	require.NoError(t, u.Client.Create(ctx, &corev1.ServiceAccount{ObjectMeta: named}))
	kubeconfig := filepath.Join(u.dir, "tenant")
	require.NoError(t, u.WriteAccountKubeconfig(ctx, kubeconfig, u.namespace, "tenant", ""))
	manifest := u.yaml(u.subscription("broken"))
	assert.Contains(t, u.run(2, manifest, "check", "-f", "-", "--kubeconfig", kubeconfig).stderr, "forbidden")

	require.NoError(t, u.Client.Create(ctx, &rbacv1.Role{ObjectMeta: named, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list"}}}}))
	require.NoError(t, u.Client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "tenant"},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "tenant", Namespace: u.namespace}},
	}))
	var out output
	require.NoError(t, testbed.Poll(ctx, func() error {
		out = u.exec(u.command(u.binary, "check", "-f", "-", "--kubeconfig", kubeconfig), manifest)
		if out.code == 2 {
			return fmt.Errorf("%s", out)
		}
		return nil
	}))
	assert.Equal(t, 0, out.code, "%s", out)
	assert.Contains(t, out.stdout, "could not be verified")
	assert.Contains(t, out.stdout, "the GatePolicy may not be read")
	assert.NotContains(t, strings.ToLower(out.stdout), "pass")
}
