package e2e

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psapi "k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

const v1Namespace = "extensions"

// installOLMv1 starts the real operator-controller and catalogd, or restarts the first with other options.
func (c *cluster) installOLMv1(t *testing.T, options ...string) {
	t.Helper()
	programs := os.Getenv("OLM_V1_BIN")
	layer, err := programLayer(map[string]string{"operator-controller": filepath.Join(programs, "operator-controller"), "catalogd": filepath.Join(programs, "catalogd")})
	require.NoError(t, err)
	image, err := fixture.NewImage(fixture.Native, v1.Config{}, layer)
	require.NoError(t, err)
	// The module's folder ends in its version, and the gate reads that from the tag.
	source := os.Getenv("OLM_V1_SOURCE")
	ref := c.env.Site.Public + "/" + strings.Replace(filepath.Base(source), "@", ":", 1)
	require.NoError(t, c.env.Site.Push(t.Context(), ref, image))

	read := func(path ...string) []byte {
		content, err := os.ReadFile(filepath.Join(path...))
		require.NoError(t, err)
		return content
	}
	wanted := regexp.MustCompile(`(?m)^kind: (Namespace|CustomResourceDefinition|ServiceAccount|(Cluster)?Role(Binding)?)$`)
	release := strings.Split(strings.ReplaceAll(string(read(source, "manifests", "standard.yaml")), "olmv1-system", v1Namespace), "\n---\n")
	release = slices.DeleteFunc(release, func(document string) bool { return !wanted.MatchString(document) })
	require.NoError(t, apply(t.Context(), strings.Join(release, "\n---\n")))
	mustRun(t, "kubectl", "label", "namespace", v1Namespace, psapi.EnforceLevelLabel+"-")

	login, err := c.env.Site.DockerConfig(fixture.Password)
	require.NoError(t, err)
	encode := base64.StdEncoding.EncodeToString
	require.NoError(t, apply(t.Context(), strings.NewReplacer(
		"@IMAGE@", ref, "@OPTIONS@", strings.Join(options, ", "), "@LOGIN@", encode(login),
		"@CA@", encode(c.caPEM), "@CERTIFICATE@", encode(read(c.state, "node.crt")), "@KEY@", encode(read(c.state, "node.key")),
	).Replace(string(read("config", "olm-v1.yaml")))))
	mustRun(t, "kubectl", "rollout", "status", "deployment", "--namespace", v1Namespace, "--timeout", patience.String())
}

// serveV1 creates a ClusterCatalog or gives it new content, and waits until catalogd has got to that.
func (c *cluster) serveV1(ctx context.Context, catalog *scenario.ClusterCatalog, packages []fixture.Package) error {
	wanted := catalog.Object()
	ref, err := c.pushV1Catalog(ctx, catalog, packages)
	if err != nil {
		return err
	}
	wanted.Spec.Source.Image.Ref = ref
	stored := wanted.DeepCopy()
	// catalogd's webhook takes a moment to be reached.
	if err := await(ctx, func() error {
		_, err := controllerutil.CreateOrUpdate(ctx, c, stored, func() error { stored.Spec = wanted.Spec; return nil })
		return err
	}); err != nil || catalog.Unavailable {
		return err
	}
	return await(ctx, func() error {
		var current extensions.ClusterCatalog
		err := c.watched.Get(ctx, client.ObjectKeyFromObject(stored), &current)
		failed := extensions.Failure(current.Status.Conditions, current.Generation) != nil
		if err == nil && (current.UID != stored.UID || current.Generation < stored.Generation || !current.Seen() || failed != catalog.ImageMissing) {
			err = fmt.Errorf("ClusterCatalog %s shows %v", current.Name, current.Status.Conditions)
		}
		return err
	})
}

func (c *cluster) pushV1Catalog(ctx context.Context, catalog *scenario.ClusterCatalog, packages []fixture.Package) (string, error) {
	content, err := c.env.Site.Build(packages...)
	if err != nil {
		return "", err
	}
	file, err := content.CatalogJSON(fixture.CSVMetadata)
	if err != nil {
		return "", err
	}
	layer, err := fixture.Files{"configs/": nil, "configs/catalog.json": file}.Layer()
	if err != nil {
		return "", err
	}
	image, err := fixture.NewImage(fixture.Native, v1.Config{Labels: map[string]string{"operators.operatorframework.io.index.configs.v1": "/configs"}}, layer)
	ref := fmt.Sprintf("%s/%s/catalog:%x", c.env.Site.Public, catalog.Object().Name, crc32.ChecksumIEEE(file))
	if err != nil || catalog.ImageMissing {
		return ref, err
	}
	return ref, errors.Join(content.Push(ctx), c.env.Site.Push(ctx, ref, image))
}

// v1Shows returns nil if an extension has the outcome. OLM v1's status says nothing of pods, so those are looked at too.
func (c *cluster) v1Shows(ctx context.Context, written *extensions.ClusterExtension, want scenario.Outcome) error {
	var e extensions.ClusterExtension
	var deployments appsv1.DeploymentList
	var pods corev1.PodList
	var events corev1.EventList
	namespace := client.InNamespace(written.Spec.Namespace)
	if err := cmp.Or(
		c.watched.Get(ctx, client.ObjectKeyFromObject(written), &e), c.watched.List(ctx, &pods, namespace), c.watched.List(ctx, &events, namespace),
		c.watched.List(ctx, &deployments, namespace, client.MatchingLabels{extensions.OwnerLabel: written.Name}),
	); err != nil {
		return err
	}
	progress := ptr.Deref(meta.FindStatusCondition(e.Status.Conditions, "Progressing"), metav1.Condition{})
	evidence := []string{"installed: " + e.Installed().Name, progress.Reason + ": " + progress.Message}
	runs := progress.Reason == "Succeeded" && len(deployments.Items) > 0
	for i := range deployments.Items {
		d := &deployments.Items[i]
		runs = runs && d.Status.ObservedGeneration == d.Generation && d.Status.Replicas > 0 && d.Status.UpdatedReplicas == d.Status.Replicas && d.Status.AvailableReplicas == d.Status.Replicas
		for _, condition := range d.Status.Conditions {
			evidence = append(evidence, condition.Message)
		}
	}
	for i := range pods.Items {
		evidence = append(evidence, podEvidence(&pods.Items[i])...)
	}
	for _, event := range events.Items {
		if event.Reason == "FailedMount" {
			evidence = append(evidence, event.Message)
		}
	}
	installed := len(want.Installs) > 0 && runs && e.Installed().Name == want.Installs[0]
	stalled := len(want.Stalls) > 0 && !runs && len(lacking(evidence, want.Stalls)) == 0
	if progress.ObservedGeneration < written.Generation || (!installed && !stalled) {
		return fmt.Errorf("the outcome is not %+v; OLM v1 shows:\n  %s", want, strings.Join(evidence, "\n  "))
	}
	return nil
}
