package cluster

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// OwnerLabel names the CSV that OLM has made an object for.
const OwnerLabel = "olm.owner"

var madeByOLM = mustParse(OwnerLabel)

// OperatorDeployments lists those that OLM has made in a namespace.
func OperatorDeployments(ctx context.Context, r client.Reader, namespace string) ([]appsv1.Deployment, error) {
	var list appsv1.DeploymentList
	err := r.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: madeByOLM})
	return Sorted(list.Items), err
}

func trimDeployment(d *appsv1.Deployment) {
	d.Annotations, d.OwnerReferences, d.Labels = nil, nil, map[string]string{OwnerLabel: d.Labels[OwnerLabel]}
	d.Spec = appsv1.DeploymentSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector}
	d.Status.Conditions = slices.DeleteFunc(slices.Clone(d.Status.Conditions), func(c appsv1.DeploymentCondition) bool { return c.Type != appsv1.DeploymentReplicaFailure })
}

// RolloutOf returns what a Deployment says of itself, without its pods.
func RolloutOf(d *appsv1.Deployment) facts.Rollout {
	status, wanted := &d.Status, ptr.Deref(d.Spec.Replicas, 1)
	r := facts.Rollout{Bundle: d.Labels[OwnerLabel], Name: d.Name}
	r.Settled = status.ObservedGeneration >= d.Generation && status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			// The name of the pod, which comes first, is another at each try.
			_, why, _ := strings.Cut(c.Message, "is forbidden: ")
			r.Refusal, r.RefusedSince = cmp.Or(why, c.Reason), c.LastTransitionTime.Time
		}
	}
	return r
}

// AddPods lists a Deployment's pods into its rollout, with the probes that have stopped their containers.
func AddPods(ctx context.Context, live client.Reader, d *appsv1.Deployment, r *facts.Rollout) error {
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
	if err != nil {
		return err
	}
	var pods corev1.PodList
	err = live.List(ctx, &pods, client.InNamespace(d.Namespace), client.MatchingLabelsSelector{Selector: selector})
	// An operator's own pods may share its labels.
	r.Pods = slices.DeleteFunc(Sorted(pods.Items), func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		return owner == nil || owner.Name != d.Name+"-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
	})
	if t := workload.TroubleOf(r, time.Now()); t.Crash != nil && cmp.Or(t.Container.LivenessProbe, t.Container.StartupProbe) != nil {
		r.FailedProbes = map[string]string{t.Container.Name: failedProbe(ctx, live, t)}
	}
	return err
}

var killedOverProbe = regexp.MustCompile(`^Container (\S+) failed (liveness|startup) probe`)

// failedProbe returns the kind of probe over which the kubelet stops a container, or "". Only an Event tells, and without one the exit code stands.
func failedProbe(ctx context.Context, live client.Reader, t workload.Trouble) string {
	var events corev1.EventList
	_ = live.List(ctx, &events, client.InNamespace(t.Pod.Namespace), client.MatchingFields{"involvedObject.uid": string(t.Pod.UID), "reason": "Killing"})
	for _, event := range events.Items {
		if match := killedOverProbe.FindStringSubmatch(event.Message); match != nil && match[1] == t.Container.Name {
			return match[2]
		}
	}
	return ""
}
