// Package gatestatus finds out whether the gate is gating, which a webhook that fails open otherwise hides.
package gatestatus

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/status"
	"github.com/subgate/subgate/internal/text"
)

const (
	installName = "subgate"
	reinstall   = "apply the gate's manifests or chart again"
	seeLog      = "kubectl -n %s logs deployment/subgate says why; if it is silent, let the API server reach the gate's port 9443"
)

type inquiry struct {
	api      client.Client
	warnings []string
	// namespace is the gate's.
	namespace string
}

func (q *inquiry) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	q.warnings = append(q.warnings, text)
}

// Ask writes nothing. It makes its dry run in the given namespace. An error means that it could not tell.
func Ask(ctx context.Context, config *rest.Config, namespace string) (items []status.Item, err error) {
	q := &inquiry{namespace: "subgate-system"}
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = q
	q.api, err = client.New(config, client.Options{Scheme: newScheme()})
	if err != nil {
		return nil, err
	}
	items, err = q.configurations(ctx)
	if err != nil {
		return nil, err
	}
	if namespace == q.namespace {
		namespace = metav1.NamespaceDefault // the webhooks leave out the gate's own
	}
	items = append(items, q.replicas(ctx))
	dryRun, err := q.dryRun(ctx, namespace)
	if err != nil {
		return nil, err
	}
	items = append(items, dryRun)
	report, err := q.report(ctx)
	if err != nil && dryRun.State == status.OK {
		report = []status.Item{{Topic: "Report", State: status.Warning, Summary: "the gate's policy and blind spots were not checked: " + err.Error(), Fix: "run this as someone who may create a GatePolicy"}}
		if !apierrors.IsForbidden(err) {
			report[0].Fix = reinstall
		}
	}
	return append(items, report...), nil
}

func newScheme() *runtime.Scheme {
	scheme := cluster.NewScheme()
	utilruntime.Must(admissionregistrationv1.AddToScheme(scheme))
	return scheme
}

func (q *inquiry) configurations(ctx context.Context) ([]status.Item, error) {
	item := status.Item{Topic: "Webhooks", State: status.Failing, Fix: reinstall}
	var mutating admissionregistrationv1.MutatingWebhookConfiguration
	var validating admissionregistrationv1.ValidatingWebhookConfiguration
	key := client.ObjectKey{Name: installName}
	err := cmp.Or(q.api.Get(ctx, key, &validating), q.api.Get(ctx, key, &mutating))
	if len(validating.Webhooks) > 0 && validating.Webhooks[0].ClientConfig.Service != nil {
		q.namespace = validating.Webhooks[0].ClientConfig.Service.Namespace
	}
	switch {
	case apierrors.IsForbidden(err):
		item.State, item.Summary, item.Fix = status.Warning, "not checked: "+err.Error(), ""
	case apierrors.IsNotFound(err):
		item.Summary = err.Error()
	case err != nil:
		return nil, err
	case len(validating.Webhooks) == 0 || len(mutating.Webhooks) == 0:
		item.Summary = "a configuration has no webhook"
	case !trustsSomeone(validating.Webhooks[0].ClientConfig.CABundle) || !trustsSomeone(mutating.Webhooks[0].ClientConfig.CABundle):
		item.Topic, item.Summary, item.Fix = "Certificate", "a webhook's caBundle holds no valid certificate", "see the gate's log, or whatever injects its CA"
	case ptr.Deref(validating.Webhooks[0].FailurePolicy, "") == admissionregistrationv1.Fail:
		item.State, item.Summary, item.Fix = status.OK, "registered; Subscriptions are refused while the gate is down", ""
	default:
		item.State, item.Summary, item.Fix = status.OK, "registered; Subscriptions go unchecked while the gate is down", ""
	}
	return []status.Item{item}, nil
}

func trustsSomeone(bundle []byte) bool {
	certificates, _ := cert.ParseCertsPEM(bundle)
	return slices.ContainsFunc(certificates, func(c *x509.Certificate) bool { return time.Now().Before(c.NotAfter) })
}

// replicas never fails the gate: only the dry run shows whether something answers.
func (q *inquiry) replicas(ctx context.Context) status.Item {
	item := status.Item{Topic: "Replicas", State: status.Warning}
	var deployment appsv1.Deployment
	if err := q.api.Get(ctx, client.ObjectKey{Namespace: q.namespace, Name: installName}, &deployment); err != nil {
		item.Summary = "not checked: " + err.Error()
		return item
	}
	ready, wanted := deployment.Status.ReadyReplicas, ptr.Deref(deployment.Spec.Replicas, 1)
	item.Summary = fmt.Sprintf("%d of %d ready in namespace %s", ready, wanted, q.namespace)
	switch {
	case wanted == 0:
		item.Fix = fmt.Sprintf("kubectl -n %s scale deployment/subgate --replicas 2", text.Quote(q.namespace))
	case ready < wanted:
		item.Fix = fmt.Sprintf("kubectl -n %s describe pods says why", text.Quote(q.namespace))
	default:
		item.State = status.OK
	}
	return item
}

func question(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Annotations: map[string]string{status.Annotation: "true"}}
}

func (q *inquiry) dryRun(ctx context.Context, namespace string) (status.Item, error) {
	const name = "subgate-status"
	var sub client.Object = &operators.Subscription{
		ObjectMeta: question(namespace, name), Spec: &operators.SubscriptionSpec{Package: name, CatalogSource: name, CatalogSourceNamespace: namespace},
	}
	q.warnings = nil
	err := q.api.Create(ctx, sub, client.DryRunAll)
	if meta.IsNoMatchError(err) {
		// The cluster has only OLM v1.
		sub = &extensions.ClusterExtension{ObjectMeta: question("", name), Spec: extensions.ExtensionSpec{
			Namespace: namespace, ServiceAccount: extensions.Account{Name: name}, Source: extensions.Source{SourceType: "Catalog", Catalog: extensions.Filter{PackageName: name}},
		}}
		err = q.api.Create(ctx, sub, client.DryRunAll)
	}
	silent := slices.DeleteFunc([]string{status.Mutating, status.Validating}, func(webhook string) bool { return slices.Contains(q.warnings, status.Answered(webhook)) })
	item := status.Item{Topic: "Dry run", State: status.Failing, Fix: fmt.Sprintf(seeLog, text.Quote(q.namespace))}
	switch {
	case len(silent) == 0:
		item.State, item.Summary, item.Fix = status.OK, "both webhooks answered in namespace "+namespace, ""
	// The API server gives a failed call no reason of its own.
	case apierrors.IsInternalError(err) && strings.Contains(err.Error(), ".subgate.io"):
		item.Summary = err.Error()
	case err != nil:
		return item, fmt.Errorf("a dry run in namespace %s was refused, so nothing is known; -n picks another: %w", namespace, err)
	case sub.GetAnnotations()[v1alpha1.VerdictAnnotation] != "":
		return item, errors.New("the gate answers, but is older than this command; upgrade it")
	default:
		item.Summary = fmt.Sprintf("a Subscription in namespace %s got no answer from the %s webhook", namespace, strings.Join(silent, " or the "))
	}
	return item, nil
}

func (q *inquiry) report(ctx context.Context) ([]status.Item, error) {
	err := q.api.Create(ctx, &v1alpha1.GatePolicy{ObjectMeta: question("", v1alpha1.PolicyName)}, client.DryRunAll)
	if items, found := status.FromRefusal(err); found {
		return items, nil
	}
	return nil, cmp.Or(client.IgnoreAlreadyExists(err), errors.New("the webhook for other kinds did not answer"))
}
