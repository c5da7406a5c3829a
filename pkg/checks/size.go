package checks

import (
	"fmt"

	"github.com/subgate/subgate/internal/facts"
)

// bundleSize finds manifests that do not fit the ConfigMap into which OLM unpacks them.
func bundleSize(s *facts.Install, b *facts.Bundle) []Finding {
	// The cluster's opm may be built with another gzip, which gives a slightly different size.
	const margin = facts.UnpackLimit / 50
	content, known := b.Content.Get()
	if !known || (b.Image == "" && !s.Unbuilt) || b.Unpack.Value.Complete || content.PackedBytes < facts.UnpackLimit-margin {
		return nil
	}
	f := Finding{
		Code: BundleTooLarge, Class: Broken, Fix: "pick another bundle",
		Summary: fmt.Sprintf("the manifests of %s take %d bytes when compressed, and OLM unpacks at most %d", b.Describe(), content.PackedBytes, facts.UnpackLimit),
	}
	if content.PackedBytes <= facts.UnpackLimit+margin {
		f.Class, f.Fix = Advisory, "that is too close to tell, so watch the unpack Job"
	}
	return []Finding{f}
}
