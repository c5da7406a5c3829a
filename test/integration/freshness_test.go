package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// The catalog changes with no sign to the gate: same object, same connection. The very next request must not be denied.
func TestNoDenialFromAStaleIndex(t *testing.T) {
	t.Parallel()
	app := func(bundles ...fixture.Bundle) fixture.Package { return fixture.Package{Name: "app", Bundles: bundles} }
	needsLib := fixture.Bundle{Requires: map[string]string{"lib": ">=1.0.0"}}
	for name, test := range map[string]struct {
		before, after        []fixture.Package
		channel, startingCSV string
		finding              string
	}{
		"new package":    {before: []fixture.Package{{Name: "lib"}}, after: []fixture.Package{app()}, finding: "PackageNotFound"},
		"new channel":    {before: []fixture.Package{app()}, after: []fixture.Package{app(fixture.Bundle{Channels: []string{"stable", "fast"}})}, channel: "fast", finding: "ChannelNotFound"},
		"new bundle":     {before: []fixture.Package{app()}, after: []fixture.Package{app(fixture.Bundle{}, fixture.Bundle{})}, startingCSV: "app.v1.1.0", finding: "StartingCSVNotFound"},
		"new dependency": {before: []fixture.Package{app(needsLib)}, after: []fixture.Package{app(needsLib), {Name: "lib"}}, finding: "DependencyUnsatisfied"},
		"new head": {
			before:  []fixture.Package{app(fixture.Bundle{MinKubeVersion: "1.99.0"})},
			after:   []fixture.Package{app(fixture.Bundle{MinKubeVersion: "1.99.0"}, fixture.Bundle{})},
			finding: "KubeVersionUnsupported",
		},
		"image pushed": {before: []fixture.Package{app(fixture.Bundle{Operator: fixture.Image{Missing: true}})}, after: []fixture.Package{app()}, finding: "ImageNotFound"},
		"bundle pushed again under its tag": {
			before: []fixture.Package{app(fixture.Bundle{MinKubeVersion: "1.99.0"})}, after: []fixture.Package{app()}, finding: "KubeVersionUnsupported",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := shared(t).space(t, v1alpha1.ModeStrict)
			site := s.ownSite()
			c := s.serveFrom(site, test.before...)
			sub := onChannel(c.sub("app"), test.channel)
			sub.Spec.StartingCSV = test.startingCSV
			requireDenied(t, s.expect(sub, test.finding+"=Broken"), test.finding)

			require.NoError(t, c.Swap(s.files(site, test.after...)))
			require.NoError(t, s.try(sub).Err)
			s.expect(sub)
		})
	}
}

func TestCatalogsAreIndexedBeforeAnyRequest(t *testing.T) {
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	c := s.prepare("indexed", fixture.Package{Name: "app"})
	c.source.Namespace = testbed.GlobalNamespace
	require.NoError(t, s.CreateReadyCatalog(s.ctx, c.source))
	defer func() { assert.NoError(t, s.Client.Delete(context.Background(), c.source)) }()
	c.awaitListing(t, 0)

	sub := testbed.Subscription(s.name, "app", testbed.GlobalNamespace, "indexed")
	s.expect(sub)
	listed := c.Calls("ListBundles")
	for range 5 {
		s.expect(sub)
	}
	assert.Equal(t, listed, c.Calls("ListBundles"), "requests do not pay for the index")

	require.NoError(t, c.Replace(s.files(s.site, fixture.Package{Name: "lib"})))
	s.setState(c, testbed.Idle)
	s.setState(c, testbed.Ready)
	c.awaitListing(t, listed)
	s.expect(sub, "PackageNotFound=Broken")
}

func TestRepeatRequestsLeaveTheRegistryAlone(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	site := s.ownSite()
	sub := s.serveFrom(site, fixture.Package{Name: "app"}).sub("app")
	s.expect(sub)
	requests := site.Registry.Requests()
	require.NotEmpty(t, requests)
	for range 5 {
		s.expect(sub)
	}
	assert.Equal(t, requests, site.Registry.Requests())
}

func TestCheckIncompleteThenSuccessOnRetry(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, checkBudget(300*time.Millisecond))
	s := b.space(t, v1alpha1.ModeStrict)
	site := s.ownSite()
	sub := s.serveFrom(site, fixture.Package{Name: "app", Deprecated: "too slow"}).sub("app")
	release := make(chan struct{})
	site.Registry.SetFault(ociregistry.Only("/app/operator/", ociregistry.Hang(release)))

	var response testbed.Response
	eventually(t, func() error {
		response = s.try(sub)
		require.NoError(t, response.Err)
		return mentions(response.Text(), "CheckIncomplete: ", "app/operator", "Deprecated: ")
	})
	requireUnverified(t, response.Findings(), advisoryFinding)

	close(release)
	s.expect(sub, advisoryFinding)
}

func TestWorkGoesOnAfterTheDeadline(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, checkBudget(300*time.Millisecond))
	s := b.space(t, v1alpha1.ModeStrict)
	c := s.prepare("own", fixture.Package{Name: "app"})
	release := make(chan struct{})
	c.SetFault(catalogserver.Hang(release))
	require.NoError(t, s.CreateReadyCatalog(s.ctx, c.source))
	// A catalog that the gate's cache does not show as READY yet would be read again, to confirm that it is not.
	c.awaitListing(t, 0)

	requireWarned(t, s.expect(c.sub("app"), "CheckIncomplete=Unverified"), "CheckIncomplete")
	close(release)
	s.expect(c.sub("app"))
	assert.Equal(t, 1, c.Calls("ListBundles"), "the retry uses the work of the first try")
}

func TestWarningsFitTheAPIServersLimits(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeWarn)
	bundle := fixture.Bundle{Deprecated: "first line\r\nsecond \x1b[31mline\x07 " + strings.Repeat("long ", 2000)}
	for i := range 60 {
		bundle.Operands = append(bundle.Operands, fixture.Image{Name: fmt.Sprintf("operand-%d", i), Missing: true})
	}
	sub := s.serveFrom(s.ownSite(), fixture.Package{Name: "app", Bundles: []fixture.Bundle{bundle}}).sub("app")

	// The API server drops a warning that holds a control character, so one that arrives had none.
	response := s.expect(sub, advisoryFinding, "ImageNotFound=Advisory")
	requireWarned(t, response, "Deprecated")
	requireWarned(t, response, "ImageNotFound")
	assert.Len(t, response.Warnings, 2, "the images are grouped by registry and cause")
	assert.Less(t, utf8.RuneCountInString(strings.Join(response.Warnings, "")), 4096)

	s.create(sub)
	assert.False(t, strings.ContainsFunc(sub.Annotations[v1alpha1.MessageAnnotation], unicode.IsControl))
	assert.NotContains(t, s.gate.Log(), "\x1b")
}

// The API server reviews a patch against its own cached copy, whose status may be older than the CSV that OLM has made.
func TestNoDenialFromAStaleStatusInTheReview(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	old := s.install(onChannel(s.sub("good"), "stable")).DeepCopy()
	old.Status = operators.SubscriptionStatus{}
	// Once the gate's cache has the CSV, a second Subscription to its package is at odds with it.
	eventually(t, func() error {
		twin := onChannel(s.sub("good"), "stable")
		twin.Name = "twin"
		return mentions(s.try(twin).Text(), "DuplicateSubscription")
	})

	response, text := s.validateUpdate(old, onChannel(old.DeepCopy(), "fast"))
	assert.Equal(t, "pass", response.AuditAnnotations["verdict"], text)
}

func TestAnAdvisoryThatThePolicyDeniesIsConfirmedToo(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
		spec.Actions = map[string]v1alpha1.Action{"Deprecated": v1alpha1.ActionDeny}
	})
	s := b.space(t, v1alpha1.ModeEnforce)
	c := s.serve(fixture.Package{Name: "app", Deprecated: "by mistake"})
	requireDenied(t, s.expect(c.sub("app"), advisoryFinding), "Deprecated")

	require.NoError(t, c.Swap(s.files(s.site, fixture.Package{Name: "app"})))
	require.NoError(t, s.try(c.sub("app")).Err)
}
