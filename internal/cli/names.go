package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/text"
)

// named picks Subscriptions by NAME, or by TYPE/NAME as kubectl get -o name prints them.
func named(subs []operators.Subscription, names []string, namespace string) ([]operators.Subscription, error) {
	var picked []operators.Subscription
	var existing []string
	for _, sub := range subs {
		existing = append(existing, sub.Name)
	}
	for _, name := range names {
		if kind, rest, ok := strings.Cut(name, "/"); ok {
			resource, _, _ := strings.Cut(strings.ToLower(kind), ".")
			if !slices.Contains([]string{"sub", "subs", "subscription", "subscriptions"}, resource) {
				return nil, fmt.Errorf("%q is not a Subscription's name; give the namespace with -n", name)
			}
			name = rest
		}
		i := slices.Index(existing, name)
		if i < 0 {
			return nil, notFound(name, namespace, existing)
		}
		picked = append(picked, subs[i])
	}
	return picked, nil
}

func notFound(name, namespace string, existing []string) error {
	message := fmt.Sprintf("there is no Subscription %q in namespace %q", name, namespace)
	switch nearest, likely := text.Nearest(name, existing); {
	case likely:
		return fmt.Errorf("%s; did you mean %q?", message, nearest[0])
	case len(nearest) > 0:
		return fmt.Errorf("%s; it has %s", message, text.List(nearest, 5))
	default:
		return fmt.Errorf("%s, nor any other; give the namespace with -n", message)
	}
}

// A shell waits for its completions.
const completionTimeout = 5 * time.Second

func (o *options) completeSubscriptions(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	namespace, err := o.namespace()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return o.liveNames(cmd.Context(), &operators.SubscriptionList{}, namespace), cobra.ShellCompDirectiveNoFileComp
}

func completeKubeFlags(root *cobra.Command, o *options) {
	cobra.CheckErr(root.RegisterFlagCompletionFunc("namespace", func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return o.liveNames(cmd.Context(), &corev1.NamespaceList{}, ""), cobra.ShellCompDirectiveNoFileComp
	}))
	cobra.CheckErr(root.RegisterFlagCompletionFunc("context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := o.kube.ToRawKubeConfigLoader().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	}))
}

// liveNames returns nothing on any fault, since a completion has nowhere to report one.
func (o *options) liveNames(ctx context.Context, list client.ObjectList, namespace string) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	cluster, err := o.connect(ctx)
	if err != nil || cluster.Reader.List(ctx, list, client.InNamespace(namespace)) != nil {
		return nil
	}
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		names = append(names, item.(client.Object).GetName())
		return nil
	})
	return names
}

func oneSubscription(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one Subscription; kubectl subgate audit -A lists them all")
	}
	return nil
}
