// Package playedolm plays OLM's part in a scenario's set-up. make e2e runs the same scenarios against the real one.
package playedolm

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/empty"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
	"github.com/subgate/subgate/test/testbed"
)

// User is the name under which OLM writes.
const User = "system:serviceaccount:olm:olm-operator-serviceaccount"

type playedOLM struct {
	*testbed.Cluster
	site      *testbed.Site
	t         testing.TB
	byAddress bool
}

// New returns an OLM whose catalog servers run until the test ends.
func New(t testing.TB, cluster *testbed.Cluster, site *testbed.Site) scenario.OLM {
	return playedOLM{Cluster: cluster, site: site, t: t}
}

// NewByAddress is New with every READY catalog at a spec.address, for clients that cannot resolve a Service's name.
func NewByAddress(t testing.TB, cluster *testbed.Cluster, site *testbed.Site) scenario.OLM {
	return playedOLM{Cluster: cluster, site: site, t: t, byAddress: true}
}

func (o playedOLM) StartCatalog(ctx context.Context, c *scenario.Catalog, content *fixture.Content) error {
	server, err := testbed.Serve(content, c.Form)
	if err != nil {
		return err
	}
	o.t.Cleanup(server.Close)
	server.SetDown(c.State != "")

	source := c.Source()
	if c.ServedFrom != "" || (o.byAddress && c.State == "") {
		source.Spec.Address = server.Addr
		return o.CreateReadyCatalog(ctx, source)
	}
	source.Spec.Image = o.site.Public + "/catalogs/" + c.Namespace + "/" + c.Name + ":latest"
	if err := o.Client.Create(ctx, source); err != nil {
		return err
	}
	switch c.State {
	case scenario.JustCreated:
		return nil
	case scenario.SpecInvalid:
		return o.UpdateStatus(ctx, source, func() {
			source.SetError(operators.CatalogSourceSpecInvalidError, fmt.Errorf("unknown sourcetype: %s", source.Spec.SourceType))
		})
	}
	state, waiting := testbed.Ready, (*corev1.ContainerStateWaiting)(nil)
	if c.State == scenario.ImageMissing {
		state, waiting = testbed.TransientFailure, testbed.CannotPull
	}
	if waiting == nil {
		// A pod that runs an image which the registry lacks would tell the gate that the nodes have a mirror.
		if err := o.site.Push(ctx, source.Spec.Image, empty.Image); err != nil {
			return err
		}
	}
	_, err = o.CreateCatalogPod(ctx, source, waiting)
	return errors.Join(err, o.SetCatalogService(ctx, source, server.Addr), o.SetCatalogState(ctx, source, state, time.Now()))
}

func (o playedOLM) FinishInstall(ctx context.Context, sub *operators.Subscription, bundles []*fixture.Built) error {
	olm, err := o.As(User)
	if err != nil {
		return err
	}
	for i, bundle := range bundles {
		owner := sub
		if i > 0 {
			owner = DependencySubscription(sub, bundle, "install-played")
			if err := olm.Create(ctx, owner).Err; err != nil {
				return err
			}
		}
		csv, err := bundle.InstalledCSV(sub.Namespace)
		if err != nil {
			return err
		}
		if err := errors.Join(o.createCRDs(ctx, bundle), o.joinGroup(ctx, csv), o.MarkInstalled(ctx, owner, csv)); err != nil {
			return err
		}
	}
	return nil
}

func (o playedOLM) BeginInstall(ctx context.Context, sub *operators.Subscription, bundle *fixture.Built) error {
	if err := o.FinishInstall(ctx, sub, []*fixture.Built{bundle}); err != nil {
		return err
	}
	csv := &operators.ClusterServiceVersion{}
	csv.Namespace, csv.Name = sub.Namespace, bundle.CSV.Name
	return o.UpdateStatus(ctx, csv, func() { csv.Status.Phase, csv.Status.Reason = operators.CSVPhaseInstalling, operators.CSVReasonWaiting })
}

func (playedOLM) AwaitStall(context.Context, *operators.Subscription, []string) error {
	return errors.New("only a real OLM stalls; mark the scenario with only: node")
}

// DependencySubscription is the one that OLM creates for a bundle that another requires.
func DependencySubscription(dependent *operators.Subscription, bundle *fixture.Built, plan string) *operators.Subscription {
	source := dependent.Spec
	sub := testbed.Subscription(dependent.Namespace, bundle.Package, source.CatalogSourceNamespace, source.CatalogSource)
	sub.Name = strings.Join([]string{bundle.Package, bundle.Channels[0], source.CatalogSource, source.CatalogSourceNamespace}, "-")
	sub.Labels, sub.Annotations = map[string]string{"olm.managed": "true"}, map[string]string{"olm.generated-by": plan}
	sub.Spec.Channel, sub.Spec.StartingCSV, sub.Spec.InstallPlanApproval = bundle.Channels[0], bundle.CSV.Name, operators.ApprovalAutomatic
	return sub
}

func (o playedOLM) createCRDs(ctx context.Context, bundle *fixture.Built) error {
	for _, manifest := range bundle.Manifests {
		object := &unstructured.Unstructured{}
		if err := object.UnmarshalJSON(manifest); err != nil {
			return err
		}
		if object.GetKind() == "CustomResourceDefinition" {
			if err := errors.Join(client.IgnoreAlreadyExists(o.Client.Create(ctx, object)), o.LetGateList(ctx, object.GetName())); err != nil {
				return err
			}
		}
	}
	return nil
}
