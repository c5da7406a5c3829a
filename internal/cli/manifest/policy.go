package manifest

import (
	"cmp"
	"strings"

	"github.com/subgate/subgate/internal/extensions"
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
	in.namespace = selectedNamespace(spec.get("namespaceSelector"))
	l.objectTemplates(spec, in)
}

func (l *loader) objectTemplates(spec value, in scope) {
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

// selectedNamespace is empty unless the selector names exactly one.
func selectedNamespace(selector value) string {
	if included := selector.get("include").items(); len(included) == 1 && !strings.ContainsAny(included[0].string(), "*?[{") {
		return included[0].string()
	}
	return ""
}

// rawEntries parses object-templates-raw, which is YAML inside a string, and often not YAML until the controller has run it.
func (l *loader) rawEntries(raw value) []value {
	var entries []value
	for doc := range documents(raw.at.line(2), asPlainYAML(raw.string())) {
		switch {
		case doc.overLimit:
			l.problems = append(l.problems, *doc.fault)
		case doc.fault == nil && doc.items() != nil && !elseAction.MatchString(raw.string()):
			entries = append(entries, doc.items()...)
		case strings.Contains(raw.string(), olmGroup):
			fault := Remark{raw.at, "only its controller can run this template"}
			if !templateAction.MatchString(raw.string()) && doc.fault != nil {
				fault = *doc.fault
			}
			for _, name := range []string{subscriptionKind, catalogKind, groupKind, extensions.ExtensionKind, extensions.CatalogKind} {
				if strings.Contains(raw.string(), name) {
					l.unusable(name, []Remark{fault}, scope{inPolicy: true})
				}
			}
		}
	}
	return entries
}
