package e2e

import (
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// nodeAddress is the node's, as node.sh gives it. Pods can reach it.
const nodeAddress = "10.200.0.1"

// gitRepository is a folder that is served over HTTP.
type gitRepository struct{ dir, url string }

// serveGit asks for the password, if there is one.
func serveGit(t *testing.T, dir, password string) gitRepository {
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"}}
	listener, err := net.Listen("tcp", nodeAddress+":0")
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	})}}
	server.Start()
	t.Cleanup(server.Close)
	mustRun(t, "git", "-C", dir, "init", "--initial-branch=main")
	return gitRepository{dir, server.URL + "/.git"}
}

func (g gitRepository) commitAll(t *testing.T) (commit string) {
	mustRun(t, "git", "-C", g.dir, "add", ".")
	mustRun(t, "git", "-C", g.dir, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Change the operators")
	return strings.TrimSpace(mustRun(t, "git", "-C", g.dir, "rev-parse", "HEAD"))
}
