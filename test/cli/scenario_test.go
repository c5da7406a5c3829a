package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/test/scenario"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/playedolm"
	"github.com/subgate/subgate/test/testbed/realdata"
)

// TestScenarios holds check to what the webhook must say. Where it can, it leaves the cluster empty and puts the whole
// scenario in the manifests, with its catalogs as images. It runs alone, as some scenarios block every namespace.
func TestScenarios(t *testing.T) {
	b := withCluster(t).bed
	env := scenario.Env{GlobalNamespace: testbed.GlobalNamespace, Site: b.site.Site}
	all, err := scenario.Load(env)
	require.NoError(t, err)
	set := all.For(scenario.InIntegration)
	global := set.Shared(env)
	require.NoError(t, global.Start(t.Context(), env, playedolm.NewByAddress(t, b.Cluster, b.site)))
	t.Cleanup(func() { assert.NoError(t, b.Client.Delete(context.Background(), global.Source())) })

	for _, s := range set {
		t.Run(s.Name, func(t *testing.T) {
			if !s.Alone {
				t.Parallel()
			}
			u := withoutCluster(t)
			u.env = append(u.env, "KUBECONFIG="+u.Kubeconfig)
			objects, fits := u.asManifests(s)
			if !fits {
				t.Cleanup(func() { assert.NoError(t, s.TearDown(context.Background(), u.Client)) })
				require.NoError(t, s.SetUp(t.Context(), u.Client, playedolm.NewByAddress(t, u.Cluster, u.site)))
			}
			sub := s.Subscription.Object()
			// The set-up's bypass would outlive an apply.
			metav1.SetMetaDataAnnotation(&sub.ObjectMeta, v1alpha1.BypassAnnotation, "")
			manifests := u.yaml(append(objects, sub)...)
			check := func() error { return expectation(s).Check(u.answer(manifests)) }
			if fits {
				assert.NoError(t, check(), s.About)
				return
			}
			// The API server takes a moment over a new CRD or APIService.
			assert.NoError(t, testbed.Poll(t.Context(), check), s.About)
		})
	}
}

// asManifests returns the scenario's set-up as manifests, unless it has a history or objects that only a cluster can act on.
func (u *user) asManifests(s *scenario.Scenario) ([]client.Object, bool) {
	objects, err := s.Manifests()
	require.NoError(u.t, err)
	needsCluster := len(s.Before) > 0 ||
		slices.ContainsFunc(objects, func(o client.Object) bool { return !manifest.Reads(o.GetObjectKind().GroupVersionKind().GroupKind()) })
	if needsCluster {
		return nil, false
	}
	for _, c := range s.Catalogs() {
		source := c.Source()
		source.Spec.Image = u.site.Public + "/catalogs/catalog:absent"
		if c.State != scenario.ImageMissing {
			source.Spec.Image = u.catalogImage(u.site.Public, u.publish(c.Packages...), c.Form)
		}
		objects = append(objects, source)
	}
	return objects, true
}

// expectation is the webhook's, but for what check knows better: that nothing more will be applied.
func expectation(s *scenario.Scenario) scenario.Expectation {
	want := s.Gate
	want.Admitted, want.Findings = false, slices.Clone(want.Findings)
	for i, f := range want.Findings {
		if f == "CatalogNotFound=Waiting" || f == "OperatorGroupMissing=Waiting" {
			want.Findings[i] = scenario.Finding(f.Code() + "=Broken")
		}
	}
	// With no pod there is no pod's reason to mention.
	want.Mentions = slices.DeleteFunc(slices.Clone(want.Mentions), func(text string) bool { return strings.Contains(text, "Pull") })
	return want
}

func (u *user) answer(manifests string) scenario.Answer {
	out := u.exec(u.command(u.binary, "check", "-f", "-", "-o", "json", "--catalog-wait", "0"), manifests)
	results := u.results(out)
	require.Len(u.t, results, 1)
	answer := scenario.Answer{Denied: out.code == 1, Bundle: results[0].Bundle}
	for _, f := range results[0].Findings {
		answer.Findings = append(answer.Findings, scenario.Finding(string(f.Code)+"="+string(f.Class)))
		answer.Text += f.String() + "\n"
	}
	return answer
}

func TestRealCatalog(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(realdata.Dir(t), "catalog")
	packages, err := os.ReadDir(folder)
	require.NoError(t, err)
	u := withoutCluster(t)
	var subs []client.Object
	for _, pkg := range packages {
		subs = append(subs, testbed.Subscription(pkg.Name(), pkg.Name(), "openshift-marketplace", "community-operators"))
	}
	// The catalog's images are on public registries, which no test may ask.
	results := u.check(1, u.yaml(subs...), "--catalog", "community-operators="+folder, "--skip-images")
	require.Len(t, results, len(packages))
	assert.Equal(t, []string{"alloydb-omni-operator: DependencyUnsatisfied=Broken"}, findings(results))
}
