package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// crowd measures the gate's CPU time while one namespace subscribes to ten real packages, and another to all.
func crowd(ctx context.Context) ([]figure, error) {
	folder, packages, err := realFolder()
	if err != nil {
		return nil, err
	}
	opm, opmErr := opmValidate(ctx, folder)
	source, err := readRealCatalog(ctx)
	err = cmp.Or(opmErr, err)
	if err != nil {
		return nil, err
	}
	served, stop, err := source.serve(1)
	if err != nil {
		return nil, err
	}
	defer stop()
	return onBed(ctx, 3, []fixture.Package{withImages(probePackage, 3)}, func(b *bed) (figures []figure, err error) {
		if err := b.CreateReadyCatalog(ctx, testbed.CatalogSource(testbed.GlobalNamespace, scaledName, served.address)); err != nil {
			return nil, err
		}
		gate, err := b.startGate(ctx, probePackage)
		if err != nil {
			return nil, err
		}
		for i, size := range []int{tenPackages, len(packages)} {
			seconds, err := increase(ctx, gate, "process_cpu_seconds_total", func() error {
				var sub *operators.Subscription
				for _, pkg := range packages[:size] {
					sub = testbed.Subscription(team(i+1), copyPrefix(0)+pkg, testbed.GlobalNamespace, scaledName)
					if err := b.client.Create(ctx, sub); err != nil {
						return err
					}
				}
				if codes := sub.Annotations[v1alpha1.FindingsAnnotation]; !strings.Contains(codes, "NamespaceBlocked") {
					return fmt.Errorf("the last Subscription has %q, not NamespaceBlocked", codes)
				}
				// The follow-up controller judges them all again.
				time.Sleep(4 * time.Second)
				return nil
			})
			if err != nil {
				return figures, err
			}
			figures = append(figures, within(fmt.Sprintf("%d creates in one namespace, the gate's CPU", size), time.Duration(seconds*float64(time.Second)), opm.cpu, float64(2+2*i)))
		}
		return figures, nil
	})
}

func increase(ctx context.Context, gate *testbed.Gate, metric string, during func() error) (float64, error) {
	before, err := gate.Metric(ctx, metric)
	err = cmp.Or(err, during())
	if err != nil {
		return 0, err
	}
	after, err := gate.Metric(ctx, metric)
	return after - before, err
}
