package facts

import "github.com/subgate/subgate/api/v1alpha1"

// Role says who pulls an image.
type Role string

// The roles. OLM stalls only on the first two.
const (
	BundleImage   Role = "bundle"
	OperatorImage Role = "operator"
	OperandImage  Role = "operand"
)

// ImageStatus is what a node would get for an image.
type ImageStatus string

// The outcomes of a pull.
const (
	ImageUnchecked       ImageStatus = ""
	ImagePullable        ImageStatus = "pullable"
	ImageMissing         ImageStatus = "missing"
	ImageUnauthorized    ImageStatus = "unauthorized"
	ImageUnreachable     ImageStatus = "unreachable"
	ImageBlocked         ImageStatus = "blocked"
	ImageInvalid         ImageStatus = "invalid"
	ImagePlatformMissing ImageStatus = "platform-missing"
	ImageUnsigned        ImageStatus = "unsigned"
)

// Image is one reference that an install pulls.
type Image struct {
	Reference string
	Role      Role
	Status    ImageStatus

	// Registry is the host whose answer decided the status.
	Registry string
	// Reason is that answer in a few words, or why there is none.
	Reason   string
	Obstacle Obstacle
	// Tried lists the endpoints that were asked, in order.
	Tried []Attempt
	// Doubt says why a failure here is no proof that a node would fail too.
	Doubt string
	// OnNode is set when a node already holds the image and the pull policy would use it.
	OnNode bool
	// Unpacked is set for a bundle image that OLM has unpacked already, and will not pull again.
	Unpacked bool
	// DigestMirrorOnly is set for a tag whose registry has mirrors for digests alone.
	DigestMirrorOnly bool

	// LackedBy is a mirror that answered 404, when what decided the status was another endpoint's silence or refusal.
	LackedBy string
	// RefusedByMirror is set when Registry is a mirror, some of which refuse a repository that they lack.
	RefusedByMirror bool
	// Probe is set when a node may be asked for the last word, and ByNode once the status is that node's.
	Probe  *ImageProbe
	ByNode bool
	// NodeLate is set when a node was asked, and had not answered by the deadline.
	NodeLate bool

	// Held is set when a stored hold blames the image, so that nobody needs to wait for a node.
	Held bool

	// RootUser is the image's own user, if that may be root and a container under runAsNonRoot would run as it.
	RootUser string

	Access    Access
	Platforms Platforms
}

// Obstacle is the kind of thing that kept the gate from a registry.
type Obstacle uint8

// The obstacles that have a fix of their own.
const (
	OtherObstacle Obstacle = iota
	// GuardObstacle is the gate's own refusal to connect.
	GuardObstacle
	TLSObstacle
	RateLimitObstacle
)

// Attempt is one endpoint's answer.
type Attempt struct{ Endpoint, Answer string }

// Access describes the credentials of a pull. Secrets are named namespace/name.
type Access struct {
	// Account is the service account that the pod takes its secrets from. It is empty when the pod lists its own.
	Account string
	// Rewritten is set when that account has secrets now, but OLM will drop them as it installs.
	Rewritten bool
	// Refused are the secrets that were tried.
	Refused []string
	// Absent are named but do not exist, and Forbidden are those that the gate may not read.
	Absent, Forbidden []string
	// Malformed is a secret that makes the kubelet fail every pull of the pod.
	Malformed string
	// CatalogSecret opens the image, but OLM does not give it to the pod.
	CatalogSecret string
}

// Platforms compares an image with the nodes that may run it, as os/architecture.
type Platforms struct {
	Offered, Lacking []string
	// Partly is set when the image does serve some of those nodes.
	Partly bool
	// Sparse is set when the index lists a lacking platform, but the registry does not hold its manifest.
	Sparse bool
	// Single is set for an image with no index. Runtimes pull one whatever it says of itself.
	Single bool
}

// Undecided reports whether it is unknown if the registries have the image, and OLM still needs them to.
func (i *Image) Undecided() bool {
	unanswered := i.Status == ImageUnchecked || i.Status == ImageUnreachable || i.Status == ImageUnauthorized
	return (unanswered || i.Doubt != "") && !i.OnNode && !i.Unpacked
}

// NotFound reports whether the status rests on a 404, for the image or for the manifest of one platform.
func (i *Image) NotFound() bool { return i.Status == ImageMissing || i.Platforms.Sparse }

// ProvenAbsent reports whether no node can pull the image, whatever credentials it holds.
func (i *Image) ProvenAbsent(policy *v1alpha1.Images) bool {
	return i.Doubt == "" && !i.OnNode && ((i.Status == ImageMissing && !policy.NotFoundIsUnverified) || i.Status == ImageInvalid)
}
