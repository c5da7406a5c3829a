package facts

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
)

// Image is one reference that an install pulls.
type Image struct {
	Reference string
	Role      Role
	Status    ImageStatus
}
