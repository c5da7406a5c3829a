package integration

import (
	"errors"
	"fmt"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/playedolm"
)

var missingOperator = fixture.Bundle{Operator: fixture.Image{Missing: true}}

// upgrading is a namespace whose operator app.v1.0.0 runs, with registries and a catalog of its own.
type upgrading struct {
	*space
	site    *testbed.Site
	catalog catalog
	app     *operators.Subscription
}

func (b *bed) upgrading(t *testing.T, mode v1alpha1.Mode, first fixture.Bundle) *upgrading {
	u := &upgrading{space: b.space(t, mode)}
	u.site = u.ownSite()
	app := fixture.Package{Name: "app", Bundles: []fixture.Bundle{first}}
	u.catalog = u.serveFrom(u.site, app)
	content, err := u.site.Build(app)
	require.NoError(t, err)
	u.app = u.seed(u.catalog.sub("app"))
	u.finishInstall(u.app, content)
	u.awaitVerdict("app", "pass", "")
	return u
}

// publish restarts the catalog's server with new content, which changes no object in the cluster.
func (u *upgrading) publish(bundles []fixture.Bundle, others ...fixture.Package) {
	require.NoError(u.t, u.catalog.Replace(u.files(u.site, append(others, fixture.Package{Name: "app", Bundles: bundles})...)))
}

// plan tries what OLM does to begin an automatic upgrade.
func (u *upgrading) plan(csvs ...string) testbed.Response {
	return u.as(playedolm.User).actor.Create(u.ctx, testbed.InstallPlan(u.name, operators.ApprovalAutomatic, csvs...), client.DryRunAll)
}

func (u *upgrading) awaitHeld(csv string) {
	u.t.Helper()
	eventually(u.t, func() error {
		if annotations := u.stored("app").Annotations; annotations[v1alpha1.HeldAnnotation] != csv {
			return fmt.Errorf("the annotations are %v, want %q held", annotations, csv)
		}
		return nil
	})
}

// heldWebhook is the one that fails closed.
const heldWebhook = `"held-upgrades.subgate.io"`

// awaitRefusal waits until a plan is refused with that text. The API server learns of a hold a moment after it is stored.
func (u *upgrading) awaitRefusal(text string, csvs ...string) (response testbed.Response) {
	u.t.Helper()
	eventually(u.t, func() error {
		response = u.plan(csvs...)
		return mentions(response.Text(), text)
	})
	return response
}

func alsoEnforce(spec *v1alpha1.GatePolicySpec) {
	spec.AlsoEnforce = []v1alpha1.EnforcedKind{v1alpha1.InstallPlans, v1alpha1.CatalogSources, v1alpha1.OperatorGroups}
}

func TestWithHoldsTurnedOffABrokenUpgradeIsOnlyReported(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.AlsoEnforce = []v1alpha1.EnforcedKind{} })
	u := b.upgrading(t, v1alpha1.ModeStrict, fixture.Bundle{})
	u.publish([]fixture.Bundle{{}, missingOperator})
	annotations := u.awaitVerdict("app", "broken", "ImageNotFound").Annotations
	assert.Equal(t, "app.v1.1.0", annotations[v1alpha1.BundleAnnotation])
	assert.NotContains(t, annotations, v1alpha1.HeldAnnotation)
	u.awaitEvent("app", corev1.EventTypeWarning, "ImageNotFound")
	assert.Positive(t, u.metric(t, "subgate_broken_upgrades", "held=false"))
	require.NoError(t, u.plan("app.v1.1.0").Err)
}

func TestByDefaultOnlyUpgradesAreEnforcedBesideSubscriptions(t *testing.T) {
	t.Parallel()
	u := shared(t).upgrading(t, v1alpha1.ModeStrict, fixture.Bundle{})
	u.publish([]fixture.Bundle{{}, missingOperator})
	requireDenied(t, u.plan("app.v1.1.0"), "ImageNotFound")
	u.awaitHeld("app.v1.1.0")

	requireWarned(t, u.actor.Create(u.ctx, testbed.OperatorGroup(u.name, "second"), client.DryRunAll), "OperatorGroupAmbiguous")
	typo := testbed.CatalogSource(u.name, "typo", "")
	typo.Spec.Image = u.site.Public + "/absent:v1"
	requireWarned(t, u.actor.Create(u.ctx, typo, client.DryRunAll), "CatalogUnhealthy")
}

func TestWhatIsNeverHeld(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, alsoEnforce)
	u := b.upgrading(t, v1alpha1.ModeStrict, fixture.Bundle{})
	u.publish([]fixture.Bundle{
		{}, missingOperator, {Operator: fixture.Image{Registry: fixture.Unreachable}}, {NativeAPIs: []fixture.API{"Route.route.openshift.io"}}, {},
	}, commonPackage("broken"))
	u.seed(u.catalog.sub("broken"))
	requireDenied(t, u.plan("app.v1.1.0"), "ImageNotFound")
	for what, csvs := range map[string][]string{
		"an image that cannot be checked": {"app.v1.2.0"}, "something that may yet come": {"app.v1.3.0"}, "a bundle that the gate cannot find": {"app.v9.0.0"},
		"a broken first install": {"broken.v1.0.0"}, "that beside a sound upgrade": {"broken.v1.0.0", "app.v1.4.0"},
	} {
		assert.NoError(t, u.plan(csvs...).Err, what)
	}
	assert.NoError(t, u.actor.Create(u.ctx, testbed.InstallPlan(u.name, operators.ApprovalManual, "app.v1.1.0"), client.DryRunAll).Err)

	require.NoError(t, u.patch(u.app, `{"metadata": {"annotations": {"subgate.io/bypass": "tonight"}}}`).Err)
	assert.NoError(t, u.plan("app.v1.1.0").Err)
	u.awaitHeld("")
}

func TestAHoldOutlastsTheGateTheRegistryAndTheCatalog(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{FailClosed: true, Patient: true, Args: []string{"--leader-elect=false"}})
	b.usePolicy(t, alsoEnforce)
	u := b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
	u.install(u.sub("other"))
	// Its operand stays unverified throughout, which must neither release the hold nor prolong it.
	next := fixture.Bundle{Operator: fixture.Image{Missing: true}, Operands: []fixture.Image{{Registry: fixture.Unreachable}}}
	u.publish([]fixture.Bundle{{}, next})
	u.awaitHeld("app.v1.1.0")
	u.awaitEvent("app", corev1.EventTypeWarning, "UpgradeHeld", "app.v1.1.0")
	b.awaitMetric(t, 1, "subgate_broken_upgrades", "held=true")
	assert.Contains(t, u.awaitVerdict("other", "advisory", "UpgradeHeld").Annotations[v1alpha1.MessageAnnotation], "app/operator:v1.1.0")
	first := u.awaitRefusal(heldWebhook, "app.v1.1.0")
	requireDenied(t, first, "ImageNotFound")

	require.NoError(t, b.gate.Terminate(t.Context()))
	u.site.Registry.SetDown(true)
	require.NoError(t, errors.Join(b.gate.Start(), b.gate.WaitReady(t.Context())))
	assert.EqualError(t, u.plan("app.v1.1.0").Err, first.Err.Error())
	u.catalog.SetDown(true)
	assert.EqualError(t, u.plan("app.v1.1.0").Err, first.Err.Error())
	b.awaitMetric(t, 1, "subgate_broken_upgrades", "held=true")

	u.site.Registry.SetDown(false)
	u.catalog.SetDown(false)
	next.Operator.Missing = false
	u.files(u.site, fixture.Package{Name: "app", Bundles: []fixture.Bundle{{}, next}})
	u.awaitHeld("")
	require.NoError(t, u.plan("app.v1.1.0").Err)
	u.awaitVerdict("app", "unverified", "RegistryUnreachable")
	u.awaitVerdict("other", "pass", "")
	var proofs corev1.ConfigMapList
	require.NoError(t, b.Client.List(t.Context(), &proofs, client.InNamespace(testbed.GateNamespace)))
	assert.Empty(t, proofs.Items)
}

func TestAHoldStandsWhileOnlyAnotherCatalogWithThatReleaseAnswers(t *testing.T) {
	t.Parallel()
	u := shared(t).upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
	other := u.prepare("other", fixture.Package{Name: "app", Bundles: []fixture.Bundle{{}, {}}})
	require.NoError(t, u.CreateReadyCatalog(u.ctx, other.source))
	u.publish([]fixture.Bundle{{}, missingOperator})
	u.awaitRefusal(heldWebhook, "app.v1.1.0")

	u.catalog.SetDown(true)
	requireDenied(t, u.plan("app.v1.1.0"), "ImageNotFound")
}

func TestAHoldStandsWhileNoReplicaAnswers(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{Args: []string{"--leader-elect=false"}})
	u, elsewhere := b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{}), b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
	u.publish([]fixture.Bundle{{}, missingOperator})
	u.awaitRefusal(heldWebhook, "app.v1.1.0")

	b.gate.Kill()
	// The first request may still meet a connection to the gate.
	first := u.awaitRefusal("connection refused", "app.v1.1.0")
	assert.EqualError(t, u.plan("app.v1.1.0").Err, first.Err.Error(), "OLM loops on a message that changes")
	assert.ErrorContains(t, u.plan("other.v2", "app.v1.1.0").Err, heldWebhook)
	assert.ErrorContains(t, u.plan("a.v2", "b.v2", "app.v1.1.0").Err, heldWebhook)
	assert.NoError(t, u.plan("app.v1.2.0").Err, "a later release")
	assert.NoError(t, elsewhere.plan("app.v1.1.0").Err, "another namespace")
	assert.NoError(t, elsewhere.plan("a.v2", "b.v2", "app.v1.1.0").Err)
	assert.NoError(t, u.actor.Create(u.ctx, testbed.InstallPlan(u.name, operators.ApprovalManual, "app.v1.1.0"), client.DryRunAll).Err)

	require.NoError(t, b.Client.Create(u.ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "permissive"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: "system:serviceaccounts"}},
	}))
	eventually(t, func() error {
		return b.Kubectl(u.ctx, "", "auth", "can-i", "delete", "nodes", "--as", "system:serviceaccount:default:anyone").Err
	})
	assert.NoError(t, elsewhere.plan("app.v1.1.0").Err, "an authorizer that allows everything holds nothing")
	require.NoError(t, b.Client.Delete(u.ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "permissive"}}))
	u.awaitRefusal(heldWebhook, "app.v1.1.0")

	require.NoError(t, b.Client.Delete(u.ctx, &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "subgate"}}))
	eventually(t, func() error { return u.plan("app.v1.1.0").Err })
}

func TestAHoldEndsWithItsOwnCause(t *testing.T) {
	t.Parallel()
	u := shared(t).upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
	next := fixture.Bundle{Image: fixture.Image{Missing: true}, Operator: fixture.Image{Registry: fixture.Private}}
	u.publish([]fixture.Bundle{{}, next})
	u.awaitHeld("app.v1.1.0")

	next.Image.Missing = false
	u.files(u.site, fixture.Package{Name: "app", Bundles: []fixture.Bundle{{}, next}})
	require.NoError(t, u.plan("app.v1.1.0").Err)
	u.awaitHeld("")
	u.awaitVerdict("app", "unverified", "ImageUnauthorized")
}

func TestAForgedVerdictHoldsNothing(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, alsoEnforce)
	u := b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
	require.NoError(t, u.patch(u.app, `{"metadata": {"annotations": {"subgate.io/held": "app.v1.1.0", "subgate.io/verdict": "broken"}}}`).Err)
	assert.NotContains(t, u.app.Annotations, v1alpha1.HeldAnnotation)
	assert.NoError(t, u.plan("app.v1.1.0").Err)
}

func TestAWaitingPlanIsJudgedByTheImageThatItNames(t *testing.T) {
	t.Parallel()
	b := shared(t)
	u := b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
	u.files(u.site, fixture.Package{Name: "app", Bundles: []fixture.Bundle{{}, missingOperator}})
	plan := testbed.InstallPlan(u.name, operators.ApprovalManual, "app.v1.1.0")
	require.NoError(t, b.Client.Create(u.ctx, plan))
	require.NoError(t, b.UpdateStatus(u.ctx, u.app, func() { u.app.Status.CurrentCSV = "app.v1.1.0" }))
	// The catalog has withdrawn that release since.
	require.NoError(t, b.UpdateStatus(u.ctx, plan, func() {
		plan.Status = operators.InstallPlanStatus{Phase: operators.InstallPlanPhaseRequiresApproval, CatalogSources: []string{}, BundleLookups: []operators.BundleLookup{{
			Identifier: "app.v1.1.0", Path: u.site.Public + "/app/bundle:v1.1.0", CatalogSourceRef: &corev1.ObjectReference{Namespace: u.name, Name: "own"},
		}}}
	}))
	eventually(t, func() error {
		return errors.Join(b.Client.Get(u.ctx, client.ObjectKeyFromObject(plan), plan), mentions(plan.Annotations[v1alpha1.MessageAnnotation], "app/operator:v1.1.0"))
	})
	approve := func(merge string) testbed.Response { return u.patch(plan.DeepCopy(), merge) }
	requireDenied(t, approve(`{"spec": {"approved": true}}`), "ImageNotFound")
	requireWarned(t, approve(`{"spec": {"approved": true}, "metadata": {"annotations": {"subgate.io/bypass": "tonight"}}}`), "ImageNotFound")
}

func TestOnlyAChangeThatBreaksSomethingIsDenied(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, alsoEnforce)
	empty := b.space(t, v1alpha1.ModeEnforce)
	requireWarned(t, empty.actor.Create(empty.ctx, testbed.OperatorGroup(empty.name, "second")), "OperatorGroupAmbiguous")

	u := b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{InstallModes: []operators.InstallModeType{operators.InstallModeTypeOwnNamespace}})
	group := testbed.OperatorGroup(u.name, "group")
	requireDenied(t, u.actor.Create(u.ctx, testbed.OperatorGroup(u.name, "second")), "OperatorGroupAmbiguous")
	requireWarned(t, u.as(fluxUser).actor.Create(u.ctx, testbed.OperatorGroup(u.name, "renamed")), "OperatorGroupAmbiguous")
	requireWarned(t, u.patch(group, `{"spec": {"upgradeStrategy": "TechPreviewUnsafeFailForward"}}`), "OperatorGroupAmbiguous")
	assert.Empty(t, u.remove(testbed.OperatorGroup(u.name, "renamed")).Text())
	requireDenied(t, u.patch(group, `{"spec": {"targetNamespaces": null}}`), "InstallModeUnsupported")

	typo := fmt.Sprintf(`{"spec": {"address": null, "image": "%s/absent:v1"}}`, u.site.Public)
	response := u.patch(u.catalog.source, typo)
	requireDenied(t, response, "CatalogUnhealthy")
	assert.Contains(t, response.Text(), u.name+"/app")
	requireWarned(t, u.patch(u.catalog.source, `{"spec": {"address": "127.0.0.1:1"}}`), "CatalogUnreachable")

	requireWarned(t, u.remove(u.catalog.source), "CatalogNotFound")
	u.awaitVerdict("app", "waiting", "CatalogNotFound")
	response = u.remove(group)
	requireWarned(t, response, "OperatorGroupMissing")
	assert.Contains(t, response.Text(), "app.v1.0.0")
}

func TestAnOperatorAtRestCostsNothing(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{Args: []string{"--leader-elect=false"}})
	u := b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
	u.publish([]fixture.Bundle{{}, {}})
	eventually(t, func() error { return mentions(u.stored("app").Annotations[v1alpha1.BundleAnnotation], "app.v1.1.0") })
	judgements := func() float64 { return b.metric(t, "controller_runtime_reconcile_total") }
	// Its own write brings one more look.
	time.Sleep(5 * time.Second)
	before, asked := judgements(), len(u.site.Registry.Requests())
	require.Positive(t, before)
	require.NoError(t, u.patch(u.app, `{"metadata": {"labels": {"team": "a"}}}`).Err)
	time.Sleep(25 * time.Second)
	assert.Equal(t, before, judgements())
	assert.Len(t, u.site.Registry.Requests(), asked)
}
