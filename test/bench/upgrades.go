package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	dto "github.com/prometheus/client_model/go"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// upgrades times how long a catalog update takes to show on every installed operator, and counts what they cost at rest.
// Each of 50 packages is installed in ten namespaces, and every tenth gets a broken release.
func upgrades(ctx context.Context) ([]figure, error) {
	installs := tenthIfQuick(500)
	return onBed(ctx, installs, []fixture.Package{withImages(probePackage, 3)}, func(b *bed) ([]figure, error) {
		packages := apps(installs/10, fixture.Bundle{})
		content, server, err := b.serveTogether(ctx, packages)
		if err != nil {
			return nil, err
		}
		source := testbed.CatalogSource(testbed.GlobalNamespace, "installed", server.Addr)
		err = errors.Join(b.CreateReadyCatalog(ctx, source), inParallel(installs, 8, func(i int) error {
			bundle := content.Bundles[i%len(packages)]
			sub := testbed.Subscription(team(i), bundle.Package, source.Namespace, source.Name)
			// One that has no verdict would get none for a healthy upgrade, and so cost no write.
			sub.Annotations = map[string]string{v1alpha1.VerdictAnnotation: pass}
			csv, err := bundle.InstalledCSV(sub.Namespace)
			return errors.Join(err, b.client.Create(ctx, sub), b.MarkInstalled(ctx, sub, csv))
		}))
		if err != nil {
			return nil, err
		}
		gate, err := b.startGate(ctx, probePackage)
		if err != nil {
			return nil, err
		}

		for i := range packages {
			packages[i].Bundles = append(packages[i].Bundles, fixture.Bundle{Operator: fixture.Image{Missing: i%10 == 0}})
		}
		_, updated, err := b.serveTogether(ctx, packages)
		if err != nil {
			return nil, err
		}
		atRest, err := requestsAtRest(ctx, gate)
		if err != nil {
			return nil, err
		}

		start := time.Now()
		source.Spec.Address = updated.Addr
		if err := errors.Join(b.client.Update(ctx, source), b.SetCatalogState(ctx, source, testbed.Ready, start), b.awaitUpgradeVerdicts(ctx, installs)); err != nil {
			return nil, err
		}
		took := time.Since(start)

		// The baseline is the least that any controller would have to do: one write to each.
		touch := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"labels": {"touched": "yes"}}}`))
		err = errors.Join(gate.Terminate(ctx), b.Kubectl(ctx, "", "delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "subgate").Err)
		start = time.Now()
		if err == nil {
			err = inParallel(installs, 8, func(i int) error {
				return b.client.Patch(ctx, testbed.Subscription(team(i), packages[i%len(packages)].Name, "", ""), touch)
			})
		}
		return []figure{
			{fmt.Sprintf("Catalog update under %d installed operators", installs), millis(took), millis(time.Since(start)), "", "60000 ms", took < time.Minute},
			{fmt.Sprintf("%d installed operators at rest, API requests in 30 s", installs), fmt.Sprint(atRest), "", "", "none", atRest == 0},
		}, err
	})
}

// apiRequests leaves out the leader's renewals of its lease.
func apiRequests(ctx context.Context, gate *testbed.Gate) (float64, error) {
	families, err := gate.Families(ctx)
	var requests float64
	for _, series := range families["rest_client_requests_total"].GetMetric() {
		if !slices.ContainsFunc(series.Label, func(label *dto.LabelPair) bool { return label.GetValue() == http.MethodPut }) {
			requests += series.GetCounter().GetValue()
		}
	}
	return requests, err
}

// requestsAtRest waits out the first round of judgements.
func requestsAtRest(ctx context.Context, gate *testbed.Gate) (float64, error) {
	time.Sleep(20 * time.Second)
	before, err := apiRequests(ctx, gate)
	time.Sleep(30 * time.Second)
	after, afterErr := apiRequests(ctx, gate)
	return after - before, errors.Join(err, afterErr)
}

func (b *bed) awaitUpgradeVerdicts(ctx context.Context, installs int) error {
	return testbed.Poll(ctx, func() error {
		var subs operators.SubscriptionList
		if err := b.client.List(ctx, &subs); err != nil {
			return err
		}
		verdicts := map[string]int{}
		for _, sub := range subs.Items {
			if strings.HasSuffix(sub.Annotations[v1alpha1.BundleAnnotation], ".v1.1.0") {
				verdicts[sub.Annotations[v1alpha1.VerdictAnnotation]]++
			}
		}
		if broken := verdicts["broken"]; broken != (installs/10+9)/10*10 || verdicts[pass] != installs-broken {
			return fmt.Errorf("the verdicts on the upgrades are %v", verdicts)
		}
		return nil
	})
}
