package integration

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/blang/semver/v4"
	quotav1 "github.com/openshift/api/quota/v1"
	securityv1 "github.com/openshift/api/security/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/operator-framework/operator-registry/alpha/property"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

// TestCertifiedOperators counts what the gate says of the newest bundle of each package, on a cluster that looks like a new OpenShift.
// SUBGATE_CERTIFIED is a checkout of github.com/redhat-openshift-ecosystem/certified-operators. It logs every warning, to be read.
func TestCertifiedOperators(t *testing.T) {
	checkout := os.Getenv("SUBGATE_CERTIFIED")
	if checkout == "" {
		t.Skip("set SUBGATE_CERTIFIED to run it")
	}
	b := openShiftBed(t, func(*bed) []string { return newOpenShift(t) })
	for _, name := range []string{"worker-1", "worker-2"} {
		require.NoError(t, b.CreateNode(t.Context(), name, runtime.GOARCH))
	}
	require.NoError(t, b.Kubectl(t.Context(), "", "label", "nodes", "--all", "node-role.kubernetes.io/worker=", "beta.kubernetes.io/os=linux", "beta.kubernetes.io/arch="+runtime.GOARCH).Err)
	require.NoError(t, b.Kubectl(t.Context(), "", "label", "node", "node", "node-role.kubernetes.io/master=", "node-role.kubernetes.io/control-plane=").Err)
	mirror := newRealMirror(t, asRealData(t, filepath.Join(checkout, "operators")), b.site.Registry)
	server := catalogserver.NewFS(t, mirror.catalog)
	require.NoError(t, b.CreateReadyCatalog(t.Context(), testbed.CatalogSource("openshift-marketplace", "certified", server.Addr)))
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Images.Mirrors = mirror.rules() })

	counts := map[string]int{}
	for _, pkg := range slices.Sorted(maps.Keys(mirror.heads)) {
		s := b.bareSpace(t, v1alpha1.ModeWarn)
		s.annotate(securityv1.UIDRangeAnnotation, "1000650000/10000")
		group := testbed.OperatorGroup(s.name, "group", s.name)
		if !slices.Contains(mirror.heads[pkg].Spec.InstallModes, operators.InstallMode{Type: operators.InstallModeTypeOwnNamespace, Supported: true}) {
			group.Spec.TargetNamespaces = nil
		}
		require.NoError(t, b.CreateOperatorGroup(s.ctx, group))
		var response testbed.Response
		eventually(t, func() error {
			response = s.try(testbed.Subscription(s.name, pkg, "openshift-marketplace", "certified"))
			if strings.Contains(response.Text(), facts.TimeRanOut) || strings.Contains(response.Text(), "OperatorGroupMissing") {
				return errors.New(response.Text())
			}
			return response.Err
		})
		for _, finding := range response.Findings() {
			counts[finding]++
		}
		if len(response.Warnings) == 0 {
			counts["pass"]++
		}
		for _, warning := range response.Warnings {
			t.Log(pkg, response.Findings(), warning)
		}
	}
	t.Log(len(mirror.heads), "packages:", counts)
	require.Greater(t, counts["pass"], len(mirror.heads)/2, "most certified operators install on a new OpenShift")
}

// newOpenShift returns what OpenShift 4.20 has, and bundles rely on. Its SCC review knows only restricted-v2, by the gate's own reading of that.
func newOpenShift(t *testing.T) []string {
	manifests := openShiftAPIs{
		admits: func(r *securityv1.PodSecurityPolicySubjectReview) bool {
			return len(workload.BeyondRestricted(&r.Spec.Template)) == 0
		},
		quotas: func(string) []quotav1.AppliedClusterResourceQuota { return nil },
	}.manifests(t)
	for group, kinds := range map[string]string{
		"monitoring.coreos.com": "ServiceMonitor PodMonitor PrometheusRule", "route.openshift.io": "Route", "image.openshift.io": "ImageStream",
		"console.openshift.io": "ConsoleYAMLSample ConsoleQuickStart ConsoleCLIDownload ConsoleLink ConsolePlugin",
	} {
		for kind := range strings.FieldsSeq(kinds) {
			manifests = append(manifests, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.%s}, spec: {group: %[2]s,
  scope: Namespaced, names: {kind: %[3]s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, strings.ToLower(kind), group, kind))
		}
	}
	return append(manifests, strings.Replace(olmOf416, "4.16.20", "4.20.5", 1),
		"{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: openshift-user-critical}, value: 1000000000}")
}

// asRealData lays out the newest bundle of each package as newRealMirror reads it, with a catalog that has only that one.
func asRealData(t *testing.T, dir string) fs.FS {
	checkout, data := os.DirFS(dir), fstest.MapFS{}
	packages, err := fs.ReadDir(checkout, ".")
	require.NoError(t, err)
	for _, pkg := range packages {
		newest, csv := newestBundle(t, checkout, pkg.Name())
		if csv == nil {
			continue
		}
		files, err := fs.Glob(checkout, newest+"/m[ae][nt]*/*")
		require.NoError(t, err)
		for _, name := range files {
			content, err := fs.ReadFile(checkout, name)
			require.NoError(t, err)
			data[path.Join("bundles", pkg.Name(), strings.TrimPrefix(name, newest))] = &fstest.MapFile{Data: content}
		}
		var catalog strings.Builder
		require.NoError(t, declcfg.WriteJSON(catalogOf(pkg.Name(), csv), &catalog))
		data[path.Join("catalog", pkg.Name(), "catalog.json")] = &fstest.MapFile{Data: []byte(catalog.String())}
	}
	return data
}

func newestBundle(t *testing.T, checkout fs.FS, pkg string) (dir string, csv *operators.ClusterServiceVersion) {
	files, err := fs.Glob(checkout, pkg+"/*/manifests/*clusterserviceversion*")
	require.NoError(t, err)
	if len(files) == 0 {
		return "", nil
	}
	version := func(file string) semver.Version {
		parsed, _ := semver.ParseTolerant(strings.Split(file, "/")[1]) // what does not parse is the oldest
		return parsed
	}
	newest := slices.MaxFunc(files, func(a, b string) int { return version(a).Compare(version(b)) })
	content, err := fs.ReadFile(checkout, newest)
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(content, &csv), newest)
	return path.Dir(path.Dir(newest)), csv
}

// catalogOf leaves out dependencies, most of which are in catalogs that are not public.
func catalogOf(pkg string, csv *operators.ClusterServiceVersion) declcfg.DeclarativeConfig {
	return declcfg.DeclarativeConfig{
		Packages: []declcfg.Package{{Schema: declcfg.SchemaPackage, Name: pkg, DefaultChannel: "stable"}},
		Channels: []declcfg.Channel{{Schema: declcfg.SchemaChannel, Package: pkg, Name: "stable", Entries: []declcfg.ChannelEntry{{Name: csv.Name}}}},
		Bundles: []declcfg.Bundle{{
			Schema: declcfg.SchemaBundle, Package: pkg, Name: csv.Name, Image: "bundles.example.com/" + pkg + ":newest",
			Properties: []property.Property{property.MustBuildPackage(pkg, csv.Spec.Version.String())},
		}},
	}
}
