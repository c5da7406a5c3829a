package integration

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

func (s *space) argoApply(ctx context.Context, manifest *unstructured.Unstructured, options ...client.ApplyOption) error {
	options = append(options, client.FieldOwner("argocd-controller"), client.ForceOwnership)
	return s.actor.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), options...)
}

// argoSync replays one wave. OLM's kinds rank alike, so they go by name, and a failure does not stop the rest.
func (s *space) argoSync(objects ...client.Object) (err error) {
	wave := s.manifests(objects...)
	slices.SortFunc(wave, func(a, b *unstructured.Unstructured) int { return cmp.Compare(a.GetName(), b.GetName()) })
	for _, manifest := range wave {
		err = errors.Join(err, s.argoApply(s.ctx, manifest))
	}
	return err
}

func TestArgoAppliesTheSubscriptionFirst(t *testing.T) {
	t.Parallel()
	for _, mode := range []v1alpha1.Mode{v1alpha1.ModeEnforce, v1alpha1.ModeStrict} {
		t.Run(string(mode), func(t *testing.T) {
			s := shared(t).bareSpace(t, mode).as(argoUser)
			c := s.prepare("own", fixture.Package{Name: "app"})
			application := []client.Object{c.source, testbed.OperatorGroup(s.name, "group", s.name), c.sub("app")}

			err := s.argoSync(application...)
			s.setState(c, testbed.Ready)
			if mode == v1alpha1.ModeStrict {
				require.ErrorContains(t, err, "CatalogNotFound")
				require.ErrorContains(t, err, "OperatorGroupMissing")
				err = s.argoSync(application...) // Argo's own retry
			}
			require.NoError(t, err)
			s.awaitVerdict("app", "pass", "")
		})
	}
}

// A denial of the diff's dry run would be a ComparisonError, which stops the whole Application from syncing.
func TestArgoServerSideDiff(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict).as(argoUser)
	sub := onChannel(s.sub("advisory"), "stable")
	require.NoError(t, s.argoSync(sub))
	live := s.awaitVerdict("advisory", "advisory", "Deprecated")

	predicted := s.manifests(sub)[0]
	require.NoError(t, s.argoApply(s.ctx, predicted, client.DryRunAll))
	assert.Equal(t, live.Annotations, predicted.GetAnnotations())
	assert.Equal(t, live.Generation, predicted.GetGeneration())

	typo := onChannel(sub, "stabel")
	assert.NoError(t, s.argoApply(s.ctx, s.manifests(typo)[0], client.DryRunAll))
	assert.ErrorContains(t, s.argoSync(typo), "ChannelNotFound")
	assert.Equal(t, live.Spec, s.stored("advisory").Spec)
}
