package facts

import operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

// Target is the part of a spec that says what is subscribed to. Only a change to it is judged.
type Target struct {
	Package         string `json:"name"`
	Channel         string `json:"channel,omitempty"`
	Source          string `json:"source,omitempty"`
	SourceNamespace string `json:"sourceNamespace,omitempty"`
	StartingCSV     string `json:"startingCSV,omitempty"`
}

// TargetOf returns the zero Target for a Subscription with no spec.
func TargetOf(sub *operators.Subscription) Target {
	if spec := sub.Spec; spec != nil {
		return Target{spec.Package, spec.Channel, spec.CatalogSource, spec.CatalogSourceNamespace, spec.StartingCSV}
	}
	return Target{}
}

// Differs reports whether two targets differ in the field of that name. The two that name the catalog count as one.
func (t Target) Differs(other Target, field string) bool {
	switch field {
	case "source", "sourceNamespace":
		return t.Source != other.Source || t.SourceNamespace != other.SourceNamespace
	case "name":
		return t.Package != other.Package
	case "channel":
		return t.Channel != other.Channel
	case "startingCSV":
		return t.StartingCSV != other.StartingCSV
	}
	return false
}
