// Package netguard keeps the gate from connecting, on a catalog's say-so, to addresses that the catalog's author should not reach.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
)

// ErrRefused marks a connection that the guard did not allow.
var ErrRefused = errors.New("the gate refuses to connect")

// Refusal says why. It never holds the resolved address, which would tell a tenant about the network.
type Refusal struct{ Host, Why string }

func (r *Refusal) Error() string { return fmt.Sprintf("%v to %s, %s", ErrRefused, r.Host, r.Why) }

// Unwrap returns ErrRefused.
func (r *Refusal) Unwrap() error { return ErrRefused }

// DialFunc opens a TCP connection to host:port.
type DialFunc func(ctx context.Context, address string) (net.Conn, error)

// Network is how names are resolved and connections opened. A nil field means the system's way.
type Network struct {
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
	Connect DialFunc
}

// Guard dials by its rules. The zero value refuses loopback, link-local and metadata addresses.
type Guard struct {
	Network
	Rules Rules
	// Open lets everything through but link-local and metadata addresses, whatever the rules.
	Open bool
	// NeverLinkLocal keeps the rules from allowing link-local and metadata addresses.
	NeverLinkLocal bool
	// Tenant, if set, refuses private addresses too.
	Tenant *Tenant
}

// Tenant holds the private addresses that one namespace's catalogs may name.
type Tenant struct {
	Namespace string
	Trusted   Hosts
	// Owns reports whether the address belongs to one of the namespace's Services or pods. It is nil where no namespace stands behind the name.
	Owns func(context.Context, netip.Addr) (bool, error)
}

// Dial resolves the host once and connects to an address that passed the check, so a second DNS answer cannot differ.
func (g *Guard) Dial(ctx context.Context, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := g.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	var allowed []string
	var refusal error
	for _, addr := range addrs {
		if err := g.check(ctx, host, port, addr); err != nil {
			refusal = err
		} else {
			allowed = append(allowed, net.JoinHostPort(addr.String(), port))
		}
	}
	if len(allowed) == 0 {
		return nil, refusal
	}
	return g.connectFirst(ctx, allowed)
}

// CheckProxied judges a target that a proxy will resolve and dial. Every address has to pass, since the proxy picks.
func (g *Guard) CheckProxied(ctx context.Context, host, port string) error {
	allowed := g.Open || g.Rules.hosts.Match(host, port)
	if allowed && !g.alwaysRefusesLinkLocal() {
		return nil
	}
	addrs, err := g.resolve(ctx, host)
	if err != nil {
		// Behind a proxy, outside names often do not resolve.
		if allowed || g.Tenant == nil || g.Tenant.Trusted.Match(host, port) {
			return nil
		}
		return &Refusal{host, "a name that only the proxy can resolve"}
	}
	for _, addr := range addrs {
		if err := g.check(ctx, host, port, addr); err != nil {
			return err
		}
	}
	return nil
}

// DialUnchecked connects to an address that the administrator chose, such as the cluster's proxy.
func (g *Guard) DialUnchecked(ctx context.Context, address string) (net.Conn, error) {
	if g.Connect != nil {
		return g.Connect(ctx, address)
	}
	var dialer net.Dialer
	return dialer.DialContext(ctx, "tcp", address)
}

func (g *Guard) resolve(ctx context.Context, host string) (addrs []netip.Addr, err error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{addr.Unmap()}, nil
	}
	if g.Resolve != nil {
		addrs, err = g.Resolve(ctx, host)
	} else {
		addrs, err = net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
	if err == nil && len(addrs) == 0 {
		err = &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	addrs = slices.Clone(addrs)
	for i := range addrs {
		addrs[i] = addrs[i].Unmap()
	}
	return addrs, err
}

func (g *Guard) alwaysRefusesLinkLocal() bool { return g.Open || g.NeverLinkLocal }

func (g *Guard) check(ctx context.Context, host, port string, resolved netip.Addr) error {
	addr := effective(resolved)
	allowed := g.Open || g.Rules.hosts.Match(host, port) || within(g.Rules.allow, addr)
	linkLocal := addr.IsLinkLocalUnicast() || addr.IsMulticast() || within(metadata, addr)
	switch {
	case linkLocal && (!allowed || g.alwaysRefusesLinkLocal()):
		return &Refusal{host, "a link-local or metadata address"}
	case allowed:
		return nil
	case addr.IsLoopback() || within(thisHost, addr):
		return &Refusal{host, "a loopback address"}
	case within(g.Rules.deny, addr):
		return &Refusal{host, "an address that the GatePolicy denies"}
	case g.Tenant == nil || g.Tenant.Trusted.Match(host, port):
		return nil
	case !addr.IsPrivate() && !within(unrouted, addr) && !isServiceName(host):
		return nil
	case g.Tenant.Owns == nil:
		return &Refusal{host, "a private address that only the manifests lead to"}
	}
	owned, err := g.Tenant.Owns(ctx, resolved)
	if err != nil {
		return &Refusal{host, "a private address whose owner it could not look up"}
	}
	if !owned {
		return &Refusal{host, "a private address outside namespace " + g.Tenant.Namespace}
	}
	return nil
}

// connectFirst tries the addresses in turn. All but the last get a short time, so that one black hole does not use up the deadline.
func (g *Guard) connectFirst(ctx context.Context, addresses []string) (net.Conn, error) {
	const patience = time.Second
	last := len(addresses) - 1
	for _, address := range addresses[:last] {
		attempt, cancel := context.WithTimeout(ctx, patience)
		conn, err := g.DialUnchecked(attempt, address)
		cancel()
		if err == nil {
			return conn, nil
		}
	}
	return g.DialUnchecked(ctx, addresses[last])
}
