package cluster

import (
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/projection"
	"github.com/stretchr/testify/assert"
)

func TestCSVsShareOnlyWhatIsEqual(t *testing.T) {
	transform := sharingParts(trimCSV)
	trimmed := func(properties, kind string) *operators.ClusterServiceVersion {
		csv := &operators.ClusterServiceVersion{}
		csv.Name, csv.Annotations = "app.v1", map[string]string{projection.PropertiesAnnotationKey: properties}
		csv.Spec.CustomResourceDefinitions.Owned = []operators.CRDDescription{{Kind: kind, Description: "dropped"}}
		transform(csv)
		transform(csv)
		assert.Equal(t, properties, csv.Annotations[projection.PropertiesAnnotationKey])
		assert.Equal(t, []operators.CRDDescription{{Kind: kind}}, csv.Spec.CustomResourceDefinitions.Owned)
		return csv
	}
	first, second := trimmed("one", "Widget"), trimmed("one", "Widget")
	assert.Same(t, &first.Spec.CustomResourceDefinitions.Owned[0], &second.Spec.CustomResourceDefinitions.Owned[0])
	trimmed("two", "Widget")
	trimmed("two", "Gadget")
}
