package certs

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"
)

// Each API server learns of a caBundle through a watch that a pod cannot see,
// and its clock may lag behind a leaf's start time. So a leaf waits after its CA
// is stored: briefly if it is the first, longer if an older leaf still serves.
const (
	firstHold   = 3 * time.Second
	renewalHold = 15 * time.Second
	// overlap is how long other replicas get to move to a new CA.
	overlap = 10 * time.Minute
)

// chain is a serving certificate and the CA that signed it.
type chain struct {
	leaf *tls.Certificate
	ca   *x509.Certificate
}

// rotation is one replica's way from one leaf to the next: add the new CA to
// the bundles, wait, serve the new leaf, and much later drop the old CA.
type rotation struct {
	served  chain
	caSince time.Time // when this replica began to serve under served.ca

	pending      chain
	pendingSince time.Time // since when the bundles have held pending.ca
}

// chainOf finds the CA that signed leaf, which cert-manager's library does not expose.
func (r *rotation) chainOf(leaf *tls.Certificate, stored *x509.Certificate) (chain, error) {
	for _, known := range []chain{r.served, r.pending} {
		if known.leaf == leaf {
			return known, nil
		}
	}
	if err := leaf.Leaf.CheckSignatureFrom(stored); err != nil {
		return chain{}, fmt.Errorf("the CA changed after it signed this replica's certificate: %w", err)
	}
	return chain{leaf: leaf, ca: stored}, nil
}

// trust says what the bundles must hold while candidate is the newest leaf and
// the Secret holds stored, under which other replicas may already be serving.
func (r *rotation) trust(candidate chain, stored *x509.Certificate, now time.Time) trust {
	t := trust{required: []*x509.Certificate{candidate.ca, stored}, now: now}
	if r.served.ca != nil {
		t.required = append(t.required, r.served.ca)
		t.dropOthers = r.served.ca.Equal(stored) && now.Sub(r.caSince) >= overlap
	}
	return t
}

// advance records that the bundles hold candidate's CA, and reports whether
// that made candidate the served leaf. A bundle just written restarts the wait.
func (r *rotation) advance(candidate chain, justWritten bool, now time.Time) bool {
	if candidate.leaf == r.served.leaf {
		return false
	}
	if justWritten || candidate.leaf != r.pending.leaf {
		r.pending, r.pendingSince = candidate, now
	}
	hold := renewalHold
	if r.served.leaf == nil {
		hold = firstHold
	}
	if now.Sub(r.pendingSince) < hold {
		return false
	}
	if !r.served.ca.Equal(candidate.ca) {
		r.caSince = now
	}
	r.served, r.pending = candidate, chain{}
	return true
}

// trust is one replica's demand on a caBundle that all replicas write.
type trust struct {
	required   []*x509.Certificate
	dropOthers bool
	now        time.Time
}

// apply returns bundle with the demand met. It keeps the order, and returns the
// same bytes if nothing is amiss, so that replicas agree instead of taking turns.
func (t trust) apply(bundle []byte) ([]byte, error) {
	// An empty or unreadable bundle trusts nobody, so nothing in it needs keeping.
	held, _ := certutil.ParseCertsPEM(bundle)
	wanted := slices.DeleteFunc(slices.Clone(held), func(ca *x509.Certificate) bool {
		return !slices.ContainsFunc(t.required, ca.Equal) && (t.dropOthers || t.now.After(ca.NotAfter))
	})
	for _, ca := range t.required {
		if !slices.ContainsFunc(wanted, ca.Equal) {
			wanted = append(wanted, ca)
		}
	}
	if slices.Equal(held, wanted) {
		return bundle, nil
	}
	return certutil.EncodeCertificates(wanted...)
}
