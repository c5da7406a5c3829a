package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"github.com/operator-framework/api/pkg/lib/version"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/projection"
	"github.com/operator-framework/operator-registry/pkg/api"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/testbed"
)

const scaledName = "scaled"

func tenant(i int) string { return fmt.Sprint("tenant-", i) }

// fill adds the namespaces tenant(from) to tenant(to-1), each with an OperatorGroup, an installed operator from
// the scaled catalog and copied CSVs. It writes to the bed's etcd, since the API server would take half an hour.
func (b *bed) fill(ctx context.Context, scaled *scaledCatalog, from, to int) error {
	heads := scaled.independentHeads()
	err := inParallel(to-from, 4, func(n int) error {
		i := from + n
		objects, err := tenantObjects(tenant(i), scaled.renamed(heads[i%len(heads)], copyPrefix(i%scaled.copies)))
		if err != nil {
			return err
		}
		return b.store(ctx, objects)
	})
	if err != nil {
		return err
	}
	log.Println("waiting for the API server to read them")
	// The API server's own caches must not be what the gate's start waits for.
	return wait.PollUntilContextTimeout(ctx, time.Second, 15*time.Minute, true, func(ctx context.Context) (bool, error) {
		var (
			csvs   operators.ClusterServiceVersionList
			subs   operators.SubscriptionList
			cached = &client.ListOptions{Namespace: tenant(to - 1), Raw: &metav1.ListOptions{ResourceVersion: "0"}}
		)
		err := errors.Join(b.client.List(ctx, &csvs, cached), b.client.List(ctx, &subs, cached))
		return err == nil && len(csvs.Items) == copiesEach+1 && len(subs.Items) == 1, nil
	})
}

// independentHeads returns the heads of the default channels that need no other operator.
func (c *realCatalog) independentHeads() []*api.Bundle {
	heads := slices.DeleteFunc(slices.Clone(c.bundles), func(b *api.Bundle) bool {
		pkg := c.packages[b.PackageName]
		return len(b.Dependencies) > 0 || b.ChannelName != pkg.DefaultChannelName ||
			!slices.ContainsFunc(pkg.Channels, func(c *api.Channel) bool { return c.Name == b.ChannelName && c.CsvName == b.CsvName })
	})
	slices.SortFunc(heads, func(a, b *api.Bundle) int { return strings.Compare(a.CsvName, b.CsvName) })
	return heads
}

func tenantObjects(name string, bundle *api.Bundle) ([]client.Object, error) {
	properties, propertiesErr := projection.PropertiesAnnotationFromPropertyList(bundle.Properties)
	parsed, versionErr := semver.Parse(bundle.Version)
	namespace := &corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}},
		Status:     corev1.NamespaceStatus{Phase: corev1.NamespaceActive},
	}
	group := testbed.OperatorGroup(name, "group", name)
	group.Status.Namespaces, group.Status.LastUpdated = []string{name}, new(metav1.Now())
	sub := testbed.Subscription(name, bundle.PackageName, testbed.GlobalNamespace, scaledName)
	sub.Spec.Channel = bundle.ChannelName
	sub.Status = operators.SubscriptionStatus{
		CurrentCSV: bundle.CsvName, InstalledCSV: bundle.CsvName, State: operators.SubscriptionStateAtLatest, LastUpdated: metav1.Now(),
	}

	own := newCSV(name, bundle.CsvName, operators.CSVReasonInstallSuccessful)
	own.Spec.Version, own.Spec.Description = version.OperatorVersion{Version: parsed}, strings.Repeat("About the operator. ", 200)
	own.Annotations = map[string]string{projection.PropertiesAnnotationKey: properties, "alm-examples": strings.Repeat("An example. ", 300)}
	for _, gvk := range bundle.ProvidedApis {
		own.Spec.CustomResourceDefinitions.Owned = append(own.Spec.CustomResourceDefinitions.Owned,
			operators.CRDDescription{Name: strings.ToLower(gvk.Kind) + "s." + gvk.Group, Version: gvk.Version, Kind: gvk.Kind})
	}
	objects := []client.Object{namespace, group, sub, own}
	for i := range copiesEach {
		copied := newCSV(name, fmt.Sprintf("global-%d.v1.0.0", i), operators.CSVReasonCopied)
		copied.Labels = map[string]string{operators.CopiedLabelKey: "operators"}
		objects = append(objects, copied)
	}
	return objects, errors.Join(propertiesErr, versionErr)
}

func newCSV(namespace, name string, reason operators.ConditionReason) *operators.ClusterServiceVersion {
	return &operators.ClusterServiceVersion{
		TypeMeta:   metav1.TypeMeta{APIVersion: operators.ClusterServiceVersionAPIVersion, Kind: operators.ClusterServiceVersionKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       operators.ClusterServiceVersionSpec{DisplayName: name, InstallStrategy: operators.NamedInstallStrategy{StrategyName: "deployment"}},
		Status:     operators.ClusterServiceVersionStatus{Phase: operators.CSVPhaseSucceeded, Reason: reason},
	}
}

// store writes objects in one transaction, through etcd's JSON gateway, under the keys that the API server uses.
func (b *bed) store(ctx context.Context, objects []client.Object) error {
	type put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	}
	type operation struct {
		Put put `json:"requestPut"`
	}
	var operations []operation
	for _, object := range objects {
		object.SetUID(uuid.NewUUID())
		object.SetCreationTimestamp(metav1.Now())
		value, err := json.Marshal(object)
		if err != nil {
			return err
		}
		gvk := object.GetObjectKind().GroupVersionKind()
		key := path.Join("/registry", gvk.Group, strings.ToLower(gvk.Kind)+"s", object.GetNamespace(), object.GetName())
		operations = append(operations, operation{put{[]byte(key), value}})
	}
	body, err := json.Marshal(map[string][]operation{"success": operations})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.EtcdURL()+"/v3/kv/txn", bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("etcd: %s: %s", response.Status, reply)
	}
	return err
}
