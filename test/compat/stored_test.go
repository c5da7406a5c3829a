package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/playedolm"
)

// app is installed at its first release. Its second lacks an image.
var app = fixture.Package{Name: "app", Bundles: []fixture.Bundle{{}, {Operator: fixture.Image{Missing: true}}}}

const brokenRelease = "app.v1.1.0"

func (b bed) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	out := b.Kubectl(t.Context(), "", args...)
	require.NoError(t, out.Err, out.Stderr)
	return out.Stdout
}

func (b bed) installApp(t *testing.T) {
	content, err := b.site.Build(app)
	require.NoError(t, err)
	sub := subscription(app.Name)
	require.NoError(t, b.Client.Create(t.Context(), sub))
	require.NoError(t, playedolm.New(t, b.Cluster, b.site).FinishInstall(t.Context(), sub, []*fixture.Built{content.Bundle("app.v1.0.0")}))
}

// planUpgrade tries what OLM does to begin the upgrade of app.
func (b bed) planUpgrade(t *testing.T) error {
	olm, err := b.As(playedolm.User)
	require.NoError(t, err)
	return olm.Client.Create(t.Context(), testbed.InstallPlan(app.Name, operators.ApprovalAutomatic, brokenRelease), client.DryRunAll)
}

// awaitApp waits for an annotation on app's Subscription.
func (b bed) awaitApp(t *testing.T, annotation, want string) {
	t.Helper()
	require.NoError(t, testbed.Poll(t.Context(), func() error {
		var sub operators.Subscription
		err := b.Client.Get(t.Context(), client.ObjectKey{Namespace: app.Name, Name: app.Name}, &sub)
		if err == nil && sub.Annotations[annotation] != want {
			err = fmt.Errorf("%s is not %q in %v", annotation, want, sub.Annotations)
		}
		return err
	}))
}

// awaitPolicyInForce waits until a gate has found the policy usable as a whole.
func (b bed) awaitPolicyInForce(t *testing.T) {
	t.Helper()
	require.NoError(t, testbed.Poll(t.Context(), func() error {
		var policy v1alpha1.GatePolicy
		err := b.Client.Get(t.Context(), client.ObjectKey{Name: v1alpha1.PolicyName}, &policy)
		if err == nil && (policy.Status.ObservedGeneration != policy.Generation || !meta.IsStatusConditionTrue(policy.Status.Conditions, "Ready")) {
			err = fmt.Errorf("the status is %+v", policy.Status)
		}
		return err
	}))
}

func TestPoliciesOfTheReleaseOpenWhole(t *testing.T) {
	// With testdata/policy.yaml, which has a budget of 25 s, these are all the fields that the release knew.
	const otherFields = `"olm": {"version": "v0.46.0", "hosted": false}, "users": {"operatorPolicy": ["acm"]}, "budgets": {"catalogWait": "20s"},
		"images": {"notFoundIsUnverified": false, "notFoundIsUnverifiedFrom": ["cache.test"]}`
	for name, c := range map[string]struct {
		fields              string
		holds, deniesGroups bool
	}{
		"alsoEnforce is unset":          {holds: true},
		"alsoEnforce is empty":          {fields: `"alsoEnforce": [], ` + otherFields},
		"alsoEnforce lists other kinds": {fields: `"alsoEnforce": ["OperatorGroups"], ` + otherFields, deniesGroups: true},
	} {
		t.Run(name, func(t *testing.T) {
			b, ctx := newBed(t), t.Context()
			b.installApp(t)
			old := b.start(t, release(t))
			spec := b.fullPolicy(t)
			spec.Actions["OperatorGroupAmbiguous"] = v1alpha1.ActionDeny
			require.NoError(t, b.SetPolicy(ctx, spec))
			b.kubectl(t, "patch", "gatepolicy", "cluster", "--type=merge", "--patch", `{"spec": {`+c.fields+`}}`)
			b.awaitPolicyInForce(t)
			stored := func() string { return b.kubectl(t, "get", "gatepolicy", "cluster", "-o", "jsonpath={.spec}") }
			before := stored()
			require.NoError(t, old.Terminate(ctx))
			// So that the next status is the checkout's.
			b.kubectl(t, "patch", "gatepolicy", "cluster", "--subresource=status", "--type=merge", "--patch", `{"status": null}`)

			gate := b.start(t, "")
			b.awaitPolicyInForce(t)
			assert.Equal(t, before, stored())
			awaitOne(t, gate, "subgate_broken_upgrades", fmt.Sprint("held=", c.holds))
			if c.holds {
				b.awaitApp(t, v1alpha1.HeldAnnotation, brokenRelease)
				assert.ErrorContains(t, b.planUpgrade(t), brokenRelease+" is held")
			} else {
				assert.NoError(t, b.planUpgrade(t))
			}
			err := b.Client.Create(ctx, testbed.OperatorGroup(app.Name, "second"), client.DryRunAll)
			assert.Equal(t, c.deniesGroups, err != nil, "a second OperatorGroup: %v", err)
			// Its owner can still edit it.
			b.kubectl(t, "patch", "gatepolicy", "cluster", "--type=merge", "--patch", `{"spec": {"mode": "strict"}}`)
		})
	}
}

// holdWithRelease has the release store a hold, and stops it. It returns the release's denial of the plan.
func (b bed) holdWithRelease(t *testing.T) error {
	spec := b.site.Policy()
	spec.Mode, spec.AlsoEnforce = v1alpha1.ModeEnforce, []v1alpha1.EnforcedKind{v1alpha1.InstallPlans}
	require.NoError(t, b.SetPolicy(t.Context(), spec))
	b.installApp(t)
	old := b.start(t, release(t))
	b.awaitApp(t, v1alpha1.HeldAnnotation, brokenRelease)
	denial := b.planUpgrade(t)
	require.ErrorContains(t, denial, brokenRelease+" is held")
	require.NoError(t, old.Terminate(t.Context()))
	return denial
}

func TestAHoldOfTheReleaseFailsClosedWhileTheReleaseStillLeads(t *testing.T) {
	b, ctx := newBed(t), t.Context()
	require.Error(t, b.holdWithRelease(t))
	require.NoError(t, b.Client.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: testbed.GateNamespace, Name: "subgate"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: ptr.To("release"), LeaseDurationSeconds: ptr.To[int32](3600), RenewTime: ptr.To(metav1.NowMicro())},
	}))
	gate, err := b.StartGate(ctx, testbed.GateOptions{})
	require.NoError(t, err)

	gate.Kill()
	assert.NoError(t, testbed.Poll(ctx, func() error {
		if err := b.planUpgrade(t); !strings.Contains(fmt.Sprint(err), `failed calling webhook "held-upgrades.subgate.io"`) {
			return errors.Join(errors.New("the plan is not refused for want of an answer"), err)
		}
		return nil
	}))
}

func TestAHoldOfTheReleaseOpensWhole(t *testing.T) {
	b, ctx := newBed(t), t.Context()
	denial := b.holdWithRelease(t)

	// With the registry down, only what the release has stored can tell the checkout of the fault.
	b.site.Registry.SetDown(true)
	gate := b.start(t, "")
	_, reason, _ := strings.Cut(denial.Error(), "denied the request: ")
	assert.ErrorContains(t, b.planUpgrade(t), reason)
	awaitOne(t, gate, "subgate_broken_upgrades", "held=true")
	assert.ErrorContains(t, b.planUpgrade(t), reason, "after the follow-up controller's look")

	b.site.Registry.SetDown(false)
	_, err := b.site.Publish(ctx, fixture.Package{Name: app.Name, Bundles: []fixture.Bundle{{}, {}}})
	require.NoError(t, err)
	b.awaitApp(t, v1alpha1.HeldAnnotation, "")
	assert.NoError(t, testbed.Poll(ctx, func() error { return b.planUpgrade(t) }))
}

func TestABaselineOfTheReleaseOpensWhole(t *testing.T) {
	b := newBed(t)
	released, current := binaries(t, "kubectl-subgate")
	// This user cannot read nodes, quotas and the like, which gives findings whose culprit is no object.
	b.kubectl(t, "create", "clusterrole", "limited", "--verb=get,list", "--resource=*.operators.coreos.com,gatepolicies.subgate.io,namespaces,deployments.apps")
	b.kubectl(t, "create", "clusterrolebinding", "limited", "--clusterrole=limited", "--user=limited")

	for _, c := range []struct {
		code, pkg string
		change    func(*operators.SubscriptionSpec)
		user      string
	}{
		{code: "ImageNotFound", pkg: "broken"},
		{code: "Deprecated", pkg: "deprecated"},
		{code: "DependencyUnsatisfied", pkg: "needy"},
		{code: "ChannelNotFound", pkg: "good", change: func(s *operators.SubscriptionSpec) { s.Channel = "stabel" }},
		{code: "PackageNotFound", pkg: "good", change: func(s *operators.SubscriptionSpec) { s.Package = "goood" }},
		{code: "StartingCSVNotFound", pkg: "good", change: func(s *operators.SubscriptionSpec) { s.StartingCSV = "good.v9.0.0" }},
		{code: "CatalogNotFound", pkg: "good", change: func(s *operators.SubscriptionSpec) { s.CatalogSource = "absent" }},
		{code: "CheckIncomplete", pkg: "good", user: "limited"},
	} {
		t.Run(c.code, func(t *testing.T) {
			sub := subscription(c.pkg)
			if c.change != nil {
				c.change(sub.Spec)
			}
			manifest, err := json.Marshal(sub)
			require.NoError(t, err)
			check := func(binary string, flags ...string) (notes []string, failed error) {
				out := b.Run(t.Context(), string(manifest), binary, append([]string{"check", "-f", "-", "-o", "json", "--fail-on=advisory", "--as=" + c.user}, flags...)...)
				var report struct{ Notes []string }
				require.NoError(t, json.Unmarshal([]byte(out.Stdout), &report), out.Stderr)
				if out.Err != nil {
					failed = fmt.Errorf("%w: %s", out.Err, out.Stdout)
				}
				return report.Notes, failed
			}
			file := filepath.Join(t.TempDir(), "baseline.yaml")
			_, err = check(released, "--write-baseline="+file)
			require.NoError(t, err)
			require.Contains(t, read(t, file), "code: "+c.code)

			usualNotes, err := check(current)
			require.Error(t, err)
			notes, err := check(current, "--baseline="+file)
			assert.NoError(t, err, read(t, file))
			assert.Equal(t, usualNotes, notes, "an entry was not recognised")
		})
	}
}
