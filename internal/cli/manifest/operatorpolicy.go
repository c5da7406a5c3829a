package manifest

import (
	"maps"
	"reflect"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
)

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
	if faults := operatorPolicyFaults(spec); len(faults) > 0 {
		l.problems = append(l.problems, faults...)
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

	l.set.Objects[before].Versions = approvedVersions(spec)

	group, intent := spec.get("operatorGroup"), ApplyIfAlone
	if group.fields() == nil {
		group.data, intent = map[string]any{"name": l.set.Objects[before].GetName()}, CreateIfNone
	}
	l.typed(groupKind, unflatten(group, true), scope{namespace: l.set.Objects[before].GetNamespace(), inPolicy: true, intent: intent})
}

// operatorPolicyFaults finds what the policy's CRD or its controller refuses.
func operatorPolicyFaults(spec value) (faults []Remark) {
	wanted, group := spec.get("subscription"), spec.get("operatorGroup")
	fault := func(at value, message string) {
		faults = append(faults, Remark{at.at, "this OperatorPolicy " + message})
	}
	if approval := spec.get("upgradeApproval"); approval.string() != "Automatic" && approval.string() != "None" && !template.MatchString(approval.string()) {
		fault(approval, "needs spec.upgradeApproval: Automatic or None")
	}
	if approval := wanted.get("installPlanApproval"); approval.data != nil {
		fault(approval, "may not set installPlanApproval; spec.upgradeApproval and spec.versions decide that")
	}
	faults = append(faults, checkShape(unflatten(wanted, false), reflect.TypeFor[operators.Subscription]()).unknown...)
	own, other := wanted.get("namespace").string(), group.get("namespace").string()
	switch {
	case group.fields() != nil && group.get("name").string() == "":
		fault(group, "has no spec.operatorGroup.name")
	case own != "" && other != "" && own != other && !template.MatchString(own+other):
		fault(group.get("namespace"), "has its OperatorGroup in another namespace than its Subscription")
	}
	return faults
}

// approvedVersions returns nil if the policy approves all, or only its controller can tell.
func approvedVersions(spec value) (versions []string) {
	for _, item := range spec.get("versions").items() {
		if template.MatchString(item.string()) {
			return nil
		}
		versions = append(versions, strings.FieldsFunc(item.string(), func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	if starting := spec.get("subscription", "startingCSV").string(); starting != "" && len(versions) > 0 {
		versions = append(versions, starting)
	}
	return versions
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
