package testbed

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The connection states that OLM records for a catalog.
const (
	Ready            = "READY"
	Idle             = "IDLE"
	Connecting       = "CONNECTING"
	TransientFailure = "TRANSIENT_FAILURE"
)

// Why a pod is not ready.
var (
	Creating   = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	CannotPull = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "Back-off pulling image"}
	Crashing   = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off 40s restarting failed container"}
)

// CreateNamespace creates a namespace.
func (c *Cluster) CreateNamespace(ctx context.Context, name string, labels map[string]string) error {
	return c.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
}

// UpdateStatus reads an object again, lets change edit it, and writes its status.
func (c *Cluster) UpdateStatus(ctx context.Context, object client.Object, change func()) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		change()
		return c.Client.Status().Update(ctx, object)
	})
}

// CreateReadyCatalog creates a CatalogSource to which OLM has connected.
func (c *Cluster) CreateReadyCatalog(ctx context.Context, catalog *operatorsv1alpha1.CatalogSource) error {
	if err := c.Client.Create(ctx, catalog); err != nil {
		return err
	}
	return c.SetCatalogState(ctx, catalog, Ready, time.Now())
}

// SetCatalogService records the Service that OLM makes for an image or ConfigMap catalog,
// and makes its name lead the gate to a catalog server's address.
func (c *Cluster) SetCatalogService(ctx context.Context, catalog *operatorsv1alpha1.CatalogSource, address string) error {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	c.dns.add(catalog.Name + "." + catalog.Namespace + ".svc")
	return c.UpdateStatus(ctx, catalog, func() {
		catalog.Status.RegistryServiceStatus = &operatorsv1alpha1.RegistryServiceStatus{
			Protocol: "grpc", ServiceName: catalog.Name, ServiceNamespace: catalog.Namespace, Port: port, CreatedAt: metav1.Now(),
		}
	})
}

// SetCatalogState writes the status that OLM writes when its connection to a catalog changes state.
// A catalog with no spec.address needs SetCatalogService first.
func (c *Cluster) SetCatalogState(ctx context.Context, catalog *operatorsv1alpha1.CatalogSource, state string, at time.Time) error {
	return c.UpdateStatus(ctx, catalog, func() {
		status := &catalog.Status
		if status.RegistryServiceStatus == nil {
			status.RegistryServiceStatus = &operatorsv1alpha1.RegistryServiceStatus{Protocol: "grpc", CreatedAt: metav1.NewTime(at)}
		}
		status.GRPCConnectionState = &operatorsv1alpha1.GRPCConnectionState{
			Address: catalog.Address(), LastObservedState: state, LastConnectTime: metav1.NewTime(at),
		}
	})
}

// CreateCatalogPod creates the pod that serves a catalog: ready, or else waiting for the given reason.
func (c *Cluster) CreateCatalogPod(ctx context.Context, catalog *operatorsv1alpha1.CatalogSource, waiting *corev1.ContainerStateWaiting) (*corev1.Pod, error) {
	image := catalog.Spec.Image
	if image == "" {
		image = "configmap-server"
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: catalog.Namespace, GenerateName: catalog.Name + "-",
			Labels: map[string]string{"olm.catalogSource": catalog.Name, "olm.managed": "true"},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "registry-server", Image: image}}},
	}
	if err := c.Client.Create(ctx, pod); err != nil {
		return nil, err
	}
	return pod, c.SetPodState(ctx, pod, waiting)
}

// SetPodState writes the status that a kubelet writes for a pod of one container: ready, or else waiting.
func (c *Cluster) SetPodState(ctx context.Context, pod *corev1.Pod, waiting *corev1.ContainerStateWaiting) error {
	return c.UpdateStatus(ctx, pod, func() {
		container := corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name, Image: pod.Spec.Containers[0].Image}
		phase, ready := corev1.PodPending, corev1.ConditionFalse
		switch {
		case waiting == nil:
			phase, ready = corev1.PodRunning, corev1.ConditionTrue
			container.ImageID = container.Image
			container.Ready, container.State.Running = true, &corev1.ContainerStateRunning{StartedAt: metav1.Now()}
		case waiting.Reason == Crashing.Reason:
			phase, container.RestartCount = corev1.PodRunning, 5
			container.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
		}
		container.State.Waiting = waiting.DeepCopy()
		pod.Status.Phase, pod.Status.ContainerStatuses = phase, []corev1.ContainerStatus{container}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()}}
	})
}

// CreateOperatorGroup creates a group and sets its targets.
func (c *Cluster) CreateOperatorGroup(ctx context.Context, group *operatorsv1.OperatorGroup) error {
	if err := c.Client.Create(ctx, group); err != nil {
		return err
	}
	return c.SetGroupTargets(ctx, group)
}

// SetGroupTargets writes the status that OLM gives a group with no selector.
func (c *Cluster) SetGroupTargets(ctx context.Context, group *operatorsv1.OperatorGroup) error {
	return c.UpdateStatus(ctx, group, func() {
		group.Status.LastUpdated = new(metav1.Now())
		group.Status.Namespaces = group.Spec.TargetNamespaces
		if len(group.Status.Namespaces) == 0 {
			group.Status.Namespaces = []string{metav1.NamespaceAll}
		}
	})
}

// MarkInstalled creates a CSV that has succeeded, and records it on its Subscription.
func (c *Cluster) MarkInstalled(ctx context.Context, subscription *operatorsv1alpha1.Subscription, csv *operatorsv1alpha1.ClusterServiceVersion) error {
	csv.Namespace = subscription.Namespace
	if err := c.Client.Create(ctx, csv); err != nil {
		return err
	}
	err := c.UpdateStatus(ctx, csv, func() {
		csv.Status.Phase, csv.Status.Reason = operatorsv1alpha1.CSVPhaseSucceeded, operatorsv1alpha1.CSVReasonInstallSuccessful
	})
	if err != nil {
		return err
	}
	return c.UpdateStatus(ctx, subscription, func() {
		status := &subscription.Status
		status.CurrentCSV, status.InstalledCSV = csv.Name, csv.Name
		status.State, status.LastUpdated = operatorsv1alpha1.SubscriptionStateAtLatest, metav1.Now()
	})
}

// CreateNode registers a ready Linux node.
func (c *Cluster) CreateNode(ctx context.Context, name, architecture string) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: architecture,
	}}}
	node.Status.NodeInfo = corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: architecture}
	node.Status.Allocatable = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("8"), corev1.ResourceMemory: resource.MustParse("32Gi"), corev1.ResourceEphemeralStorage: resource.MustParse("100Gi")}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	if err := c.Client.Create(ctx, node); err != nil {
		return err
	}
	// The API server taints a new node as not ready, and no controller runs here to lift that.
	node.Spec.Taints = nil
	return c.Client.Update(ctx, node)
}

// LetGateList plays OLM, which makes a role to view a CRD's resources, and the controller that aggregates that role into the gate's.
// The role and its binding are named like the CRD.
func (c *Cluster) LetGateList(ctx context.Context, crd string) error {
	plural, group, _ := strings.Cut(crd, ".")
	named := metav1.ObjectMeta{Name: crd}
	role := &rbacv1.ClusterRole{ObjectMeta: named, Rules: []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: []string{plural}, Verbs: []string{"list"}}}}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: named, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: crd},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: GateNamespace, Name: gateName}},
	}
	return errors.Join(client.IgnoreAlreadyExists(c.Client.Create(ctx, role)), client.IgnoreAlreadyExists(c.Client.Create(ctx, binding)))
}
