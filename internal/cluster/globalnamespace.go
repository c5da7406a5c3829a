package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/memo"
)

// GlobalNamespace finds the namespace whose catalogs every other can see. No API object publishes it.
type GlobalNamespace struct {
	configured string
	live       client.Reader
	discovered *memo.Cache[struct{}, string]
	last       atomic.Pointer[string]
}

// NewGlobalNamespace returns a finder that gives configured, unless that is empty.
func NewGlobalNamespace(configured string, live client.Reader, work *memo.Group) *GlobalNamespace {
	return &GlobalNamespace{configured: configured, live: live, discovered: newSingle[struct{}, string](work)}
}

// Get returns the namespace, as found no earlier than since.
func (g *GlobalNamespace) Get(ctx context.Context, since time.Time) (string, error) {
	if g.configured != "" {
		return g.configured, nil
	}
	last := g.last.Load()
	if last != nil && since.IsZero() {
		// Start a refresh if one is due, without waiting for it.
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		cancel()
	}
	namespace, err := g.discovered.Get(ctx, struct{}{}, since, func(ctx context.Context) memo.Answer[string] {
		found, err := discoverGlobalNamespace(ctx, g.live)
		if err == nil {
			g.last.Store(&found)
		}
		return keep(found, err)
	})
	if err != nil && last != nil && since.IsZero() {
		return *last, nil
	}
	return namespace, err
}

var olmNamespaces = []string{"olm", "operator-lifecycle-manager", "openshift-operator-lifecycle-manager"}

func discoverGlobalNamespace(ctx context.Context, live client.Reader) (string, error) {
	var deployments appsv1.DeploymentList
	if err := live.List(ctx, &deployments, client.MatchingLabels{"app": "catalog-operator"}); err != nil {
		return "", err
	}
	// Any tenant can put that label on a Deployment, so one where OLM usually lives outranks the rest.
	var usual, others []string
	for i := range deployments.Items {
		if d := &deployments.Items[i]; slices.Contains(olmNamespaces, d.Namespace) {
			usual = append(usual, namespaceArgument(d))
		} else {
			others = append(others, namespaceArgument(d))
		}
	}
	if len(usual) > 0 {
		return unanimous(usual)
	}
	// A hosted control plane runs OLM outside the cluster.
	reported, err := namespacesInCatalogHealth(ctx, live)
	if err != nil {
		return "", err
	}
	return unanimous(append(others, reported...))
}

func unanimous(candidates []string) (string, error) {
	slices.Sort(candidates)
	candidates = slices.Compact(candidates)
	switch {
	case len(candidates) == 0:
		return "", errors.New("OLM's catalog-operator Deployment was not found")
	case len(candidates) > 1:
		return "", fmt.Errorf("the evidence is split between %s", strings.Join(candidates, " and "))
	case candidates[0] == "":
		return "", errors.New("OLM's catalog-operator takes it from a source that the gate cannot read")
	}
	return candidates[0], nil
}

// namespaceArgument returns "" when the value is indirect.
func namespaceArgument(deployment *appsv1.Deployment) string {
	for _, container := range deployment.Spec.Template.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == "GLOBAL_CATALOG_NAMESPACE" && (variable.Value != "" || variable.ValueFrom != nil) {
				return variableValue(deployment, variable)
			}
		}
	}
	return argument(deployment, "namespace", "olm")
}

// argument returns the value that a Deployment gives a flag, or "" when that is indirect.
func argument(deployment *appsv1.Deployment, name, fallback string) string {
	found := fallback
	for _, container := range deployment.Spec.Template.Spec.Containers {
		env := map[string]string{}
		for _, variable := range container.Env {
			env[variable.Name] = variableValue(deployment, variable)
		}
		args := slices.Concat(container.Command, container.Args)
		for i, arg := range args {
			flag, value, joined := strings.Cut(arg, "=")
			if flag != "--"+name && flag != "-"+name {
				continue
			}
			if !joined && i+1 < len(args) {
				value = args[i+1]
			}
			found = value
			if name, indirect := strings.CutPrefix(value, "$("); indirect {
				found = env[strings.TrimSuffix(name, ")")]
			}
		}
	}
	return found
}

func variableValue(deployment *appsv1.Deployment, variable corev1.EnvVar) string {
	if from := variable.ValueFrom; from != nil && from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace" {
		return deployment.Namespace
	}
	return variable.Value
}

// namespacesInCatalogHealth relies on OLM listing, on each Subscription, the catalogs of its own and the global namespace.
func namespacesInCatalogHealth(ctx context.Context, live client.Reader) (namespaces []string, err error) {
	const enough = 50
	var subs operators.SubscriptionList
	err = live.List(ctx, &subs, client.Limit(enough))
	for i := range subs.Items {
		for _, health := range subs.Items[i].Status.CatalogHealth {
			if ref := health.CatalogSourceRef; ref != nil && cmp.Or(ref.Namespace, subs.Items[i].Namespace) != subs.Items[i].Namespace {
				namespaces = append(namespaces, ref.Namespace)
			}
		}
	}
	return namespaces, err
}
