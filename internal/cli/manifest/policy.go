package manifest

import (
	"cmp"
	"maps"
	"strings"

	"github.com/subgate/subgate/internal/facts"
)

// policyGroup is Open Cluster Management's. Its policies wrap the objects that they apply.
const policyGroup = "policy.open-cluster-management.io"

func (l *loader) policy(name string, v value, in scope) {
	spec := v.get("spec")
	in.inPolicy = true
	// A Policy's action overrides those of its templates.
	in.remediation = cmp.Or(in.remediation, spec.get("remediationAction").string())
	switch name {
	case "Policy":
		if spec.get("disabled").data == true {
			l.note(v.at, "this Policy is disabled, so it was left out")
			return
		}
		for _, entry := range spec.get("policy-templates").items() {
			l.object(entry.get("objectDefinition"), in)
		}
	case "ConfigurationPolicy":
		l.configurationPolicy(spec, in)
	case "OperatorPolicy":
		l.operatorPolicy(v, in)
	}
}

// complying returns the scope for the objects under a complianceType, or false if nothing is done to them.
func (in scope) complying(complianceType value) (scope, bool) {
	in.exact = strings.EqualFold(complianceType.string(), "mustonlyhave")
	if !strings.EqualFold(complianceType.string(), "mustnothave") {
		return in, true
	}
	in.intent = Delete
	return in, strings.EqualFold(in.remediation, "enforce")
}

func (l *loader) configurationPolicy(spec value, in scope) {
	in.namespace = ""
	if included := spec.get("namespaceSelector", "include").items(); len(included) == 1 && !strings.ContainsAny(included[0].string(), "*?[{") {
		in.namespace = included[0].string()
	}
	entries := spec.get("object-templates").items()
	if raw := spec.get("object-templates-raw"); raw.string() != "" {
		entries = append(entries, l.rawEntries(raw)...)
	}
	for _, entry := range entries {
		if inner, acts := in.complying(entry.get("complianceType")); acts {
			l.object(entry.get("objectDefinition"), inner)
		}
	}
}

// rawEntries parses object-templates-raw, which is YAML inside a string, and often not YAML until the controller has run it.
func (l *loader) rawEntries(raw value) []value {
	var entries []value
	for doc := range documents(raw.at.line(2), raw.string()) {
		switch {
		case doc.overLimit:
			l.problems = append(l.problems, *doc.fault)
		case doc.fault == nil:
			entries = append(entries, doc.items()...)
		case strings.Contains(raw.string(), olmGroup):
			for _, name := range []string{subscriptionKind, catalogKind, groupKind} {
				if strings.Contains(raw.string(), name) {
					l.unusable(name, []Remark{*doc.fault}, scope{inPolicy: true})
				}
			}
		}
	}
	return entries
}

// operatorPolicy adds what its controller would: the Subscription, named after the package, and a group if there is none.
func (l *loader) operatorPolicy(v value, in scope) {
	spec := v.get("spec")
	in, acts := in.complying(spec.get("complianceType"))
	if !acts {
		return
	}
	wanted := spec.get("subscription")
	if wanted.get("name").data == nil {
		l.fail(wanted.at, "this OperatorPolicy has no spec.subscription.name")
		return
	}
	// Without one, the controller goes by the package's suggestion or by its own flag.
	in.namespace = ""
	in.openSource = wanted.get("source").string() == "" || wanted.get("sourceNamespace").string() == ""
	before := len(l.set.Objects)
	l.typed(subscriptionKind, unflatten(wanted, false), in)
	if len(l.set.Objects) == before || in.intent == Delete {
		return
	}

	if strings.EqualFold(in.remediation, "enforce") {
		l.set.Objects[before].SetLabels(map[string]string{facts.OperatorPolicyLabel: ""})
	}

	group, intent := spec.get("operatorGroup"), ApplyIfAlone
	if group.fields() == nil {
		group.data, intent = map[string]any{"name": l.set.Objects[before].GetName()}, CreateIfNone
	}
	l.typed(groupKind, unflatten(group, true), scope{namespace: l.set.Objects[before].GetNamespace(), inPolicy: true, intent: intent})
}

// unflatten turns an OperatorPolicy's flat form, a spec with name and namespace mixed in, into an object.
func unflatten(flat value, dropName bool) value {
	spec := maps.Clone(flat.fields())
	metadata := map[string]any{"name": spec["name"], "namespace": spec["namespace"]}
	delete(spec, "namespace")
	if dropName {
		delete(spec, "name")
	}
	return flat.nested(map[string]any{"metadata": metadata, "spec": spec})
}
