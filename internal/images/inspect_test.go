package images

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

const patience, tick = time.Minute, 20 * time.Millisecond

func TestRolesComeFromTheBundleImage(t *testing.T) {
	w := newWorld(t)
	digest := digestOf(t, imageFor(t, "amd64"))
	w.run(operatorImage, home+"/sidecar:v1", operatorImage)
	w.pod().InitContainers = []corev1.Container{{Image: home + "/operator:gone" + digest}}
	w.csv.Spec.RelatedImages = []operators.RelatedImage{{Image: operatorImage}, {Image: " "}, {Image: home + "/operator" + digest}, {Image: home + "/operand"}}
	w.publish()

	b := bundleFrom(w.origin(), facts.Pick{Image: bundleImage, Reason: facts.Dependency})
	b.Listed = &operators.ClusterServiceVersion{}
	b.Listed.Spec.RelatedImages = []operators.RelatedImage{{Image: bundleImage}, {Image: home + "/operand:latest"}, {Image: home + "/Listed"}}
	w.inspectBundle(t.Context(), time.Time{}, b)
	assert.Equal(t, []string{
		"bundle " + bundleImage + " pullable",
		"operator " + operatorImage + " pullable",
		"operator " + home + "/sidecar:v1 missing",
		"operator " + home + "/operator:gone" + digest + " pullable",
		"operand " + home + "/operand missing",
		"operand " + home + "/Listed invalid",
	}, statuses(b))
	assert.Equal(t, "app.v1", b.Content.Value.CSV.Name)
	assert.Empty(t, b.Omissions)
	assert.Zero(t, w.requests(home, "GET /v2/operator"), "HEAD answers when there is no platform to compare")
	assert.Equal(t, 1, w.requests(home, "GET /v2/sidecar/manifests"), "a failure is confirmed")
}

func TestABundleWithNoImage(t *testing.T) {
	w := newWorld(t)
	csv, err := json.Marshal(w.csv)
	require.NoError(t, err)
	b := bundleFrom(w.origin(), facts.Pick{Reason: facts.Subscribed})
	b.Inline = []string{string(csv)}
	w.inspectBundle(t.Context(), time.Time{}, b)
	assert.Equal(t, []string{"operator " + operatorImage + " pullable"}, statuses(b))

	b.Inline = nil
	w.inspectBundle(t.Context(), time.Time{}, b)
	assert.Contains(t, b.Content.Why, "neither an image nor manifests")
}

func TestANeighboursOtherImagesAreLeftOut(t *testing.T) {
	w := newWorld(t)
	w.publish()
	b := bundleFrom(w.origin(), facts.Pick{Image: bundleImage, Reason: facts.ForNeighbour})
	w.inspectBundle(t.Context(), time.Time{}, b)
	assert.Equal(t, []string{"bundle " + bundleImage + " pullable"}, statuses(b))
	assert.Equal(t, facts.Present, b.Content.State)
	assert.Zero(t, w.requests(home, "/v2/operator"))
}

func TestTheCatalogsCopyProvesNothing(t *testing.T) {
	w := newWorld(t)
	w.run(home + "/absent:v1")
	b := bundleFrom(w.origin(), facts.Pick{Image: away + "/bundle:v1", Reason: facts.Subscribed})
	b.Listed = w.csv
	w.inspectBundle(t.Context(), time.Time{}, b)
	assert.Equal(t, []string{"bundle " + away + "/bundle:v1 unreachable", "operator " + home + "/absent:v1 missing"}, statuses(b))
	assert.Contains(t, b.Images[1].Doubt, "catalog's copy")
	assert.Contains(t, b.Content.Codes, "RegistryUnreachable", "the bundle image's entry already says why")
}

func TestOverrides(t *testing.T) {
	w := newWorld(t)
	w.pod().Containers[0].Env = []corev1.EnvVar{
		{Name: "RELATED_IMAGE_A", Value: home + "/a"}, {Name: "RELATED_IMAGE_B", Value: home + "/shared"}, {Name: "RELATED_IMAGE_C", Value: home + "/shared"},
	}
	w.csv.Spec.RelatedImages = []operators.RelatedImage{{Image: home + "/a"}, {Image: home + "/shared"}, {Name: "by-name", Image: home + "/by-name"}}
	w.sub.Spec.Config = &operators.SubscriptionConfig{Env: []corev1.EnvVar{
		{Name: "RELATED_IMAGE_A", Value: home + "/superseded"}, {Name: "RELATED_IMAGE_A", Value: home + "/new"},
		{Name: "RELATED_IMAGE_B", Value: operatorImage}, {Name: "OTHER", Value: home + "/other"},
		{Name: "RELATED_IMAGE_BY_NAME", ValueFrom: &corev1.EnvVarSource{}},
	}}
	b := w.inspect()
	assert.Equal(t, []string{"operand " + home + "/new missing", "operand " + home + "/shared missing"}, statuses(b)[2:])
	require.Len(t, b.Omissions, 1)
	assert.Contains(t, b.Omissions[0], "RELATED_IMAGE_BY_NAME")
}

func TestReferences(t *testing.T) {
	w := newWorld(t)
	w.push(home+"/hub/library/busybox:latest", imageFor(t, "amd64"))
	w.policy.Images.Mirrors = []v1alpha1.Mirror{{Source: "docker.io", Mirrors: []string{home + "/hub"}, NeverContactSource: true}}
	for reference, want := range map[string]string{
		"busybox":                         "pullable",
		"docker.io/busybox":               "pullable",
		"index.docker.io/library/busybox": "pullable",
		"docker.io/team/absent":           "missing",
		"team/absent:v1":                  "missing, in doubt",
		"controller:latest":               "missing, in doubt",
		home + ":443/operator:v1":         "pullable",
		"":                                "invalid",
		"REPLACE_IMAGE":                   "invalid",
		operatorImage + " ":               "invalid",
		"https://" + operatorImage:        "invalid",
		home + "/operator@sha256:abc":     "invalid",
		strings.Repeat("a", 2000):         "invalid",
	} {
		w.run(reference)
		image := w.operator()
		got := string(image.Status)
		if image.Doubt != "" {
			got += ", in doubt"
		}
		assert.Equal(t, want, got, "%q", reference)
	}
}

func TestTooManyImages(t *testing.T) {
	w := newWorld(t)
	for i := range 2 * maxImages {
		w.csv.Spec.RelatedImages = append(w.csv.Spec.RelatedImages, operators.RelatedImage{Image: fmt.Sprintf("%s/operand-%d", away, i)})
	}
	b := w.inspect()
	assert.Len(t, b.Images, 1+maxImages)
	assert.Equal(t, []string{"bundle app.v1 names more images than the limit of 512, so the rest were not checked"}, b.Omissions)
}

func TestManyJudgementsCostWhatOneDoes(t *testing.T) {
	cost := func(judgements int) int {
		w := newWorld(t)
		w.addNode("node", "amd64")
		w.relate(home, 5)
		w.publish()
		w.registry(home).SetFault(tokenAuth("https://"+home+"/token", ""))
		var judges sync.WaitGroup
		for i := range judgements {
			judges.Go(func() {
				b := bundleFrom(w.origin(), facts.Pick{Image: bundleImage, Reason: facts.Subscribed})
				w.session(t.Context(), time.Time{}).Inspect(t.Context(), w.originIn(fmt.Sprint("team-", i)), b)
				assert.Equal(t, 7, strings.Count(fmt.Sprint(statuses(b)), "pullable"))
			})
		}
		judges.Wait()
		return w.requests(home, "")
	}
	assert.Equal(t, cost(1), cost(200))
}

func TestSinceConfirmsWhatCouldDeny(t *testing.T) {
	w := newWorld(t)
	w.addNode("node", "amd64")
	w.relate(home, 1)
	w.run(home + "/late:v1")
	require.Equal(t, facts.ImageMissing, w.operator().Status)
	w.push(home+"/late:v1", imageFor(t, "arm64"))
	require.Equal(t, facts.ImagePlatformMissing, w.operator().Status, "a kept 404")
	assert.Equal(t, 1, w.requests(home, "HEAD /v2/operand-0/"), "a success needs no confirming")

	w.push(home+"/late:v1", imageFor(t, "amd64"))
	assert.Equal(t, facts.ImagePullable, w.operator().Status, "a kept tag")

	w.run(operatorImage)
	assert.Equal(t, operatorImage, w.operator().Reference, "a kept bundle tag")
}

func TestAFixShowsWithoutSince(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.run(home + "/late:v1")
	require.Equal(t, facts.ImageMissing, w.operator().Status)
	w.push(home+"/late:v1", imageFor(t, "amd64"))
	assert.Eventually(t, func() bool { return w.inspectSince(t.Context(), time.Time{}).Images[1].Status == facts.ImagePullable }, patience, tick)
}

func TestADeadlineGivesWhatIsKnownAndTheWorkGoesOn(t *testing.T) {
	w := newWorld(t)
	w.run(operatorImage, away+"/slow:v1")
	w.push(away+"/slow:v1", imageFor(t, "amd64"))
	w.publish()
	release := make(chan struct{})
	w.registry(away).SetFault(ociregistry.Only("/manifests/", ociregistry.Hang(release)))

	want := []string{"bundle " + bundleImage + " pullable", "operator " + operatorImage + " pullable", "operator " + away + "/slow:v1 "}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		ctx, cancel := context.WithTimeout(t.Context(), tick)
		defer cancel()
		b := w.inspectSince(ctx, time.Time{})
		require.Equal(c, want, statuses(b))
		assert.Equal(c, facts.TimeRanOut, b.Images[2].Reason)
	}, patience, tick)

	close(release)
	assert.Equal(t, facts.ImagePullable, w.inspectSince(t.Context(), time.Time{}).Images[2].Status)
	assert.Equal(t, 1, w.requests(away, "/manifests/"))
}

func TestCatalogImage(t *testing.T) {
	w := newWorld(t)
	w.publish()
	w.source.Spec.Image = bundleImage
	image, _, err := w.session(t.Context(), time.Time{}).CatalogImage(t.Context(), w.origin(), w.source.Spec.Image)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	assert.Len(t, config.RootFS.DiffIDs, 1)

	w.source.Spec.Image = home + "/absent:v1"
	_, got, err := w.session(t.Context(), time.Time{}).CatalogImage(t.Context(), w.origin(), w.source.Spec.Image)
	require.ErrorContains(t, err, "is not in its registry")
	require.True(t, got.ProvenAbsent(&w.policy.Images))

	w.registry(home).SetFault(ociregistry.Status(http.StatusBadGateway, ""))
	_, _, err = w.session(t.Context(), time.Now()).CatalogImage(t.Context(), w.origin(), w.source.Spec.Image)
	require.EqualError(t, err, "cannot pull catalog image "+home+"/absent:v1: HTTP 502")
}

func TestOnlyUnusableEntriesAreDropped(t *testing.T) {
	good := newWorld(t).policy
	good.Images.Mirrors, good.Images.InsecureRegistries = []v1alpha1.Mirror{{Source: "a.test", Mirrors: []string{"b.test"}}}, []string{"c.test"}
	good.Network = v1alpha1.Network{Allow: []string{"d.test"}, Deny: []string{"10.0.0.0/8"}}
	spec := good.DeepCopy()
	require.Empty(t, DropUnusable(spec))
	require.Equal(t, good, *spec)

	spec.Images.Mirrors = append(spec.Images.Mirrors, v1alpha1.Mirror{Source: "a.test", Mirrors: []string{"https://b.test"}})
	spec.Images.InsecureRegistries = append(spec.Images.InsecureRegistries, "a b")
	spec.Images.CertificateAuthorities = append(spec.Images.CertificateAuthorities, v1alpha1.CertificateAuthority{PEM: "no"}, v1alpha1.CertificateAuthority{Host: "a/b"})
	spec.Network = v1alpha1.Network{Allow: []string{"https://d.test", "d.test"}, Deny: []string{"10.0.0.0/33", "10.0.0.0/8"}}
	var fields []string
	for _, problem := range DropUnusable(spec) {
		field, _, _ := strings.Cut(problem.Error(), ":")
		fields = append(fields, field)
	}
	assert.Equal(t, []string{
		"spec.images.mirrors[1]", "spec.images.insecureRegistries[1]", "spec.images.certificateAuthorities[1]",
		"spec.images.certificateAuthorities[2]", "spec.network.allow[0]", "spec.network.deny[0]",
	}, fields)
	good.Images.NotFoundIsUnverified = true
	assert.Equal(t, good, *spec)
}
