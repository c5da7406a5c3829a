package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/testbed"
)

const extensionManifest = `apiVersion: olm.operatorframework.io/v1
kind: ClusterExtension
metadata: {name: etcd}
spec:
  namespace: extension
  serviceAccount: {name: installer}
  source:
    sourceType: Catalog
    catalog: {packageName: etcd, channels: [%s]}
`

func mistypedExtension(ctx context.Context, s *stage) error {
	const namespace = "extension"
	fmt.Println("# OLM v1 arrives. It is played too, by its CRDs and a server that speaks catalogd's protocol.")
	v1, err := s.InstallOLMv1(ctx)
	if err != nil {
		return err
	}
	err = errors.Join(
		v1.Serve(ctx, catalogName, s.content),
		s.CreateNamespace(ctx, namespace, map[string]string{v1alpha1.ModeLabel: string(v1alpha1.ModeEnforce)}), s.CreateInstaller(ctx, namespace))
	if err != nil {
		return err
	}
	// The gate takes a moment to notice.
	err = testbed.Poll(ctx, func() error {
		probe := testbed.Extension(namespace, "etcd", catalogName, "stable")
		if err := s.Client.Create(ctx, probe, client.DryRunAll); err != nil || probe.Annotations[v1alpha1.VerdictAnnotation] == "pass" {
			return err
		}
		return fmt.Errorf("the annotations are %v", probe.Annotations)
	})
	if err != nil {
		return err
	}
	if err := s.applyExtension(ctx, "stabel", "Forbidden", "ChannelNotFound", `did you mean "stable"?`); err != nil {
		return err
	}
	return s.applyExtension(ctx, "stable", "created")
}

func (s *stage) applyExtension(ctx context.Context, channel string, want ...string) error {
	manifest := fmt.Sprintf(extensionManifest, channel)
	if err := os.WriteFile("extension.yaml", []byte(manifest), 0o644); err != nil {
		return err
	}
	fmt.Printf("$ grep catalog extension.yaml\n%s", manifest[strings.Index(manifest, "    catalog:"):])
	return s.kubectl(ctx, "apply -f extension.yaml", want...)
}
