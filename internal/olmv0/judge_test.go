package olmv0

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

func TestAPassTakesNoLiveRead(t *testing.T) {
	b := newHealthyBed(t)
	assert.Equal(t, "needy.v1.0.0", b.expect(request(subscription("needy"))).Bundle)
	assert.Zero(t, b.liveReads.Load())
	assert.Empty(t, b.confirmed)
}

func TestACacheThatLagsDeniesNothing(t *testing.T) {
	b := newHealthyBed(t)
	b.putIn(b.cached, group("deleted"))
	b.expect(request(subscription("app")))
	assert.Empty(t, b.confirmed, "a fault of the group needs no catalog listed")

	b.putIn(b.live, group("deleted"))
	b.expect(request(subscription("app")), "OperatorGroupAmbiguous=Broken")
}

func TestHowMuchOfACatalogIsConfirmed(t *testing.T) {
	b := newHealthyBed(t)
	b.expect(request(subscription("absent")), "PackageNotFound=Broken")
	b.missing = []string{b.content.Bundle("app.v1.0.0").Image}
	b.expect(request(subscription("needy")), "ImageNotFound=Broken")
	assert.Equal(t, [][]string{{"absent"}, nil}, b.confirmed, "one package for a typo, and all for a dependency")
}

func TestAFaultThatOnlyTheLivePassFindsIsConfirmedToo(t *testing.T) {
	b := newBed(t)
	b.put(group("group"))
	b.putIn(b.live, b.catalog("READY"))
	b.expect(request(subscription("absent")), "PackageNotFound=Broken")
	assert.Len(t, b.confirmed, 1)
}

func TestWhatTimeDoesNotAllowToConfirm(t *testing.T) {
	b := newHealthyBed(t)
	b.put(group("second"))
	b.expect(request(subscription("app")), "OperatorGroupAmbiguous=Broken")
	b.liveHangs.Store(true)
	for freshness, want := range map[engine.Freshness]string{engine.Confirmed: "OperatorGroupAmbiguous=Unverified", engine.Recent: "OperatorGroupAmbiguous=Broken"} {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		r := request(subscription("app"))
		r.Freshness = freshness
		report := b.Judge(ctx, r)
		cancel()
		assert.Equal(t, want, classified(report)[0], "%v", report.Findings)
	}
}

func TestAnAdvisoryThatPolicyDeniesIsConfirmed(t *testing.T) {
	b := newHealthyBed(t)
	manual := subscription("app")
	manual.Spec.InstallPlanApproval = operators.ApprovalManual
	b.putIn(b.cached, manual)
	r := request(subscription("needy"))
	b.expect(r, "ManualApprovalInherited=Advisory")

	r.Policy, _ = gatepolicy.Compile(v1alpha1.GatePolicySpec{Actions: map[string]v1alpha1.Action{"ManualApprovalInherited": v1alpha1.ActionDeny}})
	b.expect(r)
}

func TestAnotherCatalogThatReconnectsIsConfirmed(t *testing.T) {
	for name, test := range map[string]struct {
		// unseen is a change that the cache lacks.
		unseen func(*operators.CatalogSource, *operatorsv1.OperatorGroup) client.Object
		want   []string
	}{
		"still so": {want: []string{"OtherCatalogUnhealthy=Waiting"}},
		"READY by now": {unseen: func(other *operators.CatalogSource, _ *operatorsv1.OperatorGroup) client.Object {
			other.Status.GRPCConnectionState.LastObservedState = "READY"
			return other
		}},
		"hidden by now": {unseen: func(_ *operators.CatalogSource, group *operatorsv1.OperatorGroup) client.Object {
			group.Annotations = map[string]string{"olm.operatorframework.io/exclude-global-namespace-resolution": "true"}
			return group
		}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			own, other, group := b.catalog("READY"), b.catalog("CONNECTING"), group("group")
			own.Namespace, other.Name = "team", "other"
			b.put(own, other, group)
			if test.unseen != nil {
				require.NoError(t, errors.Join(b.live.Get(t.Context(), client.ObjectKeyFromObject(other), other), b.live.Get(t.Context(), client.ObjectKeyFromObject(group), group)))
				require.NoError(t, b.live.Update(t.Context(), test.unseen(other, group)))
			}
			sub := subscription("app")
			sub.Spec.CatalogSourceNamespace = "team"
			r := request(sub)
			r.Hurried = true
			b.expect(r, test.want...)
		})
	}
}

func TestACatalogAges(t *testing.T) {
	b := newBed(t)
	b.server.SetDown(true)
	b.put(b.catalog("TRANSIENT_FAILURE"), group("group"))
	b.expect(request(subscription("app")), "CatalogStarting=Waiting")
	b.engine.Now = func() time.Time { return time.Now().Add(time.Hour) }
	b.expect(request(subscription("app")), "CatalogUnhealthy=Broken")
}

func TestAPanicIsUnverified(t *testing.T) {
	b := newHealthyBed(t)
	b.panics = true
	b.expect(request(subscription("needy")), "CheckIncomplete=Unverified")
}

func TestJudgementsSideBySide(t *testing.T) {
	b := newHealthyBed(t)
	var running sync.WaitGroup
	for range 8 {
		for pkg, want := range map[string][]string{"needy": nil, "absent": {"PackageNotFound=Broken"}} {
			running.Go(func() { assert.Equal(t, want, classified(b.Judge(t.Context(), request(subscription(pkg))))) })
		}
	}
	running.Wait()
}

func TestTheBundleIsNeverADependency(t *testing.T) {
	b := newHealthyBed(t)
	csv, err := b.content.Bundle("needy.v1.0.0").InstalledCSV("team")
	require.NoError(t, err)
	sub := subscription("needy")
	sub.Status.InstalledCSV, csv.Status.Phase = csv.Name, operators.CSVPhaseSucceeded
	b.put(csv, sub)
	report := b.expect(request(sub))
	require.Equal(t, "app.v1.0.0", report.Facts.Bundles[0].Name)
	assert.Equal(t, "needy.v1.0.0", report.Bundle)
}

func TestNodesAreMatchedWithoutImages(t *testing.T) {
	b := newHealthyBed(t)
	config, err := b.content.Config(fixture.BundleObject)
	require.NoError(t, err)
	files, err := catalogserver.Content(config)
	require.NoError(t, err)
	require.NoError(t, b.server.Swap(files))
	sub := subscription("app")
	sub.Spec.Config = &operators.SubscriptionConfig{NodeSelector: map[string]string{"disk": "ssd"}}
	r := request(sub)
	r.SkipImages = true
	b.expect(r, "NoMatchingNode=Advisory")
}
