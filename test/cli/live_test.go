package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

func TestAudit(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	assert.Contains(t, u.run(0, "", "audit").stdout, "No Subscription found")
	u.install(u.subscription("good"))
	assert.Regexp(t, u.namespace+` +good +good +yes +pass +allow +-\n`, u.run(0, "", "audit").stdout)

	broken := u.subscription("broken")
	require.NoError(t, u.Client.Create(t.Context(), broken))
	assert.Regexp(t, u.namespace+` +broken +broken +no +broken +deny +ImageNotFound\n`, u.run(1, "", "audit").stdout)
	assert.Regexp(t, u.namespace+` +broken `, u.run(1, "", "audit", "-A", "-n", "default").stdout)
	after := &operators.Subscription{}
	require.NoError(t, u.Client.Get(t.Context(), client.ObjectKeyFromObject(broken), after))
	assert.Equal(t, broken.ResourceVersion, after.ResourceVersion)
}

func TestTodaysSubscriptionsAgainstTheNextCatalog(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	u.install(u.subscription("good"))
	next := u.publish(fixture.Package{Name: "good", Bundles: []fixture.Bundle{{Version: "2.0.0", Channels: []string{"stable-2"}}}})
	catalog := "--catalog=common=" + u.catalogImage(u.site.Public, next, fixture.CSVMetadata)
	want := []string{"good: ChannelNotFound=Broken"}
	assert.Equal(t, want, findings(u.results(u.run(1, "", "audit", catalog, "-o", "json"))))
	assert.Equal(t, want, findings(u.check(1, u.yaml(u.subscription("good")), catalog, "--with-cluster")))

	exported := u.Kubectl(t.Context(), "", "get", "subscriptions", "-n", u.namespace, "-o", "yaml")
	require.NoError(t, exported.Err)
	assert.Equal(t, want, findings(u.check(1, exported.Stdout+"---\n"+u.yaml(u.policy(nil)), catalog)))
}

func TestImages(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	manifest := u.yaml(u.subscription("broken"))
	var list report.Images
	require.NoError(t, json.Unmarshal([]byte(u.run(1, manifest, "images", "-f", "-", "-o", "json").stdout), &list))
	var rows []string
	for _, image := range list.Images {
		rows = append(rows, string(image.Role)+" "+image.Status)
	}
	assert.ElementsMatch(t, []string{"bundle pullable", "operator pullable", "operator missing", "operand pullable"}, rows)

	doubting := u.policy(func(spec *v1alpha1.GatePolicySpec) { spec.Images.NotFoundIsUnverified = true })
	assert.Contains(t, u.run(0, u.yaml(u.subscription("broken"), doubting), "images", "-f", "-").stdout, "/broken/proxy:v1.0.0 all the same")

	require.NoError(t, u.Client.Create(t.Context(), u.subscription("broken")))
	require.NoError(t, u.Client.Create(t.Context(), u.subscription("unverified")))
	out := u.run(0, "", "images", "--missing", "--fail-on", "never")
	assert.Equal(t, u.site.Public+"/broken/proxy:v1.0.0\n", out.stdout)
	assert.Contains(t, out.stderr, u.site.Private+"/unverified/operator:v1.0.0 may be missing too")
	assert.Regexp(t, `broken.v1.0.0 +operator +missing +\S+/broken/proxy`, u.run(1, "", "images", "sub/broken").stdout)

	out = u.run(1, typo, "images", "-f", "-", "--missing")
	assert.Empty(t, out.stdout)
	assert.Contains(t, out.stderr, "no bundle was picked: ChannelNotFound")
}

func TestExplain(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	ctx := t.Context()
	firstLine := func(out output) string { line, _, _ := strings.Cut(out.stdout, "\n"); return line }
	u.install(u.subscription("good"))
	assert.Equal(t, u.namespace+"/good: installed; good.v1.0.0 has succeeded", firstLine(u.run(0, "", "explain", "good")))
	assert.Contains(t, u.run(2, "", "explain", "god").stderr, `did you mean "good"?`)

	manual := u.subscription("other")
	plan := &operators.InstallPlan{
		ObjectMeta: metav1.ObjectMeta{Namespace: u.namespace, Name: "install-1"},
		Spec:       operators.InstallPlanSpec{Approval: operators.ApprovalManual, ClusterServiceVersionNames: []string{"other.v1.0.0"}},
	}
	require.NoError(t, u.Client.Create(ctx, manual))
	require.NoError(t, u.Client.Create(ctx, plan))
	setPhase := func(phase operators.InstallPlanPhase, message string) {
		require.NoError(t, u.UpdateStatus(ctx, plan, func() {
			plan.Status = operators.InstallPlanStatus{Phase: phase, Message: message, CatalogSources: []string{}}
		}))
	}
	setPhase(operators.InstallPlanPhaseRequiresApproval, "")
	require.NoError(t, u.UpdateStatus(ctx, manual, func() {
		manual.Status.LastUpdated, manual.Status.InstallPlanRef = metav1.Now(), &corev1.ObjectReference{Name: plan.Name}
	}))
	out := u.run(0, "", "explain", "other")
	assert.Contains(t, firstLine(out), "waiting for someone to approve InstallPlan install-1")
	assert.Contains(t, out.stdout, "fix: run: kubectl subgate approve other")

	setPhase(operators.InstallPlanPhaseFailed, "risk of \x1b[2Jdata loss")
	assert.Contains(t, firstLine(u.run(0, "", "explain", "other")), "stuck: InstallPlan install-1 is Failed: risk of \ufffd[2Jdata loss")

	require.NoError(t, u.Client.Create(ctx, u.subscription("broken")))
	assert.Regexp(t, `/broken: stuck: .*/broken/proxy`, firstLine(u.run(1, "", "explain", "broken")))
}

func TestAsAKubectlPlugin(t *testing.T) {
	t.Parallel()
	u := withCluster(t)
	require.NoError(t, u.Client.Create(t.Context(), u.subscription("good")))
	helper, err := filepath.Abs("../../cmd/kubectl-subgate/kubectl_complete-subgate")
	require.NoError(t, err)
	for _, program := range []string{u.binary, helper, u.KubectlPath()} {
		require.NoError(t, os.Symlink(program, filepath.Join(u.dir, filepath.Base(program))))
	}
	u.env = append(u.env, "PATH="+u.dir)
	kubectl := func(stdin string, args ...string) output { return u.exec(u.command(u.KubectlPath(), args...), stdin) }

	assert.Regexp(t, `^kubectl-subgate \S+\n$`, kubectl("", "subgate", "--version").stdout)
	assert.Equal(t, 1, kubectl(typo, "subgate", "check", "-f", "-", "-n", u.namespace).code)
	assert.Contains(t, kubectl("", "subgate", "check", "--help").stdout, "kubectl subgate check (-f")
	assert.Contains(t, kubectl("", "__complete", "subgate", "check", "--fail-on", "").stdout, "unverified\n")
	// Completion gives up on a slow cluster, so it gets more than one try.
	completes := func(want string, args ...string) {
		assert.NoError(t, testbed.Poll(t.Context(), func() error {
			if out := kubectl("", append([]string{"__complete", "subgate"}, args...)...); !strings.Contains(out.stdout, want+"\n") {
				return fmt.Errorf("%q is not offered: %s", want, out)
			}
			return nil
		}))
	}
	completes("good", "explain", "-n", u.namespace, "")
	completes(u.namespace, "audit", "-n", "")
}
