package v1alpha1

// PolicyName is the name of the only GatePolicy that the gate reads.
const PolicyName = "cluster"

// ModeLabel on a Namespace overrides the cluster's mode.
const ModeLabel = "subgate.io/mode"

// BypassAnnotation on a Subscription turns a denial into a warning. Its value is the reason.
const BypassAnnotation = "subgate.io/bypass"

// The annotations that the gate writes on a Subscription. It never reads them as facts.
const (
	// VerdictAnnotation is the worst class found, in lower case, or "pass".
	VerdictAnnotation = "subgate.io/verdict"
	// FindingsAnnotation is the sorted, comma-separated codes.
	FindingsAnnotation = "subgate.io/findings"
	// MessageAnnotation is the worst finding's summary.
	MessageAnnotation = "subgate.io/message"
	// BundleAnnotation is the ClusterServiceVersion that OLM will pick.
	BundleAnnotation = "subgate.io/bundle"
	// HeldAnnotation is the ClusterServiceVersion whose automatic upgrade the gate holds back.
	HeldAnnotation = "subgate.io/held"
	// DownAnnotation is "true" while the installed operator does not run.
	DownAnnotation = "subgate.io/down"
)
