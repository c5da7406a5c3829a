package codes

const (
	waitingUnlessComplete = "Waiting; Broken in `kubectl subgate check`"
	brokenUnlessRolling   = "Broken; Waiting while a catalog that could change it rolls out"
	brokenUnlessOperand   = "Broken; Advisory for an operand image"
)

// Table has every code, in the order in which OLM would meet the faults. After a change, run make generate.
var Table = []Row{
	{
		Code: "CatalogNotFound", Class: waitingUnlessComplete,
		Field: "source", Traits: IndependentOfContent | StillValidAfterInstall | AboutCatalogState,
		When: "No CatalogSource has that name in `sourceNamespace`. With a `sourceNamespace` and no `source`, this is always Broken.",
		Fix:  "Create it, or correct `spec.source`. The message suggests near names and the catalogs that serve the package.",
	},
	{
		Code: "CatalogNotVisible", Class: "Broken",
		Field: "sourceNamespace", Traits: IndependentOfContent | StillValidAfterInstall | AboutCatalogState,
		When: "`sourceNamespace` is neither the Subscription's namespace nor the global one, or the OperatorGroup hides global catalogs. Leaving both `source` and `sourceNamespace` empty is valid.",
		Fix:  "Set `sourceNamespace` to one of the two, or move the catalog.",
	},
	{
		Code: "CatalogStarting", Class: "Waiting",
		Field: "source", Traits: IndependentOfContent | WordingVaries | AboutCatalogState,
		When: "The catalog is not READY and is new, changed or rolling out; or it may have been READY in the last 30 minutes, so OLM may still resolve from its snapshot.",
		Fix:  "Wait until it is READY. If the message gives a pod's failure, repair that.",
	},
	{
		Code: "CatalogUnhealthy", Class: "Broken",
		Field: "source", Traits: IndependentOfContent | WordingVaries | AboutCatalogState,
		When: "The catalog's spec is invalid; or it has not been READY for 30 minutes; or it has never been READY and is past the grace period. Inside that period only proof counts, such as the gate's own 404 for its image. A catalog is only starting while it answers the gate, while its pod pulls with no error, and once an image that its pod failed to pull has arrived.",
		Fix:  "Repair the CatalogSource. The message gives the pod's own reason.",
	},
	{
		Code: "CatalogUnreachable", Class: "Unverified",
		Traits: WordingVaries | AboutCatalogState,
		When:   "A visible catalog is READY for OLM, but the gate cannot or may not query it.",
		Fix:    "Let the gate's pods reach the catalog's port, or list its address in `spec.network.allow` of the GatePolicy.",
	},
	{
		Code: "OtherCatalogUnhealthy", Class: "Broken or Waiting, as for the Subscription's own catalog",
		Traits: InAnotherObject | IndependentOfContent | WordingVaries | AboutCatalogState,
		When:   "Another visible catalog is failing. OLM resolves nothing in a namespace until all of its catalogs answer.",
		Fix:    "Repair or delete that CatalogSource.",
	},
	{
		Code: "OperatorGroupMissing", Class: waitingUnlessComplete,
		Traits: IndependentOfContent,
		When:   "The namespace has no OperatorGroup.",
		Fix:    "Create one.",
	},
	{
		Code: "OperatorGroupAmbiguous", Class: "Broken",
		Traits: InAnotherObject | IndependentOfContent,
		When:   "The namespace has more than one OperatorGroup.",
		Fix:    "Delete all but one.",
	},
	{
		Code: "OperatorGroupInvalid", Class: "Broken",
		Traits: IndependentOfContent,
		When:   "The group has an unpack annotation that is not a duration, an empty name in `targetNamespaces` or an invalid selector.",
		Fix:    "Correct the group.",
	},
	{
		Code: "OperatorGroupNoTargets", Class: "Waiting",
		Traits: IndependentOfContent,
		When:   "The group's selector matches no namespace.",
		Fix:    "Label a namespace, or correct the selector.",
	},
	{
		Code: "OperatorGroupAccountMissing", Class: "Waiting",
		Traits: IndependentOfContent,
		When:   "The group's `serviceAccountName` does not exist.",
		Fix:    "Create the account and give it the rights that the bundle needs.",
	},
	{
		Code: "PackageNotFound", Class: brokenUnlessRolling,
		Field: "name", Traits: StillValidAfterInstall | Refusal,
		When: "The catalog has no such package.",
		Fix:  "Correct `spec.name` or `spec.source`. The message lists the nearest.",
	},
	{
		Code: "ChannelNotFound", Class: brokenUnlessRolling,
		Field: "channel", Traits: StillValidAfterInstall | Refusal,
		When: "The package has no such channel.",
		Fix:  "Correct `spec.channel`, or leave it out for the default.",
	},
	{
		Code: "StartingCSVNotFound", Class: brokenUnlessRolling,
		Field: "startingCSV", Traits: Refusal,
		When: "The channel has no such bundle.",
		Fix:  "Correct `spec.startingCSV`, or use the channel that the message names.",
	},
	{
		Code: "DependencyUnsatisfied", Class: brokenUnlessRolling,
		Traits: Refusal,
		When:   "Every candidate bundle has a package, API, label or CEL requirement that nothing visible meets. A CRD that merely exists does not meet one.",
		Fix:    "Add a catalog that provides it.",
	},
	{
		Code: "DuplicateSubscription", Class: brokenUnlessRolling,
		Traits: InAnotherObject | Refusal,
		When:   "Another Subscription here takes the same package, and the two cannot share a bundle.",
		Fix:    "Edit the existing Subscription instead.",
	},
	{
		Code: "UnownedCSV", Class: brokenUnlessRolling,
		Traits: Refusal,
		When:   "A ClusterServiceVersion that no Subscription owns conflicts with the install. Deleting a Subscription leaves its CSV behind.",
		Fix:    "Delete the CSV.",
	},
	{
		Code: "APIConflict", Class: "Broken; Advisory when the very same CSV is already copied into this namespace, which OLM counts as installed",
		Traits: InAnotherObject | Refusal,
		When:   "Another operator in this namespace, or in an OperatorGroup that overlaps it, provides the same API; or the group's static API list lacks it.",
		Fix:    "Use the operator that is there, remove it, or separate the groups' targets.",
	},
	{
		Code: "NamespaceBlocked", Class: "Broken; Waiting for 30 seconds after a neighbour is created ahead of its catalog",
		Traits: InAnotherObject | Refusal,
		When:   "The namespace is stuck without this Subscription: another one cannot resolve, or its bundle image cannot be pulled.",
		Fix:    "Repair or delete the Subscription that the message names.",
	},
	{
		Code: "ResolutionFailed", Class: brokenUnlessRolling,
		Traits: Refusal,
		When:   "OLM refuses for another reason: a channel with no head, several heads or a cycle; a bundle with the `olm.deprecated` property; conflicting version ranges; an `olm.generated-by` annotation that names no InstallPlan.",
		Fix:    "Pick another channel or version, or have the catalog corrected.",
	},
	{
		Code: "ImageNotFound", Class: brokenUnlessOperand,
		Traits: AboutImage,
		When:   "Every endpoint for the image answered a GET with 404.",
		Fix:    "Mirror the image or pick another bundle. If nodes use a mirror that the gate does not know, declare it in the GatePolicy.",
	},
	{
		Code: "ImagePlatformMissing", Class: "Broken; Advisory for an operand image, or when only some nodes lack it",
		Traits: AboutImage,
		When:   "The image has no manifest for the nodes that the pod may run on.",
		Fix:    "Mirror the missing platform, or steer the pod to other nodes with `spec.config`.",
	},
	{
		Code: "ImageBlocked", Class: brokenUnlessOperand,
		Traits: AboutImage,
		When:   "The cluster's registry policy refuses the image.",
		Fix:    "Allow the registry, or pick another bundle.",
	},
	{
		Code: "ImageInvalid", Class: brokenUnlessOperand,
		Traits: AboutImage,
		When:   "The text is not an image reference.",
		Fix:    "Pick another bundle, or correct the override in `spec.config.env`.",
	},
	{
		Code: "ImageUnauthorized", Class: "Unverified; Waiting where policy says that nodes hold no credentials",
		Traits: AboutImage,
		When:   "The registry refused every credential that the gate can see. Many registries also answer so for a repository that does not exist.",
		Fix:    "Link a pull secret to the operator's service account. A catalog's secrets open only its bundle images.",
	},
	{
		Code: "RegistryUnreachable", Class: "Unverified",
		Traits: WordingVaries | AboutImage,
		When:   "The registry gave no answer about the image: a timeout, a DNS or TLS failure, a 429 or 5xx, or an address that the gate may not contact.",
		Fix:    "Check that nodes can reach it. Declare their mirrors and CAs in the GatePolicy.",
	},
	{
		Code: "BundleUnpackFailed", Class: "Broken; Waiting where OLM may try again by itself",
		When: "The bundle image can be pulled, but an earlier Job to unpack it failed. Before v0.43, OLM keeps that Job and its outcome for good.",
		Fix:  "Delete the Job and the ConfigMap that the message names.",
	},
	{
		Code: "KindUnsupported", Class: "Broken; Unverified if that depends on an OLM version that is not known",
		When: "The bundle holds a kind that this OLM does not install. NetworkPolicy and ConsolePlugin need OLM v0.32 or OpenShift 4.20.",
		Fix:  "Pick another bundle.",
	},
	{
		Code: "APINotServed", Class: "Broken for a removed Kubernetes API, else Waiting",
		Traits: InAnotherObjectWhileWaiting,
		When:   "The bundle ships or requires an API that neither the cluster nor the plan provides.",
		Fix:    "Install what provides it, or pick a newer bundle.",
	},
	{
		Code: "CRDVersionDropped", Class: "Broken; Waiting while the CRD is being deleted",
		When: "A CRD in the bundle lacks a version that the existing CRD lists in `status.storedVersions`.",
		Fix:  "Migrate the objects and update `status.storedVersions`, or delete the CRD if it is unused.",
	},
	{
		Code: "InstallModeUnsupported", Class: "Broken",
		When: "The bundle does not support the group's targets, or lists an install mode twice.",
		Fix:  "Change the group's targets, or use another namespace.",
	},
	{
		Code: "KubeVersionUnsupported", Class: "Broken",
		When: "`minKubeVersion` is above the cluster's version, or is not major.minor.patch.",
		Fix:  "Upgrade the cluster, or pick another bundle with `spec.startingCSV`.",
	},
	{
		Code: "NoMatchingNode", Class: "Advisory",
		Field: "config",
		When:  "No node matches the operator's selector and required affinity.",
		Fix:   "Label a node, or change `spec.config`.",
	},
	{
		Code: "ManualApprovalInherited", Class: "Advisory",
		When: "Another Subscription here is Manual, which makes every plan in the namespace Manual.",
		Fix:  "Approve the InstallPlan, or use another namespace.",
	},
	{
		Code: "Deprecated", Class: "Advisory",
		When: "The catalog deprecates the package, the channel or the bundle.",
		Fix:  "Follow the catalog's notice.",
	},
	{
		Code: "APIServiceUnavailable", Class: "Advisory",
		When: "An aggregated API is down, which crashes operators that run full discovery at start.",
		Fix:  "Repair or delete the APIService.",
	},
	{
		Code: "CheckIncomplete", Class: "Unverified",
		Traits: WordingVaries,
		When:   "Something was not checked: time ran out, a limit was passed, a permission is missing or the gate failed.",
		Fix:    "Apply again, since slow work goes on in the background. Otherwise act on the cause that the message names.",
	},
}
