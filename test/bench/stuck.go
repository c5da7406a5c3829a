package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// traffic is what the gate has asked of others.
type traffic struct{ api, registry, patches, events float64 }

// stuck counts the traffic that small events cause under 500 Subscriptions whose operator image is missing.
// Each baseline is as long a time with no event.
func stuck(ctx context.Context) ([]figure, error) {
	count := tenthIfQuick(500)
	return onBed(ctx, count, []fixture.Package{withImages(probePackage, 3)}, func(b *bed) ([]figure, error) {
		packages := apps(count/10, fixture.Bundle{Operator: fixture.Image{Missing: true}})
		_, server, err := b.serveTogether(ctx, packages)
		if err != nil {
			return nil, err
		}
		source := testbed.CatalogSource(testbed.GlobalNamespace, "apps", "")
		source.Spec.Image = b.registries[probePackage].Host + "/catalog"
		err = errors.Join(b.client.Create(ctx, source), b.SetCatalogService(ctx, source, server.Addr), b.SetCatalogState(ctx, source, testbed.Ready, time.Now()))
		pod, podErr := b.CreateCatalogPod(ctx, source, nil)
		err = errors.Join(err, podErr, inParallel(count, 8, func(i int) error {
			return b.client.Create(ctx, testbed.Subscription(team(i), packages[i%len(packages)].Name, source.Namespace, source.Name))
		}))
		if err != nil {
			return nil, err
		}
		gate, err := b.startGate(ctx, probePackage)
		if err != nil {
			return nil, err
		}
		during := func(act func() error) traffic {
			before, beforeErr := b.traffic(ctx, gate)
			actErr := act()
			after, afterErr := b.traffic(ctx, gate)
			err = errors.Join(err, beforeErr, actErr, afterErr)
			return traffic{after.api - before.api, after.registry - before.registry, after.patches - before.patches, after.events - before.events}
		}
		rest := func(duration time.Duration) func() error {
			return func() error { time.Sleep(duration); return nil }
		}

		// The gate's own polling never stops. The two sides swap places in each turn, so that its rhythm favours neither.
		time.Sleep(time.Minute)
		const turns, moment = 12, 2500 * time.Millisecond
		var annotated, quiet float64
		for i := range 2 * turns {
			sum, act := &quiet, rest(moment)
			if i%4 == 1 || i%4 == 2 {
				patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"note": "%d"}}}`, i)
				sum, act = &annotated, func() error {
					return errors.Join(b.client.Patch(ctx, pod, client.RawPatch(types.MergePatchType, patch)), rest(moment)())
				}
			}
			t := during(act)
			*sum += t.api + t.registry
		}
		const half = time.Minute / 8
		flapped := during(func() (err error) {
			for range 4 {
				server.SetDown(true)
				err = errors.Join(err, b.SetCatalogState(ctx, source, "TRANSIENT_FAILURE", time.Now()), b.SetPodState(ctx, pod, testbed.Crashing), rest(half)())
				server.SetDown(false)
				err = errors.Join(err, b.SetPodState(ctx, pod, nil), b.SetCatalogState(ctx, source, testbed.Ready, time.Now()), rest(half)())
			}
			return err
		})
		calm := during(rest(time.Minute))
		return []figure{
			{
				fmt.Sprintf("%d stuck, a pod is annotated %d times: API and registry requests", count, turns), fmt.Sprint(annotated), fmt.Sprint(quiet),
				fmt.Sprintf("%.2fx", annotated/quiet), "as at rest", annotated <= 1.25*quiet,
			},
			atMost("The catalog flaps four times in a minute: API requests", flapped.api, calm.api, 1039),
			atMost("The same: patches", flapped.patches, calm.patches, 41),
			atMost("The same: Events", flapped.events, calm.events, 49),
		}, errors.Join(err, b.requireAllBroken(ctx))
	})
}

func (b *bed) traffic(ctx context.Context, gate *testbed.Gate) (t traffic, err error) {
	var apiErr, patchErr error
	t.api, apiErr = apiRequests(ctx, gate)
	t.patches, patchErr = gate.Metric(ctx, "rest_client_requests_total", "method=PATCH")
	var events corev1.EventList
	err = b.client.List(ctx, &events)
	t.registry, t.events = float64(len(b.registries[probePackage].Requests())), float64(len(events.Items))
	return t, errors.Join(apiErr, patchErr, err)
}

func (b *bed) requireAllBroken(ctx context.Context) error {
	var subs operators.SubscriptionList
	err := b.client.List(ctx, &subs)
	for _, sub := range subs.Items {
		if codes := sub.Annotations[v1alpha1.FindingsAnnotation]; codes != "ImageNotFound" {
			return fmt.Errorf("%s has %q, not ImageNotFound", sub.Namespace, codes)
		}
	}
	return err
}
