package probe

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
)

var podLabels = client.MatchingLabels{"app.kubernetes.io/name": "subgate-probe"}

// pods runs probes in one namespace.
type pods struct {
	client.Reader
	client.Writer
	namespace string
	log       logr.Logger
}

// podName is the same on every replica, so that they share a pod.
func podName(probe *facts.ImageProbe) string {
	encoded, _ := json.Marshal(probe) // it holds only Kubernetes' own types
	return fmt.Sprintf("pull-%.12x", sha256.Sum256(encoded))
}

// newPod returns a pod that is pulled and never started: the kubelet reads a container's variables after the pull, and their ConfigMap does not exist.
func (p pods) newPod(name string, probe *facts.ImageProbe) *corev1.Pod {
	absent := "absent-" + strings.ToLower(rand.Text())
	spec := probe.Placement.DeepCopy()
	spec.RestartPolicy, spec.AutomountServiceAccountToken, spec.EnableServiceLinks = corev1.RestartPolicyNever, new(false), new(false)
	spec.TerminationGracePeriodSeconds, spec.ActiveDeadlineSeconds = new(int64(0)), new(int64(2*pullLimit/time.Second))
	spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}}
	spec.Containers = []corev1.Container{{
		Name: "probe", Image: probe.Reference, ImagePullPolicy: probe.PullPolicy,
		EnvFrom: []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: absent}}}},
		// Should a webhook take the variables away, there is still nothing to run.
		Command: []string{"/" + absent},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}}
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.namespace, Name: name, Labels: maps.Clone(podLabels)}, Spec: *spec}
}

const (
	pollEvery = 250 * time.Millisecond
	// linger lets another replica read the answer before the pod goes.
	linger = 2 * pollEvery
)

// pull reports the answer as soon as there is one, and then removes the pod.
func (p pods) pull(ctx context.Context, name string, probe *facts.ImageProbe, report func(answer)) {
	var pod *corev1.Pod
	result := noAnswer("no node finished the pull in time")
	err := wait.PollUntilContextCancel(ctx, pollEvery, true, func(ctx context.Context) (bool, error) {
		current := &corev1.Pod{}
		err := p.Get(ctx, client.ObjectKey{Namespace: p.namespace, Name: name}, current)
		if apierrors.IsNotFound(err) {
			current = p.newPod(name, probe)
			err = p.Create(ctx, current)
		}
		if err != nil {
			return false, client.IgnoreAlreadyExists(err)
		}
		pod = current
		found, answered := answerOf(pod)
		if answered {
			result = found
		}
		return answered, nil
	})
	if err != nil && ctx.Err() == nil {
		p.log.Error(err, "cannot run a probe pod", "namespace", p.namespace)
		result = cannotRun("the gate could not run a pod to ask a node")
	}
	report(result)
	if pod != nil {
		time.Sleep(linger)
		p.remove(ctx, pod)
	}
}

func (p pods) remove(ctx context.Context, pod *corev1.Pod) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	// A conflict means that the name belongs to a newer probe by now.
	if err := p.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		p.log.Error(err, "cannot remove a probe pod; it will be swept", "pod", pod.Name)
	}
}

func (p pods) sweep(ctx context.Context) {
	var list corev1.PodList
	if err := p.List(ctx, &list, client.InNamespace(p.namespace), podLabels); err != nil && ctx.Err() == nil {
		p.log.Error(err, "cannot list probe pods", "namespace", p.namespace)
	}
	for i := range list.Items {
		// A live replica removes its pod at once when that has an answer.
		if _, answered := answerOf(&list.Items[i]); answered || time.Since(list.Items[i].CreationTimestamp.Time) > pullLimit {
			p.remove(ctx, &list.Items[i])
		}
	}
}
