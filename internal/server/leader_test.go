package server

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/subgate/subgate/test/testbed"
)

func TestALeaderWhoseWorkFailsReleasesTheLease(t *testing.T) {
	cluster := testbed.New(t, testbed.Options{WithoutOLM: true})
	var replicas sync.WaitGroup
	t.Cleanup(replicas.Wait)
	campaign := func(ctx context.Context, work manager.RunnableFunc) {
		mgr, err := manager.New(cluster.Config, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
		require.NoError(t, err)
		run, err := whileLeading(mgr, "default", work, logr.Discard())
		require.NoError(t, err)
		replicas.Go(func() { assert.NoError(t, run(ctx)) })
	}
	await := func(terms *atomic.Int32, want int32, what string) {
		require.Eventually(t, func() bool { return terms.Load() >= want }, testbed.Patience, 20*time.Millisecond, what)
	}

	var failed, served atomic.Int32
	campaign(t.Context(), func(context.Context) error {
		failed.Add(1)
		return errors.New("the controller cannot start")
	})
	await(&failed, 1, "the first replica leads")

	second, stop := context.WithCancel(t.Context())
	defer stop()
	campaign(second, func(ctx context.Context) error {
		served.Add(1)
		<-ctx.Done()
		return nil
	})
	await(&served, 1, "the second replica takes over")

	before := failed.Load()
	stop()
	await(&failed, before+1, "the first replica has gone on campaigning")
}
