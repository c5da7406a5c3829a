// Package cli tests the kubectl-subgate binary against a real API server, catalog servers and registries.
// Its tests share one cluster, which has no gate, and keep to namespaces of their own.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

// common is the cluster's global catalog.
const common = "common"

var commonPackages = []fixture.Package{
	{Name: "good", Bundles: []fixture.Bundle{{Channels: []string{"stable", "fast"}}, {Channels: []string{"fast"}}}},
	{Name: "other"},
	{Name: "broken", Bundles: []fixture.Bundle{{Sidecars: []fixture.Image{{Name: "proxy", Missing: true, Unlisted: true}}, Operands: []fixture.Image{{Name: "db"}}}}},
	{Name: "waiting", Bundles: []fixture.Bundle{{NativeAPIs: []fixture.API{"Route.route.openshift.io"}}}},
	{Name: "unverified", Bundles: []fixture.Bundle{{Operator: fixture.Image{Registry: fixture.Private}}}},
	{Name: "advisory", Deprecated: "use \x1b[2J\u009b31m<b>good</b>]]>\n::error::instead"},
}

type bed struct {
	*testbed.Cluster
	site    *testbed.Site
	content *fixture.Content
	server  *catalogserver.Server
	binary  string
}

var (
	shared bed
	serial atomic.Int64

	startSite = sync.OnceValue(func() (err error) {
		shared.binary, err = testbed.Build("kubectl-subgate")
		if err != nil {
			return err
		}
		shared.site, err = testbed.StartSite()
		if err != nil {
			return err
		}
		shared.content, err = shared.site.Publish(context.Background(), commonPackages...)
		return err
	})
	startCluster = sync.OnceValue(func() (err error) {
		ctx := context.Background()
		shared.Cluster, err = testbed.Start(ctx, testbed.Options{})
		if err != nil {
			return err
		}
		shared.server, err = testbed.Serve(shared.content, fixture.CSVMetadata)
		if err != nil {
			return err
		}
		return errors.Join(
			shared.CreateNode(ctx, "node", runtime.GOARCH),
			shared.SetPolicy(ctx, shared.site.Policy()),
			shared.CreateReadyCatalog(ctx, testbed.CatalogSource(testbed.GlobalNamespace, common, shared.server.Addr)),
		)
	})
)

func TestMain(m *testing.M) {
	code := m.Run()
	if shared.server != nil {
		shared.server.Close()
	}
	if shared.site != nil {
		shared.site.Close()
	}
	if shared.Cluster != nil {
		if err := shared.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// user runs the command in a folder of their own, with nothing of this machine's settings.
type user struct {
	*bed
	t   *testing.T
	dir string
	env []string
	// namespace is the user's own, and the default of their commands.
	namespace string
}

// withoutCluster returns a user whose kubeconfig cannot even be parsed.
func withoutCluster(t *testing.T) *user {
	t.Helper()
	require.NoError(t, startSite())
	u := &user{bed: &shared, t: t, dir: t.TempDir(), namespace: fmt.Sprintf("team-%d", serial.Add(1))}
	scratch := t.TempDir()
	u.env = []string{"HOME=" + u.dir, "TMPDIR=" + scratch, "KUBECONFIG=" + u.write(".kubeconfig", "{not yaml")}
	t.Cleanup(func() {
		left, err := os.ReadDir(scratch)
		assert.NoError(t, err)
		assert.Empty(t, left, "temporary files were left behind")
	})
	return u
}

// withCluster returns an administrator whose namespace exists and has an OperatorGroup.
func withCluster(t *testing.T) *user {
	t.Helper()
	u := withoutCluster(t)
	require.NoError(t, startCluster())
	u.env = append(u.env, "KUBECONFIG="+u.Kubeconfig)
	require.NoError(t, u.CreateNamespace(t.Context(), u.namespace, nil))
	require.NoError(t, u.CreateOperatorGroup(t.Context(), testbed.OperatorGroup(u.namespace, "group", u.namespace)))
	return u
}

type output struct {
	stdout, stderr string
	code           int
}

func (o output) String() string { return fmt.Sprintf("exit %d\n%s%s", o.code, o.stdout, o.stderr) }

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.t.Context(), program, args...)
	cmd.Dir, cmd.Env = u.dir, u.env
	return cmd
}

func (u *user) exec(cmd *exec.Cmd, stdin string) output {
	u.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		require.ErrorAs(u.t, err, new(*exec.ExitError))
	}
	return output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// run runs the command, and requires its exit code.
func (u *user) run(code int, stdin string, args ...string) output {
	u.t.Helper()
	out := u.exec(u.command(u.binary, append([]string{"-n", u.namespace}, args...)...), stdin)
	require.Equal(u.t, code, out.code, "%s", out)
	return out
}

// check judges manifests, and returns the results.
func (u *user) check(code int, manifests string, args ...string) []report.Result {
	u.t.Helper()
	return u.results(u.run(code, manifests, append([]string{"check", "-f", "-", "-o", "json"}, args...)...))
}

func (u *user) results(out output) []report.Result {
	u.t.Helper()
	var run report.Run
	require.NoError(u.t, json.Unmarshal([]byte(out.stdout), &run), "%s", out)
	return run.Results
}

// findings lists those of all the results, each as "name: Code=Class".
func findings(results []report.Result) []string {
	found := []string{}
	for _, result := range results {
		for _, f := range result.Findings {
			found = append(found, fmt.Sprintf("%s: %s=%s", result.Name, f.Code, f.Class))
		}
	}
	return found
}

func (u *user) write(name, content string) string {
	u.t.Helper()
	path := filepath.Join(u.dir, name)
	require.NoError(u.t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(u.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func (u *user) yaml(objects ...client.Object) string {
	u.t.Helper()
	var documents []string
	for _, object := range objects {
		if object.GetObjectKind().GroupVersionKind().Empty() {
			kind, err := apiutil.GVKForObject(object, testbed.Scheme)
			require.NoError(u.t, err)
			object.GetObjectKind().SetGroupVersionKind(kind)
		}
		document, err := yaml.Marshal(object)
		require.NoError(u.t, err)
		documents = append(documents, string(document))
	}
	return strings.Join(documents, "---\n")
}

func (u *user) subscription(pkg string) *operators.Subscription {
	sub := testbed.Subscription(u.namespace, pkg, testbed.GlobalNamespace, common)
	sub.Spec.Channel = "stable"
	return sub
}

// install creates a Subscription to a common package as OLM leaves it after a success.
func (u *user) install(sub *operators.Subscription) {
	u.t.Helper()
	csv, err := u.content.Bundle(fixture.CSVName(sub.Spec.Package, "1.0.0")).InstalledCSV(u.namespace)
	require.NoError(u.t, err)
	require.NoError(u.t, u.Client.Create(u.t.Context(), sub))
	require.NoError(u.t, u.MarkInstalled(u.t.Context(), sub, csv))
}

func (u *user) policy(change func(*v1alpha1.GatePolicySpec)) *v1alpha1.GatePolicy {
	policy := &v1alpha1.GatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}, Spec: u.site.Policy()}
	if change != nil {
		change(&policy.Spec)
	}
	return policy
}

func (u *user) catalogJSON(content *fixture.Content, form fixture.Form) []byte {
	u.t.Helper()
	catalog, err := content.CatalogJSON(form)
	require.NoError(u.t, err)
	return catalog
}

// catalogImage pushes a catalog image to a registry of the site, and returns its reference.
func (u *user) catalogImage(host string, content *fixture.Content, form fixture.Form) string {
	u.t.Helper()
	layer, err := fixture.Files{"configs/catalog.json": u.catalogJSON(content, form)}.Layer()
	require.NoError(u.t, err)
	image, err := fixture.NewImage(fixture.Native, v1.Config{Entrypoint: []string{"/bin/opm"}, Cmd: []string{"serve", "/configs"}}, layer)
	require.NoError(u.t, err)
	reference := fmt.Sprintf("%s/catalogs/catalog:%d", host, serial.Add(1))
	require.NoError(u.t, u.site.Push(u.t.Context(), reference, image))
	return reference
}

func (u *user) publish(packages ...fixture.Package) *fixture.Content {
	u.t.Helper()
	content, err := u.site.Publish(u.t.Context(), packages...)
	require.NoError(u.t, err)
	return content
}

func imageCatalog(namespace, name, image string) *operators.CatalogSource {
	source := testbed.CatalogSource(namespace, name, "")
	source.Spec.Image = image
	return source
}
