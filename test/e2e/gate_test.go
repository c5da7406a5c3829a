package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/semver"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/scenario"
)

// olmOnly checks the scenarios against OLM alone, which helps while writing one.
var olmOnly = os.Getenv("OLM_ONLY") != ""

// gateImage returns the image that run.sh built from the Dockerfile.
func (c *cluster) gateImage(t *testing.T) string {
	t.Helper()
	if olmOnly {
		t.Skip("needs the gate, and OLM_ONLY is set")
	}
	image, err := os.ReadFile(filepath.Join(c.state, "gate-image"))
	require.NoError(t, err, "build the image with: test/e2e/run.sh gate")
	return strings.TrimSpace(string(image))
}

// gateComponents are the optional rights that the scenarios assume.
const gateComponents = "pull-secrets"

// deployGate installs the gate as a user would, or puts it back as it should be, and waits until it answers.
func (c *cluster) deployGate(t *testing.T, components ...string) {
	t.Helper()
	_, err := run(t.Context(), "env", "IMG="+c.gateImage(t), "COMPONENTS="+strings.Join(append(components, gateComponents), ","), "hack/deploy.sh")
	require.NoError(t, err)
	// This OLM does not label its roles, so the ClusterRole subgate-custom-resources collects none.
	if c.env.OLM != "" && semver.Compare(c.env.OLM, "v0.26.0") < 0 {
		applyAll(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: view-custom-resources},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: subgate, namespace: subgate-system}]}`)
	}
	c.applyPolicy(t)
	c.awaitGate(t)
}

// applyPolicy tells the gate what the node knows: the registries' CA and the mirror.
func (c *cluster) applyPolicy(t *testing.T) {
	t.Helper()
	policy := &v1alpha1.GatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}
	require.NoError(t, await(t.Context(), func() error {
		_, err := controllerutil.CreateOrUpdate(t.Context(), c, policy, func() error {
			policy.Spec = v1alpha1.GatePolicySpec{
				Images: v1alpha1.Images{
					Mirrors:                c.env.Mirrors(),
					CertificateAuthorities: []v1alpha1.CertificateAuthority{{PEM: string(c.caPEM)}},
				},
				Network: v1alpha1.Network{Allow: []string{"registry.test", "private.test"}},
			}
			return nil
		})
		return err
	}))
}

// awaitGate waits until both webhooks answer. They fail open, so a ready pod alone does not show that.
func (c *cluster) awaitGate(t *testing.T) {
	t.Helper()
	require.NoError(t, await(t.Context(), func() error {
		// Several in a row, since each may reach another replica.
		for range 5 {
			probe := &operators.Subscription{
				ObjectMeta: metav1.ObjectMeta{Name: "probe", Namespace: metav1.NamespaceDefault},
				Spec:       &operators.SubscriptionSpec{Package: "absent", CatalogSource: "absent", CatalogSourceNamespace: globalNamespace},
			}
			answer, err := c.ask(t.Context(), func(api client.Client) error { return api.Create(t.Context(), probe, client.DryRunAll) })
			if err != nil {
				return err
			}
			if len(answer.Findings) == 0 || probe.Annotations[v1alpha1.VerdictAnnotation] == "" {
				return errors.New("the gate does not answer")
			}
		}
		return nil
	}))
}

// assertGateNeverCrashed rules out the other cause of a missed answer than a busy machine.
func (c *cluster) assertGateNeverCrashed(t *testing.T) {
	t.Helper()
	for _, pod := range c.awaitReplicas(t, 2) {
		for _, container := range pod.Status.ContainerStatuses {
			assert.Zero(t, container.RestartCount, "%s: %s", pod.Name, podEvidence(&pod))
		}
	}
}

var errNoAnswer = errors.New("a webhook did not answer")

// ask makes a write and returns what the gate said about it. A denial is an answer, not an error.
func (c *cluster) ask(ctx context.Context, write func(client.Client) error) (scenario.Answer, error) {
	var heard lastWrite
	config := rest.CopyConfig(c.config)
	config.WarningHandler = &heard
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { heard.next = next; return &heard })
	api, err := client.New(config, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
	if err != nil {
		return scenario.Answer{}, err
	}

	var answer scenario.Answer
	if err := write(api); err != nil {
		if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), `.subgate.io" denied`) {
			return answer, err
		}
		answer.Denied = true
		heard.warnings = append(heard.warnings, err.Error())
	}
	answer.Text = strings.Join(heard.warnings, "\n")

	var audit map[string]string
	if err := await(ctx, func() (err error) { audit, err = c.auditAnnotations(heard.auditID); return err }); err != nil {
		return answer, err
	}
	for key, webhook := range audit {
		// Without this, a gate that crashed or timed out would look like one that found nothing.
		if strings.HasPrefix(key, "failed-open.") {
			return answer, fmt.Errorf("%w: %s", errNoAnswer, webhook)
		}
	}
	answer.Findings = scenario.ParseFindings(audit["validate.subgate.io/findings"] + audit["objects.subgate.io/findings"])
	answer.Late = audit["validate.subgate.io/late"] != ""
	return answer, nil
}

// lastWrite keeps the audit ID and the warnings of a client's last write.
type lastWrite struct {
	next     http.RoundTripper
	auditID  string
	warnings []string
}

func (w *lastWrite) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.next.RoundTrip(request)
	if err == nil && request.Method != http.MethodGet {
		w.auditID, w.warnings = response.Header.Get("Audit-Id"), nil
	}
	return response, err
}

func (w *lastWrite) HandleWarningHeader(_ int, _, text string) { w.warnings = append(w.warnings, text) }

func (c *cluster) auditAnnotations(id string) (map[string]string, error) {
	events, err := os.ReadFile(filepath.Join(c.state, "log", "audit.json"))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(events)) {
		if strings.Contains(line, `"auditID":"`+id+`"`) {
			var event struct{ Annotations map[string]string }
			err := json.Unmarshal([]byte(line), &event)
			return event.Annotations, err
		}
	}
	return nil, fmt.Errorf("the audit log has no event %q", id)
}
