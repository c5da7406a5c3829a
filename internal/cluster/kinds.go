package cluster

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	openshiftoperator "github.com/openshift/api/operator/v1alpha1"
	securityv1 "github.com/openshift/api/security/v1"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/projection"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/workload"
)

// watchedKind says which objects of a kind are cached, and which of their fields.
type watchedKind struct {
	object client.Object
	// list is nil for a kind that is only read by name.
	list      client.ObjectList
	selector  labels.Selector
	transform toolscache.TransformFunc
	// index fills indexField, which lets a reader find the few objects that matter among thousands.
	index client.IndexerFunc
}

const indexField = "subgate"

// CatalogPodLabel holds the catalog's name on a serving pod, and is empty on an update pod.
const CatalogPodLabel = "olm.catalogSource"

var (
	notCopied   = mustParse("!" + operators.CopiedLabelKey)
	catalogPods = mustParse(CatalogPodLabel)
)

func mustParse(selector string) labels.Selector {
	parsed, err := labels.Parse(selector)
	if err != nil {
		panic(err)
	}
	return parsed
}

func apiService() client.Object { return &apiregistrationv1.APIService{} }

func watchedKinds() []watchedKind {
	whole := trim(func(client.Object) {})
	return []watchedKind{
		// A catalog's managed fields date its spec.
		{object: &operators.CatalogSource{}, list: &operators.CatalogSourceList{}},
		{object: &operators.Subscription{}, list: &operators.SubscriptionList{}, transform: trim(trimSubscription)},
		{object: &operators.ClusterServiceVersion{}, list: &operators.ClusterServiceVersionList{}, selector: notCopied, transform: trim(sharingParts(trimCSV))},
		{object: &operatorsv1.OperatorGroup{}, list: &operatorsv1.OperatorGroupList{}, transform: whole, index: func(o client.Object) []string {
			return facts.GroupAPIs(o.(*operatorsv1.OperatorGroup))
		}},
		{object: &operators.InstallPlan{}, list: &operators.InstallPlanList{}, transform: trim(trimInstallPlan)},
		{object: &operatorsv2.OperatorCondition{}, list: &operatorsv2.OperatorConditionList{}, transform: trim(func(c *operatorsv2.OperatorCondition) { c.Labels, c.OwnerReferences = nil, nil })},
		{object: &corev1.Namespace{}, list: &corev1.NamespaceList{}, transform: trim(trimNamespace)},
		{object: &corev1.Node{}, list: &corev1.NodeList{}, transform: trim(trimNode)},
		{object: &corev1.Pod{}, list: &corev1.PodList{}, selector: catalogPods, transform: trim(trimPod)},
		// OLM labels its unpack Jobs only from v0.26 on, so no selector finds them all.
		{object: &batchv1.Job{}, list: &batchv1.JobList{}, transform: trim(trimJob), index: func(o client.Object) []string {
			return []string{cmp.Or(o.GetLabels()[facts.UnpackLabel], o.GetName())}
		}},
		{object: apiService(), list: &apiregistrationv1.APIServiceList{}, transform: whole, index: func(o client.Object) []string {
			if isDown(o.(*apiregistrationv1.APIService)) {
				return []string{down}
			}
			return nil
		}},
		{object: CRDMetadata(), list: metadataListOf(CRDMetadata()), transform: trim(keepOwningExtension)},
		{object: DeploymentMetadata(), list: metadataListOf(DeploymentMetadata()), transform: trim(keepOwningExtension)},
		{object: &extensions.ClusterExtension{}, list: &extensions.ClusterExtensionList{}, transform: whole},
		{object: &extensions.ClusterCatalog{}, list: &extensions.ClusterCatalogList{}, transform: whole},
		{object: &appsv1.Deployment{}, list: &appsv1.DeploymentList{}, selector: madeByOLM, transform: trim(trimDeployment)},
		{object: &corev1.ResourceQuota{}, list: &corev1.ResourceQuotaList{}, transform: whole},
		{object: &corev1.LimitRange{}, list: &corev1.LimitRangeList{}, transform: whole},
		{object: &v1alpha1.GatePolicy{}, list: &v1alpha1.GatePolicyList{}, transform: whole},
		{object: &configv1.ImageDigestMirrorSet{}, list: &configv1.ImageDigestMirrorSetList{}, transform: whole},
		{object: &configv1.ImageTagMirrorSet{}, list: &configv1.ImageTagMirrorSetList{}, transform: whole},
		{object: &openshiftoperator.ImageContentSourcePolicy{}, list: &openshiftoperator.ImageContentSourcePolicyList{}, transform: whole},
		{object: &configv1.Image{}, list: &configv1.ImageList{}, transform: whole},
		{object: &configv1.ClusterImagePolicy{}, list: &configv1.ClusterImagePolicyList{}, transform: whole},
		{object: &configv1.ImagePolicy{}, list: &configv1.ImagePolicyList{}, transform: whole},
		{object: &configv1.Scheduler{}, list: &configv1.SchedulerList{}, transform: whole},
		{object: &configv1.Proxy{}, list: &configv1.ProxyList{}, transform: whole},
	}
}

// trim drops the bookkeeping that every object carries, and then what fields drops.
func trim[T client.Object](fields func(T)) toolscache.TransformFunc {
	return func(item any) (any, error) {
		if object, ok := item.(T); ok {
			object.SetManagedFields(nil)
			delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
			fields(object)
		}
		return item, nil
	}
}

func trimNamespace(namespace *corev1.Namespace) {
	maps.DeleteFunc(namespace.Annotations, func(key, _ string) bool {
		return key != securityv1.UIDRangeAnnotation && !slices.Contains(workload.PlacementAnnotations, key)
	})
}

func trimSubscription(sub *operators.Subscription) {
	sub.Status.CatalogHealth = nil
	held := facts.HeldUpgrade(sub)
	for i, condition := range sub.Status.Conditions {
		sub.Status.Conditions[i] = operators.SubscriptionCondition{Type: condition.Type, Status: condition.Status}
		if held != "" && condition.Type == operators.SubscriptionBundleUnpackFailed {
			sub.Status.Conditions[i].Message = facts.Held(sub.Status.InstalledCSV, held)
		}
	}
}

// trimCSV keeps what OLM's resolver and the checks read of an installed operator.
func trimCSV(csv *operators.ClusterServiceVersion) {
	kept := map[string]string{}
	for _, key := range []string{projection.PropertiesAnnotationKey, operators.OperatorGroupNamespaceAnnotationKey, undecodable} {
		if value, set := csv.Annotations[key]; set {
			kept[key] = value
		}
	}
	csv.Annotations, csv.Labels = kept, nil

	crds, apis := csv.Spec.CustomResourceDefinitions, csv.Spec.APIServiceDefinitions
	// These lists may be shared already, since an object can be trimmed twice.
	crds.Owned, crds.Required = slices.Clone(crds.Owned), slices.Clone(crds.Required)
	facts.TrimCRDs(crds)
	for _, list := range [][]operators.APIServiceDescription{apis.Owned, apis.Required} {
		for i, api := range list {
			list[i] = operators.APIServiceDescription{Name: api.Name, Group: api.Group, Version: api.Version, Kind: api.Kind}
		}
	}
	deployments := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs
	csv.Spec = operators.ClusterServiceVersionSpec{
		Version: csv.Spec.Version, Replaces: csv.Spec.Replaces, InstallModes: csv.Spec.InstallModes, CustomResourceDefinitions: crds, APIServiceDefinitions: apis,
	}
	for _, d := range deployments {
		strategy := &csv.Spec.InstallStrategy.StrategySpec
		kept := appsv1.DeploymentSpec{Selector: d.Spec.Selector, Replicas: d.Spec.Replicas}
		kept.Template.Spec.Containers = onlyImages(d.Spec.Template.Spec.Containers)
		strategy.DeploymentSpecs = append(strategy.DeploymentSpecs, operators.StrategyDeploymentSpec{Name: d.Name, Spec: kept})
	}

	var history []operators.ClusterServiceVersionCondition
	if csv.Status.Phase != operators.CSVPhaseSucceeded && facts.HasSucceeded(csv) {
		history = append(history, operators.ClusterServiceVersionCondition{Phase: operators.CSVPhaseSucceeded})
	}
	failure := facts.LastFailure(csv)
	status := operators.ClusterServiceVersionStatus{Phase: csv.Status.Phase, Reason: csv.Status.Reason, Conditions: history}
	if failure != nil {
		status.Message, status.Conditions = failure.Message, append(history, *failure)
	}
	if status.Phase == operators.CSVPhasePending {
		status.Message, status.LastTransitionTime = csv.Status.Message, csv.Status.LastTransitionTime
	}
	csv.Status = status
}

// sharingParts adds to trimmed that the CSVs of one bundle share their properties and CRDs, which are half of what is kept.
func sharingParts(trimmed func(*operators.ClusterServiceVersion)) func(*operators.ClusterServiceVersion) {
	type parts struct {
		properties string
		crds       operators.CustomResourceDefinitions
	}
	byName := memo.NewCache[string, parts]("csv-parts", nil, 16<<20)
	return func(csv *operators.ClusterServiceVersion) {
		trimmed(csv)
		own := parts{csv.Annotations[projection.PropertiesAnnotationKey], csv.Spec.CustomResourceDefinitions}
		if known, ok := byName.Peek(csv.Name); ok && own.properties != "" && reflect.DeepEqual(known, own) {
			csv.Annotations[projection.PropertiesAnnotationKey], csv.Spec.CustomResourceDefinitions = known.properties, known.crds
			return
		}
		const bytesEach = 256
		size := len(own.properties) + bytesEach*(len(own.crds.Owned)+len(own.crds.Required))
		byName.Put(csv.Name, memo.Answer[parts]{Value: own, TTL: time.Hour, Bytes: size})
	}
}

// trimInstallPlan drops the steps, which can hold whole manifests.
func trimInstallPlan(plan *operators.InstallPlan) {
	plan.OwnerReferences, plan.Labels, plan.Status.Plan = nil, nil, nil
	if plan.Status.Phase == operators.InstallPlanPhaseComplete {
		plan.Status = operators.InstallPlanStatus{Phase: plan.Status.Phase}
	}
	for i, lookup := range plan.Status.BundleLookups {
		plan.Status.BundleLookups[i] = operators.BundleLookup{Path: lookup.Path, Identifier: lookup.Identifier, Replaces: lookup.Replaces, CatalogSourceRef: lookup.CatalogSourceRef}
	}
}

// OVNSubnetsAnnotation holds a node's pod ranges under OVN-Kubernetes, which does not use spec.podCIDRs.
const OVNSubnetsAnnotation = "k8s.ovn.org/node-subnets"

func trimNode(node *corev1.Node) {
	node.Annotations = map[string]string{OVNSubnetsAnnotation: node.Annotations[OVNSubnetsAnnotation]}
	node.Status = corev1.NodeStatus{
		Images:      node.Status.Images,
		Allocatable: node.Status.Allocatable,
		NodeInfo:    corev1.NodeSystemInfo{OperatingSystem: node.Status.NodeInfo.OperatingSystem, Architecture: node.Status.NodeInfo.Architecture, ContainerRuntimeVersion: node.Status.NodeInfo.ContainerRuntimeVersion},
	}
}

func onlyImages(containers []corev1.Container) []corev1.Container {
	for i, container := range containers {
		containers[i] = corev1.Container{Name: container.Name, Image: container.Image}
	}
	return containers
}

func trimPod(pod *corev1.Pod) {
	pod.ObjectMeta = metav1.ObjectMeta{
		Name: pod.Name, Namespace: pod.Namespace, UID: pod.UID, ResourceVersion: pod.ResourceVersion, Labels: pod.Labels,
		CreationTimestamp: pod.CreationTimestamp, DeletionTimestamp: pod.DeletionTimestamp,
	}
	pod.Spec = corev1.PodSpec{HostNetwork: pod.Spec.HostNetwork, InitContainers: onlyImages(pod.Spec.InitContainers), Containers: onlyImages(pod.Spec.Containers)}
}
