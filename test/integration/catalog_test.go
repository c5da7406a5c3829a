package integration

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

type catalogKind string

const (
	byAddress   catalogKind = "address"
	byImage     catalogKind = "image"
	byConfigMap catalogKind = "configmap"
)

var (
	allKinds = []catalogKind{byAddress, byImage, byConfigMap}
	podKinds = []catalogKind{byImage, byConfigMap}
)

const (
	starting  = "CatalogStarting=Waiting"
	unhealthy = "CatalogUnhealthy=Broken"
)

// launch creates a catalog of the package "app" to which OLM has not connected yet. If the kind has a pod,
// that pod is ready or waiting as given. The server is up only if nothing is waiting.
func (s *space) launch(kind catalogKind, waiting *corev1.ContainerStateWaiting) (catalog, *corev1.Pod) {
	s.t.Helper()
	c := s.prepare("own", fixture.Package{Name: "app"})
	c.SetDown(waiting != nil)
	switch kind {
	case byImage:
		c.source.Spec = operators.CatalogSourceSpec{SourceType: operators.SourceTypeGrpc, Image: s.site.Public + "/catalog:" + s.name}
	case byConfigMap:
		c.source.Spec = operators.CatalogSourceSpec{SourceType: operators.SourceTypeConfigmap, ConfigMap: "content"}
		require.NoError(s.t, s.Client.Create(s.ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: "content"}}))
	}
	require.NoError(s.t, s.Client.Create(s.ctx, c.source))
	if kind == byAddress {
		return c, nil
	}
	pod, err := s.CreateCatalogPod(s.ctx, c.source, waiting)
	require.NoError(s.t, errors.Join(err, s.SetCatalogService(s.ctx, c.source, c.Addr)))
	return c, pod
}

func (s *space) setPod(pod *corev1.Pod, waiting *corev1.ContainerStateWaiting) {
	s.t.Helper()
	if pod != nil {
		require.NoError(s.t, s.SetPodState(s.ctx, pod, waiting))
	}
}

func eachKind(t *testing.T, kinds []catalogKind, test func(t *testing.T, s *space, kind catalogKind)) {
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, shared(t).space(t, v1alpha1.ModeEnforce), kind) })
	}
}

func TestCatalogThroughItsLife(t *testing.T) {
	t.Parallel()
	eachKind(t, allKinds, func(t *testing.T, s *space, kind catalogKind) {
		c, pod := s.launch(kind, testbed.Creating)
		sub := c.sub("app")
		requireWarned(t, s.expect(sub, starting), "CatalogStarting")
		for _, state := range []string{testbed.Idle, testbed.Connecting, testbed.TransientFailure} {
			s.setState(c, state)
			s.expect(sub, starting)
		}

		c.SetDown(false)
		s.setPod(pod, nil)
		s.setState(c, testbed.Ready)
		s.expect(sub)
		// A pass may come from a live read. Events arrive in order, so a later catalog's indexing shows that the watch has seen READY too.
		marker := s.prepare("marker", fixture.Package{Name: "lib"})
		marker.source.Namespace = shared(t).bareSpace(t, v1alpha1.ModeOff).name
		require.NoError(t, s.CreateReadyCatalog(s.ctx, marker.source))
		eventually(t, func() error {
			if marker.Calls("ListBundles") == 0 {
				return errors.New("the gate has not seen the later catalog")
			}
			return nil
		})
		s.setState(c, testbed.Idle)
		s.expect(sub)

		// OLM may resolve from its snapshot for 30 minutes more, so even a crashing pod proves nothing now.
		c.SetDown(true)
		s.setPod(pod, testbed.Crashing)
		s.setState(c, testbed.TransientFailure)
		requireWarned(t, s.expect(sub, starting), "CatalogStarting")
	})
}

func TestCatalogReadyForOLMButNotForTheGate(t *testing.T) {
	t.Parallel()
	eachKind(t, allKinds, func(t *testing.T, s *space, kind catalogKind) {
		c, pod := s.launch(kind, nil)
		s.setState(c, testbed.Ready)
		s.expect(c.sub("app"))
		c.SetDown(true)
		requireWarned(t, s.expect(c.sub("app"), "CatalogUnreachable=Unverified"), "CatalogUnreachable")
		// Its old content proves nothing either.
		s.expect(c.sub("absent"), "CatalogUnreachable=Unverified")

		if pod != nil {
			s.setPod(pod, testbed.Creating)
			s.expect(c.sub("app"), starting)
		}
	})
}

func TestInsideTheGracePeriodOnlyProofCounts(t *testing.T) {
	t.Parallel()
	eachKind(t, podKinds, func(t *testing.T, s *space, kind catalogKind) {
		c, _ := s.launch(kind, testbed.Crashing)
		s.setState(c, testbed.TransientFailure)
		assert.Contains(t, s.expect(c.sub("app"), starting).Text(), testbed.Crashing.Reason)
		requireWarned(t, s.expect(s.sub("good"), "OtherCatalogUnhealthy=Waiting"), "OtherCatalogUnhealthy")
	})

	s := shared(t).space(t, v1alpha1.ModeEnforce)
	c, _ := s.launch(byImage, testbed.CannotPull)
	s.setState(c, testbed.TransientFailure)
	response := s.expect(c.sub("app"), unhealthy)
	requireDenied(t, response, "CatalogUnhealthy")
	assert.NoError(t, mentions(response.Text(), testbed.CannotPull.Reason, "is not in the registry"))
	assert.Contains(t, s.expect(s.sub("good"), "OtherCatalogUnhealthy=Broken").Text(), s.name+"/own")

	// The pod still shows its failed pull, and the kubelet will try again.
	require.NoError(t, s.site.Push(s.ctx, c.source.Spec.Image, empty.Image))
	requireWarned(t, s.expect(c.sub("app"), starting), "CatalogStarting")
	requireWarned(t, s.expect(s.sub("good"), "OtherCatalogUnhealthy=Waiting"), "OtherCatalogUnhealthy")
}

func TestCatalogPastItsGracePeriod(t *testing.T) {
	shared(t).usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Budgets.CatalogGracePeriod = &metav1.Duration{} })
	eachKind(t, allKinds, func(t *testing.T, s *space, kind catalogKind) {
		c, pod := s.launch(kind, testbed.Creating)
		s.setState(c, testbed.TransientFailure)
		if pod != nil {
			// OLM puts no deadline on a pull.
			s.expect(c.sub("app"), starting)
			s.setPod(pod, testbed.Crashing)
		}
		requireDenied(t, s.expect(c.sub("app"), unhealthy), "CatalogUnhealthy")
		s.expect(s.sub("good"), "OtherCatalogUnhealthy=Broken")
	})
}

func TestAnotherCatalogThatIsStarting(t *testing.T) {
	t.Parallel()
	eachKind(t, allKinds, func(t *testing.T, s *space, kind catalogKind) {
		s.launch(kind, testbed.Creating)
		requireWarned(t, s.expect(s.sub("good"), "OtherCatalogUnhealthy=Waiting"), "OtherCatalogUnhealthy")
	})
}

func TestCatalogNamedWrongly(t *testing.T) {
	t.Parallel()
	eachKind(t, allKinds, func(t *testing.T, s *space, kind catalogKind) {
		c, _ := s.launch(kind, nil)
		s.setState(c, testbed.Ready)
		s.expect(c.sub("app"))

		response := s.expect(testbed.Subscription(s.name, "app", s.name, "onw"), "CatalogNotFound=Waiting")
		requireWarned(t, response, "CatalogNotFound")
		assert.NoError(t, mentions(response.Text(), `did you mean "own"?`, s.name+"/own"))

		stranger := s.space(t, v1alpha1.ModeEnforce)
		response = stranger.expect(testbed.Subscription(stranger.name, "app", s.name, "own"), "CatalogNotVisible=Broken")
		requireDenied(t, response, "CatalogNotVisible")
	})
}

func TestCatalogWithAnInvalidSpec(t *testing.T) {
	t.Parallel()
	for sourceType, complaint := range map[operators.SourceType]string{"grpc": "spec.image", "configmap": "spec.configMap", "http": `"http"`} {
		s := shared(t).space(t, v1alpha1.ModeEnforce)
		source := testbed.CatalogSource(s.name, "own", "")
		source.Spec.SourceType = sourceType
		require.NoError(t, s.Client.Create(s.ctx, source))
		assert.Contains(t, s.expect(testbed.Subscription(s.name, "app", s.name, "own"), unhealthy).Text(), complaint)
	}
}

func TestCatalogWhoseConfigMapComesLater(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	source := testbed.CatalogSource(s.name, "own", "")
	source.Spec = operators.CatalogSourceSpec{SourceType: operators.SourceTypeConfigmap, ConfigMap: "not-yet"}
	require.NoError(t, s.Client.Create(s.ctx, source))
	assert.Contains(t, s.expect(testbed.Subscription(s.name, "app", s.name, "own"), starting).Text(), "not-yet")
}

func TestFailingUpdatePodAndStaleReasonProveNothing(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	c, serving := s.launch(byImage, nil)
	update := &corev1.Pod{Spec: serving.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: s.name, Name: "own-update",
		Labels: map[string]string{"olm.catalogSource": "", "catalogsource.operators.coreos.com/update": "own"},
	}}
	require.NoError(t, s.Client.Create(s.ctx, update))
	s.setPod(update, testbed.CannotPull)
	require.NoError(t, s.UpdateStatus(s.ctx, c.source, func() {
		c.source.SetError(operators.CatalogSourceRegistryServerError, errors.New("couldn't ensure registry server"))
	}))
	s.setState(c, testbed.Ready)
	assert.NoError(t, s.expect(c.sub("app")).Err)
}

func TestPackageMissingWhileTheCatalogRollsOut(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	c, _ := s.launch(byImage, nil)
	s.setState(c, testbed.Ready)
	requireDenied(t, s.expect(c.sub("new"), "PackageNotFound=Broken"), "PackageNotFound")

	c.source.Spec.Image = s.site.Public + "/catalog:v2"
	require.NoError(t, s.Client.Update(s.ctx, c.source))
	requireWarned(t, s.expect(c.sub("new"), "PackageNotFound=Waiting"), "PackageNotFound")
}

func TestTheGateWaitsForAStartingCatalog(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
		spec.Budgets.CatalogWait = &metav1.Duration{Duration: time.Minute}
	})
	// On a slow machine the deadline may come before READY does, so it takes one try that works.
	eventually(t, func() error {
		s := b.space(t, v1alpha1.ModeStrict)
		c, pod := s.launch(byImage, testbed.Creating)
		mutated := b.metric(t, "subgate_decisions_total", "webhook=mutate")
		answer := make(chan testbed.Response, 1)
		go func() { answer <- s.actor.Create(s.ctx, c.sub("app")) }()

		// Only the validating webhook waits.
		eventually(t, func() error {
			if b.metric(t, "subgate_decisions_total", "webhook=mutate") == mutated {
				return errors.New("the mutating webhook has not answered")
			}
			return nil
		})
		select {
		case response := <-answer:
			return fmt.Errorf("the gate did not wait: %s", response.Text())
		case <-time.After(time.Second):
		}
		c.SetDown(false)
		s.setPod(pod, nil)
		s.setState(c, testbed.Ready)
		if response := <-answer; response.Text() != "" {
			return fmt.Errorf("the gate did not wait: %s", response.Text())
		}
		// The mutating webhook saw it starting, and the follow-up controller corrects that.
		s.awaitVerdict("app", "pass", "")
		return nil
	})
}

func TestANeighbourThatIsAheadOfItsCatalogDeniesNothing(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	s.create(testbed.Subscription(s.name, "app", s.name, "later-in-the-file"))
	requireWarned(t, s.expect(s.sub("good"), "NamespaceBlocked=Waiting"), "NamespaceBlocked")
}

func TestASlowCatalogIsWaitedForOnlyIfItIsNeeded(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	own := s.serve(fixture.Package{Name: "alone"}, fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Requires: map[string]string{"db": ">=1.0.0"}}}})
	slow, release := s.prepare("slow", fixture.Package{Name: "db"}), make(chan struct{})
	slow.SetFault(catalogserver.Hang(release))
	require.NoError(t, s.CreateReadyCatalog(s.ctx, slow.source))
	assert.Contains(t, s.expect(own.sub("alone"), "CheckIncomplete=Unverified").Text(), "slow")

	// The shared wait is over by now, and the catalog holds this one's dependency.
	time.AfterFunc(time.Second, func() { close(release) })
	assert.Empty(t, s.try(own.sub("app")).Findings())
}
