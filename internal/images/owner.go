package images

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/netguard"
	"github.com/subgate/subgate/internal/images/registry"
	"github.com/subgate/subgate/internal/memo"
)

// owner is whoever chose a name that the gate is to contact: the administrator, or the users of one namespace.
// Each has its own guard, connections, answers and bounds.
type owner struct {
	*budget
	tenant bool
	client *registry.Client
	// These bound the bundles being judged, the bundles being read and the images being looked up.
	inspections, readers, pulls *semaphore.Weighted
}

// bounds are what one owner may do at once.
type bounds struct{ inspections, readers, pulls, hosts int }

var (
	globalBounds = bounds{inspections: 256, readers: 24, pulls: 256 * imagesAtOnce, hosts: 64}
	// A tenant's one reader leaves a parser for the other tenants.
	tenantBounds = bounds{inspections: 16, readers: 1, pulls: 32, hosts: 8}
)

// catalogOwner returns the owner of the images that a catalog names.
func (s *Session) catalogOwner(origin facts.Origin) *owner {
	if pod := s.inspector.options.Pod; pod != nil && pod.Redirected {
		origin.Trust = facts.Untrusted
	}
	return s.owner(origin)
}

// tenantOf returns the namespace whose own Services and pods the origin's names may reach, or "".
func tenantOf(origin facts.Origin) string {
	if origin.Trust != facts.AsTenant {
		return ""
	}
	return origin.Namespace
}

func (s *Session) owner(origin facts.Origin) *owner {
	in, network := s.inspector, s.settings().network
	if in.options.Pod != nil {
		network.Scope = fingerprint(network.Scope, in.options.Pod.key)
	}
	tenant := origin.Trust != facts.AsGlobal
	if tenant {
		network.Scope = fingerprint(network.Scope, tenantOf(origin), slices.Sorted(slices.Values(s.env.TrustedHosts)))
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if o, ok := in.owners.Get(network.Scope); ok {
		return o
	}
	o, most := &owner{budget: &in.global, tenant: tenant}, globalBounds
	if tenant {
		o.budget, most = &in.tenants, tenantBounds
	}
	o.inspections, o.readers, o.pulls = semaphore.NewWeighted(int64(most.inspections)), semaphore.NewWeighted(int64(most.readers)), semaphore.NewWeighted(int64(most.pulls))
	network.Guard, network.Hosts = s.guard(origin), most.hosts
	o.client = o.store.Client(network)
	in.owners.Add(network.Scope, o)
	return o
}

func fingerprint(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (s *Session) guard(origin facts.Origin) *netguard.Guard {
	in, settings := s.inspector, s.settings()
	guard, trusted := &netguard.Guard{Network: in.options.Network, Rules: settings.rules, Open: in.options.Workstation}, settings.trusted
	if pod := in.options.Pod; pod != nil {
		guard, trusted = &netguard.Guard{Network: in.options.Network, Rules: pod.rules, NeverLinkLocal: true}, pod.trusted
	}
	if origin.Trust == facts.AsGlobal {
		return guard
	}
	guard.Tenant = &netguard.Tenant{Namespace: tenantOf(origin), Trusted: slices.Concat(trusted, netguard.RegistryHosts(s.env.TrustedHosts))}
	if origin.Trust == facts.AsTenant {
		reader := s.env.Reader
		if in.options.Live != nil {
			reader = in.options.Live
		}
		guard.Tenant.Owns = func(ctx context.Context, addr netip.Addr) (bool, error) {
			return in.owns(ctx, reader, tenantOf(origin), addr)
		}
	}
	return guard
}

// Dialer returns a guarded way to a catalog, which outlives the session, and a name that changes with its rules.
// A refusal is netguard.ErrRefused.
func (s *Session) Dialer(origin facts.Origin, address string) (route string, dial func(context.Context, string) (net.Conn, error)) {
	guard := s.guard(origin)
	route = s.settings().rulesKey
	if guard.Tenant != nil {
		// Only this address matters, so a change to the other trusted hosts does not cost the catalog its index.
		host, port, _ := net.SplitHostPort(address)
		route += fmt.Sprintf(" %s %t", guard.Tenant.Namespace, guard.Tenant.Trusted.Match(host, port))
	}
	return route, guard.Dial
}

// owns reports whether the address is that of a Service or pod in the namespace. A "no" is read live, as the pod may be new.
func (in *Inspector) owns(ctx context.Context, reader client.Reader, namespace string, addr netip.Addr) (bool, error) {
	load := func(ctx context.Context) memo.Answer[map[netip.Addr]bool] {
		owned, err := ownAddresses(ctx, reader, namespace)
		if err != nil {
			in.options.Log.Error(err, "cannot list a namespace's addresses", "namespace", namespace)
		}
		const bytesEach = 64
		return memo.Answer[map[netip.Addr]bool]{Value: owned, Err: err, TTL: objectTTL, Bytes: len(owned) * bytesEach}
	}
	asked := time.Now()
	if owned, _ := in.addresses.Get(ctx, namespace, time.Time{}, load); owned[addr] {
		return true, nil
	}
	owned, err := in.addresses.Get(ctx, namespace, asked, load)
	return owned[addr], err
}

func ownAddresses(ctx context.Context, reader client.Reader, namespace string) (map[netip.Addr]bool, error) {
	var services corev1.ServiceList
	var pods corev1.PodList
	if err := cmp.Or(reader.List(ctx, &services, client.InNamespace(namespace)), reader.List(ctx, &pods, client.InNamespace(namespace))); err != nil {
		return nil, err
	}
	owned := map[netip.Addr]bool{}
	add := func(ip string) {
		if addr, err := netip.ParseAddr(ip); err == nil {
			owned[addr] = true
		}
	}
	for i := range services.Items {
		// A Service without a selector leads wherever its hand-written endpoints say.
		if spec := &services.Items[i].Spec; len(spec.Selector) > 0 {
			add(spec.ClusterIP)
			for _, ip := range spec.ClusterIPs {
				add(ip)
			}
		}
	}
	for i := range pods.Items {
		// A host-network pod has the node's address, and a finished pod's may be another's by now.
		if pod := &pods.Items[i]; !pod.Spec.HostNetwork && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			add(pod.Status.PodIP)
			for _, ip := range pod.Status.PodIPs {
				add(ip.IP)
			}
		}
	}
	return owned, nil
}
