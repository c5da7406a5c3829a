package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/workload"
)

// Managers finds OLM v1's operator-controller, in whatever namespace it runs.
type Managers struct {
	live     client.Reader
	accounts *Accounts
	found    *memo.Cache[struct{}, facts.Manager]
}

// NewManagers reads from live, at most once a minute unless asked for a fresher answer.
func NewManagers(live client.Reader, accounts *Accounts, work *memo.Group) *Managers {
	return &Managers{live, accounts, newSingle[struct{}, facts.Manager](work)}
}

// ErrNoManager says that the cluster has OLM v1's API, and no pod that acts on it.
var ErrNoManager = errors.New("no pod of operator-controller was found")

// Get returns the manager, as found no earlier than since. With an error it returns what is known all the same.
func (m *Managers) Get(ctx context.Context, since time.Time) (facts.Manager, error) {
	return m.found.Get(ctx, struct{}{}, since, func(ctx context.Context) memo.Answer[facts.Manager] {
		manager, err := m.discover(ctx)
		answer := keep(manager, err)
		answer.Value = manager
		return answer
	})
}

func (m *Managers) discover(ctx context.Context) (manager facts.Manager, err error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := m.live.Get(ctx, client.ObjectKey{Name: "clusterextensions." + extensions.Group}, &crd); err != nil {
		return manager, err
	}
	manager.UsesAccount = slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return v.Schema != nil && v.Schema.OpenAPIV3Schema != nil && slices.Contains(v.Schema.OpenAPIV3Schema.Properties["spec"].Required, "serviceAccount")
	})
	pod, err := m.findPod(ctx)
	if err != nil {
		return manager, err
	}
	manager.Gates = map[string]bool{}
	for _, list := range flagValues(pod, "feature-gates") {
		for gate := range strings.SplitSeq(list, ",") {
			name, value, _ := strings.Cut(gate, "=")
			manager.Gates[strings.TrimSpace(name)], _ = strconv.ParseBool(strings.TrimSpace(value)) // it would not have started
		}
	}
	delete(manager.Gates, "")
	if ready := readiness(pod); ready.Status != corev1.ConditionTrue && time.Since(cmp.Or(ready.LastTransitionTime, pod.CreationTimestamp).Time) > facts.Lasting {
		manager.Down = client.ObjectKeyFromObject(pod).String()
	}
	manager.Minors = m.minorsOf(ctx, pod)
	manager.Puller, err = m.pullerOf(ctx, pod)
	return manager, err
}

func readiness(pod *corev1.Pod) corev1.PodCondition {
	if at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }); at >= 0 {
		return pod.Status.Conditions[at]
	}
	return corev1.PodCondition{}
}

// findPod prefers a ready pod, and then the newest. Any tenant can put the label on a pod, so its account must have the manager's rights too.
func (m *Managers) findPod(ctx context.Context) (*corev1.Pod, error) {
	var pods corev1.PodList
	if err := m.live.List(ctx, &pods, client.MatchingLabels{"control-plane": "operator-controller-controller-manager"}); err != nil {
		return nil, err
	}
	unready := func(pod *corev1.Pod) string {
		return strconv.FormatBool(pod.DeletionTimestamp != nil || readiness(pod).Status != corev1.ConditionTrue)
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int {
		return cmp.Or(cmp.Compare(unready(&a), unready(&b)), b.CreationTimestamp.Compare(a.CreationTimestamp.Time))
	})
	managing := []rbacv1.PolicyRule{{APIGroups: []string{extensions.Group}, Resources: []string{"clusterextensions/status"}, Verbs: []string{"update"}}}
	for i := range pods.Items {
		pod := &pods.Items[i]
		held, err := m.accounts.Rights(ctx, types.NamespacedName{Namespace: pod.Namespace, Name: workload.Account(&pod.Spec)}, time.Time{})
		if manages, _ := rbacvalidation.Covers(held.Cluster, managing); manages || err != nil {
			return pod, err
		}
	}
	return nil, ErrNoManager
}

// flagValues returns each value that a pod's containers give a flag.
func flagValues(pod *corev1.Pod, name string) (values []string) {
	for _, container := range pod.Spec.Containers {
		args := slices.Concat(container.Command, container.Args)
		for i, arg := range args {
			if value, joined := strings.CutPrefix(arg, "--"+name+"="); joined {
				values = append(values, value)
			} else if arg == "--"+name && i+1 < len(args) {
				values = append(values, args[i+1])
			}
		}
	}
	return values
}

// minorsOf goes by the image's tag. OpenShift names its images by digest, and there its own version tells.
func (m *Managers) minorsOf(ctx context.Context, pod *corev1.Pod) *facts.Minors {
	for _, container := range pod.Spec.Containers {
		image, _, _ := strings.Cut(container.Image, "@")
		if repository, tag, _ := strings.Cut(path.Base(image), ":"); strings.Contains(repository, "operator-controller") && facts.MinorsOf(tag) != nil {
			return facts.MinorsOf(tag)
		}
	}
	var operator configv1.ClusterOperator
	_ = m.live.Get(ctx, client.ObjectKey{Name: "operator-lifecycle-manager-catalog"}, &operator) // without it the version is unknown
	if at := slices.IndexFunc(operator.Status.Versions, func(v configv1.OperandVersion) bool { return v.Name == "operator" }); at >= 0 {
		return facts.MinorsOf(operator.Status.Versions[at].Version)
	}
	return nil
}

func (m *Managers) pullerOf(ctx context.Context, pod *corev1.Pod) (facts.Puller, error) {
	puller := facts.Puller{Direct: !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return strings.HasPrefix(mount.MountPath, "/etc/containers") })
	})}
	for _, secret := range flagValues(pod, "global-pull-secret") {
		namespace, name, _ := strings.Cut(secret, "/")
		puller.Secrets = append(puller.Secrets, types.NamespacedName{Namespace: namespace, Name: name})
	}
	var account corev1.ServiceAccount
	err := m.live.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: workload.Account(&pod.Spec)}, &account)
	for _, secret := range account.ImagePullSecrets {
		puller.Secrets = append(puller.Secrets, types.NamespacedName{Namespace: pod.Namespace, Name: secret.Name})
	}
	return puller, client.IgnoreNotFound(err)
}

// ServiceCA returns the CA of a Service, given as NAME.NAMESPACE.svc, from a mutating webhook that it serves. catalogd has one, on the certificate of its catalogs.
func ServiceCA(ctx context.Context, live client.Reader, host string) ([]byte, error) {
	var list admissionregistrationv1.MutatingWebhookConfigurationList
	if err := live.List(ctx, &list); err != nil {
		return nil, err
	}
	for i := range list.Items {
		for _, webhook := range list.Items[i].Webhooks {
			if config := &webhook.ClientConfig; config.Service != nil && len(config.CABundle) > 0 && strings.HasPrefix(host+".", config.Service.Name+"."+config.Service.Namespace+".") {
				return config.CABundle, nil
			}
		}
	}
	return nil, fmt.Errorf("no MutatingWebhookConfiguration gives the CA of %s", host)
}
