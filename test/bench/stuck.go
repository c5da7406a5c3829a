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

func (t traffic) requests() float64 { return t.api + t.registry }

// stuck counts the traffic of 500 Subscriptions that wait for one missing operator image, at rest and under small events.
// Each baseline is as long a time with no event.
func stuck(ctx context.Context) ([]figure, error) {
	count := tenthIfQuick(500)
	return onBed(ctx, count, []fixture.Package{withImages(probePackage, 3)}, func(b *bed) ([]figure, error) {
		packages := apps(1, fixture.Bundle{Operator: fixture.Image{Missing: true}})
		_, server, err := b.serveTogether(ctx, packages)
		if err != nil {
			return nil, err
		}
		source := testbed.CatalogSource(testbed.GlobalNamespace, "apps", "")
		source.Spec.Image = b.registries[probePackage].Host + "/catalog"
		err = errors.Join(b.client.Create(ctx, source), b.SetCatalogService(ctx, source, server.Addr), b.SetCatalogState(ctx, source, testbed.Ready, time.Now()))
		pod, podErr := b.CreateCatalogPod(ctx, source, nil)
		err = errors.Join(err, podErr, inParallel(count, 8, func(i int) error {
			return b.client.Create(ctx, testbed.Subscription(team(i), packages[0].Name, source.Namespace, source.Name))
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

		time.Sleep(time.Minute)
		const window, annotations, limit = 30 * time.Second, 12, 30
		quiet := during(rest(window)).requests()
		annotated := during(func() (err error) {
			for i := range annotations {
				patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"note": "%d"}}}`, i)
				err = errors.Join(err, b.client.Patch(ctx, pod, client.RawPatch(types.MergePatchType, patch)), rest(window/annotations)())
			}
			return err
		}).requests()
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
			{fmt.Sprintf("%d stuck on one image: API and registry requests in 30 s", count), fmt.Sprint(quiet), "", "", fmt.Sprint("at most ", limit), quiet <= limit},
			atMost(fmt.Sprintf("The same, while a pod is annotated %d times", annotations), annotated, quiet, limit),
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
