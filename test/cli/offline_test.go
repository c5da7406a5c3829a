package cli

import (
	"encoding/base64"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/loopback"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// withCatalogFolder returns a user with no cluster, and the flag that gives them the common catalog.
func withCatalogFolder(t *testing.T) (*user, string) {
	u := withoutCluster(t)
	u.write("catalog/index.json", string(u.catalogJSON(u.content, fixture.CSVMetadata)))
	return u, "--catalog=common=catalog"
}

func TestCatalogFolderNeedsNoCluster(t *testing.T) {
	t.Parallel()
	u, catalog := withCatalogFolder(t)
	assert.Equal(t, []string{"good: ChannelNotFound=Broken"}, findings(u.check(1, typo, catalog)))
	assert.Equal(t, []string{"broken: ImageNotFound=Broken"}, findings(u.check(1, u.yaml(u.subscription("broken"), u.policy(nil)), catalog)))
	ignoring := u.policy(func(spec *v1alpha1.GatePolicySpec) { spec.Images.NotFoundIsUnverified = true })
	assert.Equal(t, []string{"broken: ImageNotFound=Unverified"}, findings(u.check(0, u.yaml(u.subscription("broken"), ignoring), catalog)))

	out := u.run(0, u.yaml(u.subscription("waiting"), u.policy(nil)), "check", "-f", "-", catalog)
	_, skipped, _ := strings.Cut(out.stdout, "Not checked:")
	for _, check := range []string{"installed operators", "OperatorGroups", "served APIs", "minKubeVersion", "platforms", "global catalog namespace"} {
		assert.Contains(t, skipped, check)
	}
	assert.Contains(t, skipped, "Passed the checks that could be made.")

	groups := u.yaml(u.subscription("good"), u.policy(nil), testbed.OperatorGroup(u.namespace, "a"), testbed.OperatorGroup(u.namespace, "b"))
	assert.Equal(t, []string{"good: OperatorGroupAmbiguous=Broken"}, findings(u.check(1, groups, catalog)))
}

func TestTheGlobalNamespaceIsGuessedByMajorityAndProvesNothing(t *testing.T) {
	t.Parallel()
	u, catalog := withCatalogFolder(t)
	const marketplace = "openshift-marketplace"
	manifests := u.yaml(
		testbed.Subscription("a", "good", marketplace, "common"), testbed.Subscription("b", "good", marketplace, "common"),
		testbed.Subscription("c", "broken", "olm", "common"),
	)
	assert.Equal(t, []string{"broken: CatalogNotVisible=Unverified"}, findings(u.check(0, manifests, catalog, "--skip-images")))
	assert.Equal(t, []string{"broken: CatalogNotVisible=Broken"}, findings(u.check(1, manifests, catalog, "--skip-images", "--catalog-namespace", marketplace)))

	// An empty sourceNamespace is wrong whatever the global namespace is.
	manifests = u.yaml(testbed.Subscription("a", "good", marketplace, "common"), testbed.Subscription("c", "broken", "", "common"))
	assert.Equal(t, []string{"broken: CatalogNotVisible=Broken"}, findings(u.check(1, manifests, catalog, "--skip-images")))
}

func TestSkipImages(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	content := u.publish(fixture.Package{Name: "untouched", Bundles: []fixture.Bundle{{Image: fixture.Image{Missing: true}}}})
	u.write("catalog/index.json", string(u.catalogJSON(content, fixture.CSVMetadata)))
	results := u.check(0, u.yaml(u.subscription("untouched"), u.policy(nil)), "--catalog", "common=catalog", "--skip-images")
	assert.Contains(t, results[0].Skipped, "images")
	for _, request := range u.site.Registry.Requests() {
		assert.NotContains(t, request.Path, "untouched")
	}
}

func TestACatalogThatWasNotGivenProvesNothing(t *testing.T) {
	t.Parallel()
	u, catalog := withCatalogFolder(t)
	stranger := testbed.Subscription(u.namespace, "vault", "olm", "certified")
	results := u.check(0, u.yaml(u.subscription("good"), stranger), catalog, "--skip-images")
	require.Equal(t, []string{"vault: CatalogNotFound=Waiting"}, findings(results))
	assert.Contains(t, results[1].Findings[0].Fix, "--catalog certified=")
}

func TestCatalogImage(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	manifests := u.yaml(u.subscription("good"), u.policy(nil))
	assert.Equal(t, "good.v1.0.0", u.check(0, manifests, "--catalog", "olm/common="+u.catalogImage(u.site.Public, u.content, fixture.BundleObject))[0].Bundle)

	private := "--catalog=common=" + u.catalogImage(u.site.Private, u.content, fixture.CSVMetadata)
	assert.Contains(t, u.run(2, manifests, "check", "-f", "-", private).stderr, u.site.Private)
	auth := base64.StdEncoding.EncodeToString([]byte(fixture.Username + ":" + fixture.Password))
	u.write(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, u.site.Private, auth))
	assert.Empty(t, findings(u.check(0, manifests, private)))
}

func TestARegistryThatHangs(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	registry := ociregistry.New(t)
	u.bed = &bed{binary: u.binary, site: &testbed.Site{Site: fixture.Site{Public: registry.Host, Options: []remote.Option{remote.WithTransport(registry.Transport())}}}}
	content := u.publish(fixture.Package{Name: "good"})
	u.write("catalog/index.json", string(u.catalogJSON(content, fixture.CSVMetadata)))
	image := "--catalog=common=" + u.catalogImage(registry.Host, content, fixture.CSVMetadata)
	u.write("good.yaml", u.yaml(u.subscription("good")))
	registry.SetFault(ociregistry.Hang(t.Context().Done()))

	// An interrupt must also remove the catalog's temporary files, which every user's clean-up checks.
	cmd := u.command(u.binary, "check", "-f", "good.yaml", "--catalog=common=catalog")
	require.NoError(t, cmd.Start())
	require.NoError(t, testbed.Poll(t.Context(), func() error {
		if len(registry.Requests()) == 0 {
			return errors.New("the registry has not been asked")
		}
		return cmd.Process.Signal(os.Interrupt)
	}))
	assert.EqualError(t, cmd.Wait(), "exit status 2")

	assert.Contains(t, u.run(2, "", "check", "-f", "good.yaml", image, "--timeout=1s").stderr, "not read within --timeout 1s")
	assert.Equal(t, "unverified", u.results(u.run(0, "", "check", "-f", "good.yaml", "--catalog=common=catalog", "--timeout=10s", "-o=json"))[0].Verdict)
}

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	u, catalog := withCatalogFolder(t)
	u.write("in/a\x1b[31m\n::error <&.yaml", u.yaml(u.subscription("advisory")))
	for _, format := range []string{"text", "json", "junit", "sarif"} {
		out := u.run(1, "", "check", "-f", "in", catalog, "--skip-images", "--fail-on", "advisory", "-o", format).stdout
		assert.Contains(t, out, "instead", format)
		assert.NotContains(t, out, "\n::error", format)
		assert.False(t, strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", out)
		switch format {
		case "junit":
			assert.NoError(t, xml.Unmarshal([]byte(out), new(struct{})))
		case "json", "sarif":
			assert.True(t, json.Valid([]byte(out)), out)
		}
	}
}

func TestNoSubscription(t *testing.T) {
	t.Parallel()
	u, catalog := withCatalogFolder(t)
	const foreign = "apiVersion: messaging.knative.dev/v1\nkind: Subscription\nmetadata: {name: a}\n"
	assert.Equal(t, "No Subscription found, so nothing was checked.\n", u.run(0, foreign, "check", "-f", "-").stdout)
	assert.Contains(t, u.run(0, foreign, "check", "-f", "-", "-o", "json").stderr, "no Subscription found")
	assert.Contains(t, u.run(2, "", "check", "-f", "-", catalog, "--require-subscriptions").stderr, "the manifests hold none")
}

func TestCouldNotRun(t *testing.T) {
	t.Parallel()
	u, catalog := withCatalogFolder(t)
	u.write("typo.yaml", typo)
	u.write("number.yaml", strings.Replace(typo, "stabel", "4.10", 1))
	u.write("huge.yaml", typo+strings.Repeat("#"+strings.Repeat("x", 1<<20)+"\n", 33))
	u.write("aliases.yaml", "a: &a [*a]\n")
	u.write("notes/README.md", "Not a catalog: at all: no")
	u.write("empty-kubeconfig", "")
	closed, err := loopback.Listen()
	require.NoError(t, err)
	t.Cleanup(func() { _ = closed.Close() })
	closed.SetDown(true)

	for want, args := range map[string][]string{
		"give the manifests with -f":                                  {"check"},
		"put -f before each file":                                     {"check", "typo.yaml"},
		"--exclude needs --repo":                                      {"check", "-f", "typo.yaml", "--exclude", "a", catalog},
		"unknown command":                                             {"chekc"},
		"use one of text, json, junit, sarif":                         {"check", "-f", "typo.yaml", "-o", "yaml"},
		"use one of broken, waiting":                                  {"check", "-f", "typo.yaml", "--fail-on", "all"},
		"--prune-selector":                                            {"check", "-f", "typo.yaml", "--prune-selector", "a in"},
		"absent.yaml: no such file":                                   {"check", "-f", "absent.yaml", catalog},
		`number.yaml:8: spec.channel must be a string`:                {"check", "-f", "number.yaml", catalog},
		"huge.yaml: over the manifest file size limit":                {"check", "-f", "huge.yaml", catalog},
		"aliases.yaml:1: over the YAML alias limit":                   {"check", "-f", "aliases.yaml", catalog},
		"write NAME=IMAGE or NAME=DIR":                                {"check", "-f", "typo.yaml", "--catalog", "catalog"},
		"neither a folder nor an image":                               {"check", "-f", "typo.yaml", "--catalog", "common=catalgo"},
		"not a valid file-based catalog: README.md":                   {"check", "-f", "typo.yaml", "--catalog", "common=notes"},
		"--catalog common is given twice":                             {"check", "-f", "typo.yaml", catalog, catalog},
		".kubeconfig":                                                 {"audit"},
		"no cluster is configured":                                    {"check", "-f", "typo.yaml", "--kubeconfig", "empty-kubeconfig"},
		"cannot use the cluster at https://" + closed.Addr().String(): {"audit", "--kubeconfig", "empty-kubeconfig", "--server", "https://" + closed.Addr().String(), "--token", "x"},
		"name one Subscription":                                       {"explain"},
	} {
		out := u.run(2, "", args...)
		assert.Contains(t, out.stderr, want)
		assert.Empty(t, out.stdout)
	}
}
