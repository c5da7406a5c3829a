package workload

import (
	"slices"
	"strings"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/install"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
)

// Reference is an object without which a pod is not created, or does not start.
type Reference struct {
	facts.ObjectName
	// Field is where the pod's spec names it.
	Field string
	// Keys are those that it must have.
	Keys []string
	// FromEnvFrom says that a container takes all of its keys as variables.
	FromEnvFrom bool
	// AtStart says that it is read only as a main container starts, after the init containers have run.
	AtStart bool
}

// References lists what a pod cannot do without. An absent pull secret is no obstacle by itself, so it is not among them.
func References(pod *corev1.PodSpec) []Reference {
	var list referenceList
	list.add("ServiceAccount", Account(pod), field.NewPath("serviceAccountName"), nil)
	list.add("PriorityClass", pod.PriorityClassName, field.NewPath("priorityClassName"), nil)
	list.add("RuntimeClass", ptr.Deref(pod.RuntimeClassName, ""), field.NewPath("runtimeClassName"), nil)
	mounted := sets.New[string]()
	for path, c := range Containers(pod, nil) {
		for _, mount := range c.VolumeMounts {
			mounted.Insert(mount.Name)
		}
		before := len(list)
		list.addEnv(c, path)
		for i := before; i < len(list); i++ {
			list[i].AtStart = strings.HasPrefix(list[i].Field, "containers")
		}
	}
	for i := range pod.Volumes {
		volume, path := &pod.Volumes[i], field.NewPath("volumes").Key(pod.Volumes[i].Name)
		if claim := volume.PersistentVolumeClaim; claim != nil {
			list.add("PersistentVolumeClaim", claim.ClaimName, path, nil)
		}
		// The scheduler waits for every claim, but the kubelet sets up only the volumes that a container mounts.
		if mounted.Has(volume.Name) {
			list.addVolume(volume, path)
		}
	}
	return list
}

type referenceList []Reference

func (l *referenceList) add(kind, name string, path *field.Path, optional *bool, items ...corev1.KeyToPath) {
	if name == "" || ptr.Deref(optional, false) {
		return
	}
	reference := Reference{ObjectName: facts.ObjectName{Kind: kind, Name: name}, Field: path.String()}
	for _, item := range items {
		reference.Keys = append(reference.Keys, item.Key)
	}
	*l = append(*l, reference)
}

func (l *referenceList) addEnv(c *corev1.Container, path *field.Path) {
	before := len(*l)
	for i, from := range c.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			l.add("ConfigMap", ref.Name, path.Child("envFrom").Index(i), ref.Optional)
		}
		if ref := from.SecretRef; ref != nil {
			l.add("Secret", ref.Name, path.Child("envFrom").Index(i), ref.Optional)
		}
	}
	for i := before; i < len(*l); i++ {
		(*l)[i].FromEnvFrom = true
	}
	for _, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if ref := env.ValueFrom.ConfigMapKeyRef; ref != nil {
			l.add("ConfigMap", ref.Name, path.Child("env").Key(env.Name), ref.Optional, corev1.KeyToPath{Key: ref.Key})
		}
		if ref := env.ValueFrom.SecretKeyRef; ref != nil {
			l.add("Secret", ref.Name, path.Child("env").Key(env.Name), ref.Optional, corev1.KeyToPath{Key: ref.Key})
		}
	}
}

func (l *referenceList) addVolume(volume *corev1.Volume, path *field.Path) {
	if secret := volume.Secret; secret != nil {
		l.add("Secret", secret.SecretName, path, secret.Optional, secret.Items...)
	}
	if configMap := volume.ConfigMap; configMap != nil {
		l.add("ConfigMap", configMap.Name, path, configMap.Optional, configMap.Items...)
	}
	for _, source := range ptr.Deref(volume.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if secret := source.Secret; secret != nil {
			l.add("Secret", secret.Name, path, secret.Optional, secret.Items...)
		}
		if configMap := source.ConfigMap; configMap != nil {
			l.add("ConfigMap", configMap.Name, path, configMap.Optional, configMap.Items...)
		}
	}
}

// MadeByOperator reports whether the bundle's own code is there to create an object that one of its pods needs: the config has not added the reference,
// and a container that runs before it is needed has the right to. On OpenShift a Service brings a Secret with it.
func MadeByOperator(s *facts.Install, b *facts.Bundle, w *facts.Workload, reference Reference) bool {
	needs := func(other *facts.Workload) bool {
		return slices.ContainsFunc(References(other.Pod()), func(r Reference) bool { return r.ObjectName == reference.ObjectName })
	}
	mayCreate := func(maker *facts.Workload, resource string) bool {
		wanted := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: []string{"create"}}
		covered, _ := rbacvalidation.Covers(b.Content.Value.RulesOf(Account(maker.Pod())), []rbacv1.PolicyRule{wanted})
		return covered
	}
	made := slices.ContainsFunc(b.Workloads, func(maker facts.Workload) bool {
		runsFirst := !maker.ScaledDown() && !needs(&maker)
		if maker.Name == w.Name {
			runsFirst = reference.AtStart && len(w.Pod().InitContainers) > 0
		}
		return runsFirst && (mayCreate(&maker, strings.ToLower(reference.Kind)+"s") || (reference.Kind == "Secret" && s.OnOpenShift() && mayCreate(&maker, "services")))
	})
	return made && slices.ContainsFunc(b.Render(b.CSV(), nil), func(bare facts.Workload) bool { return bare.Name == w.Name && needs(&bare) })
}

// Provided reports whether the object will be there without anyone's help: from the plan, from OLM or from the cluster's controllers.
func Provided(s *facts.Install, o facts.ObjectName) bool {
	switch o {
	case facts.ObjectName{Kind: "ServiceAccount", Name: "default"}, facts.ObjectName{Kind: "ConfigMap", Name: "kube-root-ca.crt"}:
		return true
	case facts.ObjectName{Kind: "ConfigMap", Name: "openshift-service-ca.crt"}:
		if s.OnOpenShift() {
			return true
		}
	}
	for i := range s.Bundles {
		content, known := s.Bundles[i].Content.Get()
		account := known && o.Kind == "ServiceAccount" && (s.Bundles[i].MakesPodsAccounts || content.WritesAccount(o.Name))
		if known && (content.Ships(o.Kind, o.Name) || account || (o.Kind == "Secret" && gainsSecret(s, content, o.Name))) {
			return true
		}
	}
	return false
}

func gainsSecret(s *facts.Install, content *facts.Content, name string) bool {
	deployment, isCertificate := strings.CutSuffix(name, install.SecretName(install.ServiceName("")))
	return (isCertificate && content.CSV != nil && CertificateSecret(content.CSV, deployment) == name) || (slices.Contains(content.ServingSecrets, name) && s.OnOpenShift())
}

// Claim is a volume that a pod waits for, and that nothing is bound to yet.
type Claim struct {
	// Volume is its name in the pod. StorageClass is empty if the claim has none, or is lost.
	Volume, StorageClass string
}

// UnboundClaims lists the pod's own claims that name a class, and those among the bundle's Lookups that are not bound.
func UnboundClaims(b *facts.Bundle, pod *corev1.PodSpec) (claims []Claim) {
	for i := range pod.Volumes {
		volume := &pod.Volumes[i]
		if template := ptr.Deref(volume.Ephemeral, corev1.EphemeralVolumeSource{}).VolumeClaimTemplate; template != nil && ptr.Deref(template.Spec.StorageClassName, "") != "" {
			claims = append(claims, Claim{volume.Name, *template.Spec.StorageClassName})
		}
		if named := volume.PersistentVolumeClaim; named != nil {
			claim := b.Found(facts.ObjectName{Kind: "PersistentVolumeClaim", Name: named.ClaimName}).Value
			if claim.StorageClass != "" || claim.Phase == corev1.ClaimPending || claim.Phase == corev1.ClaimLost {
				claims = append(claims, Claim{volume.Name, claim.StorageClass})
			}
		}
	}
	return claims
}
