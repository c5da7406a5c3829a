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
		Field: "source", Traits: IndependentOfContent | AboutCatalogState,
		When: "No CatalogSource has that name in `sourceNamespace`. With a `sourceNamespace` and no `source`, this is always Broken.",
		Fix:  "Create it, or correct `spec.source`. The message suggests near names and the catalogs that serve the package.",
	},
	{
		Code: "CatalogNotVisible", Class: "Broken",
		Field: "sourceNamespace", Traits: IndependentOfContent | AboutCatalogState,
		When: "`sourceNamespace` is neither the Subscription's namespace nor the global one, or the OperatorGroup hides global catalogs. Leaving both `source` and `sourceNamespace` empty is valid.",
		Fix:  "Set `sourceNamespace` to one of the two, or move the catalog.",
	},
	{
		Code: "CatalogStarting", Class: "Waiting",
		Field: "source", Traits: IndependentOfContent | WordingVaries | AboutCatalogState | Unwatched,
		When: "The catalog is not READY and is new, changed or rolling out; or it may have been READY in the last 30 minutes, so OLM may still resolve from its snapshot.",
		Fix:  "Wait until it is READY. If the message gives a pod's failure, repair that.",
	},
	{
		Code: "CatalogUnhealthy", Class: "Broken",
		Field: "source", Traits: IndependentOfContent | WordingVaries | AboutCatalogState | Unwatched,
		When: "The catalog's spec is invalid; or it has not been READY for 30 minutes; or it has never been READY and is past the grace period. Inside that period only proof counts, such as the gate's own 404 for its image. A catalog is only starting while it answers the gate, while its pod pulls with no error, and once an image that its pod failed to pull has arrived.",
		Fix:  "Repair the CatalogSource. The message gives the pod's own reason.",
	},
	{
		Code: "CatalogUnreachable", Class: "Unverified",
		Traits: WordingVaries | AboutCatalogState | Unwatched,
		When:   "A visible catalog is READY for OLM, but the gate cannot or may not query it.",
		Fix:    "Let the gate's pods reach the catalog's port, or list its address in `spec.network.allow` of the GatePolicy.",
	},
	{
		Code: "OtherCatalogUnhealthy", Class: "Broken or Waiting, as for the Subscription's own catalog; Advisory where an older OLM skips it",
		Traits: InAnotherObject | IndependentOfContent | WordingVaries | AboutCatalogState | Unwatched,
		When:   "Another visible catalog is failing. OLM resolves nothing in a namespace until all of its catalogs answer. Before v0.29 it skips one that has no server at all.",
		Fix:    "Repair that CatalogSource.",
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
		Fix:    "Keep the group that the message names, and delete the others. No operator or custom resource goes with a group.",
	},
	{
		Code: "OperatorGroupInvalid", Class: "Broken",
		Traits: IndependentOfContent,
		When:   "The group has an unpack annotation that is not a duration, an empty name in `targetNamespaces` or an invalid selector.",
		Fix:    "Correct the group.",
	},
	{
		Code: "OperatorGroupNoTargets", Class: "Waiting",
		Traits: IndependentOfContent | Unwatched,
		When:   "The group's selector matches no namespace.",
		Fix:    "Label a namespace, or correct the selector.",
	},
	{
		Code: "OperatorGroupAccountMissing", Class: "Waiting",
		Traits: IndependentOfContent | Unwatched,
		When:   "The group's `serviceAccountName` does not exist.",
		Fix:    "Create the account and give it the rights that the bundle needs.",
	},
	{
		Code: "OperatorGroupAccountForbidden", Class: "Waiting",
		Traits: InAnotherObject | Unwatched,
		When:   "The group's service account may not create what the bundle ships, or grant what it asks for. Advisory if it lacks only what OLM needs to repeat a step.",
		Fix:    "Bind the account to the rules that the message lists.",
	},
	{
		Code: "PackageNotFound", Class: brokenUnlessRolling,
		Field: "name", Traits: Refusal,
		When: "The catalog has no such package.",
		Fix:  "Correct `spec.name` or `spec.source`. The message lists the nearest.",
	},
	{
		Code: "ChannelNotFound", Class: brokenUnlessRolling,
		Field: "channel", Traits: Refusal,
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
		Code: "UnownedCSV", Class: brokenUnlessRolling + "; Advisory under an OperatorPolicy, which adopts it",
		Traits: Refusal,
		When:   "A ClusterServiceVersion that no Subscription owns conflicts with the install. Deleting a Subscription leaves its CSV behind, and OLM never adopts one.",
		Fix:    "If it is this package's, create the Subscription, with the bypass annotation if need be, and run `kubectl subgate repair`. That adopts the CSV with no restart.",
	},
	{
		Code: "APIConflict", Class: "Broken; Advisory when the very same CSV is already copied into this namespace, which OLM counts as installed",
		Traits: InAnotherObject | Refusal | Unwatched,
		When:   "Another operator in this namespace, or in an OperatorGroup that overlaps it, provides the same API; or the group's static API list lacks it.",
		Fix:    "Use the operator that is there, or separate the groups' targets.",
	},
	{
		Code: "NamespaceBlocked", Class: "Broken; Waiting for 30 seconds after a neighbour is created ahead of its catalog",
		Traits: InAnotherObject | Refusal | Unwatched,
		When:   "The namespace is stuck without this Subscription: another one cannot resolve, its bundle image cannot be pulled, or its upgrade has stalled.",
		Fix:    "Repair the Subscription that the message names.",
	},
	{
		Code: "ResolutionFailed", Class: brokenUnlessRolling,
		Traits: Refusal,
		When:   "OLM refuses for another reason: a channel with no head, several heads or a cycle; a bundle with the `olm.deprecated` property; conflicting version ranges; an `olm.generated-by` annotation that names no InstallPlan.",
		Fix:    "Pick another channel or version, or have the catalog corrected.",
	},
	{
		Code: "UnpackPodRefused", Class: "Waiting if the quota of pods is used up, else Advisory",
		Traits: InAnotherObject | Unwatched | WordingVaries,
		When:   "The catalog's namespace will not admit the Job or the pod with which OLM unpacks the bundle image.",
		Fix:    "Make room in that namespace's quota, or give it a LimitRange with default limits.",
	},
	{
		Code: "ImageNotFound", Class: brokenUnlessOperand + "; Unverified while a node may have another source",
		Traits: AboutImage | Unwatched,
		When:   "Every endpoint for the image answered a GET with 404, and nothing on the cluster [contradicts that](images.md#when-a-404-is-proof).",
		Fix:    "Mirror the image or pick another bundle. If nodes use a mirror that the gate does not know, declare it in the GatePolicy.",
	},
	{
		Code: "ImagePlatformMissing", Class: "Broken; Advisory for an operand image, one with no index, or when only some nodes lack it",
		Traits: AboutImage | Unwatched,
		When:   "The image has no manifest for the nodes that the pod may run on.",
		Fix:    "Mirror the missing platform, or steer the pod to other nodes with `spec.config`.",
	},
	{
		Code: "ImageBlocked", Class: brokenUnlessOperand,
		Traits: AboutImage | Unwatched,
		When:   "The cluster's registry policy refuses the image.",
		Fix:    "Allow the registry, or pick another bundle.",
	},
	{
		Code: "ImageInvalid", Class: brokenUnlessOperand,
		Traits: AboutImage | Unwatched,
		When:   "The text is not an image reference.",
		Fix:    "Pick another bundle, or correct the override in `spec.config.env`.",
	},
	{
		Code: "ImageUnauthorized", Class: "Unverified; Waiting once a node was refused too, or where policy says that nodes hold no credentials",
		Traits: AboutImage | Unwatched,
		When:   "The registry refused every credential that the gate can see. Many registries also answer so for a repository that does not exist.",
		Fix:    "Link a pull secret to the operator's service account. A catalog's secrets open only its bundle images.",
	},
	{
		Code: "RegistryUnreachable", Class: "Unverified; Waiting once a node has failed too",
		Traits: WordingVaries | AboutImage | Unwatched,
		When:   "The registry gave no answer about the image: a timeout, a DNS or TLS failure, a 429 or 5xx, or an address that the gate may not contact.",
		Fix:    "Check that nodes can reach it. Declare their mirrors and CAs in the GatePolicy.",
	},
	{
		Code: "BundleTooLarge", Class: "Broken; Advisory within 2% of the limit",
		When: "The manifests of the bundle image, each compressed and base64-encoded, take more than 1 MiB.",
		Fix:  "Pick another bundle.",
	},
	{
		Code: "BundleUnpackFailed", Class: "Broken; Waiting where OLM may try again by itself",
		When: "The bundle image can be pulled, but an earlier Job to unpack it failed. Before v0.43, OLM keeps that Job and its outcome for good.",
		Fix:  "Run `kubectl subgate repair`, which deletes that Job and its ConfigMap. They hold only OLM's copy of the bundle, which it makes again.",
	},
	{
		Code: "BundleInvalid", Class: "Broken",
		When: "OLM or the API server refuses the bundle on any cluster: for its install strategy, a name, an RBAC rule, a webhook, an owned API, or the outline of a CRD.",
		Fix:  "Pick another bundle. The message names the field, for its authors.",
	},
	{
		Code: "KindUnsupported", Class: "Broken; Unverified if that depends on an OLM version that is not known",
		Traits: Unwatched,
		When:   "The bundle holds a kind that this OLM does not install. NetworkPolicy and ConsolePlugin need OLM v0.32 or OpenShift 4.20.",
		Fix:    "Pick another bundle.",
	},
	{
		Code: "APINotServed", Class: "Broken for a removed Kubernetes API, else Waiting",
		Traits: InAnotherObjectWhileWaiting | Unwatched,
		When:   "The bundle ships or requires an API that neither the cluster nor the plan provides.",
		Fix:    "Install what provides it, or pick a newer bundle.",
	},
	{
		Code: "CRDVersionDropped", Class: "Broken; Waiting while the CRD is being deleted",
		When: "A CRD in the bundle lacks a version that the existing CRD lists in `status.storedVersions`.",
		Fix:  "First rewrite every resource in a version that stays, and only then take the old one out of `status.storedVersions`. The message offers to delete the CRD only if the gate found no resources of it.",
	},
	{
		Code: "CustomResourceInvalid", Class: "Broken; Advisory if the new CRD has a conversion webhook; Unverified if the gate could not read them",
		Traits: Unwatched,
		When:   "Existing custom resources fail the schema of a CRD in the bundle. If they could not be listed, the gate reports a schema that became stricter, and otherwise CheckIncomplete.",
		Fix:    "Correct those resources before the upgrade, or wait for a release that accepts them.",
	},
	{
		Code: "CustomResourceUnlistable", Class: "Broken if the conversion webhook's Service is gone, else Waiting; Unverified if the gate may not list them",
		Traits: Unwatched | WordingVaries,
		When:   "The API server cannot list the resources of a CRD that the bundle replaces, so OLM cannot validate them.",
		Fix:    "Restore the conversion webhook's Service and its pods. Leave `spec.conversion` as it is: without it, the API server drops fields of unconverted resources.",
	},
	{
		Code: "InstallModeUnsupported", Class: "Broken",
		When: "The bundle does not support the group's targets, or lists an install mode twice.",
		Fix:  "Change the group's targets, or use another namespace.",
	},
	{
		Code: "KubeVersionUnsupported", Class: "Broken",
		Traits: Unwatched,
		When:   "`minKubeVersion` is above the cluster's version, or is not major.minor.patch.",
		Fix:    "Upgrade the cluster, or pick another bundle with `spec.startingCSV`.",
	},
	{
		Code: "OperatorNotUpgradeable", Class: "Waiting",
		When: "The installed operator's OperatorCondition says that it must not be upgraded now.",
		Fix:  "Do what the operator asks, or override the condition in `spec.overrides`.",
	},
	{
		Code: "DeploymentSelectorChanged", Class: "Broken",
		When: "The upgrade changes the selector of a Deployment and keeps its name. Kubernetes refuses that change.",
		Fix:  "Wait for a release that keeps the selector or renames the Deployment.",
	},
	{
		Code: "LeftoverConflict", Class: "Broken for a CRD or a CSV, else Waiting",
		Traits: InAnotherObjectWhileWaiting | Unwatched,
		When:   "An existing object is in the way: a CRD of another scope or kind, a CSV that owns the same CRD, a Deployment with another selector, a binding to another role, or a foreign APIService.",
		Fix:    "Follow the message, which says what goes if you delete the object. It offers that for a CRD only if the gate found no resources of it.",
	},
	{
		Code: "DeploymentInvalid", Class: "Broken",
		When: "The API server refuses a Deployment of the bundle, with `spec.config` applied.",
		Fix:  "Correct `spec.config` if the message blames it. Otherwise pick another bundle.",
	},
	{
		Code: "PodReferenceMissing", Class: "Waiting; Advisory if another pod or an init container may create it",
		Traits: InAnotherObject | Unwatched,
		When:   "A pod needs a ServiceAccount, Secret, ConfigMap or key of one, PersistentVolumeClaim, PriorityClass or RuntimeClass that neither exists nor comes with the plan.",
		Fix:    "Create it.",
	},
	{
		Code: "LimitRangeViolated", Class: "Advisory",
		Field: "config",
		When:  "A pod's requests or limits are outside a LimitRange of the namespace.",
		Fix:   "Use the `spec.config.resources` that the message gives, or change the LimitRange.",
	},
	{
		Code: "PodSecurityViolated", Class: "Advisory",
		When: "A pod violates the Pod Security level that the namespace's label enforces. On OpenShift only what `baseline` forbids counts, since an SCC fills in the rest.",
		Fix:  "Label the namespace with the level that the message names.",
	},
	{
		Code: "QuotaExceeded", Class: "Waiting if the quota of pods is used up, else Advisory",
		Traits: InAnotherObject | Unwatched | WordingVaries,
		When:   "A ResourceQuota has no room for the plan's pods or objects, or requires a request or limit that a container lacks.",
		Fix:    "Raise the quota, or use the `spec.config.resources` that the message gives.",
	},
	{
		Code: "InstallFailed", Class: "Broken; Waiting where OLM keeps trying",
		Traits: IndependentOfContent | Outage,
		When:   "The Subscription's InstallPlan has failed; or its CSV has failed or stays Pending, and nothing else says why.",
		Fix:    "Remove the cause that the message quotes, and run [`kubectl subgate repair`](troubleshooting.md#repair).",
	},
	{
		Code: "OperatorDown", Class: "Broken for a container that has ended three times; otherwise Waiting, and Broken after five minutes",
		Traits: IndependentOfContent | Outage | Unwatched,
		When:   "A container of the operator crashes, or for 30 seconds its pod has not been created, scheduled, pulled or ready.",
		Fix:    "`kubectl subgate explain` gives the cause, and `repair` rolls a failed upgrade back. See [Troubleshooting](troubleshooting.md).",
	},
	{
		Code: "CSVDeleted", Class: "Broken",
		Traits: IndependentOfContent | Outage,
		When:   "The Subscription's CSV has been deleted. OLM does not install it again.",
		Fix:    "Run `kubectl subgate repair`.",
	},
	{
		Code: "UpgradeHeld", Class: "Waiting; Advisory if this Subscription has nothing to install",
		Traits: InAnotherObject | IndependentOfContent,
		When:   "The gate holds a neighbour's broken upgrade, and a namespace has only one InstallPlan.",
		Fix:    "Repair or bypass the upgrade that the message names.",
	},
	{
		Code: "NoUpgradePath", Class: "Advisory",
		Field: "channel",
		When:  "The installed version is not the channel's head, and OLM will not move on from it.",
		Fix:   "Use a channel that the message names, or a catalog that still has the versions in between. After a roll-back, the message says how to let the release in again.",
	},
	{
		Code: "LaterUpgradeBroken", Class: "Advisory",
		Traits: Unwatched,
		When:   "The next step is sound, but a later one on the way to the channel's head is broken.",
		Fix:    "Have that release repaired first, or stop before it with Manual approval.",
	},
	{
		Code: "ClusterUpgradeBlocked", Class: "Broken; only in `kubectl subgate upgrades`",
		When: "The installed version does not support the Kubernetes or OpenShift version that you asked about, or the next catalog has no upgrade from it.",
		Fix:  "Upgrade the operator first, to the version that the message names.",
	},
	{
		Code: "VersionNotApproved", Class: "Broken; only in `kubectl subgate check`",
		When: "An OperatorPolicy lists `versions`, and the first bundle that OLM picks is not among them.",
		Fix:  "Add that version, or set `startingCSV` to one that is listed.",
	},
	{
		Code: "NotMirrored", Class: "Broken for a package or channel, else Waiting; only in `kubectl subgate check`",
		When: "An oc-mirror ImageSetConfiguration among the manifests leaves out a bundle or an image that the install needs.",
		Fix:  "Add it, or have `kubectl subgate images -o imageset` write the configuration.",
	},
	{
		Code: "NoMatchingNode", Class: "Advisory",
		Field: "config", Traits: Unwatched,
		When: "No node matches the operator's selector and required affinity.",
		Fix:  "Label a node, or change `spec.config`.",
	},
	{
		Code: "PodUnschedulable", Class: "Advisory",
		Field: "config", Traits: Unwatched,
		When: "Even when empty, the matching nodes have no place for the pods: for a taint, their allocatable resources, anti-affinity, a host port, a topology key or a scheduling gate.",
		Fix:  "Use the `spec.config` that the message gives, or add a node.",
	},
	{
		Code: "ConfigNotApplied", Class: "Advisory",
		Field: "config", Traits: Unwatched,
		When: "The install is stuck on a Deployment that lacks the current `spec.config`, which would remove the cause. OLM updates it only after minutes, or [never](pods.md#when-olm-does-not-apply-specconfig).",
		Fix:  "Run `kubectl subgate repair`.",
	},
	{
		Code: "ManualApprovalInherited", Class: "Advisory",
		When: "Another Subscription here is Manual, which makes every plan in the namespace Manual.",
		Fix:  "Approve the InstallPlan, or use another namespace.",
	},
	{
		Code: "ApprovalMistyped", Class: "Advisory",
		Field: "installPlanApproval",
		When:  "`installPlanApproval` is neither `Manual` nor `Automatic`. OLM takes any other value, even `manual`, for Automatic.",
		Fix:   "Correct it.",
	},
	{
		Code: "Deprecated", Class: "Advisory",
		When: "The catalog deprecates the package, the channel or the bundle.",
		Fix:  "Follow the catalog's notice.",
	},
	{
		Code: "APIServiceUnavailable", Class: "Advisory",
		When: "An aggregated API is down, which crashes operators that run full discovery at start.",
		Fix:  "Repair the server behind the APIService.",
	},
	{
		Code: "CheckIncomplete", Class: "Unverified",
		Traits: WordingVaries | Unwatched,
		When:   "Something was not checked: time ran out, a limit was passed, a permission is missing or the gate failed.",
		Fix:    "Apply again, since slow work goes on in the background. Otherwise act on the cause that the message names.",
	},
}
