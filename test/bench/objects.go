package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// objects times healthy creates of the other kinds that the gate judges, in namespaces that enforce.
// As in repeat, the gate and the idle webhooks take turns.
func objects(ctx context.Context) ([]figure, error) {
	const turns, empty, installed = 4, "empty", "installed"
	return onBed(ctx, 1, []fixture.Package{withImages(probePackage, 3)}, func(b *bed) ([]figure, error) {
		pkg := withImages("app", 3)
		pkg.Bundles = append(pkg.Bundles, pkg.Bundles[0])
		enforce := map[string]string{v1alpha1.ModeLabel: string(v1alpha1.ModeEnforce)}
		if err := errors.Join(b.CreateNamespace(ctx, empty, enforce), b.CreateNamespace(ctx, installed, enforce), b.installOldest(ctx, installed, pkg)); err != nil {
			return nil, err
		}
		source := testbed.CatalogSource(empty, "catalog", "")
		source.Spec.Image = b.images[probePackage][1]
		kinds := []client.Object{testbed.OperatorGroup(empty, "group", empty), source, testbed.InstallPlan(installed, operators.ApprovalAutomatic, pkg.Head(""))}

		gate, gateErr := b.startGate(ctx, probePackage)
		idle, err := b.startIdleWebhooks()
		if err := errors.Join(gateErr, err); err != nil {
			return nil, err
		}
		withGate, withIdle := map[string][]time.Duration{}, map[string][]time.Duration{}
		for turn := range turns {
			if turn > 0 {
				if err := errors.Join(gate.Start(), gate.WaitReady(ctx), gate.Register(ctx)); err != nil {
					return nil, err
				}
			}
			err := errors.Join(
				b.sampleObjects(ctx, kinds, pass, withGate), requireOnlyAllowed(ctx, gate, kinds),
				gate.Terminate(ctx), idle.register(ctx, b.client, allowPath), b.sampleObjects(ctx, kinds, "", withIdle),
			)
			if err != nil {
				return nil, err
			}
		}
		var figures []figure
		for _, object := range kinds {
			kind := kindOf(object)
			figures = append(figures, within(kind+" create, p50", percentile(withGate[kind], 50), percentile(withIdle[kind], 50), 3))
		}
		return figures, nil
	})
}

func kindOf(object client.Object) string { return object.GetObjectKind().GroupVersionKind().Kind }

// installOldest serves a package from a global catalog of its own, and installs its first bundle in the namespace.
func (b *bed) installOldest(ctx context.Context, namespace string, pkg fixture.Package) error {
	content, server, err := b.serveTogether(ctx, []fixture.Package{pkg})
	if err != nil {
		return err
	}
	csv, err := content.Bundles[0].InstalledCSV(namespace)
	if err != nil {
		return err
	}
	source := testbed.CatalogSource(testbed.GlobalNamespace, pkg.Name, server.Addr)
	sub := testbed.Subscription(namespace, pkg.Name, source.Namespace, source.Name)
	return errors.Join(
		b.CreateReadyCatalog(ctx, source), b.CreateOperatorGroup(ctx, testbed.OperatorGroup(namespace, "group", namespace)),
		b.client.Create(ctx, sub), b.MarkInstalled(ctx, sub, csv),
	)
}

// objectCreates is how many creates of a kind are timed in one turn.
func objectCreates() int { return tenthIfQuick(100) }

// sampleObjects creates and deletes each object over and over, and adds the times of all creates but the first, by kind.
// The verdict on a Subscription shows that the API server calls the webhooks that are meant.
func (b *bed) sampleObjects(ctx context.Context, kinds []client.Object, verdict string, samples map[string][]time.Duration) error {
	if err := b.awaitVerdict(ctx, probePackage, verdict); err != nil {
		return err
	}
	for _, template := range kinds {
		for i := range 1 + objectCreates() {
			object, start := template.DeepCopyObject().(client.Object), time.Now()
			if err := b.client.Create(ctx, object); err != nil {
				return err
			}
			if i > 0 {
				samples[kindOf(template)] = append(samples[kindOf(template)], time.Since(start))
			}
			if err := b.client.Delete(ctx, object); err != nil {
				return err
			}
		}
	}
	return nil
}

// requireOnlyAllowed fails unless the gate judged a turn's creates, and warned of none.
func requireOnlyAllowed(ctx context.Context, gate *testbed.Gate, kinds []client.Object) error {
	const decisions = "subgate_object_decisions_total"
	for _, object := range kinds {
		allowed, allowedErr := gate.Metric(ctx, decisions, "kind="+kindOf(object), "decision=allow")
		warned, err := gate.Metric(ctx, decisions, "kind="+kindOf(object), "decision=warn")
		if err := errors.Join(allowedErr, err); err != nil {
			return err
		}
		if allowed < float64(objectCreates()) || warned > 0 {
			return fmt.Errorf("the gate allowed %.0f and warned of %.0f requests about a healthy %s; its log ends:\n%s", allowed, warned, kindOf(object), gate.LogTail(5))
		}
	}
	return nil
}
