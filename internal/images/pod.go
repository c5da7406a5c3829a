package images

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/images/netguard"
)

// Trust is how far the guard lets the names that someone chose lead.
type Trust uint8

const (
	// Untrusted names reach public addresses and trusted hosts.
	Untrusted Trust = iota
	// AsTenant names also reach their namespace's Services and pods.
	AsTenant
	// AsGlobal names reach any private address, with the nodes' credentials.
	AsGlobal
)

// Pod guards a command line that runs inside a cluster. Its manifests lie over the cluster's objects and may claim any
// namespace or GatePolicy, so trust comes only from what the cluster has stored and from the command's flags.
type Pod struct {
	// Trust says who stands behind a catalog.
	Trust func(*operators.CatalogSource) Trust
	// Redirected says that the manifests change where a trusted catalog's images are looked for.
	Redirected bool

	rules   netguard.Rules
	trusted netguard.Hosts
	key     string
}

// NewPod reads the guard's rules from the stored objects and policy. allow adds to the policy's network.allow, and
// registries are trusted hosts. The caller sets Trust.
func NewPod(ctx context.Context, stored client.Reader, policy v1alpha1.GatePolicySpec, allow, registries []string) Pod {
	// An Inspector of its own keeps the manifests' ConfigMaps out of these settings.
	in := New(Options{Log: logr.Discard()})
	defer in.Close()
	policy.Network.Allow = slices.Concat(policy.Network.Allow, allow)
	s := in.loadSettings(ctx, Env{Reader: stored, Policy: &policy})
	return Pod{rules: s.rules, trusted: slices.Concat(s.trusted, netguard.RegistryHosts(registries)), key: fingerprint(s.network.Scope, registries)}
}

// Vouches reports whether others may trust the hosts that a global catalog names. Outside a pod, where p is nil, they always may.
func (p *Pod) Vouches(source *operators.CatalogSource) bool {
	return p == nil || p.Trust(source) == AsGlobal
}
