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

const renewDeadline = 10 * time.Second

// whileLeading runs work for as long as this replica holds the lease, and campaigns again when it loses it.
// The manager's own election would end the process instead, and the webhooks with it.
func whileLeading(mgr manager.Manager, namespace string, work manager.RunnableFunc, log logr.Logger) (manager.RunnableFunc, error) {
	lock, err := runtimeelection.NewResourceLock(rest.CopyConfig(mgr.GetConfig()), mgr, runtimeelection.Options{
		LeaderElection: true, LeaderElectionID: "subgate", LeaderElectionNamespace: namespace, RenewDeadline: renewDeadline,
	})
	if err != nil {
		return nil, err
	}
	var term sync.Mutex
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, Name: "subgate", ReleaseOnCancel: true,
		LeaseDuration: 15 * time.Second, RenewDeadline: renewDeadline, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(ctx context.Context) {
				term.Lock()
				defer term.Unlock()
				if err := work(ctx); err != nil && ctx.Err() == nil {
					log.Error(err, "the follow-up controller stopped")
				}
			},
			OnStoppedLeading: func() {},
		},
	})
	return func(ctx context.Context) error {
		for ctx.Err() == nil {
			elector.Run(ctx)
		}
		return nil
	}, err
}
