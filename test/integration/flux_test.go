package integration

import (
	"slices"
	"testing"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/polling"
	"github.com/fluxcd/pkg/ssa"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// flux reconciles as kustomize-controller does, with its own library: apply in stages, stop at the first error, prune last.
type flux struct {
	*space
	mode      v1alpha1.Mode
	manager   *ssa.ResourceManager
	inventory []*unstructured.Unstructured
}

func eachDenyingMode(t *testing.T, test func(t *testing.T, f *flux)) {
	for _, mode := range []v1alpha1.Mode{v1alpha1.ModeEnforce, v1alpha1.ModeStrict} {
		t.Run(string(mode), func(t *testing.T) {
			s := shared(t).futureSpace(t, uniqueName(t))
			api := s.user(t, fluxUser).Client
			poller := polling.NewStatusPoller(api, api.RESTMapper(), polling.Options{})
			owner := ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"}
			test(t, &flux{space: s, mode: mode, manager: ssa.NewResourceManager(api, poller, owner)})
		})
	}
}

// reconcile applies a commit that holds the namespace, its OperatorGroup and the objects. Force is always on.
func (f *flux) reconcile(objects ...client.Object) (*ssa.ChangeSet, error) {
	commit := f.manifests(append(objects, f.namespace(f.mode), testbed.OperatorGroup(f.name, "group", f.name))...)
	f.manager.SetOwnerLabels(commit, "operators", "flux-system")
	changes, err := f.manager.ApplyAllStaged(f.ctx, commit, ssa.ApplyOptions{Force: true, WaitInterval: 100 * time.Millisecond, WaitTimeout: testbed.Patience})
	if err != nil {
		return nil, err
	}
	stale := slices.DeleteFunc(f.inventory, func(old *unstructured.Unstructured) bool {
		return slices.ContainsFunc(commit, func(kept *unstructured.Unstructured) bool {
			return kept.GetKind() == old.GetKind() && kept.GetName() == old.GetName()
		})
	})
	f.inventory = commit
	_, err = f.manager.DeleteAll(f.ctx, stale, ssa.DefaultDeleteOptions())
	return changes, err
}

// converge needs a commit to go in at the first try, and then to show no drift.
func (f *flux) converge(objects ...client.Object) {
	f.t.Helper()
	_, err := f.reconcile(objects...)
	require.NoError(f.t, err)
	// The follow-up controller may write between Flux's read and its dry run, but only once for each change of verdict.
	for try := 1; ; try++ {
		changes, err := f.reconcile(objects...)
		require.NoError(f.t, err)
		if !slices.ContainsFunc(changes.Entries, func(entry ssa.ChangeSetEntry) bool { return entry.Action != ssa.UnchangedAction }) {
			return
		}
		require.Less(f.t, try, 4, "Flux sees drift: %s", changes)
	}
}

func TestFluxInstallsFromOneCommit(t *testing.T) {
	t.Parallel()
	eachDenyingMode(t, func(t *testing.T, f *flux) {
		c := f.prepare("own", fixture.Package{Name: "app"})
		c.SetDown(true)
		_, err := f.reconcile(c.source, c.sub("app"))
		if f.mode == v1alpha1.ModeStrict {
			require.ErrorContains(t, err, "CatalogStarting")
			require.ErrorContains(t, err, "apply failed", "a denied dry run would have kept the catalog out too")
		} else {
			require.NoError(t, err)
		}

		c.SetDown(false)
		f.setState(c, testbed.Ready)
		f.converge(c.source, c.sub("app"))
		f.awaitVerdict("app", "pass", "")
	})
}

func TestFluxRenamesASubscription(t *testing.T) {
	t.Parallel()
	eachDenyingMode(t, func(t *testing.T, f *flux) {
		f.converge(f.sub("other"))
		f.finishInstall(f.sub("other"), f.content)
		renamed := named(f.sub("other"), "renamed")
		requireDenied(t, f.expect(renamed, "DuplicateSubscription=Broken"), "DuplicateSubscription")

		f.converge(renamed)
		assert.Nil(t, f.stored("other"))
		assert.NotNil(t, f.stored("renamed"))
	})
}

func TestFluxRemovesADeadCatalog(t *testing.T) {
	t.Parallel()
	eachDenyingMode(t, func(t *testing.T, f *flux) {
		dead := testbed.CatalogSource(f.name, "dead", "")
		f.converge(dead)
		requireDenied(t, f.expect(f.sub("good"), "OtherCatalogUnhealthy=Broken"), "OtherCatalogUnhealthy")

		f.converge(f.sub("good"))
		f.awaitVerdict("good", "pass", "")
	})
}

func TestFluxRepairsANeighbour(t *testing.T) {
	t.Parallel()
	eachDenyingMode(t, func(t *testing.T, f *flux) {
		f.converge()
		f.seed(onChannel(f.sub("other"), "stabel"))
		requireDenied(t, f.expect(f.sub("good"), "NamespaceBlocked=Broken"), "NamespaceBlocked")

		// Flux applies by name, so "good" goes in while "other" still blocks the namespace.
		f.converge(f.sub("good"), onChannel(f.sub("other"), "stable"))
		f.awaitVerdict("good", "pass", "")
		f.awaitVerdict("other", "pass", "")
	})
}

func TestFluxFailsOnABrokenCommitAndDeletesNothing(t *testing.T) {
	t.Parallel()
	eachDenyingMode(t, func(t *testing.T, f *flux) {
		f.converge(onChannel(f.sub("good"), "stable"))
		before := f.awaitVerdict("good", "pass", "")

		// Flux also deletes an object when the error's text calls it immutable, and the text quotes the user's.
		for _, channel := range []string{"stabel", "field is immutable", "immutable field"} {
			_, err := f.reconcile(onChannel(f.sub("good"), channel))
			require.ErrorContains(t, err, "ChannelNotFound: ")
			after := f.stored("good")
			require.NotNil(t, after, channel)
			assert.Equal(t, before.UID, after.UID)
			assert.Equal(t, "stable", after.Spec.Channel)
		}

		f.expect(f.sub("broken"), brokenFinding)
		_, err := f.reconcile(onChannel(f.sub("good"), "stable"), f.sub("broken"))
		require.ErrorContains(t, err, "ImageNotFound: ")
		assert.Nil(t, f.stored("broken"))
	})
}

func TestFluxSeesNoDriftOnASubscriptionWithFindings(t *testing.T) {
	t.Parallel()
	eachDenyingMode(t, func(t *testing.T, f *flux) {
		f.converge(f.sub("unverified"))
		before := f.awaitVerdict("unverified", "unverified", "ImageUnauthorized")
		f.converge(f.sub("unverified"))
		assert.Equal(t, before.Annotations, f.stored("unverified").Annotations)
	})
}
