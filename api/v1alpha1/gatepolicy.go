package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// GatePolicy configures the gate for the whole cluster. It is optional.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Mode,type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name=Minimum,type=string,JSONPath=`.spec.minimumMode`
// +kubebuilder:printcolumn:name="Also Enforced",type=string,JSONPath=`.spec.alsoEnforce`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Message,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'cluster'",message="the GatePolicy must be named cluster"
type GatePolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec GatePolicySpec `json:"spec,omitzero"`
	// +optional
	Status GatePolicyStatus `json:"status,omitzero"`
}

// GatePolicyStatus is what the gate has made of the spec.
type GatePolicyStatus struct {
	// ObservedGeneration is the generation that the gate read last.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions holds Ready, which is True while every entry of the spec is in force.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// GatePolicyList is a list of GatePolicy objects.
//
// +kubebuilder:object:root=true
type GatePolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []GatePolicy `json:"items"`
}

// Mode says how far the gate acts on its findings.
//
// +kubebuilder:validation:Enum=off;audit;warn;enforce;strict
type Mode string

// The modes, from the mildest.
const (
	ModeOff     Mode = "off"
	ModeAudit   Mode = "audit"
	ModeWarn    Mode = "warn"
	ModeEnforce Mode = "enforce"
	ModeStrict  Mode = "strict"
)

// Action overrides what the mode does with one finding code.
//
// +kubebuilder:validation:Enum=Ignore;Warn;Deny
type Action string

const (
	// ActionIgnore drops the finding everywhere.
	ActionIgnore Action = "Ignore"
	// ActionWarn never denies over the finding.
	ActionWarn Action = "Warn"
	// ActionDeny denies over the finding in enforce and strict, unless it is Unverified.
	ActionDeny Action = "Deny"
)

// EnforcedKind is a kind of object that is denied only while spec.alsoEnforce lists it.
//
// +kubebuilder:validation:Enum=InstallPlans;CatalogSources;OperatorGroups
type EnforcedKind string

const (
	// InstallPlans holds an automatic upgrade that is proven broken, and denies the approval of a broken plan.
	InstallPlans EnforcedKind = "InstallPlans"
	// CatalogSources denies a change after which a catalog cannot serve.
	CatalogSources EnforcedKind = "CatalogSources"
	// OperatorGroups denies a change that breaks an operator of the namespace.
	OperatorGroups EnforcedKind = "OperatorGroups"
)

// GatePolicySpec is the cluster's policy. Its zero value holds the defaults.
type GatePolicySpec struct {
	// Mode applies to namespaces without the subgate.io/mode label. The default is warn.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// MinimumMode is a floor under the mode of every namespace, whatever Mode and its label say.
	// +optional
	MinimumMode Mode `json:"minimumMode,omitempty"`

	// AlsoEnforce lists the kinds, beside Subscription, that enforce and strict may deny. The findings of the others only warn.
	// Unset, it is [InstallPlans]. An empty list turns holds off.
	// +optional
	// +listType=set
	AlsoEnforce []EnforcedKind `json:"alsoEnforce,omitzero"`

	// Actions overrides the mode's action, by finding code.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	// +kubebuilder:validation:XValidation:rule="self.all(code, code in ['OLMUnavailable','CatalogNotFound','CatalogNotVisible','CatalogStarting','CatalogUnhealthy','CatalogUnreachable','OtherCatalogUnhealthy','NamespaceMissing','InstallerAccountMissing','InstallerAccountForbidden','OperatorGroupMissing','OperatorGroupAmbiguous','OperatorGroupInvalid','OperatorGroupNoTargets','OperatorGroupAccountMissing','OperatorGroupAccountForbidden','PackageNotFound','ChannelNotFound','StartingCSVNotFound','VersionNotFound','CatalogAmbiguous','DependencyUnsatisfied','DuplicateSubscription','UnownedCSV','APIConflict','NamespaceBlocked','ResolutionFailed','UnpackPodRefused','ImageNotFound','ImagePlatformMissing','ImageBlocked','ImageInvalid','ImageUnsigned','ImageUnauthorized','RegistryUnreachable','BundleTooLarge','BundleUnpackFailed','BundleInvalid','BundleUnsupported','KindUnsupported','APINotServed','ObjectOwned','CRDUpgradeUnsafe','CRDVersionDropped','CustomResourceInvalid','CustomResourceUnlistable','InstallModeUnsupported','KubeVersionUnsupported','OperatorNotUpgradeable','DeploymentSelectorChanged','LeftoverConflict','DeploymentInvalid','PodReferenceMissing','LimitRangeViolated','PlacementRefused','PodSecurityViolated','SCCRefused','QuotaExceeded','InstallFailed','OperatorDown','CSVDeleted','UpgradeHeld','NoUpgradePath','LaterUpgradeBroken','ClusterUpgradeBlocked','VersionNotApproved','NotMirrored','NoMatchingNode','PodUnschedulable','ClaimUnbound','RunsAsRoot','ConfigNotApplied','ManualApprovalInherited','ApprovalMistyped','Deprecated','APIServiceUnavailable','CheckIncomplete'])",message="every key must be a finding code"
	Actions map[string]Action `json:"actions,omitempty"`

	// ForbidBypass makes the gate disregard the subgate.io/bypass annotation.
	// +optional
	ForbidBypass bool `json:"forbidBypass,omitempty"`

	// +optional
	Exemptions Exemptions `json:"exemptions,omitzero"`
	// +optional
	Users Users `json:"users,omitzero"`
	// +optional
	Budgets Budgets `json:"budgets,omitzero"`
	// +optional
	OLM OLM `json:"olm,omitzero"`

	// +optional
	Images Images `json:"images,omitzero"`
	// +optional
	Network Network `json:"network,omitzero"`
}

// OLM overrides what the gate finds out about the cluster's OLM.
type OLM struct {
	// Version is an upstream release such as v0.28.0, or an OpenShift release such as 4.16.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^v?[04]\.[1-9][0-9]{0,2}(\.[0-9]{1,4})?$`
	Version string `json:"version,omitempty"`

	// V1Version is the release of OLM v1, such as v1.5.1. On OpenShift it follows from Version.
	// +optional
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^v?1\.[0-9]{1,3}(\.[0-9]{1,4})?$`
	V1Version string `json:"v1Version,omitempty"`

	// Hosted says whether OLM runs outside the cluster, in a hosted control plane.
	// +optional
	Hosted *bool `json:"hosted,omitempty"`
}

// Exemptions lists what the gate does not judge. In an entry, * matches any run of characters.
type Exemptions struct {
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`
	// +optional
	Users []string `json:"users,omitempty"`
	// +optional
	Packages []string `json:"packages,omitempty"`
}

// Users names the clients that get special treatment. A list that is set replaces its default.
type Users struct {
	// GitOps users are never denied on a dry run, nor over a fault in another object. The default is Flux's controllers.
	// +optional
	GitOps []string `json:"gitOps,omitzero"`
	// Restore users are never denied. The default is Velero and OADP.
	// +optional
	Restore []string `json:"restore,omitzero"`
	// OLM users create the Subscriptions for dependencies and are never denied. The default is OLM's own service account.
	// +optional
	OLM []string `json:"olm,omitzero"`

	// OperatorPolicy users take over a CSV that has no Subscription, and are never denied over one.
	// The default is Open Cluster Management's config-policy-controller.
	// +optional
	OperatorPolicy []string `json:"operatorPolicy,omitzero"`
	// Platform users keep the cluster's own catalogs and groups, and are never denied. The default is OpenShift's controllers.
	// +optional
	Platform []string `json:"platform,omitzero"`
}

// Budgets bounds how long the gate works and waits.
type Budgets struct {
	// Check bounds one judgement. The default is 8s, and a longer one counts as that, so that it fits the webhook's timeout.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms')",message="must be a duration of at least 100ms"
	Check *metav1.Duration `json:"check,omitempty"`

	// CatalogWait is how long the validating webhook waits for a starting catalog. The default is 5s, and a longer one counts as that.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration that is not negative"
	CatalogWait *metav1.Duration `json:"catalogWait,omitempty"`

	// CatalogGracePeriod is how long a new or changed catalog may take to turn READY. The default is 3m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration that is not negative"
	CatalogGracePeriod *metav1.Duration `json:"catalogGracePeriod,omitempty"`
}
