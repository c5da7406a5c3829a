package registry

import (
	"crypto/x509"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestClientsShareRootsOnlyForTheSameAuthorities(t *testing.T) {
	store := NewStore(nil)
	roots := func(authorities ...string) *x509.CertPool {
		known := map[string][]*x509.Certificate{}
		for _, raw := range authorities {
			known["registry.test"] = append(known["registry.test"], &x509.Certificate{Raw: []byte(raw)})
		}
		return store.Client(Network{Hosts: 1, Authorities: known}).roots(transportKey{registry: "registry.test"})
	}
	first := roots("one")
	assert.Same(t, first, roots("one"))
	assert.False(t, first.Equal(roots("two")))
	assert.False(t, first.Equal(roots("one", "two")))
	assert.Nil(t, roots())
}
