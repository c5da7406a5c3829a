package integration

import (
	"fmt"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// openShiftBed runs the openshift overlay, on a cluster that has these manifests. Their status is written too.
func openShiftBed(t *testing.T, manifests func(*bed) []string) *bed {
	b := newBed(t, testbed.Options{CRDPaths: openShiftCRDs(t)})
	for _, namespace := range []string{"openshift-config", "openshift-config-managed", "openshift-marketplace"} {
		require.NoError(t, b.CreateNamespace(t.Context(), namespace, nil))
	}
	for _, manifest := range manifests(b) {
		b.createWithStatus(t, manifest)
	}
	require.NoError(t, b.startGate(t.Context(), testbed.GateOptions{
		Kustomization: "config/overlays/openshift", Args: []string{"--catalog-namespace=openshift-marketplace"}, FailClosed: true,
	}))
	return b
}

func (b *bed) createWithStatus(t *testing.T, manifest string) {
	t.Helper()
	object := fromYAML[unstructured.Unstructured](t, manifest)
	status := object.Object["status"]
	eventually(t, func() error { return b.Client.Create(t.Context(), object) })
	object.Object["status"] = status
	if status != nil {
		require.NoError(t, client.IgnoreNotFound(b.Client.Status().Update(t.Context(), object)))
	}
}

const olmOf416 = `{apiVersion: config.openshift.io/v1, kind: ClusterOperator, metadata: {name: operator-lifecycle-manager-catalog}, spec: {},
  status: {versions: [{name: operator, version: 4.16.20}, {name: operator-lifecycle-manager, version: 0.0.1-snapshot}]}}`

// The objects are as the installer and oc-mirror leave them: the CA in user-ca-bundle alone, and mirror sets that allow the source.
func TestDisconnectedOpenShift(t *testing.T) {
	t.Parallel()
	const source = "source.example.com"
	b := openShiftBed(t, func(b *bed) []string {
		return []string{
			olmOf416,
			"{apiVersion: config.openshift.io/v1, kind: Image, metadata: {name: cluster}, spec: {}}",
			`{apiVersion: config.openshift.io/v1, kind: Proxy, metadata: {name: cluster}, spec: {trustedCA: {name: ""}}}`,
			fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: user-ca-bundle, namespace: openshift-config}, data: {ca-bundle.crt: %q}}", b.site.Registry.CA),
			fmt.Sprintf("{apiVersion: config.openshift.io/v1, kind: ImageTagMirrorSet, metadata: {name: itms-operator-0}, spec: {imageTagMirrors: [{source: %s/mirrored, mirrors: [%q]}]}}",
				source, b.site.Public+"/mirrored"),
		}
	})
	// The registry is on loopback, which no real one is. That is all that the policy says.
	require.NoError(t, b.SetPolicy(t.Context(), v1alpha1.GatePolicySpec{Network: b.basePolicy().Network}))
	s := b.space(t, v1alpha1.ModeEnforce)
	s.files(b.site, fixture.Package{Name: "mirrored"})
	running := func(name, image string) fixture.Package {
		return fixture.Package{Name: name, Bundles: []fixture.Bundle{{Operator: fixture.Image{Ref: source + "/mirrored/" + image + ":v1.0.0"}}}}
	}
	policy := fromYAML[unstructured.Unstructured](t, "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: closed}}")
	catalog := s.serveFrom(b.site, running("whole", "operator"), running("forgotten", "absent"),
		fixture.Package{Name: "backported", Bundles: []fixture.Bundle{{Manifests: []*unstructured.Unstructured{policy}}}})

	s.expect(catalog.sub("whole"))
	assert.Contains(t, s.expect(catalog.sub("forgotten"), "RegistryUnreachable=Unverified").Text(), "not in the mirror "+b.site.Public+", and "+source+" is out of reach")

	s.expect(catalog.sub("backported"), "KindUnsupported=Broken")
	for _, stated := range [][]string{{"4.16", "KindUnsupported=Unverified"}, {"4.16.49"}} {
		b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.OLM.Version = stated[0] })
		s.expect(catalog.sub("backported"), stated[1:]...)
	}
}

// A CRD stands in for OLM's package server, which is an aggregated API.
func TestHostedControlPlane(t *testing.T) {
	t.Parallel()
	const marketplace = "openshift-marketplace"
	b := openShiftBed(t, func(*bed) []string {
		return []string{
			olmOf416,
			"{apiVersion: config.openshift.io/v1, kind: Infrastructure, metadata: {name: cluster}, spec: {}, status: {controlPlaneTopology: External}}",
			`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: packagemanifests.packages.operators.coreos.com},
    spec: {group: packages.operators.coreos.com, scope: Namespaced, names: {kind: PackageManifest, plural: packagemanifests},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			`{apiVersion: packages.operators.coreos.com/v1, kind: PackageManifest, status: {channels: [{name: stable}]},
    metadata: {name: logging, namespace: openshift-marketplace, labels: {catalog: redhat-operators, catalog-namespace: openshift-marketplace}}}`,
		}
	})
	for _, name := range []string{"redhat-operators", "certified-operators"} {
		require.NoError(t, b.CreateReadyCatalog(t.Context(), testbed.CatalogSource(marketplace, name, name+":50051")))
	}
	s := b.space(t, v1alpha1.ModeEnforce)
	sub := func(pkg string) *operators.Subscription {
		return testbed.Subscription(s.name, pkg, marketplace, "redhat-operators")
	}
	const unreachable = "CatalogUnreachable=Unverified"

	assert.Len(t, s.expect(sub("logging"), unreachable).Warnings, 1)
	assert.Contains(t, s.expect(onChannel(sub("logging"), "stabel"), "ChannelNotFound=Waiting", unreachable).Text(), `did you mean "stable"`)
	assert.Contains(t, s.expect(sub("loging"), "PackageNotFound=Waiting", unreachable).Text(), `did you mean "logging"`)
	own := s.serveFrom(b.site, fixture.Package{Name: "own"})
	s.expect(own.sub("own"))

	t.Run("an upgrade is held from what OLM has unpacked", func(t *testing.T) { b.holdHostedUpgrades(t, marketplace) })

	t.Run("OLM's own Subscription for a dependency", func(t *testing.T) {
		generated := annotated(onChannel(own.sub("own"), "absent"), facts.GeneratedByAnnotation, "install")
		b.createWithStatus(t, fmt.Sprintf(`{apiVersion: operators.coreos.com/v1alpha1, kind: InstallPlan, metadata: {name: install, namespace: %s},
  spec: {approval: Automatic, approved: true, clusterServiceVersionNames: []}, status: {phase: Installing, catalogSources: [],
  plan: [{resolving: own, status: Unknown, resource: {kind: Subscription, name: own, group: "", version: "", sourceName: "", sourceNamespace: ""}}]}}`, s.name))
		const broken = "ChannelNotFound=Broken"
		assert.NoError(t, s.as("system:admin").expect(generated, broken).Err)
		assert.True(t, denied(s.as("system:admin").expect(named(generated.DeepCopy(), "by-hand"), broken)))
		assert.True(t, denied(s.expect(generated, broken)))
	})
}

func TestAnOperatorPolicyMayAdoptACSV(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	pkg := fixture.Package{Name: s.name}
	sub := s.serveFrom(s.site, pkg).sub(s.name)
	content, err := s.site.Build(pkg)
	require.NoError(t, err)
	csv, err := content.Bundles[0].InstalledCSV(s.name)
	require.NoError(t, err)
	require.NoError(t, s.Client.Create(s.ctx, csv))

	sub.Labels = map[string]string{facts.OperatorPolicyLabel: ""}
	assert.True(t, denied(s.expect(sub, "UnownedCSV=Broken")), "the label alone excuses nothing")
	controller := s.as("system:serviceaccount:open-cluster-management-agent-addon:config-policy-controller-sa")
	assert.NoError(t, controller.expect(sub, "UnownedCSV=Advisory").Err)
}
