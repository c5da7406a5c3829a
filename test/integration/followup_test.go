package integration

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

const stalledGauge = "subgate_stalled_subscriptions"

// awaitEvent waits for an Event about a Subscription whose reason or note has all the parts.
func (s *space) awaitEvent(name, eventType string, parts ...string) {
	s.t.Helper()
	eventually(s.t, func() error {
		var events eventsv1.EventList
		require.NoError(s.t, s.Client.List(s.ctx, &events, client.InNamespace(s.name)))
		var seen []string
		for _, event := range events.Items {
			text := event.Reason + ": " + event.Note
			if event.Regarding.Kind == "Subscription" && event.Regarding.Name == name && event.Type == eventType && mentions(text, parts...) == nil {
				return nil
			}
			seen = append(seen, event.Type+" "+text)
		}
		return fmt.Errorf("no %s Event with %q among %q", eventType, parts, seen)
	})
}

// requireUntouched leaves the controller time to end the judgement that it has begun, and to write if it is going to.
func (s *space) requireUntouched(sub *operators.Subscription) {
	s.t.Helper()
	time.Sleep(3 * time.Second)
	require.Equal(s.t, sub.ResourceVersion, s.stored(sub.Name).ResourceVersion, "the annotations are now %v", s.stored(sub.Name).Annotations)
}

func TestFollowUpSeesEachCauseClear(t *testing.T) {
	t.Parallel()
	b := shared(t)

	t.Run("catalog", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeWarn)
		c := s.prepare("own", fixture.Package{Name: "app"})
		s.create(c.sub("app"))
		s.awaitVerdict("app", "waiting", "CatalogNotFound")
		s.awaitEvent("app", corev1.EventTypeWarning, "CatalogNotFound")

		require.NoError(t, s.CreateReadyCatalog(s.ctx, c.source))
		assert.Equal(t, "app.v1.0.0", s.awaitVerdict("app", "pass", "").Annotations[v1alpha1.BundleAnnotation])
		s.awaitEvent("app", corev1.EventTypeNormal)
	})

	t.Run("OperatorGroup", func(t *testing.T) {
		s := b.bareSpace(t, v1alpha1.ModeAudit)
		s.create(s.sub("good"))
		s.awaitVerdict("good", "waiting", "OperatorGroupMissing")
		s.addGroup("group")
		s.awaitVerdict("good", "pass", "")
		s.addGroup("second")
		s.awaitVerdict("good", "broken", "OperatorGroupAmbiguous")
		s.awaitEvent("good", corev1.EventTypeWarning, "OperatorGroupAmbiguous", "second")
	})

	t.Run("neighbour", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeWarn)
		s.create(s.sub("good"))
		stuck := s.seed(s.sub("absent"))
		s.awaitVerdict("good", "broken", "NamespaceBlocked")
		require.NoError(t, s.Client.Delete(s.ctx, stuck))
		s.awaitVerdict("good", "pass", "")
	})

	t.Run("one of two neighbours", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeWarn)
		for _, pkg := range []string{"absent-1", "absent-2", "good"} {
			s.create(s.sub(pkg))
		}
		gone, left := "absent-1", "absent-2"
		if strings.Contains(s.awaitVerdict("good", "broken", "NamespaceBlocked").Annotations[v1alpha1.MessageAnnotation], left) {
			gone, left = left, gone
		}
		require.NoError(t, s.Client.Delete(s.ctx, s.sub(gone)))
		eventually(t, func() error { return mentions(s.stored("good").Annotations[v1alpha1.MessageAnnotation], left) })
	})

	t.Run("image", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeWarn)
		site := s.ownSite()
		s.create(s.serveFrom(site, fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Operator: fixture.Image{Missing: true}}}}).sub("app"))
		s.awaitVerdict("app", "broken", "ImageNotFound")
		s.awaitEvent("app", corev1.EventTypeWarning, "ImageNotFound")
		s.files(site, fixture.Package{Name: "app"})
		s.awaitVerdict("app", "pass", "")
	})
}

func TestFollowUpWritesOnlyWhenTheVerdictChanges(t *testing.T) {
	t.Parallel()
	b := shared(t)
	s, off := b.space(t, v1alpha1.ModeWarn), b.space(t, v1alpha1.ModeOff)
	off.create(off.sub("broken"))
	site := s.ownSite()
	sub := s.serveFrom(site, commonPackage("broken")).sub("broken")
	s.expect(sub, brokenFinding)
	s.create(sub.DeepCopy())
	before := s.awaitVerdict("broken", "broken", "ImageNotFound")
	s.awaitEvent("broken", corev1.EventTypeWarning, "ImageNotFound")

	// A new catalog sends the controller back to the namespace, and the registry shows when it has been there.
	asked := len(site.Registry.Requests())
	require.NoError(t, s.CreateReadyCatalog(s.ctx, s.prepare("unrelated", fixture.Package{Name: "lib"}).source))
	eventually(t, func() error {
		if len(site.Registry.Requests()) == asked {
			return errors.New("the controller has not looked again")
		}
		return nil
	})
	s.requireUntouched(before)
	assert.Empty(t, off.stored("broken").Annotations)
}

func TestFollowUpCoversWhatWasAdmittedWhileDown(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{})
	broken, waiting := b.space(t, v1alpha1.ModeEnforce), b.bareSpace(t, v1alpha1.ModeEnforce)
	requireDenied(t, broken.expect(broken.sub("broken"), brokenFinding), "ImageNotFound")

	running := b.space(t, v1alpha1.ModeEnforce)
	installed := running.install(onChannel(running.sub("other"), "stable"))
	running.awaitVerdict("other", "pass", "")

	require.NoError(t, b.gate.Terminate(t.Context()))
	require.NoError(t, running.patch(installed, `{"spec": {"channel": "stabel"}}`).Err)
	running.awaitVerdict("other", "pass", "")
	sub := annotated(broken.sub("broken"), v1alpha1.VerdictAnnotation, "pass")
	assert.Empty(t, broken.create(sub).Warnings, "the default install fails open")
	waiting.create(waiting.sub("good"))
	assert.Empty(t, waiting.stored("good").Annotations)

	require.NoError(t, b.gate.Start())
	require.NoError(t, b.gate.WaitReady(t.Context()))
	broken.awaitVerdict("broken", "broken", "ImageNotFound")
	broken.awaitEvent("broken", corev1.EventTypeWarning, "ImageNotFound", "broken/operator")
	waiting.awaitVerdict("good", "waiting", "OperatorGroupMissing")
	running.awaitVerdict("other", "broken", "ChannelNotFound")
	require.NoError(t, running.patch(installed, `{"spec": {"channel": "stable"}}`).Err)
	running.awaitVerdict("other", "pass", "")
	b.awaitMetric(t, 1, stalledGauge, "verdict=broken")
	b.awaitMetric(t, 1, stalledGauge, "verdict=waiting")

	// A node mirror that the gate was not told of had the image after all.
	broken.finishInstall(sub, b.content)
	assert.NotContains(t, broken.awaitVerdict("broken", "pass", "").Annotations, v1alpha1.MessageAnnotation)
	b.awaitMetric(t, 0, stalledGauge, "verdict=broken")

	require.NoError(t, b.Client.Delete(t.Context(), waiting.sub("good")))
	b.awaitMetric(t, 0, stalledGauge)
}

func TestFollowUpKeepsAProvenFaultWhileItCannotTell(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeWarn)
	c := s.prepare("own", fixture.Package{Name: "app"})
	require.NoError(t, s.CreateReadyCatalog(s.ctx, c.source))
	sub := s.seed(onChannel(c.sub("app"), "stable"))
	content, err := s.site.Build(fixture.Package{Name: "app"})
	require.NoError(t, err)
	s.finishInstall(sub, content)
	require.NoError(t, s.patch(sub, `{"spec": {"channel": "stabel"}}`).Err)
	s.awaitVerdict("app", "broken", "ChannelNotFound")

	// The unfinished neighbour's verdict shows when the controller has been back to the namespace.
	require.NoError(t, s.SetCatalogState(s.ctx, c.source, "TRANSIENT_FAILURE", time.Now()))
	s.seed(c.sub("witness"))
	s.awaitVerdict("witness", "waiting", "CatalogStarting")
	s.requireUntouched(s.awaitVerdict("app", "broken", "ChannelNotFound"))
}

func TestFollowUpKeepsADoubtAboutAnUpgradeWhileItCannotTell(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeWarn)
	private := fixture.Bundle{Operator: fixture.Image{Registry: fixture.Private}}
	app := fixture.Package{Name: "app", Bundles: []fixture.Bundle{private, private}}
	site := s.ownSite()
	c := s.serveFrom(site, app)
	content, err := site.Build(app)
	require.NoError(t, err)
	sub := c.sub("app")
	sub.Spec.StartingCSV = "app.v1.0.0"
	s.expect(sub, unverifiedFinding)
	s.finishInstall(s.seed(sub), content)
	eventually(t, func() error { return mentions(s.stored("app").Annotations[v1alpha1.BundleAnnotation], "app.v1.1.0") })

	s.setState(c, testbed.TransientFailure)
	s.seed(c.sub("witness"))
	s.awaitEvent("witness", corev1.EventTypeWarning, "CatalogStarting")
	s.requireUntouched(s.awaitVerdict("app", "unverified", "ImageUnauthorized"))
}

func TestFollowUpDoesNotTakeAnOldInstallAsProofOfANewChannel(t *testing.T) {
	t.Parallel()
	b := shared(t)
	for name, c := range map[string]struct {
		upgrade      fixture.Image
		catalogState string
		class        checks.Class
		code, mended string
	}{
		"the catalog is starting":       {fixture.Image{Missing: true}, "TRANSIENT_FAILURE", checks.Waiting, "CatalogStarting", "ImageNotFound"},
		"the upgrade cannot be checked": {fixture.Image{Registry: fixture.Private}, "READY", checks.Unverified, "ImageUnauthorized", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := b.space(t, v1alpha1.ModeWarn)
			app := fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Channels: []string{"stable", "fast"}}, {Channels: []string{"fast"}, Operator: c.upgrade}}}
			site := s.ownSite()
			own := s.serveFrom(site, app)
			content, err := site.Build(app)
			require.NoError(t, err)
			sub := s.seed(onChannel(own.sub("app"), "stable"))
			s.finishInstall(sub, content)
			s.awaitVerdict("app", "pass", "")

			s.setState(own, c.catalogState)
			const change = `{"spec": {"channel": "fast"}}`
			settle(t, []string{c.code + "=" + string(c.class)}, func() testbed.Response { return s.patch(sub.DeepCopy(), change, client.DryRunAll) })
			require.NoError(t, s.patch(sub, change).Err)
			// Only the controller emits Events, so this one is its own judgement of the new channel.
			s.awaitEvent("app", corev1.EventTypeWarning, c.code)
			s.awaitVerdict("app", strings.ToLower(string(c.class)), c.code)
			if c.mended != "" {
				s.setState(own, "READY")
				s.awaitVerdict("app", "broken", c.mended)
			}
		})
	}
}
