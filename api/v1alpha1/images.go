package v1alpha1

// Images tells the gate what it cannot discover about how nodes pull.
type Images struct {
	// RequireOperands makes a fault in an operand image count like one in an operator image.
	// +optional
	RequireOperands bool `json:"requireOperands,omitempty"`

	// NotFoundIsUnverified makes every 404 Unverified, for nodes with mirrors that are not listed here.
	// +optional
	NotFoundIsUnverified bool `json:"notFoundIsUnverified,omitempty"`

	// NotFoundIsUnverifiedFrom does that for some registries only, such as a pull-through cache: host[:port][/path] or *.domain.
	// +optional
	NotFoundIsUnverifiedFrom []string `json:"notFoundIsUnverifiedFrom,omitempty"`

	// NodesHoldNoCredentials says that a pull has only the secrets that the gate knows of, so that a refusal is Waiting.
	// +optional
	NodesHoldNoCredentials bool `json:"nodesHoldNoCredentials,omitempty"`

	// Mirrors are the mirrors configured on the nodes. OpenShift's mirror sets need no entry.
	// +optional
	Mirrors []Mirror `json:"mirrors,omitempty"`

	// CertificateAuthorities are trusted for registries, beside the system's.
	// +optional
	CertificateAuthorities []CertificateAuthority `json:"certificateAuthorities,omitempty"`

	// InsecureRegistries are reached without certificate checks, or over HTTP: host[:port][/path] or *.domain.
	// +optional
	InsecureRegistries []string `json:"insecureRegistries,omitempty"`

	// PullSecrets stand for the credentials that every node holds.
	// +optional
	PullSecrets []SecretReference `json:"pullSecrets,omitempty"`
}

// Mirror redirects the images under one source.
type Mirror struct {
	// Source is host[:port][/path] or *.domain. The longest match wins.
	// +kubebuilder:validation:Pattern=`^(\*\.)?[A-Za-z0-9\[][^\s@*]*$`
	Source string `json:"source"`

	// Mirrors replace the matched part, and are tried in order before the source.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:Pattern=`^[A-Za-z0-9\[][^\s@*]*$`
	Mirrors []string `json:"mirrors"`

	// DigestOnly limits the mirrors to references that have a digest.
	// +optional
	DigestOnly bool `json:"digestOnly,omitempty"`

	// NeverContactSource says that nodes do not fall back to the source.
	// +optional
	NeverContactSource bool `json:"neverContactSource,omitempty"`
}

// CertificateAuthority is a CA that registries' certificates may chain to.
type CertificateAuthority struct {
	// Host limits the CA to one host[:port]. Empty means every registry.
	// +optional
	Host string `json:"host,omitempty"`

	// PEM holds one or more certificates.
	// +kubebuilder:validation:Pattern=`-----BEGIN CERTIFICATE-----`
	PEM string `json:"pem"`
}

// SecretReference names a pull secret.
type SecretReference struct {
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace"`
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// Network limits where the gate connects on behalf of a catalog.
type Network struct {
	// Allow lists CIDR ranges, addresses and host names that are always allowed.
	// +optional
	// +kubebuilder:validation:items:Pattern=`^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+(%.+|/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?|[^/\s]+)$`
	Allow []string `json:"allow,omitempty"`

	// Deny lists CIDR ranges that are refused, beside loopback and link-local ones, unless allowed.
	// +optional
	// +kubebuilder:validation:items:Pattern=`^(((25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])\.){3}(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(/(3[0-2]|[12]?[0-9]))?|[0-9A-Fa-f]*:[0-9A-Fa-f:.]+(%.+|/(12[0-8]|1[01][0-9]|[1-9]?[0-9]))?)$`
	Deny []string `json:"deny,omitempty"`
}
