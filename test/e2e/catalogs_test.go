package e2e

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

const catalogPort = 50051

// StartCatalog implements scenario.OLM with real catalog pods.
func (c *cluster) StartCatalog(ctx context.Context, catalog *scenario.Catalog, content *fixture.Content) error {
	source := catalog.Source()
	var err error
	switch {
	case catalog.State == scenario.SpecInvalid:
	case catalog.State == scenario.ImageMissing:
		source.Spec.Image = c.env.Site.Public + "/absent-catalog:1"
	case catalog.Form == fixture.ConfigMap:
		source.Spec.SourceType, source.Spec.ConfigMap = operators.SourceTypeConfigmap, catalog.Name
		err = c.createConfigMap(ctx, catalog, content)
	case catalog.ServedFrom != "":
		source.Spec.Address, err = c.serveByHand(ctx, catalog, content)
	default:
		source.Spec.Image, err = c.pushCatalog(ctx, catalog, content)
	}
	if err != nil {
		return err
	}
	if catalog.State != "" {
		source.Annotations = map[string]string{v1alpha1.BypassAnnotation: "part of the set-up"}
	}
	if err := c.Create(ctx, source); err != nil {
		return err
	}
	return await(ctx, func() error { return c.catalogIs(ctx, source, catalog.State) })
}

func (c *cluster) catalogIs(ctx context.Context, created *operators.CatalogSource, want scenario.CatalogState) error {
	if want == scenario.JustCreated {
		return nil
	}
	var source operators.CatalogSource
	if err := c.watched.Get(ctx, client.ObjectKeyFromObject(created), &source); err != nil {
		return err
	}
	var pods corev1.PodList
	if err := c.watched.List(ctx, &pods, client.InNamespace(source.Namespace), client.MatchingLabels{"olm.catalogSource": source.Name}); err != nil {
		return err
	}
	seen := []string{string(source.Status.Reason), ptr.Deref(source.Status.GRPCConnectionState, operators.GRPCConnectionState{}).LastObservedState}
	for _, pod := range pods.Items {
		seen = append(seen, podEvidence(&pod)...)
	}
	signs := map[scenario.CatalogState][]string{
		"":                    {"READY"},
		scenario.ImageMissing: {"TRANSIENT_FAILURE", "ImagePull"},
		scenario.PodRefused:   {string(operators.CatalogSourceRegistryServerError)},
		scenario.SpecInvalid:  {string(operators.CatalogSourceSpecInvalidError)},
	}
	if source.UID != created.UID || len(lacking(seen, signs[want])) > 0 {
		return fmt.Errorf("catalog %s shows %q, not %q", source.Name, seen, signs[want])
	}
	return nil
}

// pushCatalog adds the content to the tools image. It shares that repository, so only the new layer is uploaded.
func (c *cluster) pushCatalog(ctx context.Context, catalog *scenario.Catalog, content *fixture.Content) (string, error) {
	path, command := "configs/catalog.json", []string{"/bin/opm", "serve", "/configs", "--pprof-addr="}
	var file []byte
	var err error
	if catalog.Form == fixture.SQLite {
		path, command = "index.db", []string{"/bin/opm", "registry", "serve", "--database=/index.db"}
		file, err = c.database(ctx, content)
	} else {
		file, err = content.CatalogJSON(catalog.Form)
	}
	if err != nil {
		return "", err
	}

	layer, err := fixture.Files{path: file}.Layer()
	if err != nil {
		return "", err
	}
	img, err := mutate.AppendLayers(c.tools, layer)
	if err != nil {
		return "", err
	}
	img, err = mutate.Config(img, v1.Config{
		Entrypoint: append(command, "--termination-log=/tmp/log"), Env: []string{"PATH=/bin"}, WorkingDir: "/tmp",
		Labels: map[string]string{"operators.operatorframework.io.index.configs.v1": "/configs"},
	})
	if err != nil {
		return "", err
	}
	// New content gets a new tag, which is what makes OLM replace the pod.
	ref := fmt.Sprintf("%s/olm:%s.%s.%x", c.env.Site.Public, catalog.Namespace, catalog.Name, crc32.ChecksumIEEE(file))
	return ref, c.env.Site.Push(ctx, ref, img)
}

// database has opm build a sqlite catalog from the bundle images, as its users do.
func (c *cluster) database(ctx context.Context, content *fixture.Content) ([]byte, error) {
	dir, err := os.MkdirTemp(c.state, "sqlite")
	if err != nil {
		return nil, err
	}
	var images []string
	for _, b := range content.Bundles {
		images = append(images, b.Image)
	}
	cmd := exec.CommandContext(ctx, c.program("opm"), "registry", "add", "--database=index.db",
		"--ca-file", filepath.Join(c.state, "ca.crt"), "--bundle-images", strings.Join(images, ","))
	cmd.Dir = dir
	if _, err := output(cmd); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "index.db"))
}

func (c *cluster) createConfigMap(ctx context.Context, catalog *scenario.Catalog, content *fixture.Content) error {
	data, err := content.ConfigMapData()
	if err != nil {
		return err
	}
	return c.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: catalog.Name, Namespace: catalog.Namespace}, Data: data})
}

// serveByHand runs a catalog server that OLM does not manage, behind a Service, and returns its address.
func (c *cluster) serveByHand(ctx context.Context, catalog *scenario.Catalog, content *fixture.Content) (string, error) {
	pod, err := c.startCatalogPod(ctx, catalog, content)
	if err != nil {
		return "", err
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name, Namespace: pod.Namespace},
		Spec:       corev1.ServiceSpec{Selector: pod.Labels, Ports: []corev1.ServicePort{{Port: catalogPort}}},
	}
	return fmt.Sprintf("%s.%s.svc:%d", service.Name, service.Namespace, catalogPort), c.Create(ctx, service)
}

// startCatalogPod returns once the pod is Running, which is before its server listens.
func (c *cluster) startCatalogPod(ctx context.Context, catalog *scenario.Catalog, content *fixture.Content) (*corev1.Pod, error) {
	image, err := c.pushCatalog(ctx, catalog, content)
	if err != nil {
		return nil, err
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: catalog.Name + "-server", Namespace: catalog.ServedFrom, Labels: map[string]string{"serves": catalog.Name}},
		Spec: corev1.PodSpec{
			Containers:                    []corev1.Container{{Name: "server", Image: image, ImagePullPolicy: corev1.PullAlways}},
			TerminationGracePeriodSeconds: ptr.To[int64](0),
		},
	}
	// A pod is refused until its namespace has the default service account.
	if err := await(ctx, func() error { return client.IgnoreAlreadyExists(c.Create(ctx, pod)) }); err != nil {
		return nil, err
	}
	return pod, await(ctx, func() error {
		if err := c.watched.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		if pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("pod %s is %s: %s", pod.Name, pod.Status.Phase, podEvidence(pod))
		}
		return nil
	})
}

// lacking returns the signs that none of the lines contains.
func lacking(lines, signs []string) []string {
	text := strings.Join(lines, "\n")
	return slices.DeleteFunc(slices.Clone(signs), func(sign string) bool { return strings.Contains(text, sign) })
}
