package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

func alsoEnforce(spec *v1alpha1.GatePolicySpec) {
	spec.AlsoEnforce = []v1alpha1.EnforcedKind{v1alpha1.InstallPlans, v1alpha1.CatalogSources, v1alpha1.OperatorGroups}
}

func TestWithoutTheOptInABrokenUpgradeIsOnlyReported(t *testing.T) {
	t.Parallel()
	u := shared(t).upgrading(t, v1alpha1.ModeStrict, fixture.Bundle{})
	u.publish([]fixture.Bundle{{}, missingOperator})
	annotations := u.awaitVerdict("app", "broken", "ImageNotFound").Annotations
	assert.Equal(t, "app.v1.1.0", annotations[v1alpha1.BundleAnnotation])
	assert.NotContains(t, annotations, v1alpha1.HeldAnnotation)
	u.awaitEvent("app", corev1.EventTypeWarning, "ImageNotFound")
	assert.Positive(t, u.metric(t, "subgate_broken_upgrades", "held=false"))
	require.NoError(t, u.plan("app.v1.1.0").Err)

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
	first := u.plan("app.v1.1.0")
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

func TestAForgedVerdictHoldsNothing(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, alsoEnforce)
	u := b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
	require.NoError(t, u.patch(u.app, `{"metadata": {"annotations": {"subgate.io/held": "app.v1.1.0", "subgate.io/verdict": "broken"}}}`).Err)
	assert.NotContains(t, u.app.Annotations, v1alpha1.HeldAnnotation)
	assert.NoError(t, u.plan("app.v1.1.0").Err)
}

func TestAWaitingPlanIsJudgedByTheImageThatItNames(t *testing.T) {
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
	requireWarned(t, approve(`{"spec": {"approved": true}}`), "ImageNotFound")
	require.NoError(t, approve(`{"spec": {"approved": false}}`).Err)

	b.usePolicy(t, alsoEnforce)
	requireDenied(t, approve(`{"spec": {"approved": true}}`), "ImageNotFound")
	requireWarned(t, approve(`{"spec": {"approved": true}, "metadata": {"annotations": {"subgate.io/bypass": "tonight"}}}`), "ImageNotFound")
}

func TestAStricterSchemaWithAndWithoutTheRightToList(t *testing.T) {
	t.Parallel()
	b := shared(t)
	group := strings.ToLower(t.Name()) + ".test"
	first := fixture.Bundle{Provides: []fixture.API{fixture.API("Widget." + group)}}
	u, elsewhere := b.upgrading(t, v1alpha1.ModeWarn, first), b.bareSpace(t, "")
	// The one that fails comes after the first page.
	for i := range 101 {
		widget := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Widget", "size": int64(1)}}
		widget.SetNamespace(elsewhere.name)
		if widget.SetName(fmt.Sprintf("private-%03d", i)); i == 100 {
			widget.Object["size"] = "confidential"
		}
		eventually(t, func() error { return b.Client.Create(u.ctx, widget) })
	}
	stricter := first
	stricter.Schema = &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"size": {Type: "integer"}}}
	u.publish([]fixture.Bundle{first, stricter})
	assert.Contains(t, u.awaitVerdict("app", "unverified", "CustomResourceInvalid").Annotations[v1alpha1.MessageAnnotation], "size: its type is now integer")

	for _, args := range []string{
		"create clusterrole " + u.name + " --verb list --resource widgets." + group,
		"create clusterrolebinding " + u.name + " --clusterrole " + u.name + " --serviceaccount subgate-system:subgate",
	} {
		out := b.Kubectl(u.ctx, "", strings.Fields(args)...)
		require.NoError(t, out.Err, out.Stderr)
	}
	message := u.awaitVerdict("app", "broken", "CustomResourceInvalid").Annotations[v1alpha1.MessageAnnotation]
	assert.NotRegexp(t, "private-|confidential|"+elsewhere.name, message)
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
