package netguard

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errDialled = errors.New("dialled")

// paper is a network that only records what would have been dialled.
type paper struct {
	names   map[string][]string
	dialled []string
}

func (p *paper) network() Network {
	return Network{
		Resolve: func(_ context.Context, host string) (addrs []netip.Addr, _ error) {
			for _, ip := range p.names[host] {
				addrs = append(addrs, netip.MustParseAddr(ip))
			}
			return addrs, nil
		},
		Connect: func(_ context.Context, address string) (net.Conn, error) {
			p.dialled = append(p.dialled, address)
			return nil, errDialled
		},
	}
}

func tenant() *Tenant {
	return &Tenant{
		Namespace: "team",
		Trusted:   RegistryHosts([]string{"mirror.corp/path", "ported.corp:5000", "*.apps.corp"}),
		Owns:      func(_ context.Context, addr netip.Addr) (bool, error) { return addr.String() == "10.0.0.7", nil },
	}
}

func TestDial(t *testing.T) {
	const loopback, local, denied, private = "loopback", "link-local", "GatePolicy denies", "outside namespace team"
	rules, err := ParseRules([]string{"127.0.9.0/24", "10.9.9.9", "dev.corp", "one.corp:5000"}, []string{"203.0.113.128/25", "10.9.0.0/16"})
	require.NoError(t, err)
	for _, c := range []struct{ address, ip, global, tenant string }{
		{"public.test:443", "203.0.113.1", "", ""},
		{"public.test:443", "2001:db8::1", "", ""},
		{"a.test:443", "127.0.0.1", loopback, loopback},
		{"127.1.2.3:443", "", loopback, loopback},
		{"[::1]:443", "", loopback, loopback},
		{"0.0.0.0:443", "", loopback, loopback},
		{"[::]:443", "", loopback, loopback},
		{"[::ffff:127.0.0.1]:443", "", loopback, loopback},
		{"a.test:443", "64:ff9b::7f00:1", loopback, loopback},
		{"a.test:80", "169.254.1.1", local, local},
		{"a.test:80", "2002:a9fe:101::", local, local},
		{"[fe80::1%eth0]:80", "", local, local},
		{"a.test:80", "fd00:ec2::1", local, local},
		{"a.test:80", "224.0.0.1", local, local},
		{"a.test:443", "203.0.113.200", denied, denied},
		{"a.test:443", "10.9.0.1", denied, denied},
		{"a.test:443", "10.9.9.9", "", ""},
		{"127.0.9.1:443", "", "", ""},
		{"DEV.corp.:1234", "127.0.0.1", "", ""},
		{"one.corp:5000", "127.0.0.1", "", ""},
		{"one.corp:5001", "127.0.0.1", loopback, loopback},
		{"a.test:443", "10.0.0.8", "", private},
		{"a.test:443", "::ffff:192.168.0.1", "", private},
		{"a.test:443", "100.64.0.1", "", private},
		{"[fd12::1%eth0]:443", "", "", private},
		{"db.other.svc:443", "203.0.113.1", "", private},
		{"own.team.svc:50051", "10.0.0.7", "", ""},
		{"mirror.corp:443", "10.0.0.8", "", ""},
		{"mirror.corp:22", "10.0.0.8", "", private},
		{"mirror.corp:443", "127.0.0.1", loopback, loopback},
		{"ported.corp:5000", "10.0.0.8", "", ""},
		{"ported.corp:443", "10.0.0.8", "", private},
		{"a.b.apps.corp:443", "10.0.0.8", "", ""},
		{"notapps.corp:443", "10.0.0.8", "", private},
	} {
		host, port, err := net.SplitHostPort(c.address)
		require.NoError(t, err)
		for who, want := range map[*Tenant]string{nil: c.global, tenant(): c.tenant} {
			p := &paper{names: map[string][]string{host: {c.ip}}}
			guard := Guard{Network: p.network(), Rules: rules, Tenant: who}
			_, err := guard.Dial(t.Context(), c.address)
			proxied := guard.CheckProxied(t.Context(), host, port)
			if want == "" {
				assert.ErrorIs(t, err, errDialled, "%+v", c)
				assert.NoError(t, proxied, "%+v", c)
				continue
			}
			assert.ErrorIs(t, err, ErrRefused, "%+v", c)
			assert.ErrorContains(t, err, want, "%+v", c)
			assert.Equal(t, err, proxied)
			assert.Empty(t, p.dialled, "%+v", c)
			if c.ip != "" {
				assert.NotContains(t, err.Error(), c.ip)
			}
		}
	}
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	p := &paper{names: map[string][]string{"mixed.test": {"127.0.0.1", "203.0.113.1", "10.0.0.8", "203.0.113.2"}}}
	guard := Guard{Network: p.network(), Tenant: tenant()}
	_, err := guard.Dial(t.Context(), "mixed.test:443")
	require.ErrorIs(t, err, errDialled)
	assert.Equal(t, []string{"203.0.113.1:443", "203.0.113.2:443"}, p.dialled)
	assert.ErrorIs(t, guard.CheckProxied(t.Context(), "mixed.test", "443"), ErrRefused, "a proxy might pick any of them")
}

func TestANameThatOnlyTheProxyResolves(t *testing.T) {
	guard := Guard{Network: new(paper).network()}
	require.NoError(t, guard.CheckProxied(t.Context(), "outside.test", "443"))
	guard.Tenant = tenant()
	assert.ErrorIs(t, guard.CheckProxied(t.Context(), "outside.test", "443"), ErrRefused)
	assert.NoError(t, guard.CheckProxied(t.Context(), "mirror.corp", "443"))
}

func TestAnUnknownOwnerIsRefused(t *testing.T) {
	guard := Guard{Network: new(paper).network(), Tenant: tenant()}
	guard.Tenant.Owns = func(context.Context, netip.Addr) (bool, error) { return false, errors.New("forbidden") }
	_, err := guard.Dial(t.Context(), "10.0.0.7:50051")
	assert.ErrorIs(t, err, ErrRefused)
}

func TestAnOpenGuardLetsLoopbackAndPrivateAddressesThrough(t *testing.T) {
	guard := Guard{Network: new(paper).network(), Tenant: tenant(), Open: true}
	for _, address := range []string{"127.0.0.1:5000", "10.0.0.8:443"} {
		_, err := guard.Dial(t.Context(), address)
		assert.ErrorIs(t, err, errDialled)
	}
	assert.NoError(t, guard.CheckProxied(t.Context(), "outside.test", "443"))
}

func TestNoRuleOpensLinkLocalAddressesToTheCommandLine(t *testing.T) {
	rules, err := ParseRules([]string{"0.0.0.0/0", "::/0", "a.test"}, nil)
	require.NoError(t, err)
	for _, ip := range []string{"169.254.1.1", "fe80::1", "fd00:ec2::1", "64:ff9b::a9fe:101"} {
		p := &paper{names: map[string][]string{"a.test": {ip}}}
		for _, guard := range []Guard{{Network: p.network(), Rules: rules, Open: true}, {Network: p.network(), Rules: rules, NeverLinkLocal: true}} {
			_, err := guard.Dial(t.Context(), "a.test:80")
			assert.ErrorContains(t, err, "link-local", ip)
			assert.ErrorContains(t, guard.CheckProxied(t.Context(), "a.test", "80"), "link-local", ip)
		}
		assert.Empty(t, p.dialled)
	}
}

func TestParseRulesNamesTheBadEntry(t *testing.T) {
	_, err := ParseRules([]string{"10.0.0.0/8", "10.0.0.0/33"}, nil)
	require.ErrorContains(t, err, `allow[1]: "10.0.0.0/33"`)
	_, err = ParseRules([]string{"https://host"}, nil)
	require.ErrorContains(t, err, `allow[0]: "https://host"`)
	_, err = ParseRules(nil, []string{"host.test"})
	require.ErrorContains(t, err, `deny[0]: "host.test"`)
}
