package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/test/fixture"
)

func (u *user) bundleFolder(b *fixture.Built) string {
	for i, manifest := range b.Manifests {
		u.write(fmt.Sprintf("%s/manifests/%d.json", b.Package, i), string(manifest))
	}
	u.write(b.Package+"/metadata/annotations.yaml", "annotations: {operators.operatorframework.io.bundle.package.v1: "+b.Package+", operators.operatorframework.io.bundle.channels.v1: stable}")
	return b.Package
}

func TestABundleInNoCatalog(t *testing.T) {
	t.Parallel()
	for _, u := range []*user{withoutCluster(t), withCluster(t)} {
		own := u.publish(fixture.Package{Name: u.namespace, Bundles: []fixture.Bundle{{InstallModes: []operators.InstallModeType{operators.InstallModeTypeOwnNamespace}}}}).Bundles[0]
		broken := u.content.Bundle("broken.v1.0.0")
		check := func(code int, bundle string) []string {
			return findings(u.check(code, u.yaml(u.policy(nil)), "--bundle", bundle))
		}
		for _, bundle := range []string{u.bundleFolder(own), own.Image} {
			assert.Empty(t, check(0, bundle))
		}
		for _, bundle := range []string{u.bundleFolder(broken), broken.Image} {
			assert.Equal(t, []string{"broken: ImageNotFound=Broken"}, check(1, bundle))
		}
		assert.Contains(t, u.run(2, "", "check", "--bundle", ".").stderr, "not a bundle")
	}
}

func TestEveryHeadOfACatalog(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	run := u.checkRun(1, "--all-packages")
	var judged []string
	for _, r := range run.Results {
		judged = append(judged, r.Bundle+" "+r.Verdict)
	}
	assert.Subset(t, judged, []string{"good.v1.0.0 pass", "good.v1.1.0 pass", "other.v1.0.0 pass", "broken.v1.0.0 broken", "advisory.v1.0.0 advisory"})
	assert.Len(t, judged, 7)
}

func TestImageSet(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	app, dep := u.namespace+"-app", u.namespace+"-dep"
	content := u.publish(
		fixture.Package{Name: app, Bundles: []fixture.Bundle{
			{Requires: map[string]string{dep: ">=1.0.0"}, Sidecars: []fixture.Image{{Unlisted: true}}}, {Operands: []fixture.Image{{Name: "later", Missing: true}}},
		}},
		fixture.Package{Name: dep})
	catalog := u.catalogImage(u.site.Public, content, fixture.CSVMetadata)
	sub := u.subscription(app)
	sub.Spec.StartingCSV = app + ".v1.0.0"
	manifests, flags := u.yaml(u.policy(nil), sub), []string{"--catalog", common + "=" + catalog}
	images := func(code int, args ...string) string {
		return u.run(code, manifests, slices.Concat([]string{"images", "-f", "-"}, flags, args)...).stdout
	}

	sidecar := u.site.Public + "/" + app + "/sidecar:v1.0.0"
	written := images(0, "-o", "imageset")
	assert.YAMLEq(t, fmt.Sprintf(`{apiVersion: mirror.openshift.io/v2alpha1, kind: ImageSetConfiguration, mirror: {additionalImages: [{name: %q}], operators: [{catalog: %q, packages: [
  {name: %s, defaultChannel: stable, channels: [{name: stable, minVersion: 1.0.0}]}, {name: %s, defaultChannel: stable, channels: [{name: stable, minVersion: 1.0.0}]}]}]}}`,
		sidecar, catalog, app, dep), written)
	assert.Equal(t, u.site.Public+"/"+app+"/later:v1.1.0\n", images(1, "--missing", "--fail-on", "unverified"))

	check := func(code int, configuration string) string {
		return fmt.Sprint(u.check(code, manifests+"---\n"+configuration, flags...)[0].Findings)
	}
	assert.NotContains(t, check(0, written), "NotMirrored")
	assert.Contains(t, check(1, strings.Replace(written, "name: "+dep, "name: other", 1)), `leaves out package "`+dep)
	assert.Contains(t, check(1, strings.Replace(written, ": stable", ": fast", 2)), `leaves out channel "stable"`)
	assert.Contains(t, check(0, strings.Replace(written, "minVersion: 1.0.0", "minVersion: 1.1.0", 1)), "does not select "+app+".v1.0.0")
	assert.Contains(t, check(0, strings.Replace(written, sidecar, "other", 1)), "leaves out "+sidecar)
}
