package e2e

import (
	"bufio"
	"context"
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
)

// program returns the path of something that tools/olm built.
func (c *cluster) program(name string) string { return filepath.Join(c.state, "olm", name) }

// pushBaseImages makes the images that a cluster would pull from outside: the pause image and OLM's.
func (c *cluster) pushBaseImages(ctx context.Context) error {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		return err
	}
	site := &c.env.Site
	site.Busybox, err = programLayer(map[string]string{"busybox": busybox})
	if err != nil {
		return err
	}
	pause, err := fixture.NewImage(fixture.Native, v1.Config{Entrypoint: []string{"/bin/busybox", "sleep", "2147483647"}}, site.Busybox)
	if err != nil {
		return err
	}
	if err := site.Push(ctx, site.Public+"/pause:1", pause); err != nil {
		return err
	}

	layer, err := programLayer(map[string]string{
		"olm": c.program("olm"), "catalog": c.program("catalog"), "cpb": c.program("cpb"), "cp": busybox,
		"opm": c.program("opm"), "configmap-server": c.program("configmap-server"), "grpc_health_probe": c.program("grpc-health-probe"),
	})
	if err != nil {
		return err
	}
	c.tools, err = fixture.NewImage(fixture.Native, v1.Config{Env: []string{"PATH=/bin"}, WorkingDir: "/tmp"}, layer)
	if err != nil {
		return err
	}
	c.toolsRef = site.Public + "/olm:tools"
	return site.Push(ctx, c.toolsRef, c.tools)
}

// programLayer puts programs in /bin. It is not compressed, which for these large files saves more time than it costs.
func programLayer(programs map[string]string) (v1.Layer, error) {
	files := fixture.Files{"tmp/": nil}
	for name, path := range programs {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		files["bin/"+name] = content
	}
	archive, err := files.Tar()
	return static.NewLayer(archive, types.DockerUncompressedLayer), err
}

func (c *cluster) installOLM(ctx context.Context) error {
	manifest, err := os.ReadFile("config/olm.yaml")
	if err != nil {
		return err
	}
	if _, err := run(ctx, "kubectl", "apply", "--server-side", "-f", c.program("crds")); err != nil {
		return err
	}
	version, err := os.ReadFile(c.program("version"))
	if err != nil {
		return err
	}
	c.env.OLM = strings.TrimSpace(string(version))
	values := strings.NewReplacer("@IMAGE@", c.toolsRef, "@VERSION@", c.env.OLM, "@CA@", base64.StdEncoding.EncodeToString(c.caPEM))
	// The manifest has an OLMConfig, which is refused until its CRD is established.
	if err := await(ctx, func() error { return apply(ctx, values.Replace(string(manifest))) }); err != nil {
		return err
	}
	if _, err := run(ctx, "kubectl", "rollout", "status", "deployment", "--namespace", globalNamespace, "--timeout", patience.String()); err != nil {
		return err
	}
	c.olmLog = &logTail{}
	go c.followCatalogOperator(ctx)
	return nil
}

// logTail holds the catalog operator's complaints. For some stalls they are the only sign that OLM gives.
type logTail struct {
	mu    sync.Mutex
	lines []string
}

func (c *cluster) followCatalogOperator(ctx context.Context) {
	// OLM restarts itself on purpose now and then, which ends the stream.
	for since := metav1.Now(); ctx.Err() == nil; time.Sleep(time.Second) {
		var pods corev1.PodList
		if err := c.watched.List(ctx, &pods, client.InNamespace(globalNamespace), client.MatchingLabels{"app": "catalog-operator"}); err != nil || len(pods.Items) == 0 {
			continue
		}
		options := &corev1.PodLogOptions{Follow: true, SinceTime: ptr.To(since)}
		stream, err := c.clientset.CoreV1().Pods(globalNamespace).GetLogs(pods.Items[0].Name, options).Stream(ctx)
		if err != nil {
			continue
		}
		for lines := bufio.NewScanner(stream); lines.Scan(); {
			c.olmLog.add(lines.Text())
		}
		since = metav1.Now()
		_ = stream.Close()
	}
}

// failedSync matches `sync "/team" failed`, and the older `sync "team" failed` and `sync {"update" "team/name"} failed`.
var failedSync = regexp.MustCompile(`sync (?:\{"\w+" )?"/?([^"/]+)(/[^"]+)?"\}? (failed.*)`)

func (l *logTail) add(line string) {
	if match := failedSync.FindStringSubmatch(strings.ReplaceAll(line, `\"`, `"`)); match != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		// An object's own sync also fails on every conflict, which would hide the namespace's last error.
		if match[2] == "" || strings.Contains(match[3], "failed to list bundles") {
			l.lines = append(l.lines, match[1]+`" `+match[3])
		}
	}
}

// failedSyncs returns the error of each failed attempt to resolve a namespace.
func (l *logTail) failedSyncs(namespace string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool { return !strings.HasPrefix(line, namespace+`" failed`) })
}
