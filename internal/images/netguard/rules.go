package netguard

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Rules are the administrator's exceptions and additions.
type Rules struct {
	allow, deny []netip.Prefix
	hosts       Hosts
}

// ParseRules reads allow (ranges, addresses and host names) and deny (ranges and addresses).
func ParseRules(allow, deny []string) (Rules, error) {
	var rules Rules
	for i, entry := range allow {
		if err := ValidateAllow(entry); err != nil {
			return Rules{}, fmt.Errorf("allow[%d]: %w", i, err)
		}
		if prefix, ok := parseRange(entry); ok {
			rules.allow = append(rules.allow, prefix)
		} else {
			host, port := splitHost(entry)
			rules.hosts = append(rules.hosts, hostPattern{host, port})
		}
	}
	for i, entry := range deny {
		if err := ValidateDeny(entry); err != nil {
			return Rules{}, fmt.Errorf("deny[%d]: %w", i, err)
		}
		prefix, _ := parseRange(entry)
		rules.deny = append(rules.deny, prefix)
	}
	return rules, nil
}

// ValidateAllow checks one entry of an allow list.
func ValidateAllow(entry string) error {
	host, port := splitHost(entry)
	if _, isRange := parseRange(entry); !isRange && (!validHost(host) || strings.Trim(port, "0123456789") != "") {
		return fmt.Errorf("%q is not a CIDR range, an address or a host name", entry)
	}
	return nil
}

// ValidateDeny checks one entry of a deny list.
func ValidateDeny(entry string) error {
	if _, isRange := parseRange(entry); !isRange {
		return fmt.Errorf("%q is not a CIDR range or an address", entry)
	}
	return nil
}

func validHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) == 0
}

func parseRange(s string) (netip.Prefix, bool) {
	if addr, err := netip.ParseAddr(s); err == nil {
		addr = addr.Unmap()
		return netip.PrefixFrom(addr, addr.BitLen()), true
	}
	prefix, err := netip.ParsePrefix(s)
	return prefix, err == nil
}

// Hosts is a set of host names, each perhaps with a port or a leading "*.".
type Hosts []hostPattern

// hostPattern matches every port when port is empty.
type hostPattern struct{ host, port string }

// RegistryHosts returns the hosts of registry locations (host[:port][/path] or *.domain). No port means the web's two.
func RegistryHosts(locations []string) Hosts {
	var hosts Hosts
	for _, location := range locations {
		address, _, _ := strings.Cut(location, "/")
		if host, port := splitHost(address); port != "" {
			hosts = append(hosts, hostPattern{host, port})
		} else {
			hosts = append(hosts, hostPattern{host, "443"}, hostPattern{host, "80"})
		}
	}
	return hosts
}

// Match reports whether the set holds the host with that port.
func (h Hosts) Match(host, port string) bool {
	host = canonical(host)
	return slices.ContainsFunc(h, func(p hostPattern) bool {
		if p.port != "" && p.port != port {
			return false
		}
		return p.host == host || (strings.HasPrefix(p.host, "*.") && strings.HasSuffix(host, p.host[1:]))
	})
}

func splitHost(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	return canonical(host), port
}

func canonical(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

// isServiceName catches clusters whose Service range is not a private one.
func isServiceName(host string) bool {
	host = canonical(host)
	return strings.HasSuffix(host, ".svc") || strings.HasSuffix(host, ".cluster.local")
}

var (
	// Linux delivers the unspecified address to the host itself.
	thisHost = ranges("0.0.0.0/8", "::/96")
	// The metadata services that are not link-local: AWS and Google over IPv6, Alibaba, Azure's WireServer and Oracle.
	metadata = ranges("fd00:ec2::/64", "fd20:ce::254/128", "100.100.100.200/32", "168.63.129.16/32", "192.0.0.192/32")
	// Ranges that the internet does not route and that clusters use, beside those of RFC 1918 and RFC 4193.
	unrouted = ranges("100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "fec0::/10", "64:ff9b:1::/48")

	nat64     = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour = netip.MustParsePrefix("2002::/16")
)

func ranges(cidrs ...string) []netip.Prefix {
	prefixes := make([]netip.Prefix, len(cidrs))
	for i, cidr := range cidrs {
		prefixes[i] = netip.MustParsePrefix(cidr)
	}
	return prefixes
}

func within(prefixes []netip.Prefix, addr netip.Addr) bool {
	return slices.ContainsFunc(prefixes, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// effective returns the IPv4 address that a translated IPv6 one stands for. It drops the zone, with which no prefix matches.
func effective(addr netip.Addr) netip.Addr {
	addr = addr.WithZone("")
	bytes := addr.As16()
	switch {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[2:6]))
	}
	return addr
}
