package checks

//go:generate go run ../../hack/findingsdoc ../../docs/findings.md

// Code names a kind of finding. Codes are stable across releases.
type Code string

// The finding codes. Describe documents each.
const (
	CatalogNotFound       Code = "CatalogNotFound"
	CatalogNotVisible     Code = "CatalogNotVisible"
	CatalogStarting       Code = "CatalogStarting"
	CatalogUnhealthy      Code = "CatalogUnhealthy"
	CatalogUnreachable    Code = "CatalogUnreachable"
	OtherCatalogUnhealthy Code = "OtherCatalogUnhealthy"

	PackageNotFound       Code = "PackageNotFound"
	ChannelNotFound       Code = "ChannelNotFound"
	StartingCSVNotFound   Code = "StartingCSVNotFound"
	DependencyUnsatisfied Code = "DependencyUnsatisfied"
	DuplicateSubscription Code = "DuplicateSubscription"
	UnownedCSV            Code = "UnownedCSV"
	APIConflict           Code = "APIConflict"
	NamespaceBlocked      Code = "NamespaceBlocked"
	ResolutionFailed      Code = "ResolutionFailed"

	OperatorGroupMissing        Code = "OperatorGroupMissing"
	OperatorGroupAccountMissing Code = "OperatorGroupAccountMissing"
	OperatorGroupAmbiguous      Code = "OperatorGroupAmbiguous"
	OperatorGroupInvalid        Code = "OperatorGroupInvalid"
	OperatorGroupNoTargets      Code = "OperatorGroupNoTargets"
	InstallModeUnsupported      Code = "InstallModeUnsupported"

	KubeVersionUnsupported Code = "KubeVersionUnsupported"
	KindUnsupported        Code = "KindUnsupported"
	APINotServed           Code = "APINotServed"
	CRDVersionDropped      Code = "CRDVersionDropped"

	ImageNotFound        Code = "ImageNotFound"
	ImagePlatformMissing Code = "ImagePlatformMissing"
	ImageBlocked         Code = "ImageBlocked"
	ImageInvalid         Code = "ImageInvalid"
	ImageUnauthorized    Code = "ImageUnauthorized"
	RegistryUnreachable  Code = "RegistryUnreachable"

	CheckIncomplete         Code = "CheckIncomplete"
	Deprecated              Code = "Deprecated"
	ManualApprovalInherited Code = "ManualApprovalInherited"
	NoMatchingNode          Code = "NoMatchingNode"
	APIServiceUnavailable   Code = "APIServiceUnavailable"
)
