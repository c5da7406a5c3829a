package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

const catalogName = "community"

var packages = []fixture.Package{
	{Name: "etcd", Bundles: []fixture.Bundle{{}, {}, {Channels: []string{"alpha"}}}},
	{Name: "memcached", Bundles: []fixture.Bundle{{Sidecars: []fixture.Image{{Name: "kube-rbac-proxy", Missing: true, Unlisted: true}}}}},
	{Name: "redis", Bundles: []fixture.Bundle{{Sidecars: []fixture.Image{{Name: "kube-rbac-proxy", Registry: fixture.Unreachable}}}}},
	{Name: "kafka", Bundles: []fixture.Bundle{{Requires: map[string]string{"zookeeper": ">=3.0.0"}}}},
	{Name: "legacy", Deprecated: "legacy gets no more updates"},
}

// stage is everything that the demo runs.
type stage struct {
	*testbed.Cluster
	site    *testbed.Site
	content *fixture.Content
	servers []*catalogserver.Server
	gate    *testbed.Gate
	// manifests holds the files that kubectl applies, and is the working directory.
	manifests string
}

func (s *stage) start(ctx context.Context) (err error) {
	fmt.Println("Building the webhook.")
	if _, err := testbed.Build("webhook"); err != nil {
		return err
	}
	s.manifests, err = os.MkdirTemp("", "subgate-demo-")
	if err != nil {
		return err
	}
	fmt.Println("Starting etcd and kube-apiserver, with OLM's CRDs. OLM itself does not run: the demo writes the status that it would.")
	s.Cluster, err = testbed.Start(ctx, testbed.Options{})
	if err != nil {
		return err
	}

	fmt.Println("Starting a registry and a catalog server.")
	s.site, err = testbed.StartSite()
	if err != nil {
		return err
	}
	s.content, err = s.site.Publish(ctx, packages...)
	if err != nil {
		return err
	}
	server, err := s.serve()
	if err != nil {
		return err
	}
	policy := s.site.Policy()
	policy.Budgets.CatalogWait = &metav1.Duration{Duration: 2 * time.Second}
	err = errors.Join(
		s.CreateReadyCatalog(ctx, testbed.CatalogSource(testbed.GlobalNamespace, catalogName, server.Addr)),
		s.CreateNode(ctx, "node", runtime.GOARCH),
		s.SetPolicy(ctx, policy),
	)
	if err != nil {
		return err
	}

	fmt.Println("Starting the webhook.")
	s.gate, err = s.StartGate(ctx, testbed.GateOptions{})
	if err != nil {
		return err
	}
	return os.Chdir(s.manifests)
}

func (s *stage) serve() (*catalogserver.Server, error) {
	server, err := testbed.Serve(s.content, fixture.CSVMetadata)
	if err == nil {
		s.servers = append(s.servers, server)
	}
	return server, err
}

func (s *stage) stop() (err error) {
	if s.Cluster != nil {
		err = s.Stop()
	}
	for _, server := range s.servers {
		server.Close()
	}
	if s.site != nil {
		s.site.Close()
	}
	return errors.Join(err, os.RemoveAll(s.manifests))
}

// namespace makes a namespace in a mode, with an OperatorGroup.
func (s *stage) namespace(ctx context.Context, name string, mode v1alpha1.Mode) error {
	return errors.Join(
		s.CreateNamespace(ctx, name, map[string]string{v1alpha1.ModeLabel: string(mode)}),
		s.CreateOperatorGroup(ctx, testbed.OperatorGroup(name, name, name)),
	)
}

// kubectl shows a command and what it prints. The demo fails unless that holds every wanted text, so it cannot go stale.
func (s *stage) kubectl(ctx context.Context, command string, want ...string) error {
	fmt.Println("$ kubectl", command)
	output := s.Kubectl(ctx, "", strings.Fields(strings.ReplaceAll(command, "'", ""))...)
	text := output.Stderr + output.Stdout
	fmt.Println(strings.TrimSpace(text))
	for _, part := range want {
		if !strings.Contains(text, part) {
			return fmt.Errorf("kubectl should have printed %q", part)
		}
	}
	return nil
}

// subscription is what varies between the demo's manifests.
type subscription struct {
	namespace, pkg, channel string
	// ownCatalog is set when the source is in the Subscription's namespace.
	ownCatalog string
}

// write saves a Subscription's manifest, and returns its file name and its text.
func (s *stage) write(sub subscription) (file, manifest string, err error) {
	source, sourceNamespace := catalogName, testbed.GlobalNamespace
	if sub.ownCatalog != "" {
		source, sourceNamespace = sub.ownCatalog, sub.namespace
	}
	file = sub.namespace + ".yaml"
	manifest = fmt.Sprintf(`apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: %[2]s, namespace: %[1]s}
spec: {name: %[2]s, channel: %[3]s, source: %[4]s, sourceNamespace: %[5]s}
`, sub.namespace, sub.pkg, sub.channel, source, sourceNamespace)
	return file, manifest, os.WriteFile(file, []byte(manifest), 0o644)
}

// apply shows a Subscription and applies it.
func (s *stage) apply(ctx context.Context, sub subscription, want ...string) error {
	file, manifest, err := s.write(sub)
	if err != nil {
		return err
	}
	fmt.Printf("$ grep spec %s\n%s", file, manifest[strings.Index(manifest, "spec:"):])
	return s.kubectl(ctx, "apply -f "+file, want...)
}

// invite tells how to use the running cluster.
func (s *stage) invite(ctx context.Context) error {
	if err := s.namespace(ctx, "playground", v1alpha1.ModeEnforce); err != nil {
		return err
	}
	file, _, err := s.write(subscription{namespace: "playground", pkg: "kafka", channel: "stable"})
	if err != nil {
		return err
	}
	var names []string
	for _, p := range packages {
		names = append(names, p.Name)
	}
	fmt.Printf(`
The cluster stays up until you press Ctrl-C. In another terminal:

  export KUBECONFIG=%s
  alias kubectl=%s
  kubectl apply -f %s
  kubectl label --overwrite namespace playground subgate.io/mode=warn
  kubectl get events -A

The catalog has the packages %s. The gate logs to %s.
`, s.Kubeconfig, s.KubectlPath(), filepath.Join(s.manifests, file), strings.Join(names, ", "), s.gate.LogPath)
	return nil
}
