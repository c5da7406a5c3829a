package checks

import "slices"

// Description documents one code.
type Description struct {
	Code Code
	// Class is the class, or the classes and when each holds.
	Class string
	When  string
	Fix   string
}

// Describe returns every code's documentation, in the order in which OLM would meet the faults.
func Describe() []Description { return slices.Clone(descriptions) }

const (
	waitingUnlessComplete = "Waiting; Broken in `kubectl subgate check`"
	brokenUnlessRolling   = "Broken; Waiting while a catalog rolls out"
	brokenUnlessOperand   = "Broken; Advisory for an operand image"
)

var descriptions = []Description{
	{CatalogNotFound, waitingUnlessComplete,
		"No CatalogSource has that name in `sourceNamespace`. With a `sourceNamespace` and no `source`, this is always Broken.",
		"Create it, or correct `spec.source`. The message suggests near names and the catalogs that serve the package."},
	{CatalogNotVisible, "Broken",
		"`sourceNamespace` is neither the Subscription's namespace nor the global one, or the OperatorGroup hides global catalogs. Leaving both `source` and `sourceNamespace` empty is valid.",
		"Set `sourceNamespace` to one of the two, or move the catalog."},
	{CatalogStarting, "Waiting",
		"The catalog is not READY and is new, changed or rolling out; or it may have been READY in the last 30 minutes, so OLM may still resolve from its snapshot.",
		"Wait until it is READY. If the message gives a pod's failure, repair that."},
	{CatalogUnhealthy, "Broken",
		"The catalog's spec is invalid; or it has not been READY for 30 minutes; or it has never been READY, and is past the grace period or its pod cannot pull or keeps crashing. A catalog that answers the gate, or whose pod or ConfigMap is new and shows no fault, is only starting.",
		"Repair the CatalogSource. The message gives the pod's own reason."},
	{CatalogUnreachable, "Unverified",
		"A visible catalog is READY for OLM, but the gate cannot or may not query it.",
		"Let the gate's pods reach the catalog's port, or list its address in `spec.network.allow` of the GatePolicy."},
	{OtherCatalogUnhealthy, "Broken or Waiting, as for the Subscription's own catalog",
		"Another visible catalog is failing. OLM resolves nothing in a namespace until all of its catalogs answer.",
		"Repair or delete that CatalogSource."},

	{OperatorGroupMissing, waitingUnlessComplete, "The namespace has no OperatorGroup.", "Create one."},
	{OperatorGroupAmbiguous, "Broken", "The namespace has more than one OperatorGroup.", "Delete all but one."},
	{OperatorGroupInvalid, "Broken",
		"The group has an unpack annotation that is not a duration, an empty name in `targetNamespaces` or an invalid selector.", "Correct the group."},
	{OperatorGroupNoTargets, "Waiting", "The group's selector matches no namespace.", "Label a namespace, or correct the selector."},
	{OperatorGroupAccountMissing, "Waiting",
		"The group's `serviceAccountName` does not exist.", "Create the account and give it the rights that the bundle needs."},

	{PackageNotFound, brokenUnlessRolling, "The catalog has no such package.", "Correct `spec.name` or `spec.source`. The message lists the nearest."},
	{ChannelNotFound, brokenUnlessRolling, "The package has no such channel.", "Correct `spec.channel`, or leave it out for the default."},
	{StartingCSVNotFound, brokenUnlessRolling, "The channel has no such bundle.", "Correct `spec.startingCSV`, or use the channel that the message names."},
	{DependencyUnsatisfied, brokenUnlessRolling,
		"Every candidate bundle has a package, API, label or CEL requirement that nothing visible meets. A CRD that merely exists does not meet one.",
		"Add a catalog that provides it."},
	{DuplicateSubscription, "Broken; Waiting while a catalog rolls out",
		"Another Subscription here takes the same package, and the two cannot share a bundle.", "Edit the existing Subscription instead."},
	{UnownedCSV, "Broken; Waiting while a catalog rolls out",
		"A ClusterServiceVersion that no Subscription owns conflicts with the install. Deleting a Subscription leaves its CSV behind.", "Delete the CSV."},
	{APIConflict, "Broken; Advisory when the very same CSV is already copied into this namespace, which OLM counts as installed",
		"Another operator in this namespace, or in an OperatorGroup that overlaps it, provides the same API; or the group's static API list lacks it.",
		"Use the operator that is there, remove it, or separate the groups' targets."},
	{NamespaceBlocked, "Broken; Waiting for 30 seconds after a neighbour is created ahead of its catalog",
		"The namespace is stuck without this Subscription: another one cannot resolve, or its bundle image cannot be pulled.",
		"Repair or delete the Subscription that the message names."},
	{ResolutionFailed, "Broken; Waiting while a catalog rolls out",
		"OLM refuses for another reason: a channel with no head, several heads or a cycle; a bundle with the `olm.deprecated` property; conflicting version ranges; an `olm.generated-by` annotation that names no InstallPlan.",
		"Pick another channel or version, or have the catalog corrected."},

	{ImageNotFound, brokenUnlessOperand,
		"Every endpoint for the image answered a GET with 404.",
		"Mirror the image or pick another bundle. If nodes use a mirror that the gate does not know, declare it in the GatePolicy."},
	{ImagePlatformMissing, "Broken; Advisory for an operand image, or when only some nodes lack it",
		"The image has no manifest for the nodes that the pod may run on.", "Mirror the missing platform, or steer the pod to other nodes with `spec.config`."},
	{ImageBlocked, brokenUnlessOperand, "The cluster's registry policy refuses the image.", "Allow the registry, or pick another bundle."},
	{ImageInvalid, brokenUnlessOperand, "The text is not an image reference.", "Pick another bundle, or correct the override in `spec.config.env`."},
	{ImageUnauthorized, "Unverified; Waiting where policy says that nodes hold no credentials",
		"The registry refused every credential that the gate can see. Many registries also answer so for a repository that does not exist.",
		"Link a pull secret to the operator's service account. A catalog's secrets open only its bundle images."},
	{RegistryUnreachable, "Unverified",
		"The registry gave no answer about the image: a timeout, a DNS or TLS failure, a 429 or 5xx, or an address that the gate may not contact.",
		"Check that nodes can reach it. Declare their mirrors and CAs in the GatePolicy."},

	{KindUnsupported, "Broken", "The bundle holds a kind that no OLM version installs.", "Pick another bundle."},
	{APINotServed, "Broken for a removed Kubernetes API, else Waiting",
		"The bundle ships or requires an API that neither the cluster nor the plan provides.", "Install what provides it, or pick a newer bundle."},
	{CRDVersionDropped, "Broken; Waiting while the CRD is being deleted",
		"A CRD in the bundle lacks a version that the existing CRD lists in `status.storedVersions`.",
		"Migrate the objects and update `status.storedVersions`, or delete the CRD if it is unused."},
	{InstallModeUnsupported, "Broken",
		"The bundle does not support the group's targets, or lists an install mode twice.", "Change the group's targets, or use another namespace."},
	{KubeVersionUnsupported, "Broken",
		"`minKubeVersion` is above the cluster's version, or is not major.minor.patch.", "Upgrade the cluster, or pick another bundle with `spec.startingCSV`."},

	{NoMatchingNode, "Advisory", "No node matches the operator's selector and required affinity.", "Label a node, or change `spec.config`."},
	{ManualApprovalInherited, "Advisory",
		"Another Subscription here is Manual, which makes every plan in the namespace Manual.", "Approve the InstallPlan, or use another namespace."},
	{Deprecated, "Advisory", "The catalog deprecates the package, the channel or the bundle.", "Follow the catalog's notice."},
	{APIServiceUnavailable, "Advisory",
		"An aggregated API is down, which crashes operators that run full discovery at start.", "Repair or delete the APIService."},
	{CheckIncomplete, "Unverified",
		"Something was not checked: time ran out, a limit was passed, a permission is missing or the gate failed.",
		"Apply again, since slow work goes on in the background. Otherwise act on the cause that the message names."},
}
