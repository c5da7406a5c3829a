package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/loopback"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// valve is a TCP proxy that can hold back what the server sends.
type valve struct {
	*loopback.Listener
	shut sync.RWMutex
}

func newValve(t *testing.T, server string) *valve {
	t.Helper()
	listener, err := loopback.Listen()
	require.NoError(t, err)
	v := &valve{Listener: listener}
	t.Cleanup(func() {
		assert.NoError(t, listener.Close())
		listener.Reset()
	})
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go v.forward(near, server)
		}
	}()
	return v
}

func (v *valve) forward(near net.Conn, server string) {
	defer func() { _ = near.Close() }()
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	_, _ = io.Copy(heldWriter{near, v}, far)
}

type heldWriter struct {
	io.Writer
	valve *valve
}

func (w heldWriter) Write(data []byte) (int, error) {
	w.valve.shut.RLock()
	defer w.valve.shut.RUnlock()
	return w.Writer.Write(data)
}

var leaseKey = client.ObjectKey{Namespace: testbed.GateNamespace, Name: "subgate"}

func TestSlowAPIServer(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Options{})
	v := newValve(t, strings.Trim(strings.TrimPrefix(b.Config.Host, "https://"), "/"))
	require.NoError(t, b.startGate(t.Context(), testbed.GateOptions{FailClosed: true, APIServer: "https://" + v.Addr().String()}))
	b.usePolicy(t, checkBudget(300*time.Millisecond))
	s := b.space(t, v1alpha1.ModeStrict)
	s.addGroup("second")
	s.expect(s.sub("good"), "OperatorGroupAmbiguous=Broken")
	burst(func() testbed.Response { return s.try(s.sub("good")) })
	eventually(t, func() error {
		return b.Client.Get(s.ctx, leaseKey, &coordinationv1.Lease{})
	})
	noLeak := b.watchGoroutines(t)

	// The gate's caches go on showing two groups, and it cannot confirm that.
	v.shut.Lock()
	reopen := sync.OnceFunc(v.shut.Unlock)
	defer reopen()
	require.NoError(t, b.Client.Delete(s.ctx, testbed.OperatorGroup(s.name, "second")))
	for _, response := range burst(func() testbed.Response { return s.try(s.sub("good")) }) {
		require.NoError(t, response.Err)
		requireUnverified(t, response.Findings())
	}

	// Losing the lease stops the follow-up controller, and must not stop the webhooks.
	eventually(t, func() error {
		var lease coordinationv1.Lease
		require.NoError(t, b.Client.Get(s.ctx, leaseKey, &lease))
		if time.Since(lease.Spec.RenewTime.Time) < time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second {
			return errors.New("the lease has not run out")
		}
		return nil
	})
	require.NoError(t, s.try(s.sub("good")).Err)

	reopen()
	s.expect(s.sub("good"))
	s.create(s.sub("good"))
	s.awaitVerdict("good", "pass", "")
	s.addGroup("third")
	s.awaitVerdict("good", "broken", "OperatorGroupAmbiguous")
	noLeak()
}

func TestMissingRBAC(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Options{})
	s := b.space(t, v1alpha1.ModeStrict)
	var err error
	b.gate, err = b.NewGate(s.ctx, testbed.GateOptions{FailClosed: true})
	require.NoError(t, err)

	role := &rbacv1.ClusterRole{}
	require.NoError(t, b.Client.Get(s.ctx, client.ObjectKey{Name: "subgate-reader"}, role))
	complete := role.DeepCopy().Rules
	withhold := func(resources ...string) {
		role.Rules = nil
		for _, rule := range complete {
			rule.Resources = slices.DeleteFunc(slices.Clone(rule.Resources), func(r string) bool { return slices.Contains(resources, r) })
			if len(rule.Resources) > 0 {
				role.Rules = append(role.Rules, rule)
			}
		}
		require.NoError(t, b.Client.Update(s.ctx, role))
	}

	// A gate that cannot list groups must not conclude that there are none.
	withhold("operatorgroups", "customresourcedefinitions")
	require.NoError(t, b.gate.Start())
	require.NoError(t, b.gate.Register(s.ctx))
	for _, response := range burst(func() testbed.Response { return s.try(s.sub("good")) }) {
		require.NoError(t, response.Err)
		requireUnverified(t, response.Findings())
	}
	eventually(t, func() error { return mentions(s.try(s.sub("good")).Text(), "operatorgroups") })
	noLeak := b.watchGoroutines(t)
	burst(func() testbed.Response { return s.try(s.sub("good")) })

	withhold("customresourcedefinitions")
	require.NoError(t, b.gate.WaitReady(s.ctx))
	// A CSV is held against the schema in OLM's own CRD.
	eventually(t, func() error {
		return mentions(s.expect(s.sub("good"), "CheckIncomplete=Unverified").Text(), "could not check the CRDs and the CSV")
	})
	noLeak()

	// Nor may one that cannot read CRDs conclude that a bundle's are new.
	withCRD := s.serve(fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Provides: []fixture.API{"Widget.example.test"}}}}).sub("app")
	eventually(t, func() error {
		return mentions(s.expect(withCRD, "CheckIncomplete=Unverified").Text(), "existing CRDs")
	})
	withhold()
	s.expect(withCRD)

	// Nor may one that cannot see the operators conclude that a group can go unmourned.
	withhold("clusterserviceversions")
	eventually(t, func() error {
		return mentions(s.actor.Do(s.ctx, func(ctx context.Context) error {
			return s.actor.Client.Delete(ctx, testbed.OperatorGroup(s.name, "group"), client.DryRunAll)
		}).Text(), "could not check installed operators")
	})
}

func TestOLMInstalledAfterTheGate(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Options{WithoutOLM: true})
	ctx := t.Context()
	var err error
	b.gate, err = b.NewGate(ctx, testbed.GateOptions{FailClosed: true})
	require.NoError(t, err)
	require.NoError(t, b.gate.Start())
	eventually(t, func() error { return b.gate.Probe(ctx, "/healthz") })
	// It has looked for OLM, and found nothing, by the time that it is ready.
	require.NoError(t, b.gate.WaitReady(ctx))

	require.NoError(t, b.InstallOLM(ctx))
	require.NoError(t, b.createCommonCatalog(ctx))
	require.NoError(t, b.gate.Register(ctx))
	s := b.bareSpace(t, v1alpha1.ModeStrict)
	s.addGroup("group")
	require.NoError(t, s.try(s.sub("good")).Err)

	s.expect(s.sub("good"))
	requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")
	s.create(s.sub("good"))
	s.addGroup("second")
	s.awaitVerdict("good", "broken", "OperatorGroupAmbiguous")
}

func TestSIGTERMUnderLoad(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{Args: []string{"--shutdown-delay=1s"}})
	s := b.space(t, v1alpha1.ModeStrict)
	s.expect(s.sub("good"))

	var answered atomic.Int64
	var load sync.WaitGroup
	stop := make(chan struct{})
	stopLoad := sync.OnceFunc(func() { close(stop); load.Wait() })
	defer stopLoad()
	for range 2 {
		load.Go(func() {
			for {
				select {
				case <-stop:
					return
				case <-time.After(10 * time.Millisecond):
					assert.NoError(t, s.try(s.sub("good")).Err)
					answered.Add(1)
				}
			}
		})
	}

	// One request is in the validating webhook when the signal comes, and stays there past the shutdown delay.
	slow := b.space(t, v1alpha1.ModeStrict)
	site := slow.ownSite()
	sub := slow.serveFrom(site, fixture.Package{Name: "app", Deprecated: "known before the deadline"}).sub("app")
	site.Registry.SetFault(ociregistry.Only("/app/operator/", ociregistry.Hang(nil)))
	body := review(slow.name, "CREATE", `, "object": `+subscriptionJSON(slow.name, fmt.Sprintf(
		`, "spec": {"name": "app", "source": %q, "sourceNamespace": %q}`, sub.Spec.CatalogSource, slow.name)))
	exited := make(chan error, 1)
	go func() {
		asked := func(r ociregistry.Request) bool { return strings.Contains(r.Path, "/app/operator/") }
		exited <- errors.Join(testbed.Poll(s.ctx, func() error {
			if answered.Load() < 5 || !slices.ContainsFunc(site.Registry.Requests(), asked) {
				return errors.New("the load has not begun")
			}
			return nil
		}), b.gate.Terminate(s.ctx))
	}()
	response, text := b.post(t, "/validate?timeout=5s", "application/json", body)
	require.NotNil(t, response, text)
	assert.True(t, response.Allowed, text)
	assert.Contains(t, text, "CheckIncomplete")
	require.NoError(t, <-exited, b.gate.LogTail(10))

	require.NoError(t, b.gate.Start())
	require.NoError(t, b.gate.WaitReady(s.ctx))
	requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")
}
