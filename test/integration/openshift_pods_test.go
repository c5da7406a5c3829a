package integration

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	quotav1 "github.com/openshift/api/quota/v1"
	securityv1 "github.com/openshift/api/security/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
)

func (s *space) annotate(key, value string) {
	s.t.Helper()
	require.NoError(s.t, s.Kubectl(s.ctx, "", "annotate", "--overwrite", "namespace", s.name, key+"="+value).Err)
}

// offer serves one bundle, written as in a scenario, as the package of that name.
func offer(t *testing.T, name, bundle string) fixture.Package {
	return fixture.Package{Name: name, Bundles: []fixture.Bundle{*fromYAML[fixture.Bundle](t, bundle)}}
}

func TestPodsOnOpenShift(t *testing.T) {
	t.Parallel()
	apis := openShiftAPIs{
		admits: func(r *securityv1.PodSecurityPolicySubjectReview) bool {
			return slices.Contains(r.Spec.Groups, "system:authenticated") && (!r.Spec.Template.Spec.HostNetwork || strings.HasSuffix(r.Spec.User, ":granted"))
		},
		quotas: func(namespace string) []quotav1.AppliedClusterResourceQuota {
			if !strings.Contains(namespace, "quota") {
				return nil
			}
			return *fromYAML[[]quotav1.AppliedClusterResourceQuota](t, `[{metadata: {name: team}, spec: {quota: {hard: {pods: "3"}}}, status: {total: {used: {pods: "2"}}}}]`)
		},
	}
	b := openShiftBed(t, func(*bed) []string {
		return append(apis.manifests(t), olmOf416, "{apiVersion: config.openshift.io/v1, kind: Scheduler, metadata: {name: cluster}, spec: {}}")
	})
	project := func(t *testing.T) *space {
		s := b.space(t, v1alpha1.ModeEnforce)
		s.annotate(securityv1.UIDRangeAnnotation, "1000650000/10000")
		return s
	}

	t.Run("SCCs", func(t *testing.T) {
		s := project(t)
		c := s.serveFrom(b.site,
			offer(t, "plain", "{pod: {securityContext: {runAsNonRoot: true}}}"), offer(t, "host", "{pod: {hostNetwork: true}}"), offer(t, "granted", "{pod: {hostNetwork: true}}"),
			offer(t, "grants", `{pod: {hostNetwork: true}, csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: grants,
  rules: [{apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [hostnetwork], verbs: [use]}]}]}}}}}`))
		assert.Contains(t, s.expect(c.sub("host"), "SCCRefused=Advisory").Text(), "host namespaces")
		for _, name := range []string{"plain", "granted", "grants"} {
			s.expect(c.sub(name))
		}
	})

	t.Run("quota", func(t *testing.T) {
		s := project(t)
		c := s.serveFrom(b.site, offer(t, "one", "{}"), offer(t, "two", "{replicas: 2}"))
		assert.Contains(t, s.expect(c.sub("two"), "QuotaExceeded=Waiting").Text(), `ClusterResourceQuota "team"`)
		s.expect(c.sub("one"))
	})

	t.Run("an object that the operator's manager creates", func(t *testing.T) {
		s := project(t)
		const bundle = `{csv: {spec: {install: {spec: {permissions: [{serviceAccountName: manager, rules: [{apiGroups: [""], resources: [%s], verbs: [create]}]}], deployments: [
  {name: manager, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {serviceAccountName: manager, containers: [{name: c, image: "%s"}]}}}},
  {name: console, spec: {selector: {matchLabels: {a: c}}, template: {metadata: {labels: {a: c}}, spec: {containers: [{name: c, image: "%[2]s",
    envFrom: [{configMapRef: {name: nginx}}, {secretRef: {name: serving-cert}}]}]}}}}]}}}}}`
		image := b.site.Public + "/good/operator:v1.0.0"
		c := s.serveFrom(b.site, offer(t, "makes", fmt.Sprintf(bundle, "configmaps, services", image)), offer(t, "cannot", fmt.Sprintf(bundle, "services", image)))
		s.expect(c.sub("makes"))
		assert.Contains(t, s.expect(c.sub("cannot"), "PodReferenceMissing=Advisory").Text(), `ConfigMap "nginx"`)
	})

	t.Run("signatures", func(t *testing.T) {
		s, elsewhere := project(t), project(t)
		pkg := offer(t, "signed", "{}")
		sub := s.serveFrom(b.site, pkg).sub("signed")
		repository, key := b.site.Public+"/signed/operator", bytes.TrimSpace(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: make([]byte, 30)}))
		b.createWithStatus(t, fmt.Sprintf(`{apiVersion: config.openshift.io/v1, kind: ImagePolicy, metadata: {name: vendor, namespace: %s},
  spec: {scopes: [%q], policy: {rootOfTrust: {policyType: PublicKey, publicKey: {keyData: %s}}}}}`, s.name, repository, base64.StdEncoding.EncodeToString(key)))
		assert.Contains(t, s.expect(sub, "ImageUnsigned=Broken").Text(), `ImagePolicy "vendor"`)
		elsewhere.expect(elsewhere.serveFrom(b.site, pkg).sub("signed"))

		digest, err := crane.Digest(repository+":v1.0.0", crane.WithTransport(b.site.Registry.Transport()))
		require.NoError(t, err)
		require.NoError(t, b.site.Registry.Push(repository+":"+strings.Replace(digest, ":", "-", 1)+".sig", empty.Image))
		s.expect(sub)
	})

	t.Run("the platform's own controllers", func(t *testing.T) {
		require.NoError(t, b.CreateNamespace(t.Context(), "openshift-managed", modeLabel(v1alpha1.ModeEnforce)))
		managed, tenant := b.futureSpace(t, "openshift-managed"), project(t)
		managed.addGroup("group")
		for s, deniedWithLabel := range map[*space]bool{managed: false, tenant: true} {
			const broken = "ChannelNotFound=Broken"
			sub := onChannel(s.serveFrom(b.site, offer(t, "app", "{}")).sub("app"), "absent")
			assert.True(t, denied(s.expect(sub, broken)))
			assert.NoError(t, s.as("system:serviceaccount:openshift-cluster-version:default").expect(sub, broken).Err)
			sub.Labels = map[string]string{"hive.openshift.io/managed": "true"}
			assert.Equal(t, deniedWithLabel, denied(s.expect(sub, broken)), s.name)
		}
	})

	t.Run("node selectors", func(t *testing.T) {
		s := project(t)
		require.NoError(t, b.CreateNode(s.ctx, "foreign", fixture.Foreign.Architecture()))
		c := s.serveFrom(b.site, offer(t, "anywhere", "{image: {index: [native, foreign]}, operator: {index: [native]}}"),
			offer(t, "native", fmt.Sprintf("{image: {index: [native, foreign]}, nodeSelector: {%s: %s}}", corev1.LabelArchStable, fixture.Native.Architecture())))
		s.expect(c.sub("anywhere"), "ImagePlatformMissing=Advisory")

		foreign := fmt.Sprintf(`{"spec": {"defaultNodeSelector": "%s=%s"}}`, corev1.LabelArchStable, fixture.Foreign.Architecture())
		require.NoError(t, b.Kubectl(s.ctx, "", "patch", "scheduler", "cluster", "--type=merge", "-p", foreign).Err)
		s.expect(c.sub("anywhere"), "ImagePlatformMissing=Broken")
		assert.Contains(t, s.expect(c.sub("native"), "PlacementRefused=Waiting").Text(), "the cluster's default node selector")

		s.annotate("openshift.io/node-selector", corev1.LabelArchStable+"="+fixture.Native.Architecture())
		s.expect(c.sub("anywhere"))
		s.expect(c.sub("native"))
	})
}
