package checks

import (
	"fmt"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
)

// These releases cannot be run here, so their rows in the table are held against the checks alone.
func TestFindingsGoByTheReleaseOfOLMv1(t *testing.T) {
	unshipped := func(s *facts.Snapshot) {
		s.Bundles[0].CSV().Spec.CustomResourceDefinitions.Owned = []operators.CRDDescription{{Name: "gadgets.example.test"}}
	}
	catalogLost := func(version string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Extension.Status.Install.Bundle, s.Extension.Spec.Source.Catalog.Version = extensions.Bundle{Name: "etcd.v1", Version: "1.0.0"}, version
			s.Miss, s.Bundles = &facts.Miss{Cause: facts.MissedPackage}, nil
		}
	}
	ownAsSingle := func(s *facts.Snapshot) {
		s.Manager.Value.Gates["SingleOwnNamespaceInstallSupport"] = true
		s.Extension.Annotations = map[string]string{extensions.WatchAnnotation: s.Subject.Namespace}
		s.Bundles[0].CSV().Spec.InstallModes = []operators.InstallMode{{Type: operators.InstallModeTypeSingleNamespace, Supported: true}}
	}
	configured := func(inline string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Extension.Spec.Config = &extensions.Config{Inline: &runtime.RawExtension{Raw: []byte(inline)}}
		}
	}
	large := func(s *facts.Snapshot) { s.Bundles[0].Content.Value.PackedBytes = facts.UnpackLimit }
	for i, c := range []struct {
		release string
		change  func(*facts.Snapshot)
		want    string
	}{
		{"v1.5.1", unshipped, "BundleInvalid=Broken"},
		{"4.18.3", unshipped, "BundleInvalid=Unverified"},
		{"v1.5.1", catalogLost(""), "PackageNotFound=Broken"},
		{"4.22.0", catalogLost("1.0.0"), "PackageNotFound=Advisory"},
		{"4.22.0", catalogLost("2.0.0"), "PackageNotFound=Broken"},
		{"v1.5.1", ownAsSingle, "InstallModeUnsupported=Broken"},
		{"4.19.0", ownAsSingle, "InstallModeUnsupported=Unverified"},
		{"v1.8.0", configured(`{"watchNamespaces": "team"}`), "CheckIncomplete=Unverified"},
		{"v1.9.0", configured(`{"deploymentConfig": {}}`), "CheckIncomplete=Unverified"},
		{"v1.8.0", large, "BundleTooLarge=Unverified"},
		{"v1.11.0", large, ""},
	} {
		s := healthyV1Snapshot()
		s.Manager.Value.Minors = facts.MinorsOf(c.release)
		c.change(s)
		var got []string
		for _, f := range Run(s) {
			got = append(got, fmt.Sprintf("%s=%s", f.Code, f.Class))
		}
		assert.Equal(t, c.want, strings.Join(got, ","), "case %d", i)
	}
}
