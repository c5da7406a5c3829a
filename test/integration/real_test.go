package integration

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
	"github.com/subgate/subgate/test/testbed/realdata"
)

// The catalog is OpenShift's and this cluster is not, so these may be true of a package that is sound.
var foreignCluster = []string{"APINotServed=Waiting", "Deprecated=Advisory", "NoMatchingNode=Advisory"}

// This one mounts a Secret that only OpenShift's service CA makes.
const needsServiceCA = "multicluster-global-hub-operator"

func TestRealCatalog(t *testing.T) {
	t.Parallel()
	dir := realdata.Dir(t)
	b := newBed(t, testbed.Options{})
	mirror := newRealMirror(t, os.DirFS(dir), b.site.Registry)
	require.Len(t, mirror.heads, 37)
	server := catalogserver.NewFS(t, mirror.catalog)
	source := testbed.CatalogSource(testbed.GlobalNamespace, "community", "")
	source.Spec.Image = b.site.Public + "/community:latest"
	require.NoError(t, b.Client.Create(t.Context(), source))
	_, err := b.CreateCatalogPod(t.Context(), source, nil)
	require.NoError(t, errors.Join(err,
		b.SetCatalogService(t.Context(), source, server.Addr), b.SetCatalogState(t.Context(), source, testbed.Ready, time.Now())))
	grants, err := testbed.Render("config/components/pull-secrets")
	require.NoError(t, err)
	for _, grant := range grants {
		require.NoError(t, b.Apply(t.Context(), grant))
	}
	policy := b.basePolicy()
	policy.Images.Mirrors = mirror.rules()
	require.NoError(t, b.SetPolicy(t.Context(), policy))
	require.NoError(t, b.startGate(t.Context(), testbed.GateOptions{FailClosed: true}))

	// judge returns the first full answer, and those of its findings that are not about the cluster.
	judge := func(t *testing.T, pkg string) (response testbed.Response, findings []string, bundle string) {
		s := b.bareSpace(t, v1alpha1.ModeWarn)
		group := testbed.OperatorGroup(s.name, "group", s.name)
		if !slices.Contains(mirror.heads[pkg].Spec.InstallModes, operators.InstallMode{Type: operators.InstallModeTypeOwnNamespace, Supported: true}) {
			group.Spec.TargetNamespaces = nil
		}
		require.NoError(t, b.CreateOperatorGroup(s.ctx, group))
		eventually(t, func() error {
			sub := testbed.Subscription(s.name, pkg, testbed.GlobalNamespace, "community")
			response = s.actor.Create(s.ctx, sub, client.DryRunAll)
			bundle = sub.Annotations[v1alpha1.BundleAnnotation]
			if response.Err != nil || strings.Contains(response.Text()+sub.Annotations[v1alpha1.FindingsAnnotation], "CheckIncomplete") {
				return errors.New("no full answer: " + response.Text())
			}
			return nil
		})
		t.Log(bundle, response.Warnings)
		return response, slices.DeleteFunc(response.Findings(), func(f string) bool { return slices.Contains(foreignCluster, f) }), bundle
	}

	// This comes first, since the gate remembers for a while that an image exists.
	t.Run("one operator image removed", func(t *testing.T) {
		const pkg = "kube-green"
		removed := operatorImages(mirror.heads[pkg])[0]
		require.NoError(t, b.site.Registry.Delete(mirror.mirrored(removed)))
		defer mirror.pushStandIn(removed)

		response, findings, _ := judge(t, pkg)
		assert.Equal(t, []string{"ImageNotFound=Broken"}, findings)
		require.Len(t, response.Warnings, 1)
		assert.Contains(t, response.Warnings[0], "operator image "+removed+" ")
	})

	for _, pkg := range slices.Sorted(maps.Keys(mirror.heads)) {
		t.Run(pkg, func(t *testing.T) {
			response, findings, bundle := judge(t, pkg)
			if pkg == "alloydb-omni-operator" {
				assert.Equal(t, []string{"DependencyUnsatisfied=Broken"}, findings)
				assert.Contains(t, response.Text(), "cert-manager")
				return
			}
			if pkg == needsServiceCA {
				require.Len(t, findings, 1, response.Text())
				assert.Regexp(t, "^PodReferenceMissing=(Waiting|Advisory)$", findings[0])
				return
			}
			assert.Empty(t, findings, response.Text())
			assert.Equal(t, mirror.heads[pkg].Name, bundle)
		})
	}
	for _, name := range b.NamesLookedUp() {
		assert.Contains(t, name, "community.olm.svc", "the rules say that no source is ever contacted")
	}
}
