package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// diagnosis holds a line of a crashed container's log against the cluster.
type diagnosis struct {
	*survey
	api    kubernetes.Interface
	runner *runner.Runner
}

// lineKind is one of the usual last words of an operator. explain takes the pattern's groups, and returns what they mean and the fix.
type lineKind struct {
	pattern *regexp.Regexp
	explain func(d *diagnosis, ctx context.Context, groups []string) (meaning, fix string)
}

// A log is the operator's own text, so the groups match only what can be a name.
var lineKinds = []lineKind{
	{regexp.MustCompile(`no matches for kind "(\w+)" in version "([\w./-]+)"`), (*diagnosis).unservedAPI},
	{regexp.MustCompile(`User "system:serviceaccount:([\w.-]+):([\w.-]+)" cannot (\w+) resource "([\w./-]+)" in API group "([\w.-]*)"(?: in the namespace "([\w-]+)")?`), (*diagnosis).forbiddenRequest},
	{regexp.MustCompile(`admission webhook "([\w.-]+)" denied the request`), (*diagnosis).deniedObject},
	{regexp.MustCompile(`(\w+)(?:\.([\w.-]+))? "([\w.:-]*)" is (?:invalid|forbidden): `), (*diagnosis).refusedObject},
	{regexp.MustCompile(`(?i)(/[\w./-]+)'?: no such file or directory`), (*diagnosis).missingFile},
}

func kindOf(line string) (*lineKind, []string) {
	// Structured logs escape the quotes of an error.
	line = strings.ReplaceAll(line, `\"`, `"`)
	for i := range lineKinds {
		if match := lineKinds[i].pattern.FindStringSubmatch(line); match != nil {
			return &lineKinds[i], match[1:]
		}
	}
	return nil, nil
}

// of picks the last line that is of a known kind, or else the last one. meaning is empty, or ends so that the quoted line can follow.
func (d *diagnosis) of(ctx context.Context, lines []string) (line, meaning, fix string) {
	for _, line := range slices.Backward(lines) {
		if kind, groups := kindOf(line); kind != nil {
			meaning, fix = kind.explain(d, ctx, groups)
			return line, meaning + "; ", fix
		}
	}
	return lines[len(lines)-1], "", ""
}

const restartsByItself = "wait for the container's next restart"

func (d *diagnosis) unservedAPI(ctx context.Context, groups []string) (meaning, fix string) {
	api := schema.FromAPIVersionAndKind(groups[1], groups[0])
	meaning = fmt.Sprintf("it needs the API %s of %s", api.Kind, groups[1])
	served, err := d.api.Discovery().ServerResourcesForGroupVersion(groups[1])
	switch {
	case err == nil && slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == api.Kind }):
		return meaning + ", which the cluster serves by now", restartsByItself
	case client.IgnoreNotFound(err) != nil:
		return meaning + ", whose discovery fails", "repair the server of that API"
	}
	fix = "install whatever provides it; no catalog that this namespace can read does"
	if providers := d.runner.Providers(ctx, d.subject.Namespace, api); len(providers) > 0 {
		fix = "subscribe to a package that provides it: " + text.List(providers, 3)
	}
	return meaning + ", which the cluster does not serve", fix
}

func (d *diagnosis) forbiddenRequest(ctx context.Context, groups []string) (meaning, fix string) {
	home, account, verb, group, namespace := groups[0], groups[1], groups[2], groups[4], groups[5]
	resource, subresource, _ := strings.Cut(groups[3], "/")
	// Anyone can print such a line, so it earns a grant only for the pod's own account.
	if home != d.subject.Namespace || account != workload.Account(&d.crash.pod.Spec) {
		return "a request of another service account than its own is forbidden", ""
	}
	role, create := "clusterrole", "kubectl create"
	meaning = fmt.Sprintf("service account %q may not %s %s across the cluster", account, verb, groups[3])
	if namespace != "" {
		role, create = "role", "kubectl -n "+text.Quote(namespace)+" create"
		meaning = fmt.Sprintf("service account %q may not %s %s in namespace %s", account, verb, groups[3], namespace)
	}
	review, err := d.api.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: serviceaccount.MakeUsername(home, account), Groups: append(serviceaccount.MakeGroupNames(home), "system:authenticated"),
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Group: group, Resource: resource, Subresource: subresource},
	}}, metav1.CreateOptions{})
	if err != nil {
		d.unread = append(d.unread, "whether that request is still forbidden: "+err.Error())
	} else if review.Status.Allowed {
		return "a request was forbidden that is allowed by now", restartsByItself
	}
	target := path.Join(schema.GroupResource{Group: group, Resource: resource}.String(), subresource)
	name := text.Quote(strings.Join([]string{home, account, verb, strings.ReplaceAll(target, "/", "-")}, "-"))
	// A controller that lists a kind goes on to watch it.
	if verb == "list" || verb == "watch" {
		verb = "get,list,watch"
	}
	return meaning, fmt.Sprintf("if it should have that right, run: %[1]s %[2]s %[3]s --verb=%[4]s --resource=%[5]s && %[1]s %[2]sbinding %[3]s --%[2]s=%[3]s --serviceaccount=%[6]s",
		create, role, name, verb, text.Quote(target), text.Quote(home+":"+account))
}

func (d *diagnosis) deniedObject(ctx context.Context, groups []string) (meaning, fix string) {
	meaning = fmt.Sprintf("the admission webhook %q denies an object that it writes", groups[0])
	var validating admissionregistrationv1.ValidatingWebhookConfigurationList
	var mutating admissionregistrationv1.MutatingWebhookConfigurationList
	if !d.list(ctx, "webhook configurations", &validating) || !d.list(ctx, "webhook configurations", &mutating) {
		return meaning, "have that webhook admit it"
	}
	for _, c := range validating.Items {
		if slices.ContainsFunc(c.Webhooks, func(w admissionregistrationv1.ValidatingWebhook) bool { return w.Name == groups[0] }) {
			return meaning, "have the owner of ValidatingWebhookConfiguration " + c.Name + " admit it"
		}
	}
	for _, c := range mutating.Items {
		if slices.ContainsFunc(c.Webhooks, func(w admissionregistrationv1.MutatingWebhook) bool { return w.Name == groups[0] }) {
			return meaning, "have the owner of MutatingWebhookConfiguration " + c.Name + " admit it"
		}
	}
	return meaning + ", and is gone by now", restartsByItself
}

func (d *diagnosis) refusedObject(ctx context.Context, groups []string) (meaning, fix string) {
	kind, group := groups[0], groups[1]
	meaning = fmt.Sprintf("the API server refuses the %s %q that it writes", kind, groups[2])
	var csvs operators.ClusterServiceVersionList
	if group != "" && d.list(ctx, "the owner of that API", &csvs, client.InNamespace(d.subject.Namespace)) {
		for _, csv := range csvs.Items {
			if slices.ContainsFunc(csv.Spec.CustomResourceDefinitions.Owned, func(crd operators.CRDDescription) bool {
				return crd.Kind == kind && strings.HasSuffix(crd.Name, "."+group)
			}) {
				return meaning + ", by the CRD of " + csv.Name, "use a release that fits that CRD"
			}
		}
	}
	if version, err := d.api.Discovery().ServerVersion(); err == nil {
		meaning += ", on Kubernetes " + version.GitVersion
	}
	return meaning, "relax the rule that the log names, or use a release that is made for this cluster"
}

func (d *diagnosis) missingFile(ctx context.Context, groups []string) (meaning, fix string) {
	file := groups[0]
	if mount := mountOf(d.crash.container, file); mount != nil {
		return fmt.Sprintf("volume %q has no file for %s", mount.Name, file), "add that file to the volume's source"
	}
	meaning = "nothing is mounted at " + file
	if d.sub == nil {
		return meaning, "use a release that mounts that file"
	}
	// OLM deletes the last version's CSV, but its pod template stays in a ReplicaSet.
	var sets appsv1.ReplicaSetList
	d.list(ctx, "the last version's pods", &sets, client.InNamespace(d.subject.Namespace))
	slices.SortFunc(sets.Items, func(a, b appsv1.ReplicaSet) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, set := range sets.Items {
		pod, owner := &set.Spec.Template.Spec, metav1.GetControllerOf(&set)
		at := slices.IndexFunc(pod.Containers, func(c corev1.Container) bool { return c.Name == d.crash.container.Name && mountOf(&c, file) != nil })
		if at < 0 || owner == nil || !strings.HasPrefix(d.crash.pod.Name, owner.Name+"-") {
			continue
		}
		config := cmp.Or(d.sub.Spec.Config.DeepCopy(), &operators.SubscriptionConfig{})
		mount := mountOf(&pod.Containers[at], file)
		volumes := slices.DeleteFunc(slices.Clone(pod.Volumes), func(v corev1.Volume) bool { return v.Name != mount.Name })
		setting, _ := json.Marshal(operators.SubscriptionConfig{Volumes: append(config.Volumes, volumes...), VolumeMounts: append(config.VolumeMounts, *mount)}) // only Kubernetes' own types
		return fmt.Sprintf("%s, where the last version mounted volume %q", meaning, mount.Name), "set spec.config: " + string(setting)
	}
	return meaning, "mount that file with spec.config.volumes and volumeMounts"
}

// mountOf returns the mount that a file would be in, or nil.
func mountOf(c *corev1.Container, file string) *corev1.VolumeMount {
	for i, mount := range c.VolumeMounts {
		if strings.HasPrefix(file+"/", strings.TrimSuffix(mount.MountPath, "/")+"/") {
			return &c.VolumeMounts[i]
		}
	}
	return nil
}
