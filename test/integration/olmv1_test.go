package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// installV1 installs the played OLM v1, with the common catalog.
func (b *bed) installV1(t *testing.T) {
	t.Helper()
	var err error
	b.v1, err = b.InstallOLMv1(t.Context())
	require.NoError(t, err)
	require.NoError(t, b.v1.Serve(t.Context(), commonCatalog, b.content))
}

// v1Space makes a namespace with an installer account.
func (b *bed) v1Space(t *testing.T, mode v1alpha1.Mode) *space {
	t.Helper()
	s := &space{bed: b, t: t, ctx: t.Context(), name: uniqueName(t), actor: b.user(t, "alice")}
	require.NoError(t, errors.Join(b.CreateNamespace(s.ctx, s.name, modeLabel(mode)), b.CreateInstaller(s.ctx, s.name)))
	t.Cleanup(func() { assert.NoError(t, b.Client.DeleteAllOf(context.Background(), &extensions.ClusterExtension{})) })
	return s
}

// extension installs a package of the common catalog.
func (s *space) extension(pkg string, channels ...string) *extensions.ClusterExtension {
	return testbed.Extension(s.name, pkg, commonCatalog, channels...)
}

// ownExtension publishes a package in a ClusterCatalog named like the namespace.
func (s *space) ownExtension(pkg fixture.Package) (*extensions.ClusterExtension, *fixture.Content) {
	s.t.Helper()
	content, err := s.site.Publish(s.ctx, pkg)
	require.NoError(s.t, err)
	require.NoError(s.t, s.v1.Serve(s.ctx, s.name, content))
	return testbed.Extension(s.name, pkg.Name, s.name), content
}

func (s *space) tryExtension(e *extensions.ClusterExtension) testbed.Response {
	return s.actor.Create(s.ctx, e.DeepCopy(), client.DryRunAll)
}

func (s *space) expectOf(e *extensions.ClusterExtension, want ...string) testbed.Response {
	s.t.Helper()
	return settle(s.t, want, func() testbed.Response { return s.tryExtension(e) })
}

// awaitVerdictOf waits for a stored extension's verdict and findings annotations.
func (s *space) awaitVerdictOf(e *extensions.ClusterExtension, verdict, findings string) (annotations map[string]string) {
	s.t.Helper()
	eventually(s.t, func() error {
		var stored extensions.ClusterExtension
		require.NoError(s.t, s.Client.Get(s.ctx, client.ObjectKeyFromObject(e), &stored))
		annotations = stored.Annotations
		if annotations[v1alpha1.VerdictAnnotation] != verdict || annotations[v1alpha1.FindingsAnnotation] != findings {
			return fmt.Errorf("the annotations are %v, want %s and %q", annotations, verdict, findings)
		}
		return nil
	})
	return annotations
}

// OLM v1's objects are the cluster's, so these run in turn on a bed of their own.
func TestOLMv1BesideOLMv0(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{FailClosed: true, Patient: true})
	t.Run("costs nothing while absent", b.paysNothingForV1)
	b.installV1(t)
	require.True(t, t.Run("arrives late", b.noticesV1))
	t.Run("modes", b.takesTheModeOfTheInstallNamespace)
	t.Run("exceptions", b.makesExceptionsForExtensions)
	t.Run("follow-up", b.followsAnExtension)
	t.Run("unread catalog", b.deniesNothingOnAnUnreadCatalog)
	t.Run("releases", b.goesByTheReleaseOfV1)
}

func (b *bed) paysNothingForV1(t *testing.T) {
	s := b.space(t, v1alpha1.ModeEnforce)
	s.expect(s.sub("good"))
	s.expect(s.sub("broken"), brokenFinding)
	start := time.Now()
	before, err := b.RequestsForOLMv1()
	require.NoError(t, err)
	for range 25 {
		require.NoError(t, s.try(s.sub("good")).Err)
		s.expect(s.sub("broken"), brokenFinding)
	}
	after, err := b.RequestsForOLMv1()
	require.NoError(t, err)
	require.Positive(t, after, "the audit log misses the gate's requests")
	// Each of the two watches asks, at most once a second, whether its kind has come.
	assert.LessOrEqual(t, after-before, 2*(int(time.Since(start).Seconds())+3))
}

func (b *bed) noticesV1(t *testing.T) {
	s := b.v1Space(t, v1alpha1.ModeEnforce)
	require.NoError(t, s.tryExtension(s.extension("good")).Err)
	s.expectOf(s.extension("good"))
	requireDenied(t, s.expectOf(s.extension("broken"), brokenFinding), "ImageNotFound")
	b.awaitStatus(t, 0, "OLM v1 ok OLM v1.5 runs", "ClusterCatalogs ok 1 of 1", "global catalogs are in namespace olm")
}

func (b *bed) takesTheModeOfTheInstallNamespace(t *testing.T) {
	const typo = "ChannelNotFound=Broken"
	s := b.v1Space(t, v1alpha1.ModeEnforce)
	response := s.expectOf(s.extension("good", "stabel"), typo)
	requireDenied(t, response, "ChannelNotFound")
	assert.ErrorContains(t, response.Err, `did you mean "stable"?`)
	requireWarned(t, s.expectOf(s.extension("advisory"), advisoryFinding), "Deprecated")
	requireWarned(t, s.expectOf(s.extension("unverified"), unverifiedFinding), "ImageUnauthorized")
	// OLM v1 ignores nativeAPIs.
	assert.Empty(t, s.expectOf(s.extension("waiting")).Text())

	stored := s.extension("good", "stable")
	require.NoError(t, s.actor.Create(s.ctx, stored).Err)
	assert.Equal(t, "good.v1.0.0", stored.Annotations[v1alpha1.BundleAnnotation])
	requireDenied(t, settle(t, []string{typo}, func() testbed.Response {
		return s.patch(stored, `{"spec": {"source": {"catalog": {"channels": ["stabel"]}}}}`)
	}), "ChannelNotFound")

	s = b.v1Space(t, "")
	requireWarned(t, s.expectOf(s.extension("good", "stabel"), typo), "ChannelNotFound")
	s = b.v1Space(t, v1alpha1.ModeAudit)
	assert.Empty(t, s.expectOf(s.extension("good", "stabel"), typo).Text())
	s = b.v1Space(t, v1alpha1.ModeOff)
	s.awaitIgnored(s.extension("broken"))
}

// awaitIgnored waits until the gate admits an extension with no word and no annotation.
func (s *space) awaitIgnored(e *extensions.ClusterExtension) {
	s.t.Helper()
	eventually(s.t, func() error {
		admitted := e.DeepCopy()
		if said := s.actor.Create(s.ctx, admitted, client.DryRunAll).Text(); said != "" || len(admitted.Annotations) > 0 {
			return fmt.Errorf("the gate says %q, and annotates %v", said, admitted.Annotations)
		}
		return nil
	})
}

func (b *bed) makesExceptionsForExtensions(t *testing.T) {
	s := b.v1Space(t, v1alpha1.ModeEnforce)
	broken := s.extension("broken")
	requireDenied(t, s.expectOf(broken, brokenFinding), "ImageNotFound")

	bypassing := broken.DeepCopy()
	metav1.SetMetaDataAnnotation(&bypassing.ObjectMeta, v1alpha1.BypassAnnotation, "the mirror is filled tonight")
	requireWarned(t, s.expectOf(bypassing, brokenFinding), "ImageNotFound")

	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Exemptions.Packages = []string{"broken"} })
	s.awaitIgnored(broken)
	typo := s.extension("good", "stabel")
	requireDenied(t, s.expectOf(typo, "ChannelNotFound=Broken"), "ChannelNotFound")
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Exemptions.Namespaces = []string{s.name} })
	s.awaitIgnored(typo)
}

func (b *bed) followsAnExtension(t *testing.T) {
	s := b.v1Space(t, v1alpha1.ModeEnforce)
	app := fixture.Package{Name: "followed", Bundles: []fixture.Bundle{{}}}
	e, content := s.ownExtension(app)
	s.expectOf(e)
	e.Annotations = map[string]string{v1alpha1.MessageAnnotation: "forged"}
	require.NoError(t, s.actor.Create(s.ctx, e).Err)
	assert.Equal(t, map[string]string{v1alpha1.VerdictAnnotation: "pass", v1alpha1.BundleAnnotation: "followed.v1.0.0"}, e.Annotations)
	require.NoError(t, b.v1.MarkInstalled(s.ctx, e, content.Bundles[0]))

	app.Bundles = append(app.Bundles, fixture.Bundle{Operator: fixture.Image{Missing: true}})
	s.ownExtension(app)
	annotations := s.awaitVerdictOf(e, "broken", "ImageNotFound")
	assert.Contains(t, annotations[v1alpha1.MessageAnnotation], "followed/operator:v1.1.0")
	assert.NotContains(t, annotations, v1alpha1.HeldAnnotation)

	// A later release rescues it.
	app.Bundles = append(app.Bundles, fixture.Bundle{Skips: []string{"1.0.0"}})
	s.ownExtension(app)
	s.awaitVerdictOf(e, "pass", "")

	catalog := testbed.ClusterCatalog(s.name, "")
	response := settle(t, []string{"CatalogNotFound=Waiting"}, func() testbed.Response {
		return s.actor.Do(s.ctx, func(ctx context.Context) error { return s.actor.Client.Delete(ctx, catalog, client.DryRunAll) })
	})
	requireWarned(t, response, "CatalogNotFound")
	assert.Contains(t, response.Text(), e.Name)
	require.NoError(t, s.remove(catalog).Err)
	eventually(t, func() error {
		require.NoError(t, s.Client.Get(s.ctx, client.ObjectKeyFromObject(e), e))
		return mentions(e.Annotations[v1alpha1.FindingsAnnotation], "CatalogNotFound")
	})
}

func (b *bed) deniesNothingOnAnUnreadCatalog(t *testing.T) {
	otherCA, _, err := cert.GenerateSelfSignedCertKey("other", nil, nil)
	require.NoError(t, err)
	for name, c := range map[string]struct {
		down bool
		ca   []byte
		want string
	}{
		"down":     {true, b.v1.CA, "could not be read"},
		"wrong CA": {false, otherCA, "x509"},
		"no CA":    {false, nil, "no MutatingWebhookConfiguration gives the CA"},
	} {
		t.Run(name, func(t *testing.T) {
			s := b.v1Space(t, v1alpha1.ModeEnforce)
			b.v1.SetDown(c.down)
			require.NoError(t, errors.Join(b.v1.SetCA(s.ctx, c.ca), b.v1.Serve(s.ctx, s.name, b.content)))
			e := testbed.Extension(s.name, "good", s.name, "stabel")
			requireWarned(t, s.expectOf(e, "CatalogUnreachable=Unverified"), "CatalogUnreachable")
			require.NoError(t, s.actor.Create(s.ctx, e.DeepCopy()).Err)
			assert.Contains(t, s.awaitVerdictOf(e, "unverified", "CatalogUnreachable")[v1alpha1.MessageAnnotation], c.want)

			b.v1.SetDown(false)
			require.NoError(t, b.v1.SetCA(s.ctx, b.v1.CA))
			requireDenied(t, s.expectOf(testbed.Extension(s.name, "other", s.name, "stabel"), "ChannelNotFound=Broken"), "ChannelNotFound")
		})
	}
}

func (b *bed) goesByTheReleaseOfV1(t *testing.T) {
	s := b.v1Space(t, v1alpha1.ModeEnforce)
	hooked, _ := s.ownExtension(fixture.Package{Name: "hooked", Bundles: []fixture.Bundle{{Webhooks: []json.RawMessage{json.RawMessage(`{}`)}}}})
	requireDenied(t, s.expectOf(hooked, "BundleUnsupported=Broken"), "BundleUnsupported")

	// The gate remembers the manager for a minute, but looks again before it denies.
	become := func(tag string, args ...string) {
		t.Helper()
		require.NoError(t, b.v1.SetManager(s.ctx, tag, args...))
		requireDenied(t, s.expectOf(s.extension("broken"), brokenFinding), "ImageNotFound")
	}
	become("devel")
	response := s.expectOf(hooked, "BundleUnsupported=Unverified")
	requireWarned(t, response, "BundleUnsupported")
	assert.Contains(t, response.Text(), "spec.olm.v1Version")
	assert.Empty(t, s.expectOf(s.extension("good")).Text())
	t.Run("named by the policy", func(t *testing.T) {
		b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.OLM.V1Version = "v1.5.1" })
		requireDenied(t, settle(t, []string{"BundleUnsupported=Broken"}, func() testbed.Response { return s.tryExtension(hooked) }), "BundleUnsupported")
	})

	become("v1.5.1", "--feature-gates=PreflightPermissions=false,WebhookProviderCertManager=true")
	assert.Contains(t, s.expectOf(hooked, "APINotServed=Waiting").Text(), "cert-manager")
	for _, api := range []fixture.API{"Certificate.cert-manager.io", "Issuer.cert-manager.io"} {
		require.NoError(t, s.Client.Create(s.ctx, api.CRD()))
	}
	assert.Empty(t, s.expectOf(hooked).Text())

	nobody := s.extension("good")
	nobody.Spec.ServiceAccount.Name = "absent"
	eventually(t, func() error {
		return mentions(strings.Join(s.tryExtension(nobody).Findings(), " "), "InstallerAccountMissing")
	})
	require.NoError(t, b.v1.SetCRDs("namespace", "source"))
	become("v1.11.0")
	assert.Empty(t, s.expectOf(nobody).Text())
	nobody.Spec.ServiceAccount.Name = ""
	assert.Empty(t, s.expectOf(nobody).Text())
}

func TestOLMv1Alone(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Options{WithoutOLM: true, WithoutGlobalNamespace: true})
	b.installV1(t)
	require.NoError(t, b.startGate(t.Context(), testbed.GateOptions{Kustomization: "test/testbed/testdata/only-olm-v1", FailClosed: true, Patient: true}))
	b.awaitStatus(t, 0, "Dry run ok", "OLM v1 ok", "ClusterCatalogs ok 1 of 1")
	_, status := b.status(t)
	assert.NotRegexp(t, `(?m)^(OLM|Catalogs|Registries) (blind|failing|warning)|may not .*(subscriptions|catalogsources)|subgate-catalog-secrets`, status)

	s := b.v1Space(t, v1alpha1.ModeEnforce)
	assert.Empty(t, s.expectOf(s.extension("good")).Text())
	requireDenied(t, s.expectOf(s.extension("broken"), brokenFinding), "ImageNotFound")

	// The follow-up controller runs without OLM v0's kinds too.
	e := testbed.Extension(s.name, "good", "late")
	require.NoError(t, s.actor.Create(s.ctx, e).Err)
	s.awaitVerdictOf(e, "waiting", "CatalogNotFound")
	require.NoError(t, b.v1.Serve(s.ctx, "late", b.content))
	s.awaitVerdictOf(e, "pass", "")
}
