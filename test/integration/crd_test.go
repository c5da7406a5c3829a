package integration

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

const droppedFinding = "CRDVersionDropped=Broken"

// crdSpace has an API group with a CRD in it, so that further CRDs come and go with no change to an APIService.
// Its tests run alone: any other test's denial would make the gate read discovery afresh.
func crdSpace(t *testing.T) (s *space, widget fixture.API) {
	t.Helper()
	s = shared(t).space(t, v1alpha1.ModeEnforce)
	group := s.name + ".test"
	s.installCRD(fixture.API("Anchor." + group).CRD())
	s.installCRD(atVersion(fixture.API("OldAnchor."+group).CRD(), "v1alpha1"))
	return s, fixture.API("Widget." + group)
}

func atVersion(crd *apiextensionsv1.CustomResourceDefinition, version string) *apiextensionsv1.CustomResourceDefinition {
	crd.Spec.Versions[0].Name = version
	return crd
}

func (s *space) installCRD(crd *apiextensionsv1.CustomResourceDefinition) {
	s.t.Helper()
	s.t.Cleanup(func() { assert.NoError(s.t, client.IgnoreNotFound(s.Client.Delete(context.Background(), crd))) })
	_, err := envtest.InstallCRDs(s.Config, envtest.CRDInstallOptions{CRDs: []*apiextensionsv1.CustomResourceDefinition{crd.DeepCopy()}, MaxTime: testbed.Patience})
	require.NoError(s.t, err)
}

// expectUnexpired wants the finding well within the minute for which the gate keeps discovery.
func (s *space) expectUnexpired(sub *operators.Subscription, finding string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.ctx, 40*time.Second)
	defer cancel()
	require.NoError(s.t, testbed.Poll(ctx, func() error {
		if got := s.try(sub).Findings(); !slices.Equal(got, []string{finding}) {
			return fmt.Errorf("the findings are %v, want %s", got, finding)
		}
		return nil
	}))
}

func TestANewCRDIsNotPassedFromOldDiscovery(t *testing.T) {
	s, widget := crdSpace(t)
	sub := s.serve(fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Provides: []fixture.API{widget}}}}).sub("app")
	s.expect(sub)

	s.installCRD(atVersion(widget.CRD(), "v1alpha1"))
	s.expectUnexpired(sub, droppedFinding)
}

func TestADeletedCRDIsNotPassedFromOldDiscovery(t *testing.T) {
	s, widget := crdSpace(t)
	s.installCRD(widget.CRD())
	sub := s.serve(fixture.Package{Name: "app", Bundles: []fixture.Bundle{{NativeAPIs: []fixture.API{widget}}}}).sub("app")
	s.expect(sub)

	require.NoError(t, s.Client.Delete(s.ctx, widget.CRD()))
	s.expectUnexpired(sub, waitingFinding)
}

func TestAMigratedCRDIsNotDenied(t *testing.T) {
	s, widget := crdSpace(t)
	crd := atVersion(widget.CRD(), "v1alpha1")
	s.installCRD(crd)
	sub := s.serve(fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Provides: []fixture.API{widget}}}}).sub("app")
	requireDenied(t, s.expect(sub, droppedFinding), "CRDVersionDropped")

	require.NoError(t, s.Client.Get(s.ctx, client.ObjectKeyFromObject(crd), crd))
	before := crd.DeepCopy()
	crd.Spec.Versions[0].Storage = false
	crd.Spec.Versions = append(crd.Spec.Versions, widget.CRD().Spec.Versions...)
	require.NoError(t, s.Client.Patch(s.ctx, crd, client.MergeFrom(before)))
	requireDenied(t, s.expect(sub, droppedFinding), "CRDVersionDropped")

	before = crd.DeepCopy()
	crd.Status.StoredVersions = []string{"v1"}
	require.NoError(t, s.Client.Status().Patch(s.ctx, crd, client.MergeFrom(before)))
	require.NoError(t, s.try(sub).Err, "the very next request")
}

func TestACRDThatIsBeingDeletedIsNotDenied(t *testing.T) {
	s, widget := crdSpace(t)
	crd := atVersion(widget.CRD(), "v1alpha1")
	crd.Finalizers = []string{"test.subgate.io/slow"}
	s.installCRD(crd)
	sub := s.serve(fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Provides: []fixture.API{widget}}}}).sub("app")
	s.expect(sub, droppedFinding)

	require.NoError(t, s.Client.Delete(s.ctx, crd))
	requireWarned(t, s.expect(sub, "CRDVersionDropped=Waiting"), "CRDVersionDropped")

	require.NoError(t, s.Client.Patch(s.ctx, crd, client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`))))
	s.expect(sub)
}
