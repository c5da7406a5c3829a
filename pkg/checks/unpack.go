package checks

import (
	"fmt"

	"github.com/subgate/subgate/internal/facts"
)

// unpackJob finds an earlier Job that failed to unpack the bundle. OLM goes by that Job for as long as it exists,
// so mirroring the image is not enough.
func unpackJob(_ *facts.Snapshot, b *facts.Bundle) []Finding {
	job := b.Unpack.Value
	// While the image is still missing, that is the cause.
	if job.Failure == "" || len(b.Images) > 0 && b.Images[0].Status == facts.ImageMissing {
		return nil
	}
	f := Finding{
		Code: BundleUnpackFailed, Class: Broken, Culprit: job.Name,
		Summary: fmt.Sprintf("an earlier Job to unpack %s failed (%s), and OLM does not try again", b.Describe(), job.Failure),
		Fix:     fmt.Sprintf("kubectl -n %s delete job,configmap %s", b.Catalog.Namespace, job.Name),
	}
	if !job.Final {
		f.Class, f.Summary = Waiting, fmt.Sprintf("an earlier Job to unpack %s failed (%s), and OLM has yet to try again", b.Describe(), job.Failure)
		f.Fix = "wait, or " + f.Fix
	}
	return []Finding{f}
}
