package e2e

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	gatecluster "github.com/subgate/subgate/internal/cluster"
)

// tunnel is a pod that works as a tunnel agent does: it dials the test, and relays that connection to the gate's Service.
type tunnel struct {
	pod  *corev1.Pod
	http *http.Client
}

func (c *cluster) startTunnel(t *testing.T, namespace string, change func(*corev1.Pod)) tunnel {
	t.Helper()
	ctx := t.Context()
	var service corev1.Service
	require.NoError(t, c.Get(ctx, client.ObjectKey{Namespace: gateNamespace, Name: "subgate"}, &service))
	listener, err := net.Listen("tcp4", "registry.test:0")
	require.NoError(t, err)
	node := listener.Addr().(*net.TCPAddr)
	relay := fmt.Sprintf("while true; do /bin/busybox nc %s %d -e /bin/busybox nc %s 443 || exit; done", node.IP, node.Port, service.Spec.ClusterIP)
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "tunnel-"},
		Spec: corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(1)), Containers: []corev1.Container{
			{Name: "relay", Image: c.env.Site.Public + "/pause:1", Command: []string{"/bin/busybox", "sh", "-c", relay}},
		}},
	}
	if change != nil {
		change(pod)
	}
	require.NoError(t, c.Create(ctx, pod))
	t.Cleanup(func() {
		assert.NoError(t, errors.Join(listener.Close(), client.IgnoreNotFound(c.Delete(context.WithoutCancel(ctx), pod))))
	})
	return tunnel{pod, &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return listener.Accept() },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true},
		DisableKeepAlives: true,
	}}}
}

// post sends a review in the name of a user until the gate has looked the pod up, and returns the answer.
func (u tunnel) post(t *testing.T, user string) (status int, body string) {
	t.Helper()
	review := fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "the-uid", "namespace": "default", "name": "app", "operation": "CREATE", "dryRun": true, "userInfo": {"username": %q},
		"kind": {"group": "operators.coreos.com", "version": "v1alpha1", "kind": "Subscription"},
		"object": {"metadata": {"name": "app"}, "spec": {"name": "app", "source": "absent", "sourceNamespace": "olm"}}}}`, user)
	require.NoError(t, await(t.Context(), func() error {
		response, err := u.http.Post("https://subgate.subgate-system.svc/validate", "application/json", strings.NewReader(review))
		if err != nil {
			return err
		}
		text, err := io.ReadAll(response.Body)
		status, body = response.StatusCode, string(text)
		if status == http.StatusServiceUnavailable {
			err = errors.New(response.Status)
		}
		return errors.Join(err, response.Body.Close())
	}))
	return status, body
}

func TestOnlyAPIServersMayCall(t *testing.T) {
	c, ctx := connect(t), t.Context()
	// The node's range is stated as OVN-Kubernetes does it, since spec.podCIDR could not be taken back.
	mustRun(t, "kubectl", "annotate", "--overwrite", "node", "node", gatecluster.OVNSubnetsAnnotation+`={"default": ["10.244.0.0/22"]}`)
	t.Cleanup(func() {
		_, err := run(context.WithoutCancel(ctx), "kubectl", "annotate", "node", "node", gatecluster.OVNSubnetsAnnotation+"-")
		assert.NoError(t, err)
	})
	c.deployGate(t)
	logs := func() string {
		return mustRun(t, "kubectl", "-n", gateNamespace, "logs", "-l", "app.kubernetes.io/name=subgate", "--tail=-1")
	}
	assertRefused := func(t *testing.T, u tunnel) {
		status, body := u.post(t, "an-ordinary-pod")
		assert.Equal(t, http.StatusForbidden, status)
		assert.Equal(t, "Forbidden\n", body)
	}
	awaitAddress := func(t *testing.T, u tunnel) {
		mustRun(t, "kubectl", "-n", u.pod.Namespace, "wait", "pod", u.pod.Name, "--for=condition=Ready", "--timeout="+patience.String())
	}

	t.Run("an ordinary pod", func(t *testing.T) {
		u := c.startTunnel(t, metav1.NamespaceDefault, nil)
		awaitAddress(t, u)
		assertRefused(t, u)
		assert.Contains(t, logs(), `"pod":"default/`+u.pod.Name)
	})
	t.Run("a pod whose hook keeps its address from being published", func(t *testing.T) {
		u := c.startTunnel(t, metav1.NamespaceDefault, func(pod *corev1.Pod) {
			hook := &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"/bin/busybox", "sleep", "3600"}}}
			pod.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{PostStart: hook}
		})
		assertRefused(t, u)
		require.NoError(t, c.Get(ctx, client.ObjectKeyFromObject(u.pod), u.pod))
		assert.Empty(t, u.pod.Status.PodIP)
	})
	t.Run("a tunnel agent in kube-system", func(t *testing.T) {
		u := c.startTunnel(t, metav1.NamespaceSystem, nil)
		awaitAddress(t, u)
		status, body := u.post(t, "by-way-of-the-agent")
		assert.Equal(t, http.StatusOK, status)
		assert.Contains(t, body, "CatalogNotFound")
		assert.Contains(t, logs(), "by-way-of-the-agent")
	})
	t.Run("the API server", c.awaitGate)
	assert.NotContains(t, logs(), "an-ordinary-pod")
}
