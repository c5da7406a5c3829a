package certs

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	certutil "k8s.io/client-go/util/cert"
)

func newChain(t *testing.T) chain {
	t.Helper()
	_, key, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	ca, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: caSecretName}, key)
	require.NoError(t, err)
	return chain{leaf: &tls.Certificate{}, ca: ca}
}

func bundleOf(t *testing.T, cas ...*x509.Certificate) []byte {
	t.Helper()
	bundle, err := certutil.EncodeCertificates(cas...)
	require.NoError(t, err)
	return bundle
}

func serving(t *testing.T, c chain, since time.Time) *rotation {
	t.Helper()
	var r rotation
	require.False(t, r.advance(c, false, since.Add(-firstHold)), "a first leaf is held too")
	require.True(t, r.advance(c, false, since))
	return &r
}

func TestALeafWaitsUntilTheBundlesHaveSettled(t *testing.T) {
	now := time.Now()
	old, next, latest := newChain(t), newChain(t), newChain(t)
	r := serving(t, old, now)

	assert.False(t, r.advance(next, true, now))
	assert.False(t, r.advance(next, false, now.Add(renewalHold-time.Second)))
	now = now.Add(renewalHold)
	assert.False(t, r.advance(next, true, now), "the bundle had to be written again")
	now = now.Add(renewalHold)
	assert.False(t, r.advance(latest, false, now), "another rotation starts another wait")
	assert.Same(t, old.leaf, r.served.leaf)

	assert.True(t, r.advance(latest, false, now.Add(renewalHold)))
	assert.Same(t, latest.leaf, r.served.leaf)
}

func TestBundleThroughARotation(t *testing.T) {
	now := time.Now()
	old, next := newChain(t), newChain(t)
	wanted := func(r *rotation, candidate chain, bundle []byte, at time.Time) []byte {
		t.Helper()
		out, err := r.trust(candidate, next.ca, at).apply(bundle)
		require.NoError(t, err)
		return out
	}
	both := bundleOf(t, old.ca, next.ca)
	lagging, moved := serving(t, old, now.Add(-2*overlap)), serving(t, next, now)

	assert.Equal(t, both, wanted(lagging, next, bundleOf(t, old.ca), now), "the new CA joins the old")
	assert.Equal(t, both, wanted(&rotation{}, next, bundleOf(t, old.ca), now), "a new replica keeps what others serve")
	for _, wiped := range []string{"", "not PEM"} {
		assert.Equal(t, bundleOf(t, next.ca, old.ca), wanted(lagging, next, []byte(wiped), now), "the served CA is put back")
	}
	for _, r := range []*rotation{lagging, moved} {
		assert.Equal(t, both, wanted(r, next, both, now.Add(overlap-time.Second)), "replicas agree during the overlap")
	}
	assert.Equal(t, both, wanted(lagging, old, both, now), "a replica that has not seen the new CA yet leaves it in")
	assert.Equal(t, bundleOf(t, next.ca), wanted(moved, next, both, now.Add(overlap)), "the old CA goes in the end")
	assert.Equal(t, bundleOf(t, next.ca), wanted(&rotation{}, next, both, old.ca.NotAfter.Add(time.Second)), "an expired CA goes at once")
}
