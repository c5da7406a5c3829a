package overlay

import (
	"strings"
	"testing"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/test/testbed"
)

func TestOverlay(t *testing.T) {
	c, ctx := testbed.New(t, testbed.Options{}), t.Context()
	over := func(t *testing.T, content string, prune labels.Selector) *Overlay {
		set, err := manifest.Load(manifest.Input{Paths: []string{"-"}, Stdin: strings.NewReader(content), Namespace: "default"})
		require.NoError(t, err)
		o, err := New(ctx, c.Client, cluster.NewScheme(), set.Objects, prune)
		require.NoError(t, err)
		return o
	}

	// The API server decides what an apply leaves.
	for name, flags := range map[string][]string{"client-side": nil, "server-side": {"--server-side"}} {
		t.Run("labels after a "+name+" apply", func(t *testing.T) {
			namespace := func(labels string) string {
				return "apiVersion: v1\nkind: Namespace\nmetadata: {name: " + name + ", labels: " + labels + "}\n"
			}
			apply := func(content string) {
				require.NoError(t, c.Kubectl(ctx, content, append([]string{"apply", "-f", "-"}, flags...)...).Err)
			}
			for _, next := range []string{"{dropped: a, changed: a}", "{changed: b, added: b}"} {
				var predicted, actual corev1.Namespace
				require.NoError(t, over(t, namespace(next), nil).Get(ctx, client.ObjectKey{Name: name}, &predicted))
				apply(namespace(next))
				require.NoError(t, c.Client.Get(ctx, client.ObjectKey{Name: name}, &actual))
				assert.Equal(t, actual.Labels, predicted.Labels)
				require.NoError(t, c.Kubectl(ctx, "", "label", "namespace", name, "by-hand=yes").Err)
			}
		})
	}

	t.Run("another tool's labels stay", func(t *testing.T) {
		const bare = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shared\n"
		require.NoError(t, c.Kubectl(ctx, bare+"  labels: {platform: set}\n", "apply", "--server-side", "--field-manager=platform", "-f", "-").Err)
		var predicted, actual corev1.Namespace
		require.NoError(t, over(t, bare, nil).Get(ctx, client.ObjectKey{Name: "shared"}, &predicted))
		require.NoError(t, c.Kubectl(ctx, bare, "apply", "--server-side", "-f", "-").Err)
		require.NoError(t, c.Client.Get(ctx, client.ObjectKey{Name: "shared"}, &actual))
		assert.Equal(t, "set", actual.Labels["platform"])
		assert.Equal(t, actual.Labels, predicted.Labels)
	})

	t.Run("a policy keeps what it does not mention", func(t *testing.T) {
		group := testbed.OperatorGroup("kube-public", "group", "kube-public")
		require.NoError(t, c.Client.Create(ctx, group))
		defer func() { require.NoError(t, c.Client.Delete(ctx, group)) }()
		for compliance, targets := range map[string][]string{"musthave": {"kube-public"}, "mustonlyhave": nil} {
			var predicted operatorsv1.OperatorGroup
			require.NoError(t, over(t, `apiVersion: policy.open-cluster-management.io/v1
kind: ConfigurationPolicy
metadata: {name: policy}
spec:
  object-templates:
  - complianceType: `+compliance+`
    objectDefinition: {apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: group, namespace: kube-public}}
`, nil).Get(ctx, client.ObjectKeyFromObject(group), &predicted))
			assert.Equal(t, targets, predicted.Spec.TargetNamespaces, compliance)
		}
	})

	t.Run("only a merging policy inherits from the live Subscription", func(t *testing.T) {
		sub := testbed.Subscription("kube-public", "app", "olm", "main")
		sub.Spec.Channel, sub.Spec.StartingCSV = "fast", "app.v1"
		require.NoError(t, c.Client.Create(ctx, sub))
		defer func() { require.NoError(t, c.Client.Delete(ctx, sub)) }()
		for compliance, want := range map[string]string{"musthave": "fast app.v1", "mustonlyhave": " "} {
			var predicted operators.Subscription
			require.NoError(t, over(t, `apiVersion: policy.open-cluster-management.io/v1
kind: ConfigurationPolicy
metadata: {name: policy}
spec:
  object-templates:
  - complianceType: `+compliance+`
    objectDefinition:
      apiVersion: operators.coreos.com/v1alpha1
      kind: Subscription
      metadata: {name: app, namespace: kube-public}
      spec: {name: app, source: main, sourceNamespace: olm}
`, nil).Get(ctx, client.ObjectKeyFromObject(sub), &predicted))
			assert.Equal(t, want, predicted.Spec.Channel+" "+predicted.Spec.StartingCSV, compliance)
		}
	})

	t.Run("a catalog keeps its status while its content is the same", func(t *testing.T) {
		require.NoError(t, c.CreateReadyCatalog(ctx, testbed.CatalogSource("default", "own", "127.0.0.1:1")))
		for spec, kept := range map[string]bool{"address: '127.0.0.1:1', priority: 5": true, "address: '127.0.0.1:2'": false} {
			var list operators.CatalogSourceList
			o := over(t, "apiVersion: operators.coreos.com/v1alpha1\nkind: CatalogSource\nmetadata: {name: own}\nspec: {sourceType: grpc, "+spec+"}\n", nil)
			require.NoError(t, o.List(ctx, &list, client.InNamespace("default")))
			require.Len(t, list.Items, 1)
			assert.Equal(t, kept, list.Items[0].Status.GRPCConnectionState != nil, spec)
			assert.WithinDuration(t, time.Now(), list.Items[0].CreationTimestamp.Time, time.Hour)
		}
	})

	t.Run("pruning", func(t *testing.T) {
		app := labels.Set{"app": "a"}
		for name, set := range map[string]labels.Set{"pruned": app, "kept": app, "foreign": {"app": "b"}} {
			group := testbed.OperatorGroup("default", name)
			group.Labels = set
			require.NoError(t, c.Client.Create(ctx, group))
		}
		o := over(t, "apiVersion: operators.coreos.com/v1alpha2\nkind: OperatorGroup\nmetadata: {name: kept}\n", app.AsSelector())
		names := func(opts ...client.ListOption) (names []string) {
			var list operatorsv1.OperatorGroupList
			require.NoError(t, o.List(ctx, &list, opts...))
			for _, group := range list.Items {
				names = append(names, group.Name)
			}
			return names
		}
		assert.Equal(t, []string{"foreign", "kept"}, names())
		assert.Equal(t, []string{"foreign"}, names(client.MatchingLabels{"app": "b"}))
		assert.Empty(t, names(client.InNamespace("olm")))
		assert.True(t, apierrors.IsNotFound(o.Get(ctx, client.ObjectKey{Namespace: "default", Name: "pruned"}, &operatorsv1.OperatorGroup{})))
	})
}
