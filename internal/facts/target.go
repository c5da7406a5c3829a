package facts

import (
	"fmt"
	"strings"

	"github.com/subgate/subgate/internal/extensions"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
)

// Target is the part of a spec that says what is subscribed to. Only a change to it is judged.
type Target struct {
	Package         string `json:"name"`
	Channel         string `json:"channel,omitempty"`
	Source          string `json:"source,omitempty"`
	SourceNamespace string `json:"sourceNamespace,omitempty"`
	StartingCSV     string `json:"startingCSV,omitempty"`
	// Version and Rules are an extension's. Rules has the checks that it turns off.
	Version string `json:"-"`
	Rules   string `json:"-"`
}

// TargetOf returns the zero Target for a Subscription with no spec.
func TargetOf(sub *operators.Subscription) Target {
	if spec := sub.Spec; spec != nil {
		return Target{Package: spec.Package, Channel: spec.Channel, Source: spec.CatalogSource, SourceNamespace: spec.CatalogSourceNamespace, StartingCSV: spec.StartingCSV}
	}
	return Target{}
}

// ExtensionTarget is TargetOf for a ClusterExtension, whose selector stands for the source.
func ExtensionTarget(e *extensions.ClusterExtension) Target {
	filter := &e.Spec.Source.Catalog
	return Target{
		Package: filter.PackageName, Channel: strings.Join(filter.Channels, ","), Source: filter.Selector.String(), Version: filter.Version,
		Rules: fmt.Sprint(filter.FollowsEdges(), e.ChecksCRDs()),
	}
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
	case "version":
		return t.Version != other.Version
	case "startingCSV":
		return t.StartingCSV != other.StartingCSV
	}
	return false
}
