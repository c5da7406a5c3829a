package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
)

// OLM is the part of a set-up that differs between a real OLM and a harness that plays it.
type OLM interface {
	// StartCatalog serves the content, whose images are pushed already, creates the CatalogSource,
	// and returns once that is in the catalog's State.
	StartCatalog(ctx context.Context, c *Catalog, content *fixture.Content) error
	// FinishInstall returns once the bundles' CSVs have succeeded and the Subscription, which exists, names the first.
	// The others are its dependencies.
	FinishInstall(ctx context.Context, sub *operators.Subscription, bundles []*fixture.Built) error
	// BeginInstall returns once the bundle's CSV is Installing and the Subscription names it.
	BeginInstall(ctx context.Context, sub *operators.Subscription, bundle *fixture.Built) error
	// AwaitStall returns once the Subscription shows the evidence.
	AwaitStall(ctx context.Context, sub *operators.Subscription, evidence []string) error
}

// Start pushes the catalog's images and starts it.
func (c *Catalog) Start(ctx context.Context, env Env, olm OLM) error {
	content, err := env.Site.Build(c.Packages...)
	if err == nil {
		err = content.Push(ctx)
	}
	if err == nil {
		err = olm.StartCatalog(ctx, c, content)
	}
	if err != nil {
		return fmt.Errorf("catalog %s/%s: %w", c.Namespace, c.Name, err)
	}
	return nil
}

// SetUp does everything that comes before the judged apply. The shared catalog must have been started.
func (s *Scenario) SetUp(ctx context.Context, api client.Client, olm OLM) error {
	objects, err := s.Manifests()
	if err != nil {
		return err
	}
	for _, object := range objects {
		if err := create(ctx, api, object); err != nil {
			return err
		}
	}
	for _, c := range s.Catalogs() {
		if err := c.Start(ctx, s.env, olm); err != nil {
			return err
		}
	}
	for i, step := range s.Before {
		if err := s.run(ctx, api, olm, step); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return nil
}

func (s *Scenario) run(ctx context.Context, api client.Client, olm OLM, step Step) error {
	switch {
	case step.Create != nil:
		return create(ctx, api, step.Create.DeepCopy())
	case step.Patch != nil:
		return patch(ctx, api, step.Patch.DeepCopy(), step.Until)
	case step.Push != nil:
		content, err := s.env.Site.Build(fixture.Package{Name: s.Name, Bundles: step.Push})
		if err != nil {
			return err
		}
		return content.Push(ctx)
	case step.Pause != nil:
		time.Sleep(step.Pause.Duration)
		return nil
	case step.Unpush != "":
		return s.env.Site.Delete(ctx, step.Unpush)
	case step.Delete != nil:
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(operators.SchemeGroupVersion.WithKind(step.Delete.Kind))
		if step.Delete.Kind == operatorsv1.OperatorGroupKind {
			object.SetAPIVersion(operatorsv1.SchemeGroupVersion.String())
		}
		object.SetNamespace(s.Name)
		object.SetName(step.Delete.Name)
		return remove(ctx, api, object)
	}

	sub := cmp.Or(step.Install, step.Subscribe).Object()
	metav1.SetMetaDataAnnotation(&sub.ObjectMeta, v1alpha1.BypassAnnotation, "part of the set-up")
	if err := api.Create(ctx, sub); err != nil {
		return err
	}
	if step.Stalls != nil {
		return olm.AwaitStall(ctx, sub, step.Stalls)
	}
	if step.Subscribe != nil {
		return nil
	}
	bundles, err := s.Built(step.CSVs...)
	if err != nil {
		return err
	}
	if step.Stuck {
		return olm.BeginInstall(ctx, sub, bundles[0])
	}
	return olm.FinishInstall(ctx, sub, bundles)
}

// Built returns the scenario's bundles with these CSV names.
func (s *Scenario) Built(csvs ...string) ([]*fixture.Built, error) {
	var packages []fixture.Package
	for _, c := range s.allCatalogs() {
		packages = append(packages, c.Packages...)
	}
	content, err := s.env.Site.Build(packages...)
	if err != nil {
		return nil, err
	}
	bundles := make([]*fixture.Built, len(csvs))
	for i, csv := range csvs {
		bundles[i] = content.Bundle(csv)
		if bundles[i] == nil {
			return nil, fmt.Errorf("no catalog has the bundle %s", csv)
		}
	}
	return bundles, nil
}

// Apply makes the judged apply, and returns what the API server stored. A bypass reason lets it through a denial.
func (s *Scenario) Apply(ctx context.Context, api client.Client, bypass string) (*operators.Subscription, error) {
	var sub *operators.Subscription
	// OLM labels a Subscription and writes its status, which may cross an update.
	err := retry.RetryOnConflict(wait.Backoff{Steps: 20, Duration: 100 * time.Millisecond}, func() error {
		sub = s.Subscription.Object()
		if bypass != "" {
			metav1.SetMetaDataAnnotation(&sub.ObjectMeta, v1alpha1.BypassAnnotation, bypass)
		}
		live := &operators.Subscription{}
		err := api.Get(ctx, client.ObjectKeyFromObject(sub), live)
		if apierrors.IsNotFound(err) {
			return api.Create(ctx, sub)
		}
		if err != nil {
			return err
		}
		live.Spec, live.Annotations = sub.Spec, sub.Annotations
		sub = live
		return api.Update(ctx, sub)
	})
	return sub, err
}

// TearDown deletes what SetUp made. It waits for all but the namespaces, which take long and disturb nobody.
func (s *Scenario) TearDown(ctx context.Context, api client.Client) error {
	objects, err := s.Manifests()
	if err != nil {
		return err
	}
	for _, c := range s.Catalogs() {
		objects = append(objects, c.Source())
	}
	var failures []error
	for _, object := range slices.Backward(objects) {
		switch {
		case object.GetObjectKind().GroupVersionKind().Kind == "Namespace":
			failures = append(failures, client.IgnoreNotFound(api.Delete(ctx, object)))
		case !slices.Contains(s.AllNamespaces(), object.GetNamespace()):
			failures = append(failures, client.IgnoreNotFound(remove(ctx, api, object)))
		}
	}
	return errors.Join(failures...)
}

var patiently = wait.Backoff{Steps: 100, Duration: 300 * time.Millisecond}

func create(ctx context.Context, api client.Client, object client.Object) error {
	kind := object.GetObjectKind().GroupVersionKind().Kind
	err := retry.OnError(patiently, meta.IsNoMatchError, func() error { return api.Create(ctx, object) })
	// A namespace's default service account races with the set-up, where a controller manager runs.
	if apierrors.IsAlreadyExists(err) && kind == "ServiceAccount" {
		err = api.Patch(ctx, object, client.Merge)
	}
	if err != nil {
		return fmt.Errorf("create %s %s: %w", kind, object.GetName(), err)
	}
	return nil
}

func patch(ctx context.Context, api client.Client, object *unstructured.Unstructured, until string) error {
	// Its kind may have only just been defined.
	if err := retry.OnError(patiently, meta.IsNoMatchError, func() error { return api.Patch(ctx, object, client.Merge) }); err != nil {
		return err
	}
	if until == "" {
		return nil
	}
	return poll(ctx, func(ctx context.Context) (bool, error) {
		err := api.Get(ctx, client.ObjectKeyFromObject(object), object)
		return strings.Contains(fmt.Sprint(object.Object["status"]), until), err
	})
}

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 300*time.Millisecond, 6*time.Minute, true, done)
}

// remove deletes an object and waits out its finalizers.
func remove(ctx context.Context, api client.Client, object client.Object) error {
	if err := api.Delete(ctx, object); err != nil {
		return err
	}
	return poll(ctx, func(ctx context.Context) (bool, error) {
		err := api.Get(ctx, client.ObjectKeyFromObject(object), object)
		return apierrors.IsNotFound(err), client.IgnoreNotFound(err)
	})
}
