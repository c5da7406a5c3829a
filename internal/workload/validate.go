package workload

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
)

// Validate returns the API server's objections to a Deployment. Kubernetes' own validation cannot be imported, so these are
// the rules that a bundle can plausibly break and that no version or feature gate relaxes. A test holds each to a real API server.
func Validate(w *facts.Workload) field.ErrorList {
	spec := field.NewPath("spec")
	template := spec.Child("template")
	errs := slices.Concat(
		invalid(field.NewPath("metadata", "name"), w.Name, validation.IsDNS1123Subdomain(w.Name)),
		metavalidation.ValidateLabels(w.Labels, field.NewPath("metadata", "labels")),
		apivalidation.ValidateNonnegativeField(int64(replicas(w)), spec.Child("replicas")),
		validateSelector(w, spec),
		metavalidation.ValidateLabels(w.Template.Labels, template.Child("labels")),
		apivalidation.ValidateAnnotations(w.Template.Annotations, template.Child("annotations")),
		oneOf(spec.Child("strategy", "type"), w.Strategy.Type, appsv1.RecreateDeploymentStrategyType, appsv1.RollingUpdateDeploymentStrategyType),
		validatePod(w.Pod(), template.Child("spec")),
	)
	if w.Strategy.Type == appsv1.RecreateDeploymentStrategyType && w.Strategy.RollingUpdate != nil {
		errs = append(errs, field.Forbidden(spec.Child("strategy", "rollingUpdate"), "not with the type Recreate"))
	}
	return errs
}

func invalid(path *field.Path, value string, reasons []string) field.ErrorList {
	if len(reasons) == 0 {
		return nil
	}
	// The rest is an example and a regular expression.
	reason, _, _ := strings.Cut(reasons[0], " (e.g.")
	return field.ErrorList{field.Invalid(path, value, reason)}
}

// oneOf accepts the empty value too, which the API server defaults.
func oneOf[T ~string](path *field.Path, value T, allowed ...T) field.ErrorList {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, allowed)}
}

func validateSelector(w *facts.Workload, spec *field.Path) field.ErrorList {
	path := spec.Child("selector")
	selector, err := metav1.LabelSelectorAsSelector(w.Selector)
	switch {
	case w.Selector == nil || (err == nil && selector.Empty()):
		return field.ErrorList{field.Required(path, "")}
	case err != nil:
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "not a label selector")}
	case !selector.Matches(labels.Set(w.Template.Labels)):
		return field.ErrorList{field.Invalid(path, selector.String(), "does not match the template's labels")}
	}
	return nil
}

func validatePod(pod *corev1.PodSpec, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		oneOf(path.Child("restartPolicy"), pod.RestartPolicy, corev1.RestartPolicyAlways),
		metavalidation.ValidateLabels(pod.NodeSelector, path.Child("nodeSelector")),
		invalid(path.Child("serviceAccountName"), Account(pod), validation.IsDNS1123Subdomain(Account(pod))),
	)
	if len(pod.Containers) == 0 {
		errs = append(errs, field.Required(path.Child("containers"), ""))
	}
	if pod.ActiveDeadlineSeconds != nil {
		errs = append(errs, field.Forbidden(path.Child("activeDeadlineSeconds"), "not in a Deployment"))
	}
	for i := range pod.Tolerations {
		errs = append(errs, validateToleration(&pod.Tolerations[i], path.Child("tolerations").Index(i))...)
	}
	volumes, containers := sets.New[string](), sets.New[string]()
	for i := range pod.Volumes {
		errs = append(errs, uniqueLabel(path.Child("volumes").Index(i).Child("name"), pod.Volumes[i].Name, volumes)...)
	}
	for at, c := range Containers(pod, path) {
		errs = slices.Concat(errs, uniqueLabel(at.Child("name"), c.Name, containers), validateContainer(c, at), validateMounts(c, at, volumes), validatePorts(c, at))
	}
	return errs
}

func uniqueLabel(path *field.Path, name string, seen sets.Set[string]) field.ErrorList {
	if seen.Has(name) {
		return field.ErrorList{field.Duplicate(path, name)}
	}
	seen.Insert(name)
	return invalid(path, name, validation.IsDNS1123Label(name))
}

func validateToleration(t *corev1.Toleration, path *field.Path) field.ErrorList {
	errs := slices.Concat(
		oneOf(path.Child("effect"), t.Effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute),
		oneOf(path.Child("operator"), t.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpLt, corev1.TolerationOpGt),
	)
	switch exists := t.Operator == corev1.TolerationOpExists; {
	case exists && t.Value != "":
		errs = append(errs, field.Forbidden(path.Child("value"), "not with the operator Exists"))
	case !exists && t.Key == "":
		errs = append(errs, field.Required(path.Child("key"), "unless the operator is Exists"))
	case t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute:
		errs = append(errs, field.Forbidden(path.Child("tolerationSeconds"), "only with the effect NoExecute"))
	}
	return errs
}

func validateContainer(c *corev1.Container, path *field.Path) field.ErrorList {
	errs := oneOf(path.Child("imagePullPolicy"), c.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	for i, env := range c.Env {
		if env.Name == "" {
			errs = append(errs, field.Required(path.Child("env").Index(i).Child("name"), ""))
		} else if env.Value != "" && env.ValueFrom != nil {
			errs = append(errs, field.Forbidden(path.Child("env").Index(i).Child("valueFrom"), "not together with value"))
		}
	}
	for _, name := range resourceNames(c.Resources.Requests) {
		request := c.Resources.Requests[name]
		if limit, set := c.Resources.Limits[name]; set && request.Cmp(limit) > 0 {
			errs = append(errs, field.Invalid(path.Child("resources", "requests", string(name)), request.String(), "above the limit of "+limit.String()))
		}
	}
	for _, name := range resourceNames(c.Resources.Requests, c.Resources.Limits) {
		if !strings.Contains(string(name), "/") && !strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			errs = append(errs, oneOf(path.Child("resources"), name, corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage)...)
		}
	}
	if security := c.SecurityContext; security != nil && ptr.Deref(security.Privileged, false) && !ptr.Deref(security.AllowPrivilegeEscalation, true) {
		errs = append(errs, field.Forbidden(path.Child("securityContext", "allowPrivilegeEscalation"), "cannot be false in a privileged container"))
	}
	return errs
}

func validateMounts(c *corev1.Container, path *field.Path, volumes sets.Set[string]) (errs field.ErrorList) {
	taken := sets.New[string]()
	for i, mount := range c.VolumeMounts {
		at := path.Child("volumeMounts").Index(i)
		switch {
		case !volumes.Has(mount.Name):
			errs = append(errs, field.Invalid(at.Child("name"), mount.Name, "no volume has that name"))
		case mount.MountPath == "":
			errs = append(errs, field.Required(at.Child("mountPath"), ""))
		case taken.Has(mount.MountPath):
			errs = append(errs, field.Duplicate(at.Child("mountPath"), mount.MountPath))
		}
		taken.Insert(mount.MountPath)
	}
	return errs
}

func validatePorts(c *corev1.Container, path *field.Path) (errs field.ErrorList) {
	names := sets.New[string]()
	for i, port := range c.Ports {
		at := path.Child("ports").Index(i)
		errs = slices.Concat(errs,
			invalid(at.Child("containerPort"), strconv.Itoa(int(port.ContainerPort)), validation.IsValidPortNum(int(port.ContainerPort))),
			oneOf(at.Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP))
		if names.Has(port.Name) {
			errs = append(errs, field.Duplicate(at.Child("name"), port.Name))
		} else if port.Name != "" {
			errs = append(errs, invalid(at.Child("name"), port.Name, validation.IsValidPortName(port.Name))...)
			names.Insert(port.Name)
		}
	}
	return errs
}
