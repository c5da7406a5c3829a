package checks

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	olmcontroller "github.com/operator-framework/operator-lifecycle-manager/pkg/controller/operators/olm"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	crdlib "github.com/operator-framework/operator-lifecycle-manager/pkg/lib/crd"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

func someOf(random *rand.Rand, all ...string) []string {
	return slices.DeleteFunc(all, func(string) bool { return random.IntN(2) == 0 })
}

func TestGroupOverlapAgreesWithOLM(t *testing.T) {
	random, conflicts := rand.New(rand.NewPCG(1, 2)), 0
	group := func(namespace string) operatorsv1.OperatorGroup {
		g := operatorsv1.OperatorGroup{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "group", Annotations: map[string]string{
			operatorsv1.OperatorGroupProvidedAPIsAnnotationKey: strings.Join(someOf(random, "A.v1.x.test", "B.v1.x.test", "A.v2.x.test"), ","),
		}}}
		g.Status.Namespaces = someOf(random, "team", "second", "third", "fourth")
		if len(g.Status.Namespaces) == 0 {
			g.Status.Namespaces = []string{""}
		}
		return g
	}
	for range 2000 {
		s, own, others := healthySnapshot(), group("team"), []operatorsv1.OperatorGroup{group("second"), group("third")}
		s.Groups.Value[0], s.Targets.Value, s.OtherGroups.Value = own, own.Status.Namespaces, others
		b := &s.Bundles[0]
		b.CSV().Spec.CustomResourceDefinitions.Owned = nil
		for _, kind := range someOf(random, "A", "B", "C") {
			b.CSV().Spec.CustomResourceDefinitions.Owned = append(b.CSV().Spec.CustomResourceDefinitions.Owned, operators.CRDDescription{Name: "things.x.test", Version: "v1", Kind: kind})
		}
		added := cache.GVKStringToProvidedAPISet(strings.Join(b.OwnedAPIs(), ","))
		want := olmcontroller.ReconcileAPIIntersection(added, olmcontroller.NewOperatorGroup(&own), olmcontroller.NewOperatorGroupSurfaces(others...)...) == olmcontroller.APIConflict
		require.Equal(t, want, len(groupOverlap(s, b)) > 0, "%v in %v, beside %v", b.OwnedAPIs(), own, others)
		if want {
			conflicts++
		}
	}
	require.InDelta(t, 1000, conflicts, 800, "both answers should be common")
}

func TestStoredVersionsAgreeWithOLM(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		var existing, shipped apiextensionsv1.CustomResourceDefinition
		existing.Status.StoredVersions = someOf(random, "v1", "v2", "v3")
		for _, name := range someOf(random, "v1", "v2", "v3") {
			shipped.Spec.Versions = append(shipped.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{Name: name, Served: random.IntN(2) == 0})
		}
		s := healthySnapshot()
		s.ExistingCRDs.Value = map[string]facts.ExistingCRD{"": {StoredVersions: existing.Status.StoredVersions}}
		s.Bundles[0].Content.Value.CRDs = []apiextensionsv1.CustomResourceDefinition{shipped}
		safe, _ := crdlib.SafeStorageVersionUpgrade(&existing, &shipped)
		require.Equal(t, safe, len(storedVersions(&s.Install, &s.Bundles[0])) == 0, "%v over %v", shipped.Spec.Versions, existing.Status.StoredVersions)
	}
}
