package facts

import (
	"crypto/sha256"
	"fmt"
)

// UnpackJob is OLM's latest attempt to unpack a bundle image. OLM takes its outcome instead of pulling again.
type UnpackJob struct {
	Name     string
	Complete bool
	// HasPod is set while a Job that has not ended has a pod.
	HasPod bool
	// Failure is the reason for which the Job failed, if it has.
	Failure string
	// Final is set when OLM is known to keep a failed Job until someone deletes it.
	Final bool
}

// UnpackLimit is the size of the ConfigMap into which OLM unpacks a bundle image.
const UnpackLimit = 1 << 20

// ReleaseLimit is the packed size from which OLM v1's record of a bundle may not fit a Secret.
// That holds each manifest twice, and one copy is base64-encoded before it is compressed.
const ReleaseLimit = UnpackLimit * 4 / 9

// UnpackLabel holds the UnpackName on every attempt, since OLM v0.26.
const UnpackLabel = "operatorframework.io/bundle-unpack-ref"

// UnpackName is what OLM calls the first Job, and the ConfigMap, that unpack an image.
func UnpackName(image string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(image)))[:63] }

// The annotations of an OperatorGroup that tune its unpack Jobs.
const (
	UnpackTimeoutAnnotation = "operatorframework.io/bundle-unpack-timeout"
	UnpackRetryAnnotation   = "operatorframework.io/bundle-unpack-min-retry-interval"
)
