package cluster

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Pulls is what kubelets report of the images of some pods, each as the pod's spec writes it.
type Pulls struct{ Pulled, Failing sets.Set[string] }

// PullsOf lists pods, of which the watch has only the catalogs'. Pods that cannot be listed show nothing.
func PullsOf(ctx context.Context, live client.Reader, options ...client.ListOption) Pulls {
	const enough = 500
	var list corev1.PodList
	_ = live.List(ctx, &list, append(options, client.Limit(enough))...)
	pulls := Pulls{sets.New[string](), sets.New[string]()}
	for i := range list.Items {
		pod := &list.Items[i]
		images := map[string]string{}
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			images[container.Name] = container.Image
		}
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			switch reason := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{}).Reason; {
			case reason == "ErrImagePull" || reason == "ImagePullBackOff":
				pulls.Failing.Insert(images[status.Name])
			case status.ImageID != "" || reason == "CreateContainerConfigError":
				pulls.Pulled.Insert(images[status.Name])
			}
		}
	}
	return pulls
}
