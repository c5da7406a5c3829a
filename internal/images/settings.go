package images

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/mirror"
	"github.com/subgate/subgate/internal/images/netguard"
	"github.com/subgate/subgate/internal/images/registry"
)

// objectTTL is how long a Secret or another live read is reused.
const objectTTL = 3 * time.Second

// settings is how the cluster's nodes pull. It is rebuilt when the policy or OpenShift's objects change.
type settings struct {
	policy    *v1alpha1.GatePolicySpec
	openshift openshift
	// problem, if set, says why the rest is incomplete. No registry is contacted then, since it might be a forbidden one.
	problem string

	mirrors          mirror.Table
	allowed, blocked mirror.Scopes
	// search lists the registries that a short name stands for.
	search      []string
	nodeSecrets []types.NamespacedName

	// network lacks its guard, which depends on who chose the name.
	network  registry.Network
	rules    netguard.Rules
	rulesKey string
	trusted  netguard.Hosts
}

var defaultPolicy v1alpha1.GatePolicySpec

func (in *Inspector) loadSettings(ctx context.Context, env Env) *settings {
	policy := env.Policy
	if policy == nil {
		policy = &defaultPolicy
	}
	published, problem := in.readOpenShift(ctx, env.Reader)
	if last := in.settings.Load(); problem == "" && last != nil && last.policy == policy && reflect.DeepEqual(last.openshift, published) {
		return last
	}
	s := newSettings(policy, published, in.options.Workstation)
	if problem != "" {
		s.problem = problem
		return s
	}
	in.settings.Store(s)
	return s
}

func newSettings(policy *v1alpha1.GatePolicySpec, published openshift, workstation bool) *settings {
	s := &settings{policy: policy, openshift: published, search: []string{"docker.io"}}
	var err error
	s.rules, err = netguard.ParseRules(policy.Network.Allow, policy.Network.Deny)
	if err != nil {
		s.problem = "the GatePolicy is invalid: spec.network." + err.Error()
	}
	s.rulesKey = fingerprint(policy.Network.Allow, policy.Network.Deny)

	rules := slices.Concat(published.mirrors, declaredMirrors(&policy.Images))
	s.mirrors = mirror.NewTable(rules)
	insecure := slices.Clone(policy.Images.InsecureRegistries)
	if sources := published.sources; sources != nil {
		s.allowed, s.blocked = sources.AllowedRegistries, published.blocked()
		insecure = append(insecure, sources.InsecureRegistries...)
		s.search = sources.ContainerRuntimeSearchRegistries
		if len(s.search) == 0 {
			s.search = []string{"registry.access.redhat.com", "docker.io"}
		}
	}
	if published.present {
		s.nodeSecrets = append(s.nodeSecrets, globalPullSecret)
	}
	for _, secret := range policy.Images.PullSecrets {
		s.nodeSecrets = append(s.nodeSecrets, types.NamespacedName{Namespace: secret.Namespace, Name: secret.Name})
	}

	authorities := slices.Concat(policy.Images.CertificateAuthorities, published.authorities)
	trusted := slices.Concat(insecure, s.allowed)
	for _, rule := range rules {
		trusted = append(append(trusted, rule.Source), rule.Mirrors...)
	}
	for _, authority := range authorities {
		if authority.Host != "" {
			trusted = append(trusted, authority.Host)
		}
	}
	slices.Sort(trusted)
	trusted = slices.Compact(trusted)
	s.trusted = netguard.RegistryHosts(trusted)

	proxy := httpproxy.FromEnvironment()
	if p := published.proxy; !workstation && p.HTTPProxy+p.HTTPSProxy != "" {
		proxy = &httpproxy.Config{HTTPProxy: p.HTTPProxy, HTTPSProxy: p.HTTPSProxy, NoProxy: p.NoProxy}
	}
	s.network = registry.Network{
		Scope:    fingerprint(s.rulesKey, insecure, authorities, trusted, proxy.HTTPProxy, proxy.HTTPSProxy, proxy.NoProxy),
		Insecure: insecure, InsecureLoopback: workstation, Authorities: parseAuthorities(authorities), Proxy: proxy.ProxyFunc(),
	}
	return s
}

// isAbsent is true of an object or a kind that the cluster lacks, and of one that the CLI has no cluster to ask for.
func isAbsent(err error) bool {
	return meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || errors.Is(err, cluster.ErrOffline)
}

// unreadable words a failed read in a fixed way, and leaves the error itself to the log.
func (in *Inspector) unreadable(err error, what string) string {
	switch {
	case apierrors.IsForbidden(err):
		return "the gate lacks permission to read " + what
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return facts.TimeRanOut
	}
	in.options.Log.Error(err, "cannot read from the API server", "what", what)
	return "the gate could not read " + what
}
