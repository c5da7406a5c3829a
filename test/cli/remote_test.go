package cli

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/test/testbed"
)

// publisher serves Git repositories, a chart repository and a registry over HTTPS, which its user trusts.
type publisher struct {
	*user
	*httptest.Server
	// downloads counts the commits and charts that were sent.
	downloads atomic.Int64
}

func (u *user) publisher() *publisher {
	git, err := exec.LookPath("git")
	require.NoError(u.t, err)
	p, routes := &publisher{user: u}, http.NewServeMux()
	routes.Handle("/org/", &cgi.Handler{Path: git, Stderr: io.Discard, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Join(u.dir, "served"), "GIT_HTTP_EXPORT_ALL=1"}})
	routes.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	routes.Handle("/plain/", http.RedirectHandler("http://127.0.0.1:1/", http.StatusFound))
	routes.Handle("/", http.FileServer(http.Dir(filepath.Join(u.dir, "served"))))
	p.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") || strings.HasSuffix(r.URL.Path, "/git-upload-pack") {
			p.downloads.Add(1)
		}
		routes.ServeHTTP(w, r)
	}))
	u.t.Cleanup(p.Close)
	certificate := u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate().Raw})))
	u.env = append(u.env, "SSL_CERT_FILE="+certificate)
	return p
}

func (p *publisher) must(program string, args ...string) string {
	out := p.exec(p.command(program, args...), "")
	require.Zero(p.t, out.code, "%s", out)
	return strings.TrimSpace(out.stdout)
}

// commit publishes a base with that channel at /org/bases, and returns the commit.
func (p *publisher) commit(channel string) string {
	const dir = "served/org/bases"
	p.write(dir+"/good/kustomization.yaml", "resources: [sub.yaml]")
	p.write(dir+"/good/sub.yaml", subscriptionTo(channel))
	p.write(dir+"/leak/kustomization.yaml", "resources: ["+strings.Repeat("../", 20)+p.dir+"/outside/sub.yaml]")
	p.must("git", "-C", dir, "init", "--initial-branch=main")
	p.must("git", "-C", dir, "add", ".")
	p.must("git", "-C", dir, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", channel)
	return p.must("git", "-C", dir, "rev-parse", "HEAD")
}

func TestRemoteBases(t *testing.T) {
	t.Parallel()
	p := withRepository(t).publisher()
	first := p.commit("stabel")
	p.must("git", "-C", "served/org/bases", "-c", "user.name=test", "-c", "user.email=test@example.com", "tag", "-m", "one", "v1")
	p.commit("fast")
	p.write("served/files/sub.yaml", subscriptionTo("stable"))
	for name, base := range map[string]string{"head": "/org/bases/good", "tag": "/org/bases//good?ref=v1", "commit": "/org/bases/good?ref=" + first} {
		p.write("r/"+name+"/kustomization.yaml", "{namespace: "+name+", resources: ['"+p.URL+base+"']}")
	}
	p.write("served/files/patch.yaml", subscriptionTo("fast"))
	p.write("r/file/kustomization.yaml", fmt.Sprintf("{namespace: file, resources: ['%[1]s/sub.yaml'], patches: [{path: '%[1]s/patch.yaml'}], configMapGenerator: [{name: a, files: ['%[1]s/sub.yaml']}]}", p.URL+"/files"))
	want := []string{"commit/good stabel ChannelNotFound", "file/good fast", "head/good fast", "own/good stable", "tag/good stabel ChannelNotFound"}
	assert.Equal(t, want, p.outcomes(1, "--repo", "r"))
	assert.Equal(t, strings.TrimPrefix(p.URL, "https://")+"/org/bases/good/sub.yaml", p.checkRun(0, "-k", "r/head").Results[0].File)
	before := p.downloads.Load()
	assert.Equal(t, want, p.outcomes(1, "--repo", "r"))
	assert.Equal(t, before, p.downloads.Load(), "the cache has them all")
	p.commit("stable")
	assert.Contains(t, p.outcomes(1, "--repo", "r"), "head/good stable", "a branch is looked up every time")

	for name, base := range map[string]string{"absent": "/org/absent/good", "branch": "/org/bases/good?ref=none", "leak": "/org/bases/leak", "plain": "/plain/sub.yaml"} {
		p.write("r/"+name+"/kustomization.yaml", "resources: ['"+p.URL+base+"']")
	}
	p.refuses(map[string]string{"absent": "/org/absent could not be fetched", "branch": `no branch or tag "none"`, "leak": "outside the repository", "plain": "only HTTPS"})

	p.env = append(p.env, "KUBERNETES_SERVICE_HOST=127.0.0.1")
	assert.Contains(t, p.run(2, "", append([]string{"check"}, p.offline("-k", "r/head")...)...).stderr, "could not be fetched")
	p.checkRun(0, "-k", "r/head", "--network-allow", "127.0.0.1", "--skip-images")
}

func TestRemoteCharts(t *testing.T) {
	t.Parallel()
	p := withRepository(t).publisher()
	helm, err := testbed.Tool("helm")
	require.NoError(t, err)
	for version, channel := range map[string]string{"1.0.0": "stable", "1.1.0": "{{ .Values.channel }}", "2.0.0": "too-new"} {
		p.chart("source", channel)
		p.must(helm, "package", "source", "--version", version, "--destination", "served/charts")
	}
	p.must(helm, "repo", "index", "served/charts")
	charts, inRegistry := p.URL+"/charts", strings.Replace(p.URL, "https", "oci", 1)+"/charts"
	p.must(helm, "push", "served/charts/chart-1.1.0.tgz", inRegistry)

	for name, repository := range map[string]string{"range": charts, "locked": charts, "registry": inRegistry} {
		p.write("r/"+name+"/Chart.yaml", "{apiVersion: v2, name: parent, version: 1.0.0, dependencies: [{name: chart, version: ^1, repository: '"+repository+"'}]}")
		p.write("r/"+name+"/values.yaml", "chart: {channel: fast}")
	}
	p.write("r/locked/Chart.lock", "dependencies: [{name: chart, version: 1.0.0}]")
	p.write("r/inflated/kustomization.yaml", "helmCharts: [{name: chart, version: 1.1.0, repo: '"+charts+"', valuesInline: {channel: fast}}]")
	p.write("r/argo/app.yaml", application("argo", "{chart: chart, repoURL: '"+charts+"', targetRevision: 1.1.x, helm: {values: 'channel: stabel'}}"))
	p.write("r/flux/all.yaml", "{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: charts}, spec: {url: '"+charts+"'}}\n---\n"+
		"{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: flux}, spec: {chart: {spec: {chart: chart, sourceRef: {kind: HelmRepository, name: charts}}}}}")
	channels := map[string]string{}
	for _, result := range p.checkRun(1, "--repo", "r").Results {
		channels[strings.TrimPrefix(result.Target, strings.TrimPrefix(charts, "https://"))] = result.Channel
	}
	assert.Equal(t, map[string]string{
		"healthy": "stable", "range": "fast", "locked": "stable", "registry": "fast", "inflated": "fast",
		"/chart (Application argo in argo)": "stabel", "/chart (HelmRelease flux in flux)": "too-new",
	}, channels)

	// An exact version comes from the cache.
	p.Close()
	const gone = "could not be fetched"
	p.refuses(map[string]string{"range": gone, "registry": gone, "argo/app.yaml (Application argo)": gone, "flux/all.yaml (HelmRelease flux)": gone})
}
