package integration

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// responseBody is what a failing registry sends, which must reach no message or log.
const responseBody = "text from the far side"

// fault is in a catalog or in its registry.
type fault struct {
	registry                  ociregistry.Fault
	catalog                   catalogserver.Fault
	registryDown, catalogDown bool
	// says is what the gate must come to say. It is empty where all that the gate can do is to run out of time.
	says []string
}

var faults = map[string]fault{
	"registry hangs":               {registry: ociregistry.Hang(nil)},
	"registry drips":               {registry: ociregistry.Only("/app/", ociregistry.Endless(1, 100*time.Millisecond))},
	"registry streams without end": {registry: ociregistry.Endless(64<<10, time.Millisecond), says: []string{"CheckIncomplete: ", "limit"}},
	"registry resets":              {registryDown: true, says: []string{"RegistryUnreachable: "}},
	"registry returns 503":         {registry: ociregistry.Status(http.StatusServiceUnavailable, responseBody), says: []string{"RegistryUnreachable: ", "503"}},
	"registry returns 429":         {registry: ociregistry.Only("/app/", ociregistry.Status(http.StatusTooManyRequests, responseBody)), says: []string{"RegistryUnreachable: ", "429"}},
	"registry is a web server":     {registry: ociregistry.Status(http.StatusNotFound, responseBody), says: []string{"RegistryUnreachable: ", "404"}},
	"catalog hangs":                {catalog: catalogserver.Hang(nil)},
	"catalog drips":                {catalog: catalogserver.Endless("app", 100*time.Millisecond)},
	"catalog streams without end":  {catalog: catalogserver.Endless("app", 0), says: []string{"CheckIncomplete: ", "limit"}},
	"catalog resets":               {catalogDown: true, says: []string{"CatalogUnreachable: "}},
	"catalog returns errors":       {catalog: catalogserver.Fail(codes.Internal, "the cache is corrupt"), says: []string{"CatalogUnreachable: "}},
	"catalog fails for one bundle": {catalog: withoutGetBundle, says: []string{"CheckIncomplete: ", "could not read the catalog's entry"}},
	"catalog sends nonsense":       {catalog: nonsense, says: []string{"CatalogUnreachable: "}},
}

// nonsense sends a message of another type, whose fields do not decode as a bundle's.
func nonsense(call catalogserver.Call, serve func() error) error {
	if call.Method != "ListBundles" {
		return serve()
	}
	return call.Stream.SendMsg(&api.Package{Name: "app", Channels: []*api.Channel{{Name: strings.Repeat("x", 200)}}})
}

// withoutGetBundle hides the related images that only the catalog lists.
func withoutGetBundle(call catalogserver.Call, serve func() error) error {
	if call.Method == "GetBundle" {
		return status.Error(codes.Internal, responseBody)
	}
	return serve()
}

// The gate fails closed here, so an answer after the API server's deadline is an error.
func TestFaults(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{FailClosed: true})
	b.usePolicy(t, checkBudget(200*time.Millisecond))
	bystander := b.space(t, v1alpha1.ModeStrict)
	bystander.expect(bystander.sub("good"))
	burst(func() testbed.Response { return bystander.try(bystander.sub("good")) })

	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			s := b.space(t, v1alpha1.ModeStrict)
			site := s.ownSite()
			c := s.prepare("own")
			require.NoError(t, c.Swap(s.files(site, fixture.Package{Name: "app"})))
			noLeak := b.watchGoroutines(t)
			counter := "subgate_catalog_errors_total"
			if f.registry != nil || f.registryDown {
				counter = "subgate_registry_errors_total"
			}
			counted := b.metric(t, counter)

			c.SetFault(f.catalog)
			c.SetDown(f.catalogDown)
			site.Registry.SetFault(f.registry)
			site.Registry.SetDown(f.registryDown)
			require.NoError(t, s.CreateReadyCatalog(s.ctx, c.source))
			try := func() testbed.Response { return s.try(c.sub("app")) }
			check := func(response testbed.Response) string {
				require.NoError(t, response.Err)
				requireUnverified(t, response.Findings())
				require.NotContains(t, response.Text(), responseBody)
				return response.Text()
			}
			// The budget is short, so the first answers may come before the gate has met the fault.
			eventually(t, func() error {
				text := check(try())
				if (f.catalog != nil && c.Calls("ListBundles")+c.Calls("ListPackages") == 0) || (f.registry != nil && len(site.Registry.Requests()) == 0) {
					return fmt.Errorf("the gate has not met the fault: %s", text)
				}
				return mentions(text, f.says...)
			})
			for _, response := range burst(try) {
				check(response)
			}
			if len(f.says) > 0 {
				assert.Greater(t, b.metric(t, counter), counted, counter)
			}
			bystander.expect(bystander.sub("good"))

			c.Mend()
			site.Registry.Mend()
			if f.catalog != nil && slices.Contains(f.says, "limit") {
				// The gate leaves a catalog that was over a limit alone for a minute, unless it is edited.
				require.NoError(t, s.Client.Patch(s.ctx, c.source, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"displayName": "mended"}}`))))
			}
			s.expect(c.sub("app"))
			noLeak()
		})
	}
	assert.NotContains(t, b.gate.Log(), responseBody)
}

func TestCatalogReplacedInMidRequest(t *testing.T) {
	s := shared(t).space(t, v1alpha1.ModeStrict)
	noLeak := s.watchGoroutines(t)
	first := fixture.Bundle{Version: "1.0.0"}
	c := s.prepare("own", fixture.Package{Name: "app", Bundles: []fixture.Bundle{first}})
	next := s.files(s.site, fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Version: "2.0.0"}}})

	// The old content is indexed, and is gone by the time that the gate asks for its bundle.
	var once sync.Once
	c.SetFault(func(call catalogserver.Call, serve func() error) error {
		if call.Method == "GetBundle" {
			once.Do(func() { assert.NoError(t, c.Replace(next)) })
		}
		return serve()
	})
	require.NoError(t, s.CreateReadyCatalog(s.ctx, c.source))
	for _, response := range burst(func() testbed.Response { return s.try(c.sub("app")) }) {
		require.NoError(t, response.Err)
	}
	require.Positive(t, c.Calls("GetBundle"))

	sub := c.sub("app")
	s.expect(sub)
	s.create(sub)
	assert.Equal(t, "app.v2.0.0", sub.Annotations[v1alpha1.BundleAnnotation])
	noLeak()
}

// With the default budgets, a bystander who had to queue behind the tenant would get CheckIncomplete.
func TestOneTenantsCatalogsDoNotHoldUpAnother(t *testing.T) {
	b := shared(t)
	tenant := b.space(t, v1alpha1.ModeStrict)
	var slow []catalog
	for i := range 24 {
		c := tenant.prepare(fmt.Sprintf("slow-%d", i), fixture.Package{Name: "app"})
		c.SetFault([]catalogserver.Fault{catalogserver.Hang(nil), catalogserver.Endless("app", 10*time.Millisecond)}[i%2])
		require.NoError(t, b.CreateReadyCatalog(tenant.ctx, c.source))
		slow = append(slow, c)
	}
	var pending sync.WaitGroup
	for _, c := range slow[:8] {
		pending.Go(func() { assert.NoError(t, tenant.try(c.sub("app")).Err) })
	}
	eventually(t, func() error {
		if !slices.ContainsFunc(slow, func(c catalog) bool { return c.Calls("ListBundles")+c.Calls("ListPackages") > 0 }) {
			return fmt.Errorf("the gate has not asked %s's catalogs", tenant.name)
		}
		return nil
	})

	other := b.space(t, v1alpha1.ModeStrict)
	assert.Empty(t, other.try(other.sub("other")).Text())
	assert.Empty(t, other.try(other.serve(fixture.Package{Name: "mine"}).sub("mine")).Text())

	for _, c := range slow {
		c.SetDown(true)
	}
	pending.Wait()
}

// The gate fails closed here, so the API server's own timeouts decide whether it has answered in time.
func TestNoStoredBudgetOutlastsAWebhookTimeout(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{FailClosed: true})
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
		spec.Budgets.Check, spec.Budgets.CatalogWait = &metav1.Duration{Duration: time.Minute}, &metav1.Duration{Duration: time.Minute}
	})
	var validating admissionregistrationv1.ValidatingWebhookConfiguration
	require.NoError(t, b.Client.Get(t.Context(), client.ObjectKey{Name: "subgate"}, &validating))
	for _, webhook := range validating.Webhooks {
		assert.LessOrEqual(t, *webhook.TimeoutSeconds, int32(10), webhook.Name)
	}

	u := b.upgrading(t, v1alpha1.ModeEnforce, fixture.Bundle{})
	u.site.Registry.SetFault(ociregistry.Hang(nil))
	u.publish([]fixture.Bundle{{}, missingOperator}, commonPackage("broken"))
	assert.NoError(t, u.plan("app.v1.1.0").Err)
	response := u.try(u.catalog.sub("broken"))
	require.NoError(t, response.Err)
	requireUnverified(t, response.Findings())
}
