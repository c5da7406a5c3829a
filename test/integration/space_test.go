package integration

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/playedolm"
)

// space is one test's namespace, used by an ordinary user.
type space struct {
	*bed
	t     *testing.T
	ctx   context.Context
	name  string
	actor *testbed.User
}

// space makes a namespace with an OperatorGroup that targets it. An empty mode leaves the label off.
func (b *bed) space(t *testing.T, mode v1alpha1.Mode) *space {
	t.Helper()
	s := b.bareSpace(t, mode)
	s.addGroup("group")
	return s
}

// bareSpace makes a namespace with nothing in it.
func (b *bed) bareSpace(t *testing.T, mode v1alpha1.Mode) *space {
	t.Helper()
	s := b.futureSpace(t, uniqueName(t))
	require.NoError(t, b.CreateNamespace(s.ctx, s.name, modeLabel(mode)))
	return s
}

// futureSpace leaves it to the test to make the namespace.
func (b *bed) futureSpace(t *testing.T, name string) *space {
	t.Helper()
	t.Cleanup(func() {
		// What is left would keep the follow-up controller busy during later tests.
		for _, kind := range []client.Object{&operators.Subscription{}, &operators.CatalogSource{}} {
			assert.NoError(t, b.Client.DeleteAllOf(context.Background(), kind, client.InNamespace(name)))
		}
	})
	return &space{bed: b, t: t, ctx: t.Context(), name: name, actor: b.user(t, "alice")}
}

// as returns the same namespace, used by someone else.
func (s *space) as(user string) *space {
	other := *s
	other.actor = s.user(s.t, user)
	return &other
}

func (s *space) addGroup(name string) {
	s.t.Helper()
	require.NoError(s.t, s.CreateOperatorGroup(s.ctx, testbed.OperatorGroup(s.name, name, s.name)))
}

// apply creates an object as an administrator, from YAML that no Go type has checked.
func (s *space) apply(manifest string) {
	s.t.Helper()
	out := s.Kubectl(s.ctx, "---\n"+strings.ReplaceAll(manifest, "\t", " "), "create", "-n", s.name, "-f", "-")
	require.NoError(s.t, out.Err, out.Stderr)
}

// sub is a Subscription to a package of the common catalog.
func (s *space) sub(pkg string) *operators.Subscription {
	return testbed.Subscription(s.name, pkg, testbed.GlobalNamespace, commonCatalog)
}

func onChannel(sub *operators.Subscription, channel string) *operators.Subscription {
	sub.Spec.Channel = channel
	return sub
}

func named(sub *operators.Subscription, name string) *operators.Subscription {
	sub.Name = name
	return sub
}

func annotated(sub *operators.Subscription, key, value string) *operators.Subscription {
	metav1.SetMetaDataAnnotation(&sub.ObjectMeta, key, value)
	return sub
}

// try makes a dry run of creating a Subscription.
func (s *space) try(sub *operators.Subscription) testbed.Response {
	return s.actor.Create(s.ctx, sub.DeepCopy(), client.DryRunAll)
}

// expect repeats a dry run until the gate's caches have caught up and it finds exactly what is wanted.
func (s *space) expect(sub *operators.Subscription, want ...string) testbed.Response {
	s.t.Helper()
	return settle(s.t, want, func() testbed.Response { return s.try(sub) })
}

// settle repeats a request until the findings are the wanted ones. A lagging cache may miss a fault for a moment,
// but nothing excuses a Broken finding that is not so, and that fails the test at once.
func settle(t *testing.T, want []string, request func() testbed.Response) (response testbed.Response) {
	t.Helper()
	want = slices.Compact(slices.Sorted(slices.Values(want)))
	eventually(t, func() error {
		response = request()
		got := response.Findings()
		for _, finding := range got {
			if strings.HasSuffix(finding, "=Broken") && !slices.Contains(want, finding) {
				require.Failf(t, "a false finding", "got %v, want %v: %s", got, want, response.Text())
			}
		}
		if response.Audit["validate.subgate.io/verdict"]+response.Audit["objects.subgate.io/verdict"] == "" {
			return fmt.Errorf("the gate did not judge the request: %s", response.Text())
		}
		if !slices.Equal(got, want) || (response.Err != nil && !denied(response)) {
			return fmt.Errorf("the findings are %v, want %v: %s", got, want, response.Text())
		}
		return nil
	})
	return response
}

// create creates a Subscription that must be admitted.
func (s *space) create(sub *operators.Subscription) testbed.Response {
	s.t.Helper()
	response := s.actor.Create(s.ctx, sub)
	require.NoError(s.t, response.Err)
	return response
}

// seed stores a Subscription whatever the gate thinks of it.
func (s *space) seed(sub *operators.Subscription) *operators.Subscription {
	s.t.Helper()
	s.create(annotated(sub, v1alpha1.BypassAnnotation, "set-up"))
	require.NoError(s.t, s.patch(sub, `{"metadata": {"annotations": {"subgate.io/bypass": null}}}`).Err)
	return sub
}

// install stores a Subscription to a common package's first bundle, as OLM leaves it once that has succeeded.
func (s *space) install(sub *operators.Subscription) *operators.Subscription {
	s.t.Helper()
	s.finishInstall(s.seed(sub), s.content)
	return sub
}

func (s *space) finishInstall(sub *operators.Subscription, content *fixture.Content) {
	s.t.Helper()
	first := content.Bundle(fixture.CSVName(sub.Spec.Package, "1.0.0"))
	require.NoError(s.t, playedolm.New(s.t, s.Cluster, s.site).FinishInstall(s.ctx, sub, []*fixture.Built{first}))
}

func (s *space) patch(object client.Object, merge string, options ...client.PatchOption) testbed.Response {
	return s.actor.Patch(s.ctx, object, client.RawPatch(types.MergePatchType, []byte(merge)), options...)
}

func (s *space) remove(object client.Object) testbed.Response {
	return s.actor.Do(s.ctx, func(ctx context.Context) error { return s.actor.Client.Delete(ctx, object) })
}

// stored reads a Subscription, or returns nil if there is none.
func (s *space) stored(name string) *operators.Subscription {
	s.t.Helper()
	sub := &operators.Subscription{}
	err := s.Client.Get(s.ctx, client.ObjectKey{Namespace: s.name, Name: name}, sub)
	if apierrors.IsNotFound(err) {
		return nil
	}
	require.NoError(s.t, err)
	return sub
}

// awaitVerdict waits for a stored Subscription's verdict and findings annotations.
func (s *space) awaitVerdict(name, verdict, findings string) (sub *operators.Subscription) {
	s.t.Helper()
	eventually(s.t, func() error {
		sub = s.stored(name)
		require.NotNil(s.t, sub)
		if sub.Annotations[v1alpha1.VerdictAnnotation] != verdict || sub.Annotations[v1alpha1.FindingsAnnotation] != findings {
			return fmt.Errorf("the annotations are %v, want %s and %q", sub.Annotations, verdict, findings)
		}
		return nil
	})
	return sub
}

func denied(response testbed.Response) bool {
	return response.Err != nil && strings.Contains(response.Err.Error(), `.subgate.io" denied the request`)
}

// requireDenied checks for a 403 from the gate: on a 409 or a 422, Flux and kubectl --force delete the live object.
func requireDenied(t *testing.T, response testbed.Response, code string) {
	t.Helper()
	require.True(t, denied(response), "not denied: %s", response.Text())
	var status *apierrors.StatusError
	require.ErrorAs(t, response.Err, &status)
	assert.EqualValues(t, http.StatusForbidden, status.ErrStatus.Code)
	assert.Contains(t, status.ErrStatus.Message, code+": ")
}

// requireWarned checks that a request was admitted with a warning of that code.
func requireWarned(t *testing.T, response testbed.Response, code string) {
	t.Helper()
	require.NoError(t, response.Err)
	warned := slices.ContainsFunc(response.Warnings, func(warning string) bool { return strings.HasPrefix(warning, code+": ") })
	require.True(t, warned, "no %s warning in %q", code, response.Warnings)
}
