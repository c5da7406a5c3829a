package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// idleWebhooks is the baseline: a process that allows every review, on the gate's own library.
type idleWebhooks struct {
	config admissionv1.WebhookClientConfig
}

// serveIdleWebhooks is that process. It prints its address and ends when its input closes.
func serveIdleWebhooks(dir string) error {
	runtimelog.SetLogger(logr.Discard())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	allow := admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return admission.Allowed("") })
	server := &http.Server{Handler: &admission.Webhook{Handler: allow}, ReadHeaderTimeout: time.Minute}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = server.Close()
	}()
	fmt.Println(listener.Addr())
	if err := server.ServeTLS(listener, filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (b *bed) startIdleWebhooks() (*idleWebhooks, error) {
	dir, err := os.MkdirTemp("", "subgate-bench-")
	if err != nil {
		return nil, err
	}
	b.cleanups = append(b.cleanups, func() { _ = os.RemoveAll(dir) })
	chain, key, certErr := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	self, selfErr := os.Executable()
	process := exec.Command(self, "-idle-webhooks", dir)
	process.Stderr = os.Stderr
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	if err := errors.Join(certErr, selfErr, inputErr, outputErr,
		os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)); err != nil {
		return nil, err
	}
	if err := process.Start(); err != nil {
		return nil, err
	}
	b.cleanups = append(b.cleanups, func() {
		_ = input.Close()
		_ = process.Wait()
	})
	var address string
	if _, err := fmt.Fscanln(output, &address); err != nil {
		return nil, fmt.Errorf("the idle webhooks did not start: %w", err)
	}
	return &idleWebhooks{admissionv1.WebhookClientConfig{URL: new("https://" + address), CABundle: chain}}, nil
}

// register points the gate's own two configurations at the idle process.
func (w *idleWebhooks) register(ctx context.Context, c client.Client) error {
	var (
		mutating   admissionv1.MutatingWebhookConfiguration
		validating admissionv1.ValidatingWebhookConfiguration
		key        = client.ObjectKey{Name: "subgate"}
	)
	if err := errors.Join(c.Get(ctx, key, &mutating), c.Get(ctx, key, &validating)); err != nil {
		return err
	}
	mutating.Webhooks[0].ClientConfig, validating.Webhooks[0].ClientConfig = w.config, w.config
	return errors.Join(c.Update(ctx, &mutating), c.Update(ctx, &validating))
}
