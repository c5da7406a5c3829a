package images

import (
	"context"
	"slices"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/images/netguard"
)

// Pod guards a command line that runs inside a cluster. Its manifests lie over the cluster's objects and may claim any
// namespace or GatePolicy, so trust comes only from what the cluster has stored and from the command's flags.
type Pod struct {
	// Redirected says that the manifests change where a trusted catalog's images are looked for.
	Redirected bool

	rules   netguard.Rules
	trusted netguard.Hosts
	key     string
}

// NewPod reads the guard's rules from the stored objects and policy. allow adds to the policy's network.allow, and
// registries are trusted hosts.
func NewPod(ctx context.Context, stored client.Reader, policy v1alpha1.GatePolicySpec, allow, registries []string) Pod {
	// An Inspector of its own keeps the manifests' ConfigMaps out of these settings.
	in := New(Options{Log: logr.Discard()})
	defer in.Close()
	policy.Network.Allow = slices.Concat(policy.Network.Allow, allow)
	s := in.loadSettings(ctx, Env{Reader: stored, Policy: &policy})
	return Pod{rules: s.rules, trusted: slices.Concat(s.trusted, netguard.RegistryHosts(registries)), key: fingerprint(s.network.Scope, registries)}
}
