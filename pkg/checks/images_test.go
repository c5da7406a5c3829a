package checks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
)

func findingsOfImages(policy v1alpha1.Images, reason facts.PickReason, images ...facts.Image) []Finding {
	b := bundleOf(facts.Pick{Name: "app.v1", Reason: reason})
	b.Images = images
	in := &facts.Install{Subject: facts.Subject{Installer: facts.OLMv0}, Assumptions: facts.Assumptions{ImagePolicy: policy}, Bundles: []facts.Bundle{b}}
	return ofEachBundle(in, func(b *facts.Bundle) []Finding { return imageFindings(in, b) })
}

func imageWith(status facts.ImageStatus, role facts.Role, name string) facts.Image {
	host, _, _ := strings.Cut(name, "/")
	return facts.Image{Reference: name, Role: role, Status: status, Registry: host, Tried: []facts.Attempt{{Endpoint: name, Answer: "HTTP 404"}}}
}

func TestImageClasses(t *testing.T) {
	strict := v1alpha1.Images{RequireOperands: true, NodesHoldNoCredentials: true}
	situations := []struct {
		policy v1alpha1.Images
		image  facts.Image
	}{
		{image: facts.Image{Role: facts.BundleImage}},
		{image: facts.Image{Role: facts.OperandImage}},
		{strict, facts.Image{Role: facts.OperandImage}},
		{strict, facts.Image{Role: facts.OperatorImage, Doubt: "unseen"}},
		{strict, facts.Image{Role: facts.OperatorImage, OnNode: true}},
		{v1alpha1.Images{NodesHoldNoCredentials: true}, facts.Image{Role: facts.OperandImage}},
		{v1alpha1.Images{NotFoundIsUnverified: true}, facts.Image{Role: facts.OperatorImage}},
	}
	for status, want := range map[facts.ImageStatus]string{
		facts.ImageMissing:         "ImageNotFound Broken Advisory Broken Unverified Advisory Advisory Unverified",
		facts.ImagePlatformMissing: "ImagePlatformMissing Broken Advisory Broken Unverified Advisory Advisory Broken",
		facts.ImageBlocked:         "ImageBlocked Broken Advisory Broken Unverified Advisory Advisory Broken",
		facts.ImageInvalid:         "ImageInvalid Broken Advisory Broken Unverified Advisory Advisory Broken",
		facts.ImageUnauthorized:    "ImageUnauthorized Unverified Unverified Waiting Unverified Unverified Unverified Unverified",
		facts.ImageUnreachable:     "RegistryUnreachable" + strings.Repeat(" Unverified", len(situations)),
		facts.ImageUnchecked:       "CheckIncomplete" + strings.Repeat(" Unverified", len(situations)),
	} {
		var code Code
		var classes string
		for _, s := range situations {
			s.image.Status = status
			findings := findingsOfImages(s.policy, facts.Subscribed, s.image, facts.Image{Status: facts.ImagePullable})
			require.Len(t, findings, 1)
			assert.NotEmpty(t, findings[0].Fix)
			code, classes = findings[0].Code, classes+" "+string(findings[0].Class)
		}
		assert.Equal(t, want, string(code)+classes)
	}
}

func TestDoubtComesBeforeAdvice(t *testing.T) {
	for _, image := range []facts.Image{{Role: facts.OperandImage}, {OnNode: true}, {Unpacked: true}, {Platforms: facts.Platforms{Partly: true}}} {
		image.Status = facts.ImageMissing
		assert.Equal(t, Advisory, findingsOfImages(v1alpha1.Images{}, facts.Subscribed, image)[0].Class)
		image.Doubt = "unseen"
		assert.Equal(t, Unverified, findingsOfImages(v1alpha1.Images{}, facts.Subscribed, image)[0].Class)
	}
}

func TestASparseIndexIsA404Too(t *testing.T) {
	image := facts.Image{Role: facts.OperatorImage, Status: facts.ImagePlatformMissing, Platforms: facts.Platforms{Sparse: true}}
	assert.Equal(t, Unverified, findingsOfImages(v1alpha1.Images{NotFoundIsUnverified: true}, facts.Subscribed, image)[0].Class)
}

func TestImageMessages(t *testing.T) {
	const name = "gcr.io/kubebuilder/kube-rbac-proxy:v0.8.0"
	mirrored := []facts.Attempt{{Endpoint: "mirror.corp/proxy:v0.8.0", Answer: "HTTP 404"}, {Endpoint: name, Answer: "HTTP 404"}}
	amd, arm := []string{"linux/amd64"}, []string{"linux/arm64"}
	for want, image := range map[string]facts.Image{
		"is not in the registry; mirror it":                 {Status: facts.ImageMissing},
		"is not in mirror.corp or gcr.io; mirror it":        {Status: facts.ImageMissing, Tried: mirrored},
		"registry, but a node already holds a copy":         {Status: facts.ImageMissing, OnNode: true},
		"this is a tag, so add an ImageTagMirrorSet":        {Status: facts.ImageUnreachable, DigestMirrorOnly: true},
		"gave no answer (HTTP 503; also tried mirror.corp)": {Status: facts.ImageUnreachable, Reason: "HTTP 503", Tried: mirrored},
		"spec.network.allow":                                {Status: facts.ImageUnreachable, Obstacle: facts.GuardObstacle},
		"add its CA":                                        {Status: facts.ImageUnreachable, Obstacle: facts.TLSObstacle},
		"not built for linux/amd64, the nodes' platform (only linux/arm64)": {
			Status: facts.ImagePlatformMissing, Platforms: facts.Platforms{Offered: arm, Lacking: amd}},
		"incomplete in gcr.io, which lacks the manifest for linux/amd64, the platform of some nodes; mirror it again": {
			Status: facts.ImagePlatformMissing, Platforms: facts.Platforms{Lacking: amd, Sparse: true, Partly: true}},
		"link a pull secret to service account app": {Status: facts.ImageUnauthorized, Access: facts.Access{Account: "app"}},
		"with secret team/pull; check the secret":   {Status: facts.ImageUnauthorized, Access: facts.Access{Refused: []string{"team/pull"}}},
		"create secret team/pull":                   {Status: facts.ImageUnauthorized, Access: facts.Access{Absent: []string{"team/pull"}}},
		"secret team/bad is malformed":              {Status: facts.ImageUnauthorized, Access: facts.Access{Malformed: "team/bad"}},
		"OLM drops the pull secrets of service account app": {
			Status: facts.ImageUnauthorized, Access: facts.Access{Account: "app", Rewritten: true}},
		"the catalog's secret olm/pull opens it, but OLM does not give that to operator pods; link a copy to service account app": {
			Status: facts.ImageUnauthorized, Access: facts.Access{Account: "app", CatalogSecret: "olm/pull"}},
		"but the gate lacks permission to get secret team/pull; grant the gate get on secrets in team": {
			Status: facts.ImageUnauthorized, Doubt: "the gate lacks permission to get secret team/pull", Access: facts.Access{Forbidden: []string{"team/pull"}}},
	} {
		image.Reference, image.Role, image.Registry = name, facts.OperatorImage, "gcr.io"
		line := findingsOfImages(v1alpha1.Images{}, facts.Subscribed, image)[0].String()
		assert.Contains(t, line, ": operator image "+name+" is ")
		assert.Contains(t, line, want)
		assert.LessOrEqual(t, len(line), 256, line)
	}
}

func TestImagesAreGroupedByRegistryAndCause(t *testing.T) {
	images := []facts.Image{imageWith(facts.ImageMissing, facts.OperatorImage, "a.io/operator:v1")}
	for i := range 95 {
		images = append(images, imageWith(facts.ImageMissing, facts.OperandImage, fmt.Sprintf("%c.io/team/the-operand-number-%d:v1.0.0", 'a'+i%2, i)))
	}
	images = append(images, imageWith(facts.ImageUnchecked, facts.OperatorImage, "a.io/late"), imageWith(facts.ImageUnchecked, facts.OperandImage, "b.io/late"))
	var got []string
	findings := findingsOfImages(v1alpha1.Images{}, facts.Dependency, images...)
	for _, f := range findings {
		got = append(got, fmt.Sprint(f.Class, " ", f.Summary))
	}
	assert.Equal(t, []string{
		"Broken operator image a.io/operator:v1 of dependency app.v1 is not in the registry",
		"Advisory 48 operand images (a.io/team/the-operand-number-0:v1.0.0, a.io/team/the-operand-number-2:v1.0.0 and 46 more) of dependency app.v1 are not in the registry",
		"Advisory 47 operand images (b.io/team/the-operand-number-1:v1.0.0, b.io/team/the-operand-number-3:v1.0.0 and 45 more) of dependency app.v1 are not in the registry",
		"Unverified 2 images (a.io/late, b.io/late) of dependency app.v1 are unchecked: ",
	}, got)
	assert.Contains(t, findings[0].Detail, "Tried a.io/operator:v1 (HTTP 404).")
	assert.Equal(t, "app.v1", findings[0].Bundle)
}
