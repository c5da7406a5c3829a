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
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/subgate/subgate/api/v1alpha1"
)

// idleWebhooks is the baseline: a process that allows every review, on the gate's own library.
type idleWebhooks struct {
	url string
	ca  []byte
}

// annotatePath writes a pass without looking, which shows what the patch alone costs the API server.
const allowPath, annotatePath = "/allow", "/annotate"

// serveIdleWebhooks is that process. It prints its address and ends when its input closes.
func serveIdleWebhooks(dir string) error {
	runtimelog.SetLogger(logr.Discard())
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	allow := admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return admission.Allowed("") })
	annotations := map[string]string{v1alpha1.VerdictAnnotation: pass, v1alpha1.BundleAnnotation: probePackage + ".v1.0.0"}
	annotate := admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
		return admission.Patched("", webhook.JSONPatchOp{Operation: "add", Path: "/metadata/annotations", Value: annotations})
	})
	paths := http.NewServeMux()
	paths.Handle(allowPath, &admission.Webhook{Handler: allow})
	paths.Handle(annotatePath, &admission.Webhook{Handler: annotate})
	server := &http.Server{Handler: paths, ReadHeaderTimeout: time.Minute}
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
	return &idleWebhooks{"https://" + address, chain}, nil
}

// register points the gate's own two configurations at the idle process.
func (w *idleWebhooks) register(ctx context.Context, c client.Client, mutatingPath string) error {
	var (
		mutating   admissionv1.MutatingWebhookConfiguration
		validating admissionv1.ValidatingWebhookConfiguration
		key        = client.ObjectKey{Name: "subgate"}
	)
	if err := errors.Join(c.Get(ctx, key, &mutating), c.Get(ctx, key, &validating)); err != nil {
		return err
	}
	mutating.Webhooks[0].ClientConfig = admissionv1.WebhookClientConfig{URL: new(w.url + mutatingPath), CABundle: w.ca}
	for i := range validating.Webhooks {
		validating.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{URL: new(w.url + allowPath), CABundle: w.ca}
	}
	return errors.Join(c.Update(ctx, &mutating), c.Update(ctx, &validating))
}
