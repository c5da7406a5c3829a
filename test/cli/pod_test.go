package cli

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// enterPod sets the variable by which the command knows that it runs in a pod. Nothing connects to its value.
func (u *user) enterPod() { u.env = append(u.env, "KUBERNETES_SERVICE_HOST=127.0.0.1") }

// bystander returns the address of a loopback server, and the count of its connections.
func bystander(t *testing.T) (address string, connections *atomic.Int64) {
	connections = new(atomic.Int64)
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://"), connections
}

func TestInAPodTheManifestsCannotOpenTheNetwork(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	u.enterPod()
	address, connections := bystander(t)
	manifests := u.yaml(imageCatalog(testbed.GlobalNamespace, "own", address+"/catalog:v1"), testbed.Subscription(u.namespace, "good", testbed.GlobalNamespace, "own"))
	// The GatePolicy that comes with these flags allows loopback.
	args := append([]string{"check", "-f", "-", "--fail-on", "never"}, u.offline()...)

	out := u.run(0, manifests, args...)
	assert.Contains(t, out.stdout, "a loopback address")
	assert.Contains(t, out.stdout, "--network-allow")
	assert.Zero(t, connections.Load())

	u.run(0, manifests, append(args, "--network-allow", "127.0.0.1")...)
	assert.NotZero(t, connections.Load())
	assert.Contains(t, u.run(2, manifests, append(args, "--network-allow", "https://host")...).stderr, "--network-allow")
}

func TestInAPodAFlagNamesATrustedRegistry(t *testing.T) {
	t.Parallel()
	u := withoutCluster(t)
	u.enterPod()
	image := u.catalogImage(u.site.Registry.Host, u.content, fixture.CSVMetadata)
	manifests := u.yaml(u.subscription("good"), u.policy(nil))
	assert.Empty(t, findings(u.check(0, manifests, "--catalog", common+"="+image, "--fail-on", "unverified")))
}

func TestInAPodTheStoredPolicyCounts(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	u.enterPod()
	closed := u.policy(func(spec *v1alpha1.GatePolicySpec) { spec.Network = v1alpha1.Network{} })
	assert.Empty(t, findings(u.check(0, u.yaml(u.subscription("good"), closed), "--fail-on", "unverified")))
}
