package integration

import (
	"sync/atomic"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// The gate hears of nothing that happens after the first few lines, so each answer shows what it reads from the API server.
func TestWatchesThatLag(t *testing.T) {
	t.Parallel()
	var lag atomic.Int64
	b := newBed(t, testbed.Options{})
	spec := b.basePolicy()
	alsoEnforce(&spec)
	require.NoError(t, b.SetPolicy(t.Context(), spec))
	moved, narrow := b.space(t, v1alpha1.ModeEnforce), b.space(t, v1alpha1.ModeEnforce)
	running := moved.install(onChannel(moved.sub("good"), "stable"))
	require.NoError(t, b.startGate(t.Context(), testbed.GateOptions{
		FailClosed: true, Patient: true, Args: []string{"--leader-elect=false"}, WatchLag: func() time.Duration { return time.Duration(lag.Load()) },
	}))
	lag.Store(int64(time.Hour))

	t.Run("a second OperatorGroup", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		requireWarned(t, s.actor.Create(s.ctx, testbed.OperatorGroup(s.name, "second")), "OperatorGroupAmbiguous")
	})

	t.Run("a change that breaks a new operator", func(t *testing.T) {
		app := fixture.Package{Name: "app", Bundles: []fixture.Bundle{{InstallModes: []operators.InstallModeType{operators.InstallModeTypeOwnNamespace}}}}
		content, err := b.site.Build(app)
		require.NoError(t, err)
		narrow.finishInstall(narrow.seed(narrow.serve(app).sub("app")), content)
		requireDenied(t, narrow.patch(testbed.OperatorGroup(narrow.name, "group"), `{"spec": {"targetNamespaces": null}}`), "InstallModeUnsupported")
	})

	t.Run("the deletion of a catalog with a new subscriber", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		c := s.serve(commonPackage("good"))
		s.create(c.sub("good"))
		requireWarned(t, s.remove(c.source), "CatalogNotFound")
	})

	t.Run("an upgrade right after the install", func(t *testing.T) {
		u := b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
		u.publish([]fixture.Bundle{{}, missingOperator})
		requireDenied(t, u.plan("app.v1.1.0"), "ImageNotFound")
	})

	t.Run("an update is not denied over a fault that came just before it", func(t *testing.T) {
		s := moved
		require.NoError(t, s.as(fluxUser).actor.Create(s.ctx, testbed.OperatorGroup(s.name, "second")).Err)
		s.serve(commonPackage("good"))
		requireWarned(t, s.patch(running, `{"spec": {"source": "own", "sourceNamespace": "`+s.name+`"}}`), "OperatorGroupAmbiguous")
	})

	t.Run("a malformed object is named", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		s.apply(malformedCSV)
		assert.Contains(t, s.try(s.sub("good")).Text(), s.name+"/odd is malformed")
	})
}
