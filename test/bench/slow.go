package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

// slowCatalog times healthy creates while a catalog that they do not name is slow in each of three ways.
func slowCatalog(ctx context.Context) ([]figure, error) {
	return onBed(ctx, 1, []fixture.Package{withImages(probePackage, 3)}, func(b *bed) (figures []figure, err error) {
		_, server, err := b.serveTogether(ctx, apps(1, fixture.Bundle{}))
		if err != nil {
			return nil, err
		}
		other := testbed.CatalogSource(testbed.GlobalNamespace, "other", server.Addr)
		if err := b.CreateReadyCatalog(ctx, other); err != nil {
			return nil, err
		}
		if _, err := b.startGate(ctx, probePackage); err != nil {
			return nil, err
		}
		creates := func(verdict string) (first, later time.Duration, err error) {
			times := make([]time.Duration, 21)
			for i := 0; i < len(times) && err == nil; i++ {
				times[i], err = b.create(ctx, team(0), probePackage, verdict, client.DryRunAll)
			}
			return times[0], percentile(times[1:], 50), err
		}
		_, usual, err := creates(pass)
		if err != nil {
			return nil, err
		}
		for _, trouble := range []struct {
			name, state, verdict string
			fault                catalogserver.Fault
		}{
			{"is listed for long", testbed.Ready, "unverified", catalogserver.Endless("app-0", 10*time.Millisecond)},
			{"hangs", testbed.Ready, "unverified", catalogserver.Hang(nil)},
			{"re-rolls", "CONNECTING", "waiting", catalogserver.Hang(nil)},
		} {
			server.SetFault(trouble.fault)
			other.Spec.DisplayName = trouble.name
			if err := errors.Join(b.client.Update(ctx, other), b.SetCatalogState(ctx, other, trouble.state, time.Now())); err != nil {
				return figures, err
			}
			time.Sleep(200 * time.Millisecond)
			first, later, err := creates(trouble.verdict)
			if err != nil {
				return figures, err
			}
			// The wait itself is 2 seconds.
			const wait, slack = 2 * time.Second, 250 * time.Millisecond
			figures = append(figures,
				figure{"Another catalog " + trouble.name + ": the first create", millis(first), millis(usual), "", "2 s more", first < wait+slack},
				figure{"The same: later creates, p50", millis(later), millis(usual), fmt.Sprintf("%+.0f ms", (later-usual).Seconds()*1000), "no wait", later < usual+slack/5},
			)
			server.Mend()
			if err := errors.Join(b.SetCatalogState(ctx, other, testbed.Ready, time.Now()), b.awaitVerdict(ctx, probePackage, pass)); err != nil {
				return figures, err
			}
		}
		return figures, nil
	})
}
