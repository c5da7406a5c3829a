package server

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	runtimeelection "sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// whileLeading runs work for as long as this replica holds the lease, and campaigns again when it loses it.
// The manager's own election would end the process instead, and the webhooks with it.
// If work returns first, the replica releases the lease, and lets the others try before it does.
func whileLeading(mgr manager.Manager, namespace string, work manager.RunnableFunc, log logr.Logger) (manager.RunnableFunc, error) {
	lock, err := runtimeelection.NewResourceLock(rest.CopyConfig(mgr.GetConfig()), mgr, runtimeelection.Options{
		LeaderElection: true, LeaderElectionID: "subgate", LeaderElectionNamespace: namespace, RenewDeadline: renewDeadline,
	})
	if err != nil {
		return nil, err
	}
	// working keeps the work of one term from overlapping that of the next.
	var working sync.Mutex
	serveTerm := func(ctx context.Context) error {
		ctx, resign := context.WithCancel(ctx)
		defer resign()
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: lock, Name: "subgate", ReleaseOnCancel: true,
			LeaseDuration: 15 * time.Second, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(ctx context.Context) {
					working.Lock()
					defer working.Unlock()
					defer resign()
					if err := work(ctx); err != nil && ctx.Err() == nil {
						log.Error(err, "the follow-up controller stopped; releasing the lease")
					}
				},
				OnStoppedLeading: func() {},
			},
		})
		if err == nil {
			elector.Run(ctx)
		}
		return err
	}
	return func(ctx context.Context) error {
		for {
			if err := serveTerm(ctx); err != nil {
				return err
			}
			select {
			case <-ctx.Done():
				return nil
			// A candidate tries at least this often, jitter included.
			case <-time.After(3 * retryPeriod):
			}
		}
	}, nil
}
