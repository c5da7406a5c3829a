package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

func heldUpgrade(ctx context.Context, s *stage) error {
	const namespace = "held"
	// The demo's registry has only the first release's operator image.
	vault := fixture.Package{Name: "vault", Bundles: []fixture.Bundle{{}, {Operator: fixture.Image{Missing: true}}}}
	content, err := s.site.Publish(ctx, vault)
	if err != nil {
		return err
	}
	server, err := testbed.Serve(content, fixture.CSVMetadata)
	if err != nil {
		return err
	}
	s.servers = append(s.servers, server)
	csv, err := content.Bundle("vault.v1.0.0").InstalledCSV(namespace)
	if err != nil {
		return err
	}
	sub := testbed.Subscription(namespace, vault.Name, namespace, "own")
	sub.Spec.StartingCSV = csv.Name
	err = errors.Join(
		s.namespace(ctx, namespace, v1alpha1.ModeEnforce), s.CreateReadyCatalog(ctx, testbed.CatalogSource(namespace, "own", server.Addr)),
		s.Client.Create(ctx, sub), s.MarkInstalled(ctx, sub, csv))
	if err != nil {
		return err
	}
	plan := testbed.InstallPlan(namespace, operators.ApprovalAutomatic, "vault.v1.1.0")
	manifest, err := json.Marshal(plan)
	if err == nil {
		err = os.WriteFile("plan.json", manifest, 0o644)
	}
	awaitHeld := func(bundle string) error {
		return testbed.Poll(ctx, func() error {
			if err := s.Client.Get(ctx, client.ObjectKeyFromObject(sub), sub); err != nil || sub.Annotations[v1alpha1.HeldAnnotation] == bundle {
				return err
			}
			return fmt.Errorf("the annotations are %v", sub.Annotations)
		})
	}
	const columns = `custom-columns='INSTALLED:.status.installedCSV,HELD:.metadata.annotations.subgate\.io/held,WHY:.metadata.annotations.subgate\.io/findings'`
	err = cmp.Or(err, awaitHeld("vault.v1.1.0"))
	if err == nil {
		err = s.kubectl(ctx, "get subscription vault -n held -o "+columns, "vault.v1.0.0", "vault.v1.1.0", "ImageNotFound")
	}
	if err == nil {
		fmt.Println("# OLM tries to begin the upgrade.")
		err = s.kubectl(ctx, "create -f plan.json", "Forbidden", "the upgrade from vault.v1.0.0 to vault.v1.1.0 is held")
	}
	if err != nil {
		return err
	}

	fmt.Println("# Someone mirrors the image. The gate notices, and OLM tries again.")
	vault.Bundles[1].Operator.Missing = false
	if _, err := s.site.Publish(ctx, vault); err != nil {
		return err
	}
	if err := awaitHeld(""); err != nil {
		return err
	}
	return s.kubectl(ctx, "create -f plan.json", "created")
}
