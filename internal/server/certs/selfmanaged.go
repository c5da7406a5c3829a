package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	cmtls "github.com/cert-manager/cert-manager/pkg/server/tls"
	"github.com/cert-manager/cert-manager/pkg/server/tls/authority"
	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
)

const (
	// installName names the Service and both webhook configurations.
	installName  = "subgate"
	caSecretName = "subgate-ca"

	tick        = time.Second
	resync      = time.Minute
	syncTimeout = 30 * time.Second
)

// selfManaged serves leaves that cert-manager's library signs with a shared CA.
// The library switches to a new CA at once, before any API server has heard of
// it, so its leaves are only candidates here: rotation decides when to serve one.
type selfManaged struct {
	log       logr.Logger
	client    kubernetes.Interface
	namespace string
	issuer    *cmtls.DynamicSource

	rotation rotation
	status   atomic.Pointer[status]
}

// status is what handshakes read: a certificate, or why there is none.
type status struct {
	certificate *tls.Certificate
	err         error
}

var errNotTrustedYet = errors.New("waiting for the API server to trust the gate's CA")

func newSelfManaged(config *rest.Config, namespace string, log logr.Logger) (*selfManaged, error) {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("making the certificate client: %w", err)
	}
	s := &selfManaged{
		log: log, client: client, namespace: namespace,
		issuer: &cmtls.DynamicSource{
			DNSNames: []string{installName + "." + namespace + ".svc"},
			Authority: &authority.DynamicAuthority{
				SecretNamespace: namespace,
				SecretName:      caSecretName,
				SecretLabels:    map[string]string{"app.kubernetes.io/name": installName},
				CommonName:      caSecretName,
				RESTConfig:      config,
			},
		},
	}
	s.status.Store(&status{err: fmt.Errorf("waiting for a CA in Secret %s/%s", namespace, caSecretName)})
	return s, nil
}

func (s *selfManaged) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	current := s.status.Load()
	return current.certificate, current.err
}

func (s *selfManaged) Start(ctx context.Context) error {
	group, ctx := errgroup.WithContext(logr.NewContext(ctx, s.log))
	var edited atomic.Bool
	group.Go(func() error { return s.issuer.Start(ctx) })
	group.Go(func() error { return watchConfigurations(ctx, s.client, func() { edited.Store(true) }) })
	group.Go(func() error { s.keepTrusted(ctx, &edited); return nil })
	return group.Wait()
}

// keepTrusted syncs at most once a tick, so that a quarrel with another writer
// of the caBundle cannot flood the API server.
func (s *selfManaged) keepTrusted(ctx context.Context, edited *atomic.Bool) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	var synced time.Time
	var lastFailure string
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		candidate, err := s.issuer.GetCertificate(nil)
		if err != nil {
			continue // The issuer logs its own trouble.
		}
		if !edited.Swap(false) && candidate == s.rotation.served.leaf && time.Since(synced) < resync {
			continue
		}
		err = s.sync(ctx, candidate)
		s.publish(err)
		if err == nil {
			synced, lastFailure = time.Now(), ""
			continue
		}
		synced = time.Time{}
		if ctx.Err() == nil && err.Error() != lastFailure {
			lastFailure = err.Error()
			s.log.Error(err, "cannot keep the caBundle current; retrying")
		}
	}
}

func (s *selfManaged) sync(ctx context.Context, leaf *tls.Certificate) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()

	stored, err := s.storedCA(ctx)
	if err != nil {
		return fmt.Errorf("reading the CA in Secret %s/%s: %w", s.namespace, caSecretName, err)
	}
	candidate, err := s.rotation.chainOf(leaf, stored)
	if err != nil {
		return err
	}
	changed, err := updateBundles(ctx, s.client, s.rotation.trust(candidate, stored, time.Now()))
	if err != nil {
		return err
	}
	if changed {
		s.log.Info("updated the caBundle")
	}
	if s.rotation.advance(candidate, changed, time.Now()) {
		s.log.Info("serving a new certificate", "notAfter", leaf.Leaf.NotAfter)
	}
	return nil
}

func (s *selfManaged) storedCA(ctx context.Context) (*x509.Certificate, error) {
	secret, err := s.client.CoreV1().Secrets(s.namespace).Get(ctx, caSecretName, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	cas, err := certutil.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	if err != nil {
		return nil, err
	}
	return cas[0], nil
}

// publish keeps a served certificate through any later failure: all replicas
// would fail alike, and taking them all out of the Service helps nobody.
func (s *selfManaged) publish(err error) {
	switch {
	case s.rotation.served.leaf != nil:
		s.status.Store(&status{certificate: s.rotation.served.leaf})
	case err != nil:
		s.status.Store(&status{err: err})
	default:
		s.status.Store(&status{err: errNotTrustedYet})
	}
}
