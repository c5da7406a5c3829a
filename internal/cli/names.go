package cli

import (
	"cmp"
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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/internal/text"
)

// stored returns the named Subscriptions and ClusterExtensions. With no names it returns those that install into the namespace, or into any for "".
func stored(ctx context.Context, r *runner.Runner, namespace string, names []string) (objects []client.Object, notes []string, err error) {
	subs, subsErr := r.Subscriptions(ctx, namespace)
	all, extensionsErr := r.Extensions(ctx)
	for i := range subs {
		objects = append(objects, &subs[i])
	}
	for i := range all {
		if len(names) > 0 || namespace == metav1.NamespaceAll || all[i].Spec.Namespace == namespace {
			objects = append(objects, &all[i])
		}
	}
	if len(names) > 0 {
		objects, err = named(objects, names, namespace, subsErr, extensionsErr)
		return objects, nil, err
	}
	// A namespace's own users may not list what is the cluster's.
	if apierrors.IsForbidden(extensionsErr) {
		if namespace == metav1.NamespaceAll {
			notes = append(notes, "ClusterExtensions were not checked: "+extensionsErr.Error())
		}
		extensionsErr = nil
	}
	return objects, notes, cmp.Or(subsErr, extensionsErr)
}

var kindNames = map[string]facts.SubjectKind{
	"sub": facts.SubscriptionSubject, "subs": facts.SubscriptionSubject, "subscription": facts.SubscriptionSubject, "subscriptions": facts.SubscriptionSubject,
	"clusterextension": facts.ClusterExtensionSubject, "clusterextensions": facts.ClusterExtensionSubject,
}

// named picks objects by NAME, or by TYPE/NAME as kubectl get -o name prints them. A bare name is a Subscription's, if one has it.
func named(objects []client.Object, names []string, namespace string, subsErr, extensionsErr error) (picked []client.Object, err error) {
	for _, name := range names {
		var kind facts.SubjectKind
		if prefix, rest, ok := strings.Cut(name, "/"); ok {
			resource, _, _ := strings.Cut(strings.ToLower(prefix), ".")
			if kindNames[resource] == "" {
				return nil, fmt.Errorf("%q is not a Subscription's name; give the namespace with -n", name)
			}
			kind, name = kindNames[resource], rest
		}
		candidates := slices.DeleteFunc(slices.Clone(objects), func(o client.Object) bool { return kind != "" && subjects.Of(o).Kind != kind })
		var existing []string
		for _, candidate := range candidates {
			existing = append(existing, candidate.GetName())
		}
		switch at := slices.Index(existing, name); {
		case kind != facts.ClusterExtensionSubject && subsErr != nil:
			return nil, subsErr
		case at >= 0:
			picked = append(picked, candidates[at])
		case kind == facts.ClusterExtensionSubject:
			return nil, cmp.Or(extensionsErr, fmt.Errorf("there is no ClusterExtension %q; there are: %s", name, cmp.Or(text.List(existing, 5), "none")))
		default:
			return nil, notFound(name, namespace, existing)
		}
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

func (o *options) completeInstalls(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	names, directive := o.completeSubscriptions(cmd, args, typed)
	for _, name := range o.liveNames(cmd.Context(), &extensions.ClusterExtensionList{}, "") {
		names = append(names, "clusterextension/"+name)
	}
	return names, directive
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
