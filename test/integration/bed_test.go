package integration

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

const (
	fluxUser   = "system:serviceaccount:flux-system:kustomize-controller"
	argoUser   = "system:serviceaccount:argocd:argocd-application-controller"
	veleroUser = "system:serviceaccount:velero:velero"
)

// commonCatalog is the global catalog of every bed, and commonPackages its content.
const commonCatalog = "common"

var commonPackages = []fixture.Package{
	{Name: "good", Bundles: []fixture.Bundle{{Channels: []string{"stable", "fast"}}, {Channels: []string{"fast"}}}},
	{Name: "other"},
	{Name: "broken", Bundles: []fixture.Bundle{{Operator: fixture.Image{Missing: true}}}},
	{Name: "waiting", Bundles: []fixture.Bundle{{NativeAPIs: []fixture.API{"Route.route.openshift.io"}}}},
	{Name: "unverified", Bundles: []fixture.Bundle{{Operator: fixture.Image{Registry: fixture.Private}}}},
	{Name: "advisory", Deprecated: "use good instead"},
}

func commonPackage(name string) fixture.Package {
	return commonPackages[slices.IndexFunc(commonPackages, func(p fixture.Package) bool { return p.Name == name })]
}

// What the gate finds in the common packages of those names.
const (
	brokenFinding     = "ImageNotFound=Broken"
	waitingFinding    = "APINotServed=Waiting"
	unverifiedFinding = "ImageUnauthorized=Unverified"
	advisoryFinding   = "Deprecated=Advisory"
)

// bed is a cluster with a node, registries, the common catalog and a gate.
type bed struct {
	*testbed.Cluster
	site    *testbed.Site
	content *fixture.Content
	server  *catalogserver.Server
	gate    *testbed.Gate
	// v1 is nil until installV1.
	v1 *testbed.OLMv1
}

var serial atomic.Int64

// newBed starts a bed, with no gate yet, for one test.
func newBed(t *testing.T, options testbed.Options) *bed {
	t.Helper()
	b := &bed{}
	t.Cleanup(func() {
		if t.Failed() && b.gate != nil {
			t.Log("the gate's log ends:\n" + b.gate.LogTail(10))
		}
		assert.NoError(t, b.stop())
	})
	require.NoError(t, b.start(t.Context(), options))
	return b
}

// newGatedBed starts a bed and its gate for one test.
func newGatedBed(t *testing.T, options testbed.GateOptions) *bed {
	t.Helper()
	b := newBed(t, testbed.Options{})
	require.NoError(t, b.startGate(t.Context(), options))
	return b
}

func (b *bed) start(ctx context.Context, options testbed.Options) (err error) {
	b.Cluster, err = testbed.Start(ctx, options)
	if err != nil {
		return err
	}
	b.site, err = testbed.StartSite()
	if err != nil {
		return err
	}
	b.content, err = b.site.Publish(ctx, commonPackages...)
	if err != nil {
		return err
	}
	b.server, err = testbed.Serve(b.content, fixture.CSVMetadata)
	if err != nil {
		return err
	}
	if err := errors.Join(b.CreateNode(ctx, "node", runtime.GOARCH), b.SetPolicy(ctx, b.basePolicy())); err != nil || options.WithoutOLM {
		return err
	}
	return b.createCommonCatalog(ctx)
}

func (b *bed) createCommonCatalog(ctx context.Context) error {
	return b.CreateReadyCatalog(ctx, testbed.CatalogSource(testbed.GlobalNamespace, commonCatalog, b.server.Addr))
}

func (b *bed) startGate(ctx context.Context, options testbed.GateOptions) (err error) {
	b.gate, err = b.StartGate(ctx, options)
	return err
}

func (b *bed) stop() (err error) {
	if b.Cluster != nil {
		err = b.Stop()
	}
	if b.server != nil {
		b.server.Close()
	}
	if b.site != nil {
		b.site.Close()
	}
	return err
}

func (b *bed) basePolicy() v1alpha1.GatePolicySpec {
	spec := b.site.Policy()
	spec.Budgets.CatalogWait = &metav1.Duration{Duration: 500 * time.Millisecond}
	return spec
}

// usePolicy changes the base policy until the test ends, and returns once the gate follows it.
func (b *bed) usePolicy(t *testing.T, change func(*v1alpha1.GatePolicySpec)) {
	t.Helper()
	spec := b.basePolicy()
	change(&spec)
	t.Cleanup(func() { assert.NoError(t, b.awaitPolicy(context.Background(), b.basePolicy())) })
	require.NoError(t, b.awaitPolicy(t.Context(), spec))
}

// awaitPolicy exempts a made-up package in the policy. Once the gate ignores that package, it has the policy.
func (b *bed) awaitPolicy(ctx context.Context, spec v1alpha1.GatePolicySpec) error {
	marker := fmt.Sprintf("marker-%d", serial.Add(1))
	spec.Exemptions.Packages = append(spec.Exemptions.Packages, marker)
	if err := errors.Join(b.SetPolicy(ctx, spec), b.CreateNamespace(ctx, marker, modeLabel(v1alpha1.ModeAudit))); err != nil {
		return err
	}
	return testbed.Poll(ctx, func() error {
		probe := testbed.Subscription(marker, marker, marker, marker)
		if err := b.Client.Create(ctx, probe, client.DryRunAll); err != nil || len(probe.Annotations) == 0 {
			return err
		}
		return errors.New("the gate does not follow the new policy")
	})
}

func (b *bed) user(t *testing.T, name string) *testbed.User {
	t.Helper()
	user, err := b.As(name)
	require.NoError(t, err)
	return user
}

func (b *bed) metric(t *testing.T, name string, labels ...string) float64 {
	t.Helper()
	value, err := b.gate.Metric(t.Context(), name, labels...)
	require.NoError(t, err)
	return value
}

func (b *bed) awaitMetric(t *testing.T, want float64, name string, labels ...string) {
	t.Helper()
	eventually(t, func() error {
		if got := b.metric(t, name, labels...); got != want {
			return fmt.Errorf("%s%v is %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

func modeLabel(mode v1alpha1.Mode) map[string]string {
	if mode == "" {
		return nil
	}
	return map[string]string{v1alpha1.ModeLabel: string(mode)}
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName is a namespace name that shows which test it belongs to.
func uniqueName(t *testing.T) string {
	name := notInName.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	return fmt.Sprintf("%s-%d", name[:min(len(name), 30)], serial.Add(1))
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	require.NoError(t, testbed.Poll(t.Context(), try))
}

func mentions(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("%q is not in: %s", part, text)
		}
	}
	return nil
}
