package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"sync/atomic"
	"time"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// burst counts the registry requests that many creates of one cold package cause, and those of a single create.
func burst(ctx context.Context) ([]figure, error) {
	const creates, size = 200, 10
	packages := []fixture.Package{withImages("warm-up", 2), withImages("single", size), withImages("popular", size)}
	return onBed(ctx, creates+1, packages, func(b *bed) ([]figure, error) {
		for _, registry := range b.registries {
			registry.SetFault(slowTokenAuth)
		}
		gate, err := b.startGate(ctx, "warm-up")
		if err != nil {
			return nil, err
		}
		single, err := b.create(ctx, team(creates), "single", pass)
		if err != nil {
			return nil, err
		}
		before, err := gate.Metric(ctx, "subgate_findings_total")
		if err != nil {
			return nil, err
		}

		// The annotation is the mutating webhook's answer, and the metric counts the validating one's.
		var annotated atomic.Int64
		times := make([]time.Duration, creates)
		err = inParallel(creates, creates, func(i int) error {
			sub, start := testbed.Subscription(team(i), "popular", testbed.GlobalNamespace, benchCatalog), time.Now()
			err := b.client.Create(ctx, sub)
			times[i] = time.Since(start)
			if sub.Annotations[v1alpha1.VerdictAnnotation] != pass && annotated.Add(1) == 1 {
				log.Println("not a pass:", sub.Annotations[v1alpha1.MessageAnnotation])
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		after, err := gate.Metric(ctx, "subgate_findings_total")
		many, one := len(b.registries["popular"].Requests()), len(b.registries["single"].Requests())
		incomplete := annotated.Load() + int64(after-before)
		return []figure{
			{"200 creates at once, registry requests", fmt.Sprint(many), fmt.Sprint(one), fmt.Sprintf("%+d", many-one), "no more", many <= one},
			{"200 creates at once, answers other than pass", fmt.Sprint(incomplete), "0", "", "none", incomplete == 0},
			{what: "200 creates at once, slowest", gate: millis(slices.Max(times)), baseline: millis(single)},
		}, err
	})
}
