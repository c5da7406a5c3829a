package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/scenario"
)

// stage sets up a scenario written in a test, all but its judged apply, and clears it away with the test.
// The shared catalog is not there, so the text needs a catalog of its own: "catalog: {}" will do.
func (c *cluster) stage(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	set, err := scenario.Parse(c.env, []byte(text))
	require.NoError(t, err)
	c.setUp(t, set[0])
	return set[0]
}

func (c *cluster) setUp(t *testing.T, s *scenario.Scenario) {
	t.Helper()
	ctx := t.Context()
	// On a kept cluster, an earlier run's namespaces may still be there.
	require.NoError(t, s.TearDown(ctx, c))
	for _, namespace := range s.AllNamespaces() {
		require.NoError(t, c.awaitGone(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	}
	t.Cleanup(func() {
		switch ctx := context.WithoutCancel(ctx); {
		case s.Alone:
			assert.NoError(t, s.TearDown(ctx, c))
		case os.Getenv("HOLD") == "":
			assert.NoError(t, c.empty(ctx, s))
		}
	})
	require.NoError(t, c.loadNodeImages(ctx, s))
	require.NoError(t, s.SetUp(ctx, c, c))
	if hasQuota(s) {
		require.NoError(t, await(ctx, func() error { return c.quotasInForce(ctx, s.Name) }))
	}
}

func hasQuota(s *scenario.Scenario) bool {
	isQuota := func(o *unstructured.Unstructured) bool { return o != nil && o.GetKind() == "ResourceQuota" }
	return slices.ContainsFunc(s.Objects, isQuota) || slices.ContainsFunc(s.Before, func(step scenario.Step) bool { return isQuota(step.Create) })
}

// The API server enforces a quota only once its controller has written the status.
func (c *cluster) quotasInForce(ctx context.Context, namespace string) error {
	var quotas corev1.ResourceQuotaList
	if err := c.List(ctx, &quotas, client.InNamespace(namespace)); err != nil {
		return err
	}
	if slices.ContainsFunc(quotas.Items, func(q corev1.ResourceQuota) bool { return len(q.Status.Used) < len(q.Spec.Hard) }) {
		return errors.New("a quota has no status")
	}
	return nil
}

// empty deletes what keeps OLM and the node busy. Deleting the namespaces would take more requests than the scenario did.
func (c *cluster) empty(ctx context.Context, s *scenario.Scenario) error {
	var failures []error
	for _, namespace := range s.AllNamespaces() {
		for _, kind := range []client.Object{
			&operators.Subscription{}, &operators.InstallPlan{}, &operators.ClusterServiceVersion{},
			&operatorsv1.OperatorGroup{}, &operators.CatalogSource{}, &corev1.Pod{},
		} {
			failures = append(failures, c.DeleteAllOf(ctx, kind, client.InNamespace(namespace)))
		}
	}
	return errors.Join(failures...)
}

// startShared starts the shared catalog afresh, and removes it with the test.
func (c *cluster) startShared(t *testing.T, shared *scenario.Catalog) {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	remove := func() {
		source := shared.Source()
		require.NoError(t, client.IgnoreNotFound(c.Delete(ctx, source, client.PropagationPolicy(metav1.DeletePropagationForeground))))
		require.NoError(t, c.awaitGone(ctx, source))
	}
	remove()
	if os.Getenv("HOLD") == "" {
		t.Cleanup(func() { assert.NoError(t, client.IgnoreNotFound(c.Delete(ctx, shared.Source()))) })
	}
	require.NoError(t, shared.Start(ctx, c.env, c))
}

func (c *cluster) awaitGone(ctx context.Context, object client.Object) error {
	return await(ctx, func() error {
		if err := c.watched.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return client.IgnoreNotFound(err)
		}
		return fmt.Errorf("%s is still there", object.GetName())
	})
}

// loadNodeImages imports the images marked onNode into containerd, and waits until the node's status lists them.
func (c *cluster) loadNodeImages(ctx context.Context, s *scenario.Scenario) error {
	content, err := c.env.Site.Build(s.Packages...)
	if err != nil {
		return err
	}
	for ref, img := range content.NodeImages {
		tag, err := name.NewTag(ref)
		if err != nil {
			return err
		}
		var archive bytes.Buffer
		if err := tarball.Write(tag, img, &archive); err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, "ctr", "--namespace", "k8s.io", "images", "import", "-")
		cmd.Stdin = &archive
		if _, err := output(cmd); err != nil {
			return err
		}
		if err := await(ctx, func() error { return c.nodeLists(ctx, ref) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) nodeLists(ctx context.Context, ref string) error {
	var node corev1.Node
	if err := c.watched.Get(ctx, client.ObjectKey{Name: "node"}, &node); err != nil {
		return err
	}
	if !slices.ContainsFunc(node.Status.Images, func(img corev1.ContainerImage) bool { return slices.Contains(img.Names, ref) }) {
		return fmt.Errorf("the node does not list %s", ref)
	}
	return nil
}
