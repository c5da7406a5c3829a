package integration

import (
	"errors"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/playedolm"
)

const doubtedFinding = "ImageNotFound=Unverified"

// run stores a pod of one image, which runs unless it is waiting.
func (s *space) run(name, image string, waiting *corev1.ContainerStateWaiting) *corev1.Pod {
	s.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: name}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: image}}}}
	require.NoError(s.t, errors.Join(s.Client.Create(s.ctx, pod), s.SetPodState(s.ctx, pod, waiting)))
	return pod
}

func TestA404IsNoProofWhereTheClusterContradictsIt(t *testing.T) {
	t.Parallel()
	b := shared(t)
	operator := b.site.Public + "/broken/operator:v1.0.0"

	t.Run("the catalog runs an image that the host lacks", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		c, _ := s.launch(byImage, nil)
		require.NoError(t, c.Replace(s.files(b.site, commonPackage("broken"))))
		s.setState(c, testbed.Ready)
		sub := c.sub("broken")
		assert.Contains(t, s.expect(sub, doubtedFinding).Text(), "nodes may have a mirror")
		requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound") // It says nothing of another catalog's bundles.

		// The install's own pod has the last word.
		s.create(sub)
		require.NoError(t, playedolm.New(t, b.Cluster, b.site).BeginInstall(s.ctx, sub, b.content.Bundle("broken.v1.0.0")))
		pod := s.run("operator", operator, testbed.CannotPull)
		s.awaitVerdict("broken", "broken", "ImageNotFound")
		s.setPod(pod, nil)
		s.awaitVerdict("broken", "pass", "")
	})

	t.Run("the installed version does", func(t *testing.T) {
		u := b.upgrading(t, v1alpha1.ModeEnforce, missingOperator)
		u.publish([]fixture.Bundle{missingOperator, missingOperator})
		assert.Contains(t, u.awaitVerdict("app", "unverified", "ImageNotFound").Annotations[v1alpha1.MessageAnnotation], "the installed version runs")
		assert.NoError(t, u.plan("app.v1.1.0").Err)
	})

	t.Run("a pod runs that very image, and not merely a stale tag", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		s.run("stale", b.site.Public+"/broken/operator:deleted", nil)
		requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")
		s.run("same", operator, nil)
		s.expect(s.sub("broken"), doubtedFinding)
	})
}

// The test plays the kubelet here, to time its answers. make e2e has the real one.
func TestByDefaultANodeIsAskedOnlyBeforeADenial(t *testing.T) {
	t.Parallel()
	b := newProbingBed(t, "--probe-when=before-denial")

	warned := b.space(t, v1alpha1.ModeWarn)
	warned.expect(warned.sub("broken"), brokenFinding)
	assert.Equal(t, []string{brokenFinding}, warned.create(warned.sub("broken")).Findings())
	s := b.space(t, v1alpha1.ModeEnforce)
	requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")
	s.create(s.sub("unverified"))
	require.Empty(t, b.probes(t), "none starts below enforce, for a dry run, or for another failure than a 404")

	sub := b.missing(s, 0)
	s.expect(sub, brokenFinding)
	response := s.create(sub)
	assert.Equal(t, []string{doubtedFinding}, response.Findings(), "the node is still pulling")
	b.answerAll(t, "ErrImagePull", "manifest unknown")
	s.awaitVerdict(sub.Name, "broken", "ImageNotFound")

	t.Run("a CatalogSource too", func(t *testing.T) {
		typo := &operators.CatalogSource{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "typo"}}
		typo.Spec = operators.CatalogSourceSpec{SourceType: operators.SourceTypeGrpc, Image: b.site.Public + "/absent:v1"}
		requireDenied(t, s.actor.Create(s.ctx, typo, client.DryRunAll), "CatalogUnhealthy")
		requireWarned(t, s.actor.Create(s.ctx, typo), "CatalogUnreachable")
	})

	t.Run("where no probe can run, the 404 stands", func(t *testing.T) {
		out := b.Kubectl(s.ctx, "", "-n", probeNamespace, "delete", "rolebindings", "--all")
		require.NoError(t, out.Err, out.Stderr)
		s := b.space(t, v1alpha1.ModeEnforce)
		sub := b.missing(s, 0)
		s.expect(sub, brokenFinding)
		requireDenied(t, s.actor.Create(s.ctx, sub), "ImageNotFound")
	})
}
