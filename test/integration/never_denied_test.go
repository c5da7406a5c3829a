package integration

import (
	"encoding/json"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/playedolm"
)

// Each test here also shows the nearest request that is denied, so that it cannot pass on a gate that denies nothing.

func TestHarmlessUpdatesAndDeletesAreNeverDenied(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")
	sub := s.seed(s.sub("broken"))
	for _, patch := range []string{
		`{"metadata": {"labels": {"team": "storage"}}}`,
		`{"metadata": {"annotations": {"subgate.io/verdict": "pass"}}}`,
		`{"spec": {"installPlanApproval": "Manual"}}`,
		`{"spec": {"config": {"env": [{"name": "LOG", "value": "debug"}]}}}`,
	} {
		assert.NoError(t, s.patch(sub, patch).Err, patch)
	}
	assert.NoError(t, s.actor.Client.Delete(s.ctx, sub))
}

func TestAChangeOfConfigIsWarnedAboutButNeverDenied(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	s.expect(s.sub("good"))
	sub := s.seed(s.sub("good"))
	const mount = `"config": {"volumeMounts": [{"name": "ca", "mountPath": "/ca"}]}`
	requireDenied(t, s.patch(sub.DeepCopy(), `{"spec": {"startingCSV": "good.v1.0.0", `+mount+`}}`), "DeploymentInvalid")
	requireWarned(t, s.patch(sub, `{"spec": {`+mount+`}}`), "DeploymentInvalid")
	for _, patch := range []string{`{"spec": {"installPlanApproval": "Manual"}}`, `{"spec": {"config": null}}`} {
		answer := s.patch(sub, patch)
		assert.NoError(t, answer.Err, patch)
		assert.Empty(t, answer.Warnings, patch)
	}
}

func TestAChangeOfConfigIsCheckedOnceTheOperatorRuns(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	running := s.install(onChannel(s.sub("good"), "stable"))
	require.NoError(t, s.Client.Create(s.ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "good"}}))
	eventually(t, func() error { return mentions(s.stored("good").Annotations[v1alpha1.BundleAnnotation], "good.v1.0.0") })
	for config, finding := range map[string]string{
		`{"volumeMounts": [{"name": "absent", "mountPath": "/data"}]}`: "DeploymentInvalid=Broken",
		`{"envFrom": [{"configMapRef": {"name": "absent"}}]}`:          "PodReferenceMissing=Waiting",
		`{"nodeSelector": {"disk": "absent"}}`:                         "NoMatchingNode=Advisory",
	} {
		code, class, _ := strings.Cut(finding, "=")
		response := s.patch(running, `{"spec": {"config": `+config+`}}`)
		requireWarned(t, response, code)
		assert.Equal(t, []string{finding}, response.Findings())
		s.awaitVerdict("good", strings.ToLower(class), code)
		assert.Empty(t, s.patch(running, `{"spec": {"config": null}}`).Text())
		s.awaitVerdict("good", "pass", "")
	}
}

func TestAChangeOfConfigSaysWhatCouldNotBeChecked(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	c := s.serve(commonPackage("good"))
	c.SetDown(true)
	sub := s.seed(c.sub("good"))
	eventually(t, func() error {
		return mentions(s.patch(sub.DeepCopy(), `{"spec": {"config": {"nodeSelector": {"disk": "ssd"}}}}`, client.DryRunAll).Text(), "CatalogUnreachable")
	})
}

func TestUpdatesOfWhatIsSubscribedToAreJudged(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	s.expect(s.sub("good"))
	sub := s.seed(s.sub("good"))
	for patch, code := range map[string]string{
		`{"spec": {"name": "goood"}}`:              "PackageNotFound",
		`{"spec": {"channel": "stabel"}}`:          "ChannelNotFound",
		`{"spec": {"source": "comon"}}`:            "CatalogNotFound",
		`{"spec": {"sourceNamespace": "default"}}`: "CatalogNotVisible",
		`{"spec": {"startingCSV": "good.v9"}}`:     "StartingCSVNotFound",
	} {
		requireDenied(t, s.patch(sub.DeepCopy(), patch), code)
		requireWarned(t, s.patch(sub.DeepCopy(), patch, client.DryRunAll), code)
	}
}

func TestSpecialUsersAreKnownByNameOnly(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")

	restored := s.sub("broken")
	restored.Labels = map[string]string{"velero.io/restore-name": "nightly", "velero.io/backup-name": "nightly"}
	generated := annotated(s.sub("broken"), "olm.generated-by", "install-abcde")
	generated.Labels = map[string]string{"olm.managed": "true"}
	for user, sub := range map[string]*operators.Subscription{veleroUser: restored, playedolm.User: generated} {
		requireDenied(t, s.actor.Create(s.ctx, sub.DeepCopy()), "ImageNotFound")
		s.as(user).create(sub)
		require.NoError(t, s.Client.Delete(s.ctx, sub))
	}

	flux := s.as(fluxUser)
	assert.NoError(t, flux.try(s.sub("broken")).Err)
	requireDenied(t, flux.actor.Create(s.ctx, s.sub("broken")), "ImageNotFound")
}

func TestARepairIsNotDeniedOverAnOlderFault(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	s.expect(s.sub("good"))
	sub := s.install(onChannel(s.sub("good"), "stabel"))
	s.addGroup("second")
	const repair = `{"spec": {"channel": "stable"}}`
	settle(t, []string{"OperatorGroupAmbiguous=Broken"}, func() testbed.Response { return s.patch(sub.DeepCopy(), repair, client.DryRunAll) })

	requireWarned(t, s.patch(sub, repair), "OperatorGroupAmbiguous")
	requireDenied(t, s.patch(sub, `{"spec": {"channel": "fats"}}`), "ChannelNotFound")
}

func TestAnUpdateBeforeTheFirstInstallIsJudgedLikeACreate(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	for pkg, code := range map[string]string{"nope": "PackageNotFound", "broken": "ImageNotFound"} {
		sub := s.sub(pkg)
		sub.Spec.CatalogSource = "later"
		requireWarned(t, s.create(sub), "CatalogNotFound")
		requireDenied(t, s.patch(sub, `{"spec": {"source": "common"}}`), code)
		require.NoError(t, s.Client.Delete(s.ctx, sub))
	}
}

func TestCreatingASubscriptionTwiceSaysAlreadyExists(t *testing.T) {
	t.Parallel()
	for _, pkg := range []string{"good", "broken"} {
		s := shared(t).space(t, v1alpha1.ModeStrict)
		s.install(s.sub(pkg))
		for _, again := range []*operators.Subscription{s.sub(pkg), onChannel(s.sub(pkg), "stabel")} {
			err := s.actor.Create(s.ctx, again).Err
			assert.True(t, apierrors.IsAlreadyExists(err), "%s: %v", pkg, err)
		}
	}
}

func TestInstalledOperatorChangesChannel(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	s.expect(s.sub("good"))
	sub := s.install(onChannel(s.sub("good"), "stable"))

	response := s.patch(sub, `{"spec": {"channel": "fast"}}`)
	require.NoError(t, response.Err)
	assert.Empty(t, response.Warnings)
	requireDenied(t, s.patch(sub, `{"spec": {"channel": "fats"}}`), "ChannelNotFound")
}

// Nothing here waits for the gate's caches: a denial must rest on what is in the cluster now.
func TestReinstallRightAfterUninstall(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	s.expect(s.sub("good"))
	csv := &operators.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "good.v1.0.0"}}
	sub := s.install(onChannel(s.sub("good"), "stable"))
	for range 5 {
		require.NoError(t, s.Client.Delete(s.ctx, sub))
		require.NoError(t, s.Client.Delete(s.ctx, csv))
		sub = onChannel(s.sub("good"), "stable")
		s.create(sub)
		s.finishInstall(sub, s.content)
	}
	require.NoError(t, s.Client.Delete(s.ctx, sub))
	requireDenied(t, s.expect(onChannel(s.sub("good"), "stable"), "UnownedCSV=Broken"), "UnownedCSV")
}

func TestObjectsCreatedAMomentAgoAreSeen(t *testing.T) {
	t.Parallel()
	b := shared(t)
	for range 5 {
		s := b.futureSpace(t, uniqueName(t))
		c := s.prepare("own", commonPackage("other"))
		require.NoError(t, b.CreateNamespace(s.ctx, s.name, modeLabel(v1alpha1.ModeStrict)))
		require.NoError(t, b.CreateReadyCatalog(s.ctx, c.source))
		require.NoError(t, b.Client.Create(s.ctx, testbed.OperatorGroup(s.name, "group", s.name)))
		s.create(c.sub("other"))
	}
}

func TestDependencyUnderAGroupsAccount(t *testing.T) {
	t.Parallel()
	s := shared(t).bareSpace(t, v1alpha1.ModeStrict)
	group := testbed.OperatorGroup(s.name, "group", s.name)
	group.Spec.ServiceAccountName = "installer"
	require.NoError(t, s.Client.Create(s.ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "installer"}}))
	require.NoError(t, s.CreateOperatorGroup(s.ctx, group))
	installer := s.as("system:serviceaccount:" + s.name + ":installer")
	dependency := playedolm.DependencySubscription(s.sub("good"), s.content.Bundle(fixture.CSVName("broken", "1.0.0")), "install-abcde")

	// The account and the annotation are not enough. OLM also stops at an annotation that names no plan.
	requireDenied(t, installer.expect(dependency, brokenFinding, "OperatorGroupAccountForbidden=Waiting", "ResolutionFailed=Broken"), "ImageNotFound")

	plan := &operators.InstallPlan{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "install-abcde"},
		Spec:       operators.InstallPlanSpec{ClusterServiceVersionNames: []string{dependency.Spec.StartingCSV}, Approval: operators.ApprovalAutomatic, Approved: true},
	}
	require.NoError(t, s.Client.Create(s.ctx, plan))
	manifest, err := json.Marshal(dependency)
	require.NoError(t, err)
	require.NoError(t, s.UpdateStatus(s.ctx, plan, func() {
		plan.Status = operators.InstallPlanStatus{Phase: operators.InstallPlanPhaseInstalling, CatalogSources: []string{commonCatalog}, Plan: []*operators.Step{{
			Resolving: dependency.Spec.StartingCSV, Status: operators.StepStatusUnknown,
			Resource: operators.StepResource{
				CatalogSource: commonCatalog, CatalogSourceNamespace: testbed.GlobalNamespace, Manifest: string(manifest),
				Group: operators.GroupName, Version: operators.GroupVersion, Kind: operators.SubscriptionKind, Name: dependency.Name,
			},
		}}}
	}))

	requireDenied(t, s.try(dependency), "ImageNotFound")
	requireDenied(t, installer.try(named(dependency.DeepCopy(), "not-in-the-plan")), "ImageNotFound")
	installer.create(dependency)
	assert.Equal(t, "install-abcde", dependency.Annotations["olm.generated-by"])
}
