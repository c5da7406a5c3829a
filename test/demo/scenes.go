package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/testbed"
)

type scene struct {
	title string
	play  func(context.Context, *stage) error
}

var scenes = []scene{
	{"A sound Subscription passes, and is annotated", pass},
	{"In warn mode, the default, a typo gets a warning", simple(v1alpha1.ModeWarn,
		subscription{namespace: "warned", pkg: "etcd", channel: "stabel"}, "Warning: ChannelNotFound", "created")},
	{"In a namespace labelled subgate.io/mode=enforce, it is denied", simple(v1alpha1.ModeEnforce,
		subscription{namespace: "denied", pkg: "etcd", channel: "stabel"}, "Forbidden", "ChannelNotFound")},
	{"The install would time out on a sidecar image that is missing (enforce)", simple(v1alpha1.ModeEnforce,
		subscription{namespace: "sidecar", pkg: "memcached", channel: "stable"}, "Forbidden", "ImageNotFound", "kube-rbac-proxy")},
	{"The sidecar's registry is unreachable: the gate cannot tell, so it only warns (enforce)", simple(v1alpha1.ModeEnforce,
		subscription{namespace: "unreachable", pkg: "redis", channel: "stable"}, "Warning: RegistryUnreachable", "kube-rbac-proxy", "created")},
	{"A Subscription comes right after its CatalogSource (strict)", earlySubscription},
	{"The catalog gains a release with a missing image: the upgrade is held (enforce)", heldUpgrade},
	{"OLM v1: a ClusterExtension with a typo is denied, and passes once corrected (enforce)", mistypedExtension},
	{"An aggregated API is down, which crashes operators that run full discovery", deadAPI},
}

func simple(mode v1alpha1.Mode, sub subscription, want ...string) func(context.Context, *stage) error {
	return func(ctx context.Context, s *stage) error {
		if err := s.namespace(ctx, sub.namespace, mode); err != nil {
			return err
		}
		return s.apply(ctx, sub, want...)
	}
}

func pass(ctx context.Context, s *stage) error {
	sub := subscription{namespace: "sound", pkg: "etcd", channel: "stable"}
	if err := simple(v1alpha1.ModeWarn, sub, "created")(ctx, s); err != nil {
		return err
	}
	const annotations = `custom-columns='VERDICT:.metadata.annotations.subgate\.io/verdict,BUNDLE:.metadata.annotations.subgate\.io/bundle'`
	return s.kubectl(ctx, "get subscription etcd -n sound -o "+annotations, "pass", "etcd.v1.1.0")
}

func earlySubscription(ctx context.Context, s *stage) error {
	sub := subscription{namespace: "early", pkg: "etcd", channel: "stable", ownCatalog: "brand-new"}
	server, err := s.serve()
	if err != nil {
		return err
	}
	server.SetDown(true)
	source := testbed.CatalogSource(sub.namespace, sub.ownCatalog, server.Addr)
	if err := errors.Join(s.namespace(ctx, sub.namespace, v1alpha1.ModeStrict), s.Client.Create(ctx, source)); err != nil {
		return err
	}
	if err := s.apply(ctx, sub, "Forbidden", "CatalogStarting"); err != nil {
		return err
	}

	fmt.Println("# The catalog turns READY.")
	server.SetDown(false)
	if err := s.SetCatalogState(ctx, source, testbed.Ready, time.Now()); err != nil {
		return err
	}
	return s.kubectl(ctx, "apply -f early.yaml", "created")
}

func deadAPI(ctx context.Context, s *stage) error {
	sub := subscription{namespace: "discovery", pkg: "etcd", channel: "stable"}
	service := testbed.DeadAPIService("metrics.k8s.io", "v1beta1")
	if err := errors.Join(s.namespace(ctx, sub.namespace, v1alpha1.ModeWarn), s.Client.Create(ctx, service)); err != nil {
		return err
	}
	err := testbed.Poll(ctx, func() error {
		if err := s.Client.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
			return err
		}
		if conditions := service.Status.Conditions; len(conditions) == 0 || conditions[0].Status != apiregistrationv1.ConditionFalse {
			return errors.New("the API server has not marked the API unavailable")
		}
		return nil
	})
	if err == nil {
		err = s.kubectl(ctx, "get apiservice "+service.Name, "False")
	}
	if err == nil {
		err = s.apply(ctx, sub, "Warning: APIServiceUnavailable", service.Name, "created")
	}
	return errors.Join(err, s.Client.Delete(ctx, service))
}
