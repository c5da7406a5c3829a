package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/text"
)

// scope is what an object takes from the document around it.
type scope struct {
	// namespace is the default. It is empty where a policy's selector picks the namespaces.
	namespace string
	// listed is the kind of a typed list's items, which need not repeat it.
	listed schema.GroupVersionKind
	// inPolicy is set where a controller fills in templates and objects may be partial.
	inPolicy bool
	// exact is set where the policy allows no other fields than those it gives.
	exact       bool
	remediation string
	intent      Intent
	openSource  bool
	// named is set for a file that the user named, and inFolder for the files of a folder, which are read as they are.
	named, inFolder bool
	// restricted is set under a kustomization that may load only files below its folder.
	restricted bool
	// onCluster is set where variables that only the cluster knows are still to be filled in.
	onCluster bool
	// base is the folder of the kustomization that runs a PolicyGenerator.
	base string
	// unknown are the fields of this object that only a cluster can fill in.
	unknown []string
	// depth counts the PolicyGenerators that led here.
	depth int
	// setBy, if not nil, finds the patch that gave a field of the spec its value.
	setBy func(object value, field string) Location
}

// object reads any value: a manifest, a wrapper of manifests, or something else.
func (l *loader) object(v value, in scope) {
	v.path = ""
	for _, item := range v.items() {
		l.object(item, in)
	}
	if v.fields() == nil {
		return
	}
	gvk := in.listed
	if apiVersion, name := v.get("apiVersion").string(), v.get("kind").string(); apiVersion != "" || name != "" {
		group, version, grouped := strings.Cut(apiVersion, "/")
		if !grouped {
			group, version = "", group
		}
		gvk = schema.GroupVersionKind{Group: group, Version: version, Kind: name}
		if fault := headerFault(v, gvk); fault != nil {
			l.problems = append(l.problems, *fault)
			return
		}
	}
	in.listed = schema.GroupVersionKind{}
	if repeated := v.repeatedKeys(); slices.ContainsFunc(repeated, func(key value) bool { return key.path == "kind" }) {
		l.fail(v.get("kind").at, "a second object starts near here; put --- on a line between the two")
		return
	}
	switch {
	case strings.HasSuffix(gvk.Kind, "List") && v.get("items").data != nil:
		in.listed = gvk.GroupVersion().WithKind(strings.TrimSuffix(gvk.Kind, "List"))
		l.object(v.get("items"), in)
	case gvk.Group == policyGroup && gvk.Kind == generatorKind:
		l.policyGenerator(v, in)
	case gvk.Kind == ztpKind:
		l.fail(v.at, "a PolicyGenTemplate is not read, since its source files come with its plugin; pipe the policies that it gives to -f -")
	case gvk.Kind == "" && v.get("clusterGroup", "subscriptions").data != nil:
		l.fail(v.get("clusterGroup", "subscriptions").at, "the subscriptions of a validated pattern are not read; pipe what its clustergroup chart renders to -f -")
	case in.inPolicy && v.get("object-templates-raw").string() != "":
		l.objectTemplates(v, in)
	case slices.Contains(foreignKinds, gvk.GroupKind()):
		// What came from YAML or JSON encodes again.
		raw, _ := json.Marshal(v.data)
		if in.inPolicy && gvk.Kind == "Application" {
			raw = templateAction.ReplaceAll(raw, []byte(Unknown))
		}
		l.set.Foreign = append(l.set.Foreign, Foreign{gvk.Kind, v.at, raw})
	case gvk.Group == policyGroup:
		l.policy(gvk.Kind, v, in)
	case gvk.Kind == "Template" && (gvk.Group == "template.openshift.io" || gvk.Group == ""):
		if slices.ContainsFunc(v.get("objects").items(), func(item value) bool { return installs(item.get("kind").string()) }) {
			l.fail(v.at, "unrendered template with a Subscription in it; pipe the result of oc process to -f -")
		}
	case Reads(gvk.GroupKind()) && (gvk.Kind != csvKind || l.exported):
		l.typed(gvk.Kind, v, in)
	}
}

// typed adds an object of a kind that matters, or says why it cannot.
func (l *loader) typed(name string, v value, in scope) {
	k := kinds[name]
	if name == "Secret" && !isPullSecret(v) {
		v = withoutValues(v)
	}
	if in.inPolicy && in.intent == Apply && len(k.required) > 0 && inSpec(v, k.required[0]).data == nil {
		if v.get("spec").data != nil {
			l.note(v.at, "this %s was left out: the policy only adjusts one that something else makes", name)
		}
		return
	}
	if len(l.problems) >= maxProblems {
		return
	}
	if name == subscriptionKind && in.intent != Delete {
		v, in.unknown = withoutUnknown(v, in)
	}
	if faults := templates(k, v); len(faults) > 0 {
		l.templated(name, faults, in)
		return
	}
	fields := applied(k, name, v)
	if status := v.get("status").data; status != nil && l.exported && (installs(name) || name == csvKind) {
		fields["status"] = status
	}
	v.data = fields
	shape := checkShape(v, reflect.TypeOf(k.prototype))
	faults := shape.wrong
	if k.strict {
		if len(shape.unknown) > 0 && !in.inPolicy {
			l.problems = append(l.problems, sorted(append(faults, shape.unknown...))...)
			return
		}
		l.set.Notes = append(l.set.Notes, shape.repeated...)
	}
	l.set.Notes = append(l.set.Notes, shape.unknown...)
	if name == "Secret" && len(faults) > 0 {
		faults = []Remark{{faults[0].Location, "a value has the wrong type"}} // The usual message would quote it.
	}
	if len(faults) == 0 {
		faults = missing(k, name, v, in)
	}
	if len(faults) == 0 && name == "GatePolicy" && in.intent != Delete {
		faults = policyFaults(v)
	}
	if len(faults) > 0 {
		l.unusable(name, sorted(faults), in)
		return
	}
	l.decode(name, v, in)
}

// decode adds an object whose fields have been checked.
func (l *loader) decode(name string, v value, in scope) {
	k := kinds[name]
	object := k.prototype.DeepCopyObject().(client.Object)
	raw, err := json.Marshal(v.data)
	if err == nil {
		err = kjson.Unmarshal(raw, object)
	}
	if err != nil {
		l.unusable(name, []Remark{{v.at, fmt.Sprintf("this %s cannot be decoded: %s", name, text.Truncate(err.Error(), 200))}}, in)
		return
	}
	if !k.clusterScoped {
		object.SetNamespace(cmp.Or(object.GetNamespace(), in.namespace))
	}
	l.add(name, Object{Object: object, Location: v.at, Intent: in.intent, InPolicy: in.inPolicy, Merges: in.inPolicy && !in.exact, AnySource: in.openSource, Unknown: in.unknown, specLines: specLines(v), setAt: patchedFields(v, in)})
}

// Past this many, more messages help nobody.
const maxProblems = 100

func sorted(remarks []Remark) []Remark {
	slices.SortStableFunc(remarks, func(a, b Remark) int { return cmp.Compare(a.Line, b.Line) })
	return remarks
}

// templated leaves out an object whose fields are still to be filled in.
func (l *loader) templated(name string, faults []Remark, in scope) {
	unknown := strings.HasPrefix(faults[0].Message, onlyCluster)
	in.inPolicy = in.inPolicy || in.onCluster || unknown
	// What lies in an unknown namespace bears on no Subscription that is judged in full.
	if kinds[name].strict || !unknown {
		l.unusable(name, faults, in)
	}
}

func (l *loader) unusable(name string, faults []Remark, in scope) {
	switch first := faults[0]; {
	case kinds[name].strict && !in.inPolicy:
		l.problems = append(l.problems, faults...)
	case installs(name) && in.intent != Delete:
		l.set.Unjudged = append(l.set.Unjudged, Unjudged{Kind: name, Remark: Remark{first.Location, reasonOnly(first, in)}})
	default:
		l.set.Partial = l.set.Partial || name == catalogKind || name == groupKind || name == extensions.CatalogKind
		l.note(first.Location, "this %s was left out: %s", name, reasonOnly(first, in))
	}
}

// reasonOnly drops the advice to render a template where only the policy's controller can.
func reasonOnly(fault Remark, in scope) string {
	if in.inPolicy {
		return strings.TrimSuffix(fault.Message, "; "+renderFirst)
	}
	return fault.Message
}

func (l *loader) add(name string, object Object) {
	if secret, ok := object.Object.(*corev1.Secret); ok {
		foldStringData(secret)
	}
	id := identity{name, object.GetNamespace(), object.GetName()}
	earlier, again := l.seen[id]
	if again && earlier.Intent == object.Intent && equality.Semantic.DeepEqual(earlier.Object, object.Object) {
		return
	}
	if again && kinds[name].strict {
		l.note(object.Location, "%s %s is also at %s; where they meet, this one counts", name, object.GetName(), earlier.Location)
	}
	l.seen[id] = object
	l.set.Objects = append(l.set.Objects, object)
}

// applied returns the object without what the server sets or ignores, so that an export reads like a source file.
func applied(k kind, name string, v value) map[string]any {
	fields := maps.Clone(v.fields())
	fields["apiVersion"], fields["kind"] = k.apiVersion(), name
	delete(fields, "status")
	delete(fields, "sops")
	if metadata := maps.Clone(v.get("metadata").fields()); metadata != nil {
		for _, key := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "managedFields", "selfLink"} {
			delete(metadata, key)
		}
		if k.clusterScoped {
			delete(metadata, "namespace")
		}
		if metadata["name"] == nil {
			metadata["name"] = metadata["generateName"]
		}
		fields["metadata"] = metadata
	}
	return fields
}

func specLines(v value) map[string]int {
	lines := map[string]int{}
	for key, field := range v.get("spec").entries() {
		// After kustomize, a field that differs from its source line was set somewhere else.
		if written, scalar := field.written(); field.node != nil && (!scalar || written == field.string()) {
			lines[key] = field.at.Line
		}
	}
	// An extension has the fields that findings are about further down.
	for name, key := range map[string]string{"name": "packageName", "channel": "channels", "version": "version", "source": "selector"} {
		if field := v.get("spec", "source", "catalog", key); field.node != nil && field.data != nil {
			lines[name] = field.at.Line
		}
	}
	return lines
}

// patchedFields says where a kustomization set the fields that differ from their source.
func patchedFields(v value, in scope) map[string]Location {
	places := map[string]Location{}
	for key, field := range v.get("spec").entries() {
		if written, _ := field.written(); in.setBy != nil && field.string() != "" && written != field.string() {
			places[key] = in.setBy(v, key)
		}
	}
	return places
}

// withoutValues keeps only the keys of a Secret, which pods may need. So it can be read even if it is encrypted.
func withoutValues(secret value) value {
	fields := maps.Clone(secret.fields())
	for _, name := range []string{"data", "stringData"} {
		blank := maps.Clone(secret.get(name).fields())
		for key := range blank {
			blank[key] = ""
		}
		fields[name] = blank
	}
	secret.data = fields
	return secret
}

func isPullSecret(v value) bool {
	secretType := corev1.SecretType(v.get("type").string())
	return secretType == corev1.SecretTypeDockerConfigJson || secretType == corev1.SecretTypeDockercfg
}

// foldStringData does what the API server does on a write.
func foldStringData(secret *corev1.Secret) {
	for key, content := range secret.StringData {
		if secret.Data == nil {
			secret.Data = map[string][]byte{}
		}
		secret.Data[key] = []byte(content)
	}
	secret.StringData = nil
}
