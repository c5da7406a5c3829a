package manifest

import (
	"fmt"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	openshiftoperator "github.com/openshift/api/operator/v1alpha1"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/text"
)

const (
	olmGroup         = "operators.coreos.com"
	subscriptionKind = "Subscription"
	catalogKind      = "CatalogSource"
	groupKind        = "OperatorGroup"
	csvKind          = "ClusterServiceVersion"
)

// kind says how one kind of manifest is read.
type kind struct {
	group string
	// versions are those that are served. The first is the one that prototype has.
	versions      []string
	prototype     client.Object
	clusterScoped bool
	// strict makes a fault in the manifest an error. Other kinds mostly belong to the application, so they get a note.
	strict bool
	// required are the spec's fields that the API server insists on.
	required []string
	// literal are the spec's fields in which braces can only be a template.
	literal []string
	// choices are the spec's fields of which the API server takes only some values.
	choices map[string][]string
}

var kinds = map[string]kind{
	subscriptionKind: {
		group: olmGroup, versions: []string{"v1alpha1"}, prototype: &operators.Subscription{}, strict: true,
		required: []string{"name", "source", "sourceNamespace"},
		literal:  []string{"name", "channel", "source", "sourceNamespace", "startingCSV", "installPlanApproval"},
	},
	catalogKind: {
		group: olmGroup, versions: []string{"v1alpha1"}, prototype: &operators.CatalogSource{}, strict: true,
		required: []string{"sourceType"},
		literal:  []string{"sourceType", "image", "address", "configMap", "secrets"},
	},
	groupKind: {
		group: olmGroup, versions: []string{"v1", "v1alpha2"}, prototype: &operatorsv1.OperatorGroup{}, strict: true,
		literal: []string{"targetNamespaces", "serviceAccountName"},
	},
	extensions.ExtensionKind: {
		group: extensions.Group, versions: []string{"v1"}, prototype: &extensions.ClusterExtension{}, clusterScoped: true, strict: true,
		required: []string{"source.catalog.packageName", "source.sourceType"},
		literal:  []string{"namespace", "serviceAccount.name", "source.catalog.packageName", "source.catalog.version", "source.catalog.channels", "source.catalog.selector"},
		choices: map[string][]string{
			"source.sourceType": {"Catalog"}, "source.catalog.upgradeConstraintPolicy": {"CatalogProvided", "SelfCertified"},
			"install.preflight.crdUpgradeSafety.enforcement": {"Strict", "None"},
		},
	},
	extensions.CatalogKind: {
		group: extensions.Group, versions: []string{"v1"}, prototype: &extensions.ClusterCatalog{}, clusterScoped: true, strict: true,
		required: []string{"source.image.ref", "source.type"}, literal: []string{"source.image.ref"},
		choices: map[string][]string{"source.type": {"Image"}, "availabilityMode": {"Available", "Unavailable"}},
	},
	"GatePolicy": {group: "subgate.io", versions: []string{"v1alpha1"}, prototype: &v1alpha1.GatePolicy{}, clusterScoped: true, strict: true},

	csvKind:          {group: olmGroup, versions: []string{"v1alpha1"}, prototype: &operators.ClusterServiceVersion{}},
	"Namespace":      {versions: []string{"v1"}, prototype: &corev1.Namespace{}, clusterScoped: true},
	"ResourceQuota":  {versions: []string{"v1"}, prototype: &corev1.ResourceQuota{}},
	"LimitRange":     {versions: []string{"v1"}, prototype: &corev1.LimitRange{}},
	"Secret":         {versions: []string{"v1"}, prototype: &corev1.Secret{}},
	"ServiceAccount": {versions: []string{"v1"}, prototype: &corev1.ServiceAccount{}},
	"ConfigMap":      {versions: []string{"v1"}, prototype: &corev1.ConfigMap{}},

	"ImageDigestMirrorSet":     {group: configv1.GroupName, versions: []string{"v1"}, prototype: &configv1.ImageDigestMirrorSet{}, clusterScoped: true},
	"ImageTagMirrorSet":        {group: configv1.GroupName, versions: []string{"v1"}, prototype: &configv1.ImageTagMirrorSet{}, clusterScoped: true},
	"Image":                    {group: configv1.GroupName, versions: []string{"v1"}, prototype: &configv1.Image{}, clusterScoped: true},
	"ClusterImagePolicy":       {group: configv1.GroupName, versions: []string{"v1"}, prototype: &configv1.ClusterImagePolicy{}, clusterScoped: true},
	"ImagePolicy":              {group: configv1.GroupName, versions: []string{"v1"}, prototype: &configv1.ImagePolicy{}},
	"Scheduler":                {group: configv1.GroupName, versions: []string{"v1"}, prototype: &configv1.Scheduler{}, clusterScoped: true},
	"Proxy":                    {group: configv1.GroupName, versions: []string{"v1"}, prototype: &configv1.Proxy{}, clusterScoped: true},
	"ImageContentSourcePolicy": {group: openshiftoperator.GroupName, versions: []string{"v1alpha1"}, prototype: &openshiftoperator.ImageContentSourcePolicy{}, clusterScoped: true},

	"PersistentVolumeClaim": {versions: []string{"v1"}, prototype: &corev1.PersistentVolumeClaim{}},
	"StorageClass":          {group: storagev1.GroupName, versions: []string{"v1"}, prototype: &storagev1.StorageClass{}, clusterScoped: true},
	"PriorityClass":         {group: schedulingv1.GroupName, versions: []string{"v1"}, prototype: &schedulingv1.PriorityClass{}, clusterScoped: true},
	"RuntimeClass":          {group: nodev1.GroupName, versions: []string{"v1"}, prototype: &nodev1.RuntimeClass{}, clusterScoped: true},
	"Role":                  {group: rbacv1.GroupName, versions: []string{"v1"}, prototype: &rbacv1.Role{}},
	"RoleBinding":           {group: rbacv1.GroupName, versions: []string{"v1"}, prototype: &rbacv1.RoleBinding{}},
	"ClusterRole":           {group: rbacv1.GroupName, versions: []string{"v1"}, prototype: &rbacv1.ClusterRole{}, clusterScoped: true},
	"ClusterRoleBinding":    {group: rbacv1.GroupName, versions: []string{"v1"}, prototype: &rbacv1.ClusterRoleBinding{}, clusterScoped: true},
}

// installs reports whether the kind of that name asks for an operator.
func installs(name string) bool { return name == subscriptionKind || name == extensions.ExtensionKind }

// inSpec returns the field of an object's spec at a path with dots.
func inSpec(object value, path string) value {
	return object.get(strings.Split("spec."+path, ".")...)
}

// Reads reports whether a set can hold objects of that kind.
func Reads(gk schema.GroupKind) bool {
	k, ok := kinds[gk.Kind]
	return ok && k.group == gk.Group
}

func (k kind) apiVersion() string {
	return schema.GroupVersion{Group: k.group, Version: k.versions[0]}.String()
}

// headerFault catches the slips in apiVersion and kind that would make an OLM object pass for an unrelated one.
func headerFault(v value, gvk schema.GroupVersionKind) *Remark {
	k, known := kinds[gvk.Kind]
	apiVersion := v.get("apiVersion")
	switch {
	case known && k.strict && apiVersion.string() == "":
		return &Remark{v.at, fmt.Sprintf("this %s has no apiVersion; add apiVersion: %s", gvk.Kind, k.apiVersion())}
	case known && k.strict && meantFor(k, gvk, apiVersion.string()):
		return &Remark{apiVersion.at, fmt.Sprintf("apiVersion %q has no kind %s; use %s", apiVersion.string(), gvk.Kind, k.apiVersion())}
	case !known && gvk.Group == kinds["GatePolicy"].group && !strings.HasSuffix(gvk.Kind, "List"):
		return &Remark{v.get("kind").at, fmt.Sprintf(`%s has no kind %q; did you mean "GatePolicy"?`, gvk.Group, text.Truncate(gvk.Kind, 80))}
	case !known && gvk.Group == extensions.Group:
		return v1KindFault(v, gvk.Kind)
	case known || gvk.Group != olmGroup:
		return nil
	case gvk.Kind == "":
		return &Remark{v.at, "this object has no kind"}
	}
	if slices.Contains(olmKinds, strings.TrimSuffix(gvk.Kind, "List")) || gvk.Kind == "List" {
		return nil
	}
	message := fmt.Sprintf("%s has no kind %q", olmGroup, text.Truncate(gvk.Kind, 80))
	if nearest, likely := text.Nearest(gvk.Kind, olmKinds[:3]); likely {
		message += fmt.Sprintf("; did you mean %q?", nearest[0])
	}
	return &Remark{v.get("kind").at, message}
}

// olmKinds are all the kinds of OLM's group, those that are read first.
var olmKinds = []string{subscriptionKind, catalogKind, groupKind, csvKind, "InstallPlan", "OLMConfig", "Operator", "OperatorCondition"}

// meantFor reports whether a wrong apiVersion is a slip for k's, and not another project's group.
func meantFor(k kind, gvk schema.GroupVersionKind, apiVersion string) bool {
	if gvk.Group == k.group {
		return !slices.Contains(k.versions, gvk.Version)
	}
	_, likely := text.Nearest(gvk.Group, []string{k.group})
	return gvk.Group == "" || template.MatchString(apiVersion) || (likely && len(gvk.Group) <= len(k.group)+2)
}

// v1KindFault lets through what may be a kind of a later OLM v1.
func v1KindFault(v value, kind string) *Remark {
	nearest, likely := text.Nearest(kind, []string{extensions.ExtensionKind, extensions.CatalogKind})
	message := fmt.Sprintf("%s has no kind %q", extensions.Group, text.Truncate(kind, 80))
	switch {
	case kind == "":
		return &Remark{v.at, "this object has no kind"}
	case likely && len(kind) <= len(nearest[0])+2:
		return &Remark{v.get("kind").at, fmt.Sprintf("%s; did you mean %q?", message, nearest[0])}
	case len(validation.IsDNS1035Label(strings.ToLower(kind))) > 0:
		return &Remark{v.get("kind").at, message + "; a kind has only ASCII letters and digits"}
	}
	return nil
}
