package checks

import (
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/subgate/subgate/internal/facts"
)

// inManifests finds what the API server refuses in the objects beside the CSV. Each fails the InstallPlan for good.
func (f *faults) inManifests(content *facts.Content) {
	for _, object := range content.Objects {
		var reasons []string
		// A generateName ends in a hyphen.
		switch name := strings.TrimSuffix(object.Name, "-"); object.Kind {
		case "Service":
			reasons = validation.IsDNS1123Label(name)
		case "ConfigMap", "Secret", "ServiceAccount", "PriorityClass", "NetworkPolicy":
			reasons = validation.IsDNS1123Subdomain(name)
		}
		if len(reasons) > 0 {
			f.add("metadata.name of its %s %q is not a lower-case DNS name", object.Kind, object.Name)
		}
	}
	for _, role := range content.Roles {
		if fault := ruleFault(role.Rules, role.Kind == "Role"); fault != "" {
			f.add("in its %s, %s", role.ObjectName, fault)
		}
	}
	for i := range content.CRDs {
		if fault := crdFault(&content.CRDs[i]); fault != "" {
			f.add("in its CRD %s, %s", content.CRDs[i].Name, fault)
		}
	}
}

// inCRDNames finds two CRDs of which the API server establishes only one. OLM v0 waits for both.
func (f *faults) inCRDNames(content *facts.Content) {
	taken := map[facts.GroupName]string{}
	for i := range content.CRDs {
		crd := &content.CRDs[i]
		for _, name := range facts.NamesIn(crd.Spec.Group, crd.Spec.Names) {
			if other := taken[name]; other != "" && other != crd.Name {
				f.add("its CRDs %s and %s both have the name %q", other, crd.Name, name.Name)
			}
			taken[name] = crd.Name
		}
	}
}

// addObjections adds what the API server's own validation is sure to refuse, and returns the rest of its errors.
func (f *faults) addObjections(s *facts.Install, b *facts.Bundle) (doubtful faults) {
	for _, o := range b.Objections.Value {
		// An update may keep a fault that the stored CRD has. Only the rules for lists are younger than v1 itself.
		existing := s.ExistingCRDs.Value[o.CRD]
		mayKeep := s.ExistingCRDs.Unreadable() || existing.Legacy || (existing.Revision != "" && strings.Contains(o.Text, "x-kubernetes-list"))
		switch {
		case o.CRD == "":
			f.add("in its CSV, %s", o.Text)
		case o.Sure && !mayKeep:
			f.add("in its CRD %s, %s", o.CRD, o.Text)
		default:
			doubtful.add("in its CRD %s, %s", o.CRD, o.Text)
		}
	}
	return doubtful
}

func ruleFault(rules []rbacv1.PolicyRule, namespaced bool) string {
	for i, rule := range rules {
		urls := len(rule.NonResourceURLs) > 0
		switch {
		case len(rule.Verbs) == 0:
			return fmt.Sprintf("rules[%d].verbs is empty", i)
		case urls && namespaced:
			return fmt.Sprintf("rules[%d].nonResourceURLs is allowed only in a ClusterRole", i)
		case urls && len(rule.APIGroups)+len(rule.Resources)+len(rule.ResourceNames) > 0:
			return fmt.Sprintf("rules[%d] has both resources and nonResourceURLs", i)
		case !urls && len(rule.APIGroups) == 0:
			return fmt.Sprintf("rules[%d].apiGroups is empty", i)
		case !urls && len(rule.Resources) == 0:
			return fmt.Sprintf("rules[%d].resources is empty", i)
		}
	}
	return ""
}

// crdFault checks the outline, which is cheap enough to do for every later upgrade too.
func crdFault(crd *apiextensionsv1.CustomResourceDefinition) string {
	stored, names := 0, sets.New[string]()
	for _, version := range crd.Spec.Versions {
		names.Insert(version.Name)
		if version.Storage {
			stored++
		}
	}
	switch spec := &crd.Spec; {
	case crd.Name != spec.Names.Plural+"."+spec.Group:
		return "metadata.name is not spec.names.plural and spec.group joined by a dot"
	case spec.Scope != apiextensionsv1.NamespaceScoped && spec.Scope != apiextensionsv1.ClusterScoped:
		return "spec.scope is neither Namespaced nor Cluster"
	case stored != 1:
		return fmt.Sprintf("spec.versions has %d storage versions, and must have one", stored)
	case names.Len() != len(spec.Versions):
		return "spec.versions repeats a name"
	}
	return ""
}
