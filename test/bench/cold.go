package main

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// cold sends creates of different healthy packages, all at once, to a gate that has seen none of them.
func cold(ctx context.Context) ([]figure, error) {
	const creates = 100
	return onBed(ctx, creates, []fixture.Package{withImages(probePackage, 3)}, func(b *bed) ([]figure, error) {
		packages := apps(creates, fixture.Bundle{})
		_, server, err := b.serveTogether(ctx, packages)
		if err != nil {
			return nil, err
		}
		if err := b.CreateReadyCatalog(ctx, testbed.CatalogSource(testbed.GlobalNamespace, "apps", server.Addr)); err != nil {
			return nil, err
		}
		if _, err := b.startGate(ctx, probePackage); err != nil {
			return nil, err
		}
		b.registries[probePackage].SetFault(slowTokenAuth)
		var unverified atomic.Int64
		start := time.Now()
		err = inParallel(creates, creates, func(i int) error {
			sub := testbed.Subscription(team(i), packages[i].Name, testbed.GlobalNamespace, "apps")
			err := b.client.Create(ctx, sub)
			if sub.Annotations[v1alpha1.VerdictAnnotation] != pass {
				unverified.Add(1)
			}
			return err
		})
		return []figure{
			atMost("100 different creates on a cold gate, not a pass", float64(unverified.Load()), 0, 5),
			{what: "100 different creates on a cold gate, slowest", gate: millis(time.Since(start))},
		}, err
	})
}
