package manifest

import (
	"maps"
	"regexp"
	"strings"
)

// UnknownNamespace is the entry of Object.Unknown for a Subscription whose namespace the cluster chooses. It is then put beside its catalog.
const UnknownNamespace = "metadata.namespace"

// withoutUnknown takes out of a Subscription what a controller will fill in, so that the rest can be checked. It lists those fields that decide what is installed.
func withoutUnknown(v value, in scope) (_ value, unknown []string) {
	isUnknown := func(field value) bool {
		return strings.Contains(field.string(), Unknown) || ((in.inPolicy || in.onCluster) && template.MatchString(field.string()))
	}
	fields, metadata, spec := maps.Clone(v.fields()), maps.Clone(v.get("metadata").fields()), maps.Clone(v.get("spec").fields())
	if metadata == nil || spec == nil {
		return v, nil
	}
	if isUnknown(v.get("metadata", "name")) && !isUnknown(v.get("spec", "name")) {
		metadata["name"] = spec["name"]
	}
	namespace, beside := v.get("metadata", "namespace"), v.get("spec", "sourceNamespace")
	inherits := namespace.string() == "" && (in.namespace == "" || strings.Contains(in.namespace, Unknown))
	if (inherits || isUnknown(namespace)) && beside.string() != "" && !isUnknown(beside) && !in.openSource {
		metadata["namespace"], unknown = beside.data, append(unknown, UnknownNamespace)
	}
	for _, name := range []string{"channel", "startingCSV"} {
		if isUnknown(v.get("spec", name)) {
			delete(spec, name)
			unknown = append(unknown, "spec."+name)
		}
	}
	if isUnknown(v.get("spec", "installPlanApproval")) {
		delete(spec, "installPlanApproval")
	}
	fields["metadata"], fields["spec"] = metadata, spec
	v.data = fields
	return v, unknown
}

var (
	templateAction = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// silentAction prints nothing.
	silentAction = regexp.MustCompile(`^\{\{(hub)?-?\s*(/\*|\$\w+\s*:?=|(if|range|with|end)\b)`)
	// elseAction makes a template unreadable, since only one of its branches could be judged.
	elseAction = regexp.MustCompile(`\{\{(hub)?-?\s*else\b`)
)

// asPlainYAML takes the actions out of a policy's template: every condition holds, and every value is Unknown. The lines keep their numbers.
func asPlainYAML(text string) string {
	return templateAction.ReplaceAllStringFunc(text, func(action string) string {
		lines := strings.Repeat("\n", strings.Count(action, "\n"))
		if silentAction.MatchString(action) {
			return lines
		}
		return Unknown + lines
	})
}
