package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

// visitor is a namespace in enforce mode, with a catalog of three packages: one that upgrades, one whose upgrade
// is held, and one whose image is missing. No name is used twice. One catalog in four is global, and one visitor in four has a CRD.
type visitor struct {
	*bed
	name                  string
	upgraded, held, stuck fixture.Package
	source                *operators.CatalogSource
	// outside are its objects outside its namespace, and servers those of its catalog.
	outside []client.Object
	servers []*catalogserver.Server
}

func newVisitor(b *bed, n int) *visitor {
	name := fmt.Sprint("visitor-", n)
	missing := fixture.Bundle{Operator: fixture.Image{Missing: true}}
	v := &visitor{
		bed: b, name: name, source: testbed.CatalogSource(name, name, ""),
		upgraded: fixture.Package{Name: name + "-upgraded", Bundles: []fixture.Bundle{{}, {}}},
		held:     fixture.Package{Name: name + "-held", Bundles: []fixture.Bundle{{}, missing}},
		stuck:    fixture.Package{Name: name + "-stuck", Bundles: []fixture.Bundle{missing}},
	}
	switch n % 4 {
	case 0:
		v.source.Namespace, v.outside = testbed.GlobalNamespace, []client.Object{v.source}
	case 2:
		for i := range v.upgraded.Bundles {
			v.upgraded.Bundles[i].Provides = []fixture.API{fixture.API("Widget." + name + ".test")}
		}
	}
	return v
}

func (v *visitor) arrive(ctx context.Context) error {
	for _, step := range []func(context.Context) error{v.install, v.upgrade, v.getStuck} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (v *visitor) install(ctx context.Context) error {
	first := func(p fixture.Package) fixture.Package { return fixture.Package{Name: p.Name, Bundles: p.Bundles[:1]} }
	content, err := v.serve(ctx, first(v.upgraded), first(v.held))
	if err != nil {
		return err
	}
	err = errors.Join(
		v.CreateNamespace(ctx, v.name, map[string]string{v1alpha1.ModeLabel: string(v1alpha1.ModeEnforce)}),
		v.CreateOperatorGroup(ctx, testbed.OperatorGroup(v.name, v.name, v.name)),
		v.CreateReadyCatalog(ctx, v.source),
	)
	for _, bundle := range content.Bundles {
		if err != nil {
			break
		}
		sub := v.subscription(bundle.Package)
		err = errors.Join(v.client.Create(ctx, sub), v.awaitAnnotation(ctx, sub, v1alpha1.VerdictAnnotation, pass), v.createCRDs(ctx, bundle), v.markInstalled(ctx, bundle))
	}
	return err
}

func (v *visitor) upgrade(ctx context.Context) error {
	content, err := v.serve(ctx, v.upgraded, v.held, v.stuck)
	if err != nil {
		return err
	}
	address := fmt.Appendf(nil, `{"spec": {"address": %q}}`, v.source.Spec.Address)
	err = errors.Join(
		v.client.Patch(ctx, v.source, client.RawPatch(client.Merge.Type(), address)),
		v.SetCatalogState(ctx, v.source, testbed.Ready, time.Now()),
		v.awaitAnnotation(ctx, v.subscription(v.held.Name), v1alpha1.HeldAnnotation, v.held.Head("")),
	)
	if err != nil {
		return err
	}
	if err := v.client.Create(ctx, testbed.InstallPlan(v.name, operators.ApprovalAutomatic, v.held.Head(""))); !apierrors.IsForbidden(err) {
		return errors.Join(errors.New("the plan of a held upgrade was not denied"), err)
	}
	return errors.Join(
		v.client.Create(ctx, testbed.InstallPlan(v.name, operators.ApprovalAutomatic, v.upgraded.Head(""))),
		v.markInstalled(ctx, content.Bundle(v.upgraded.Head(""))),
		v.client.Delete(ctx, newCSV(v.name, fixture.CSVName(v.upgraded.Name, "1.0.0"), "")),
	)
}

func (v *visitor) getStuck(ctx context.Context) error {
	sub := v.subscription(v.stuck.Name)
	sub.Annotations = map[string]string{v1alpha1.BypassAnnotation: "the image is on its way"}
	if err := v.client.Create(ctx, sub); err != nil {
		return err
	}
	return v.awaitAnnotation(ctx, sub, v1alpha1.VerdictAnnotation, "broken")
}

// leave also plays the controller that empties a deleted namespace.
func (v *visitor) leave(ctx context.Context) (err error) {
	for _, kind := range []client.Object{
		&operators.Subscription{}, &operators.InstallPlan{}, &operators.ClusterServiceVersion{}, &operatorsv1.OperatorGroup{}, &operators.CatalogSource{}, &corev1.Event{},
	} {
		err = errors.Join(err, v.client.DeleteAllOf(ctx, kind, client.InNamespace(v.name)))
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v.name}}
	for _, object := range append(v.outside, namespace) {
		err = errors.Join(err, v.client.Delete(ctx, object))
	}
	err = errors.Join(err, v.client.Get(ctx, client.ObjectKeyFromObject(namespace), namespace))
	namespace.Spec.Finalizers = nil
	err = errors.Join(err, v.client.SubResource("finalize").Update(ctx, namespace))
	for _, server := range v.servers {
		server.Close()
	}
	return err
}

// serve starts a new server for the catalog, and notes its address in v.source.
func (v *visitor) serve(ctx context.Context, packages ...fixture.Package) (*fixture.Content, error) {
	content, server, err := v.serveTogether(ctx, packages)
	if err == nil {
		v.source.Spec.Address, v.servers = server.Addr, append(v.servers, server)
	}
	return content, err
}

func (v *visitor) subscription(pkg string) *operators.Subscription {
	return testbed.Subscription(v.name, pkg, v.source.Namespace, v.source.Name)
}

func (v *visitor) markInstalled(ctx context.Context, bundle *fixture.Built) error {
	csv, err := bundle.InstalledCSV(v.name)
	if err != nil {
		return err
	}
	// The gate writes to the Subscription too, so a conflict can outlast MarkInstalled's own retries.
	return testbed.Poll(ctx, func() error {
		err := v.MarkInstalled(ctx, v.subscription(bundle.Package), csv.DeepCopy())
		if err != nil {
			err = errors.Join(err, v.client.Delete(ctx, csv))
		}
		return err
	})
}

func (v *visitor) createCRDs(ctx context.Context, bundle *fixture.Built) error {
	for _, manifest := range bundle.Manifests[1:] {
		crd := &unstructured.Unstructured{}
		if err := errors.Join(crd.UnmarshalJSON(manifest), v.client.Create(ctx, crd), v.LetGateList(ctx, crd.GetName())); err != nil {
			return err
		}
		named := metav1.ObjectMeta{Name: crd.GetName()}
		v.outside = append(v.outside, crd, &rbacv1.ClusterRole{ObjectMeta: named}, &rbacv1.ClusterRoleBinding{ObjectMeta: named})
	}
	return nil
}

func (b *bed) awaitAnnotation(ctx context.Context, sub *operators.Subscription, key, value string) error {
	return testbed.Poll(ctx, func() error {
		var stored operators.Subscription
		err := b.client.Get(ctx, client.ObjectKeyFromObject(sub), &stored)
		if err == nil && stored.Annotations[key] != value {
			err = fmt.Errorf("%s of %s is not %q: %v", key, sub.Name, value, stored.Annotations)
		}
		return err
	})
}
