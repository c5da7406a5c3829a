package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// The gate and the baseline take turns, so that a drift in the machine's speed falls on both.
const turns = 10

var loads = []struct{ clients, creates int }{{1, 150}, {50, 10}}

// repeat times a create whose facts are all cached, against webhooks that only send the patch that the gate must send.
// The gate's process is stopped during the baseline's turns, or its controller would slow those too.
func repeat(ctx context.Context) ([]figure, error) {
	return repeatWith(ctx, "Repeat create", func(*bed) error { return nil })
}

// repeatExtension is repeat for a ClusterExtension.
func repeatExtension(ctx context.Context) ([]figure, error) {
	return repeatWith(ctx, "Repeat create of a ClusterExtension", func(b *bed) error {
		b.request = func(namespace, pkg string) client.Object { return testbed.Extension(namespace, pkg, benchCatalog) }
		v1, err := b.InstallOLMv1(ctx)
		if err != nil {
			return err
		}
		return errors.Join(v1.Serve(ctx, benchCatalog, b.content), inParallel(50, 8, func(i int) error { return b.CreateInstaller(ctx, team(i)) }))
	})
}

func repeatWith(ctx context.Context, title string, prepare func(*bed) error) ([]figure, error) {
	const pkg = "usual"
	usual := withImages(pkg, 3)
	usual.Bundles[0].Provides = []fixture.API{"Widget.usual.test"}
	return onBed(ctx, 50, []fixture.Package{usual}, func(b *bed) ([]figure, error) {
		if err := prepare(b); err != nil {
			return nil, err
		}
		gate, err := b.startGate(ctx, pkg)
		if err != nil {
			return nil, err
		}
		idle, err := b.startIdleWebhooks()
		if err != nil {
			return nil, err
		}

		withGate, withIdle, withPatch := map[int][]time.Duration{}, map[int][]time.Duration{}, map[int][]time.Duration{}
		for turn := range turns {
			log.Printf("turn %d of %d", turn+1, turns)
			if turn > 0 {
				if err := errors.Join(gate.Start(), gate.WaitReady(ctx), gate.Register(ctx)); err != nil {
					return nil, err
				}
			}
			// In this order, each side's verdict shows that the API server has stopped calling the one before.
			if err := b.sampleCreates(ctx, pkg, pass, withGate); err != nil {
				return nil, err
			}
			err := errors.Join(
				gate.Terminate(ctx),
				idle.register(ctx, b.client, annotatePath), b.sampleCreates(ctx, pkg, pass, withPatch),
				idle.register(ctx, b.client, allowPath), b.sampleCreates(ctx, pkg, "", withIdle),
			)
			if err != nil {
				return nil, err
			}
		}

		var figures []figure
		for _, load := range loads {
			gate, idle, patch := withGate[load.clients], withIdle[load.clients], withPatch[load.clients]
			what := fmt.Sprintf("%s, %d at a time", title, load.clients)
			figures = append(figures,
				within(what+", p50", percentile(gate, 50), percentile(patch, 50), 1.25),
				within(what+", p99", percentile(gate, 99), percentile(patch, 99), 1.5),
				figure{
					what: what + ", p50 against no-op webhooks", gate: millis(percentile(gate, 50)), baseline: millis(percentile(idle, 50)),
					result: fmt.Sprintf("%.2fx", float64(percentile(gate, 50))/float64(percentile(idle, 50))),
				})
		}
		return append(figures, atMost(title+", answers that ran out of time", float64(b.late.Load()), 0, 0)), nil
	})
}

// sampleCreates adds samples for each load, by its number of clients, after a round that warms everything.
func (b *bed) sampleCreates(ctx context.Context, pkg, verdict string, samples map[int][]time.Duration) error {
	// A cold gate that is asked about 50 namespaces at once may run out of time, so each is rehearsed first.
	if err := inParallel(50, 4, func(i int) error { return b.awaitVerdictIn(ctx, team(i), pkg, verdict) }); err != nil {
		return err
	}
	if _, err := b.createAndDelete(ctx, pkg, verdict, 50, tenthIfQuick(3)); err != nil {
		return err
	}
	for _, load := range loads {
		times, err := b.createAndDelete(ctx, pkg, verdict, load.clients, tenthIfQuick(load.creates))
		if err != nil {
			return err
		}
		samples[load.clients] = append(samples[load.clients], times...)
	}
	return nil
}

func (b *bed) createAndDelete(ctx context.Context, pkg, verdict string, clients, creates int) ([]time.Duration, error) {
	times := make([]time.Duration, clients*creates)
	return times, inParallel(clients, clients, func(c int) (err error) {
		for i := 0; i < creates && err == nil; i++ {
			times[c*creates+i], err = b.create(ctx, team(c), pkg, verdict)
			if errors.Is(err, errLate) {
				b.late.Add(1)
				err = nil
			}
			if err == nil {
				err = b.client.Delete(ctx, b.request(team(c), pkg))
			}
		}
		return err
	})
}
