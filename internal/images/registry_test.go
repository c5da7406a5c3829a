package images

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// leak stands for whatever a response holds, none of which may reach a message.
const leak = "LEAK"

// tokenAuth is a registry that wants a token for each repository, and serves /token. An empty password lets anyone have one.
func tokenAuth(realm, password string) ociregistry.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		repository, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/v2/"), "/")
		_, given, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && password != "" && given != password:
			http.Error(w, leak, http.StatusUnauthorized)
		case r.URL.Path == "/token":
			_, _ = fmt.Fprintf(w, `{"token": %q}`, r.URL.Query().Get("scope"))
		case r.Header.Get("Authorization") == "Bearer repository:"+repository+":pull":
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm=%q,service="test"`, realm))
			http.Error(w, leak, http.StatusUnauthorized)
		}
	}
}

// when applies then to the requests whose "METHOD path" holds part, and otherwise to the rest.
func when(part string, then, otherwise ociregistry.Fault) ociregistry.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.Method+" "+r.URL.Path, part) {
			then(w, r, next)
		} else {
			otherwise(w, r, next)
		}
	}
}

func pass(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) }

func status(code int) ociregistry.Fault { return ociregistry.Status(code, leak) }

func redirect(prefix string) ociregistry.Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, prefix+r.URL.Path, http.StatusTemporaryRedirect)
	}
}

func withHeader(key, value string, fault ociregistry.Fault) ociregistry.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set(key, value)
		fault(w, r, next)
	}
}

func first(count int64, then, later ociregistry.Fault) ociregistry.Fault {
	var seen atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if seen.Add(1) <= count {
			then(w, r, next)
		} else {
			later(w, r, next)
		}
	}
}

func reset(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// awayWorld runs an operator image from a second registry, so that its faults leave the bundle readable.
func awayWorld(t *testing.T, fault ociregistry.Fault) *world {
	w := newWorld(t)
	w.run(away + "/operator:v1")
	w.push(away+"/operator:v1", imageFor(t, "amd64"))
	w.registry(away).SetFault(fault)
	return w
}

func TestRegistriesAsTheyBehave(t *testing.T) {
	const ownRealm = "https://" + away + "/token"
	manifests := func(fault ociregistry.Fault) ociregistry.Fault { return when("/manifests/", fault, pass) }
	for name, c := range map[string]struct {
		fault ociregistry.Fault
		want  string
	}{
		"anonymous token":            {tokenAuth(ownRealm, ""), "pullable: "},
		"a challenge only on a pull": {when("GET /v2/", when("/operator/", tokenAuth(ownRealm, ""), pass), tokenAuth(ownRealm, "")), "pullable: "},
		"HEAD unsupported":           {when("HEAD", status(405), pass), "pullable: "},
		"HEAD says 404":              {when("HEAD", status(404), pass), "pullable: "},
		"HEAD resets":                {when("HEAD", reset, pass), "pullable: "},
		"HEAD says a bare 200":       {when("HEAD", status(200), manifests(status(404))), "missing: HTTP 404"},
		"a redirect":                 {manifests(redirect("https://" + home)), "pullable: "},
		"a short 429":                {manifests(first(1, withHeader("Retry-After", "0", status(429)), pass)), "pullable: "},
		"a lasting 429":              {manifests(withHeader("Retry-After", "0", status(429))), "unreachable: HTTP 429"},
		"401":                        {manifests(status(401)), "unauthorized: HTTP 401"},
		"403":                        {manifests(status(403)), "unauthorized: HTTP 403"},
		"no token":                   {tokenAuth(ownRealm, "secret"), "unauthorized: HTTP 401 from its token service"},
		"a token that opens nothing": {when("/manifests/", withHeader("WWW-Authenticate", `Bearer realm="`+ownRealm+`"`, status(401)), tokenAuth(ownRealm, "")), "unauthorized: HTTP 401"},
		"404 from the ping":          {status(404), "unreachable: HTTP 404 from /v2/"},
		"404 from the token service": {when("/token", status(404), tokenAuth(ownRealm, "")), "unreachable: HTTP 404 from its token service"},
		"nonsense for a token":       {when("/token", status(200), tokenAuth(ownRealm, "")), "unreachable: its token service: an answer that is not a registry's"},
		"a realm without TLS":        {tokenAuth("http://"+away+"/token", ""), "unreachable: its token service: it leads to a host without TLS"},
		"no realm":                   {tokenAuth("", ""), "unreachable: it names no valid token service"},
		"404 from a login page": {
			when("/login", status(404), manifests(withHeader("Location", "/login?"+leak, status(302)))), "unreachable: HTTP 404"},
		"a redirect to HTTP": {manifests(redirect("http://" + home)), "unreachable: it leads to a host without TLS"},
		"a redirect loop":    {manifests(redirect("")), ": more redirects than the limit of 10"},
		"503":                {manifests(status(503)), "unreachable: HTTP 503"},
		"a web page":         {manifests(status(200)), "unreachable: an answer that is not a manifest"},
		"resets":             {reset, "unreachable: the connection broke"},
		"an endless manifest": {
			when("HEAD", status(405), manifests(ociregistry.Endless(64<<10, 0))), ": its manifest is larger than the limit of 512 KiB"},
		"an endless token": {
			when("/token", ociregistry.Endless(64<<10, 0), tokenAuth(ownRealm, "")), "unreachable: its token service: an answer that is not a registry's"},
		"a huge index": {
			manifests(ociregistry.Status(200, `{"schemaVersion": 2, "manifests": [{}`+strings.Repeat(",{}", 300)+`]}`)), ": its index has more entries than the limit of 256"},
	} {
		t.Run(name, func(t *testing.T) {
			w := awayWorld(t, c.fault)
			image := w.operator()
			assert.Equal(t, c.want, fmt.Sprint(image.Status, ": ", image.Reason))
			assert.NotContains(t, fmt.Sprint(image), leak)
		})
	}
}

func TestAWrongDigestFromHEADIsNoProof(t *testing.T) {
	w := newWorld(t)
	w.addNode("node", "amd64")
	w.registry(home).SetFault(when("HEAD", func(rw http.ResponseWriter, _ *http.Request, _ http.Handler) { claimManifest(rw) }, pass))
	assert.Equal(t, facts.ImagePullable, w.operator().Status)

	w.run(home + "/absent:v1")
	image := w.operator()
	assert.Equal(t, home+"/absent:v1", image.Reference, "the bundle is kept by its true digest")
	assert.Equal(t, facts.ImageMissing, image.Status)
}

func claimManifest(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
	w.Header().Set("Docker-Content-Digest", "sha256:"+strings.Repeat("a", 64))
}

func TestSlowFaultsEndAndHeal(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]ociregistry.Fault{
		"hangs":            ociregistry.Hang(nil),
		"hangs after /v2/": ociregistry.Only("/manifests/", ociregistry.Hang(nil)),
		"drips a manifest": when("HEAD", status(405), ociregistry.Only("/manifests/", ociregistry.Endless(1, 100*time.Millisecond))),
		"asks for a pause": withHeader("Retry-After", "3", status(429)),
		"fails":            status(500),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := awayWorld(t, fault)
			assert.Equal(t, facts.ImageUnreachable, w.operator().Status)
			w.registry(away).Mend()
			assert.Eventually(t, func() bool { return w.inspectSince(t.Context(), time.Time{}).Images[1].Status == facts.ImagePullable }, patience, tick)
		})
	}
}

func TestAFailingHostIsNotAskedOnceAnImage(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault ociregistry.Fault
		most  int
	}{
		"dead":         {status(502), 5},
		"rate-limited": {ociregistry.Only("/manifests/", withHeader("Retry-After", "120", status(429))), 1 + 32},
		"hanging":      {ociregistry.Only("/manifests/", ociregistry.Hang(nil)), 1 + 2*32},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.relate(away, 100)
			w.registry(away).SetFault(c.fault)
			assert.Equal(t, 100, strings.Count(fmt.Sprint(statuses(w.inspect())), "unreachable"))
			assert.LessOrEqual(t, w.requests(away, ""), c.most)
		})
	}
}

func TestTokensAreReusedAndRenewed(t *testing.T) {
	w := awayWorld(t, nil)
	w.addNode("node", "amd64")
	auth := tokenAuth("https://"+away+"/token", "")
	w.registry(away).SetFault(auth)
	require.Equal(t, facts.ImagePullable, w.operator().Status)
	assert.Equal(t, 1, w.requests(away, "/token"), "for HEAD, GET and the configuration")

	// The registry now takes only tokens that it has not issued before.
	w.registry(away).SetFault(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Path == "/token":
			_, _ = fmt.Fprint(rw, `{"access_token": "new"}`)
		case r.Header.Get("Authorization") == "Bearer new":
			next.ServeHTTP(rw, r)
		default:
			r.Header.Del("Authorization")
			auth(rw, r, next)
		}
	})
	w.run(away + "/operator:v2")
	w.push(away+"/operator:v2", imageFor(t, "amd64"))
	assert.Equal(t, facts.ImagePullable, w.operator().Status)
}

func TestTLS(t *testing.T) {
	plain := func(w *world) {
		server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { claimManifest(rw) }))
		t.Cleanup(server.Close)
		w.place(away, "", server.Listener.Addr().String())
	}
	distrusted := func(w *world) { w.policy.Images.CertificateAuthorities[0].Host = home }
	for want, setUp := range map[string]func(*world){"it does not speak TLS": plain, "certificate from an unknown authority": distrusted} {
		w := awayWorld(t, nil)
		setUp(w)
		image := w.operator()
		assert.Equal(t, want, image.Reason)
		assert.Equal(t, facts.TLSObstacle, image.Obstacle)

		w = awayWorld(t, nil)
		setUp(w)
		w.policy.Images.InsecureRegistries = []string{away + "/operator"}
		assert.Equal(t, facts.ImagePullable, w.operator().Status, want)
	}
}

var emptyIndex = ociregistry.Status(200, `{"schemaVersion": 2, "manifests": []}`)

func TestAManifestMustMatchItsDigest(t *testing.T) {
	w := awayWorld(t, emptyIndex)
	w.run(away + "/operator" + digestOf(t, imageFor(t, "amd64")))
	assert.Equal(t, "a manifest that does not match its digest", w.operator().Reason)
}

func TestABundleThatCannotBeReadIsUnknown(t *testing.T) {
	for want, fault := range map[string]ociregistry.Fault{
		"HTTP 404 for a blob":                                  ociregistry.Only("/blobs/", status(404)),
		"a layer that does not match its digest":               ociregistry.Only("/blobs/", ociregistry.Endless(64<<10, 0)),
		"the connection broke":                                 ociregistry.Only("/blobs/", reset),
		"its index has no Linux image that the registry holds": when("GET /v2/bundle/manifests", emptyIndex, pass),
	} {
		w := newWorld(t)
		w.registry(home).SetFault(fault)
		b := w.inspect()
		assert.Equal(t, []string{"bundle " + bundleImage + " pullable"}, statuses(b))
		assert.Equal(t, facts.Fact[*facts.Content]{Gap: facts.Failed(want)}, b.Content)
	}
}
