package images

import (
	"strings"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
)

// pushIndex pushes an index of these architectures. One that starts with "-" is listed, but its manifest is absent.
func (w *world) pushIndex(repository string, architectures ...string) {
	var index v1.ImageIndex = empty.Index
	for _, entry := range architectures {
		architecture := strings.TrimPrefix(entry, "-")
		platform := &v1.Platform{OS: "linux", Architecture: architecture}
		if architecture == "unknown" {
			platform.OS = architecture
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: imageFor(w.t, architecture), Descriptor: v1.Descriptor{Platform: platform}})
	}
	w.push(repository+":v1", index)
	host, _, _ := strings.Cut(repository, "/")
	for _, entry := range architectures {
		if architecture, absent := strings.CutPrefix(entry, "-"); absent {
			require.NoError(w.t, w.registry(host).Delete(repository+digestOf(w.t, imageFor(w.t, architecture))))
		}
	}
}

func TestPlatforms(t *testing.T) {
	amd, arm := []string{"linux/amd64"}, []string{"linux/arm64"}
	both := []string{"linux/amd64", "linux/arm64"}
	for name, c := range map[string]struct {
		nodes, index, single string
		want                 facts.Platforms
	}{
		"served":                    {nodes: "amd64", index: "arm64 amd64"},
		"not in the index":          {nodes: "amd64", index: "arm64 unknown", want: facts.Platforms{Offered: arm, Lacking: amd}},
		"only for some nodes":       {nodes: "arm64 amd64", index: "amd64", want: facts.Platforms{Offered: amd, Lacking: arm, Partly: true}},
		"sparse, but not for nodes": {nodes: "amd64", index: "amd64 -arm64"},
		"sparse":                    {nodes: "amd64", index: "-amd64 arm64", want: facts.Platforms{Offered: both, Lacking: amd, Sparse: true}},
		"a 32-bit fallback":         {nodes: "arm64", index: "arm"},
		"a single image":            {nodes: "amd64", single: "arm64", want: facts.Platforms{Offered: arm, Lacking: amd, Single: true}},
		"another spelling":          {nodes: "arm64", single: "aarch64"},
		"an image that names none":  {nodes: "amd64"},
		"no node":                   {single: "arm64"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, architecture := range strings.Fields(c.nodes) {
				w.addNode(architecture, architecture)
			}
			w.push(operatorImage, imageFor(t, c.single))
			if c.index != "" {
				w.pushIndex(home+"/operator", strings.Fields(c.index)...)
			}
			image := w.operator()
			assert.Equal(t, c.want, image.Platforms)
			assert.Equal(t, map[bool]facts.ImageStatus{true: facts.ImagePullable, false: facts.ImagePlatformMissing}[c.want.Lacking == nil], image.Status)
		})
	}
}

func TestOnlyEligibleNodesCount(t *testing.T) {
	w := newWorld(t)
	w.addNode("a", "amd64")
	w.addNode("b", "arm64")
	check := func(status facts.ImageStatus, nodes int) {
		t.Helper()
		b := w.inspect()
		assert.Equal(t, status, b.Images[1].Status)
		all, err := w.session(t.Context(), time.Now()).nodes(t.Context(), time.Now())
		require.NoError(t, err)
		assert.Len(t, eligible(all, b.Workloads[0].Pod()), nodes)
	}
	check(facts.ImagePlatformMissing, 2)

	w.pod().Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"amd64"}},
		}}},
	}}}
	check(facts.ImagePullable, 1)

	w.sub.Spec.Config = &operators.SubscriptionConfig{NodeSelector: map[string]string{corev1.LabelArchStable: "arm64"}}
	check(facts.ImagePullable, 0)

	w.sub.Spec.Config.Affinity = &corev1.Affinity{}
	check(facts.ImagePlatformMissing, 1)
}

func TestOperandPlatforms(t *testing.T) {
	w := newWorld(t)
	w.addNode("a", "amd64")
	w.addNode("b", "arm64")
	for _, architecture := range []string{"arm64", "s390x"} {
		w.push(home+"/operand:"+architecture, imageFor(t, architecture))
		w.csv.Spec.RelatedImages = append(w.csv.Spec.RelatedImages, operators.RelatedImage{Image: home + "/operand:" + architecture})
	}
	w.relate(away, 1)
	w.registry(away).SetFault(withHeader("RateLimit-Limit", "100;w=21600", pass))
	assert.Equal(t, []string{
		"operand " + home + "/operand:arm64 pullable", "operand " + home + "/operand:s390x platform-missing", "operand " + away + "/operand-0:v1 pullable",
	}, statuses(w.inspect())[2:])
	assert.Zero(t, w.requests(away, "GET /v2/operand"), "the nodes' quota is not spent on an operand")
}

func TestContainerdLooksPastASparseMirror(t *testing.T) {
	w := newWorld(t)
	w.addNode("node", "amd64")
	w.pushIndex(home+"/operator", "amd64", "arm64")
	w.pushIndex(away+"/operator", "-amd64", "arm64")
	w.policy.Images.Mirrors = []v1alpha1.Mirror{{Source: home + "/operator", Mirrors: []string{away + "/operator"}}}
	assert.Equal(t, facts.ImagePullable, w.operator().Status)
}

func TestAnImageThatANodeHolds(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	w := newWorld(t)
	w.addNode("node", "amd64", home+"/gone:v1", home+"/gone:latest", home+"/gone"+digest)
	for _, c := range []struct {
		version string
		policy  corev1.PullPolicy
		status  facts.ImageStatus
		held    bool
	}{
		{":v1", "", facts.ImageMissing, true},
		{":v2" + digest, "", facts.ImageMissing, true},
		{":v2", "", facts.ImageMissing, false},
		{":v1", corev1.PullAlways, facts.ImageMissing, false},
		{"", "", facts.ImageMissing, false},
		{"", corev1.PullIfNotPresent, facts.ImageMissing, true},
		{":v1", corev1.PullNever, facts.ImagePullable, true},
		{":v2", corev1.PullNever, facts.ImageUnchecked, false},
	} {
		w.pod().Containers = []corev1.Container{{Image: home + "/gone" + c.version, ImagePullPolicy: c.policy}}
		image := w.operator()
		assert.Equal(t, c.status, image.Status, "%+v", c)
		assert.Equal(t, c.held, image.OnNode, "%+v", c)
	}
}

func TestUnreadableNodesAreAGap(t *testing.T) {
	w := newWorld(t)
	w.run(home + "/absent:v1")
	w.objects.fail("Node", forbidden())
	b := w.inspect()
	assert.Equal(t, []string{"could not check the platforms of bundle app.v1: the gate lacks permission to read nodes"}, b.Omissions)
	assert.NotEmpty(t, b.Images[1].Doubt)
}
