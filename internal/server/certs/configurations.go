package certs

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"
)

// watchConfigurations calls edited whenever either webhook configuration
// appears or changes, until ctx ends.
func watchConfigurations(ctx context.Context, client kubernetes.Interface, edited func()) error {
	// Selecting by name lets RBAC grant list and watch on these two objects alone.
	factory := informers.NewSharedInformerFactoryWithOptions(client, 0,
		informers.WithTweakListOptions(func(opts *metav1.ListOptions) {
			opts.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, installName).String()
		}))
	group := factory.Admissionregistration().V1()
	for _, informer := range []cache.SharedIndexInformer{
		group.MutatingWebhookConfigurations().Informer(),
		group.ValidatingWebhookConfigurations().Informer(),
	} {
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { edited() },
			UpdateFunc: func(any, any) { edited() },
		})
		if err != nil {
			return fmt.Errorf("watching the webhook configurations: %w", err)
		}
	}
	factory.Start(ctx.Done())
	<-ctx.Done()
	factory.Shutdown()
	return nil
}

// updateBundles makes every webhook of both configurations meet t, and reports
// whether that took a write.
func updateBundles(ctx context.Context, client kubernetes.Interface, t trust) (bool, error) {
	group := client.AdmissionregistrationV1()
	mutating, mutatingErr := updateConfiguration(ctx, group.MutatingWebhookConfigurations(), t,
		func(c *admissionv1.MutatingWebhookConfiguration) (bundles []*[]byte) {
			for i := range c.Webhooks {
				bundles = append(bundles, &c.Webhooks[i].ClientConfig.CABundle)
			}
			return bundles
		})
	validating, validatingErr := updateConfiguration(ctx, group.ValidatingWebhookConfigurations(), t,
		func(c *admissionv1.ValidatingWebhookConfiguration) (bundles []*[]byte) {
			for i := range c.Webhooks {
				bundles = append(bundles, &c.Webhooks[i].ClientConfig.CABundle)
			}
			return bundles
		})
	return mutating || validating, errors.Join(mutatingErr, validatingErr)
}

type configurations[T ctrlclient.Object] interface {
	Get(ctx context.Context, name string, opts metav1.GetOptions) (T, error)
	Patch(ctx context.Context, name string, pt types.PatchType, data []byte, opts metav1.PatchOptions, subresources ...string) (T, error)
}

func updateConfiguration[T ctrlclient.Object](ctx context.Context, api configurations[T], t trust, bundlesOf func(T) []*[]byte) (bool, error) {
	var changed bool
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		config, err := api.Get(ctx, installName, metav1.GetOptions{})
		if err != nil {
			return err
		}
		// The lock keeps one replica from dropping a CA that another has just added.
		patch := ctrlclient.StrategicMergeFrom(config.DeepCopyObject().(T), ctrlclient.MergeFromWithOptimisticLock{})
		stale := false
		for _, bundle := range bundlesOf(config) {
			wanted, err := t.apply(*bundle)
			if err != nil {
				return err
			}
			stale = stale || !bytes.Equal(wanted, *bundle)
			*bundle = wanted
		}
		if !stale {
			return nil
		}
		changed = true
		data, err := patch.Data(config)
		if err != nil {
			return err
		}
		_, err = api.Patch(ctx, installName, patch.Type(), data, metav1.PatchOptions{FieldManager: installName})
		return err
	})
	// Deleting the configurations is the off switch: nobody is left to convince.
	if err != nil && !apierrors.IsNotFound(err) {
		return changed, fmt.Errorf("updating the caBundle: %w", err)
	}
	return changed, nil
}
