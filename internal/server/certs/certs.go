// Package certs supplies the webhook's serving certificate, either from files
// that someone else renews or from a CA that the replicas share in a Secret.
package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Options says where the certificate comes from.
type Options struct {
	// CertDir holds tls.crt and tls.key. Empty means self-managed.
	CertDir string
	// Namespace holds the gate's Service and, when self-managed, its CA Secret.
	Namespace string
}

// Source hands the current certificate to a TLS server.
type Source struct {
	provider provider
}

type provider interface {
	Start(context.Context) error
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
}

// Setup makes mgr keep a certificate current on every replica. It uses neither
// the manager's cache nor its scheme.
func Setup(mgr manager.Manager, opts Options) (*Source, error) {
	p, err := newProvider(mgr, opts)
	if err != nil {
		return nil, err
	}
	if err := mgr.Add(everyReplica{p}); err != nil {
		return nil, fmt.Errorf("adding the certificate source: %w", err)
	}
	return &Source{provider: p}, nil
}

func newProvider(mgr manager.Manager, opts Options) (provider, error) {
	if opts.CertDir != "" {
		files, err := certwatcher.New(
			filepath.Join(opts.CertDir, corev1.TLSCertKey),
			filepath.Join(opts.CertDir, corev1.TLSPrivateKeyKey))
		if err != nil {
			return nil, fmt.Errorf("loading the serving certificate from %s: %w", opts.CertDir, err)
		}
		return files, nil
	}
	if opts.Namespace == "" {
		return nil, errors.New("a self-managed certificate needs the gate's namespace")
	}
	return newSelfManaged(mgr.GetConfig(), opts.Namespace, mgr.GetLogger().WithName("certs"))
}

// GetCertificate is for tls.Config.
func (s *Source) GetCertificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	return s.provider.GetCertificate(hello)
}

// Ready is a readiness check. It says why there is no certificate to serve yet.
func (s *Source) Ready(*http.Request) error {
	_, err := s.provider.GetCertificate(nil)
	return err
}

type everyReplica struct{ manager.Runnable }

func (everyReplica) NeedLeaderElection() bool { return false }
