package admission

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// These tests inject what a real API server and engine cannot be made to do. test/integration covers the rest.

// emptyCluster holds namespaces and nothing else.
type emptyCluster struct {
	client.Reader
	namespaceErr error
}

func (c emptyCluster) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if _, isNamespace := object.(*corev1.Namespace); isNamespace {
		return c.namespaceErr
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (emptyCluster) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return errors.New("timeout")
}

func strictGate(t testing.TB, judge func() []checks.Finding) *Gate {
	strict, err := policy.New(v1alpha1.GatePolicySpec{Mode: v1alpha1.ModeStrict})
	require.NoError(t, err)
	return &Gate{
		Judge: func(context.Context, client.Object, engine.Request) engine.Report {
			return engine.Report{Findings: judge(), Facts: &facts.Snapshot{}}
		},
		Policy: func(context.Context, client.Reader) *policy.Policy { return strict },
		Cached: emptyCluster{}, Live: emptyCluster{}, Log: logr.Discard(),
	}
}

func broken() []checks.Finding {
	return []checks.Finding{{Code: checks.ChannelNotFound, Class: checks.Broken, Summary: `no channel "field is immutable field"`}}
}

func create(object string) string {
	return `{"request":{"uid":"1","kind":{"group":"operators.coreos.com","kind":"Subscription"},"operation":"CREATE","namespace":"team","object":` + object + `}}`
}

const subscription = `{"metadata":{"name":"etcd"},"spec":{"name":"etcd"}}`

func post(t testing.TB, handler http.Handler, body string) *admissionv1.AdmissionResponse {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/?timeout=5s", strings.NewReader(body)))
	require.Equal(t, http.StatusOK, recorder.Code)
	var answer admissionv1.AdmissionReview
	require.NoError(t, json.NewDecoder(bytes.NewReader(recorder.Body.Bytes())).Decode(&answer))
	return answer.Response
}

func TestAMalformedReviewIsAllowedWithTheCause(t *testing.T) {
	gate := strictGate(t, broken)
	for body, cause := range map[string]string{
		"":                                   "unexpected end",
		"{}":                                 "no request",
		create("null"):                       "it is empty",
		create(`{"spec":{"channel":4.1}}`):   "spec.channel",
		strings.Repeat(" ", maxReviewSize+1): "review size limit of 8 MiB",
		strings.Replace(create(subscription), "CREATE", "UPDATE", 1): "old object",
	} {
		for _, handler := range []http.Handler{gate.Mutating(), gate.Validating()} {
			response := post(t, handler, body)
			require.True(t, response.Allowed)
			require.Len(t, response.Warnings, 1)
			require.Regexp(t, "^CheckIncomplete: .*"+cause, response.Warnings[0])
		}
	}
}

func TestAPanicIsAllowedWithAWarning(t *testing.T) {
	response := post(t, strictGate(t, func() []checks.Finding { panic("boom") }).Validating(), create(subscription))
	require.True(t, response.Allowed)
	require.EqualValues(t, "1", response.UID)
	require.Contains(t, response.Warnings[0], "CheckIncomplete: a check failed inside the gate: boom")
}

func TestADenialNeverProvokesADelete(t *testing.T) {
	response := post(t, strictGate(t, broken).Validating(), create(subscription))
	require.False(t, response.Allowed)
	require.EqualValues(t, http.StatusForbidden, response.Result.Code)
	require.NotRegexp(t, `is\simmutable|immutable\sfield`, response.Result.Message)
}

func TestAPlanThatWasNotCheckedIsNoPassInTheAuditLog(t *testing.T) {
	const plan = `{"request":{"uid":"1","kind":{"group":"operators.coreos.com","kind":"InstallPlan"},"operation":"CREATE","namespace":"team","object":{"spec":{"approved":true}}}}`
	for want, s := range map[string]facts.Snapshot{
		"pass/":           {},
		"unverified/":     {Plan: facts.Plan{Unmatched: []string{"etcd.v2"}}},
		"unverified/true": {Install: facts.Install{Bundles: []facts.Bundle{{Images: []facts.Image{{NodeLate: true}}}}}},
	} {
		gate := strictGate(t, nil)
		s.Holds.Gap = facts.NotNeeded()
		gate.Judge = func(context.Context, client.Object, engine.Request) engine.Report { return engine.Report{Facts: &s} }
		response := post(t, gate.Validating(), plan)
		require.True(t, response.Allowed)
		require.Equal(t, want, response.AuditAnnotations["verdict"]+"/"+response.AuditAnnotations["late"])
	}
}

func TestAnUnreadableModeLabelDeniesNothing(t *testing.T) {
	gate := strictGate(t, broken)
	gate.Live = emptyCluster{namespaceErr: errors.New("forbidden")}
	response := post(t, gate.Validating(), create(subscription))
	require.True(t, response.Allowed)
	require.Len(t, response.Warnings, 1)
}

func TestAnUnreadableModeLabelStaysAboveTheFloor(t *testing.T) {
	floored, err := policy.New(v1alpha1.GatePolicySpec{MinimumMode: v1alpha1.ModeEnforce})
	require.NoError(t, err)
	gate := strictGate(t, broken)
	gate.Policy = func(context.Context, client.Reader) *policy.Policy { return floored }
	gate.Live = emptyCluster{namespaceErr: errors.New("forbidden")}
	require.False(t, post(t, gate.Validating(), create(subscription)).Allowed)
}

func TestWarningsFitTheAPIServer(t *testing.T) {
	var findings []checks.Finding
	for i := range 40 {
		findings = append(findings, checks.Finding{Code: checks.Deprecated, Summary: fmt.Sprint(i, strings.Repeat("é\n", 300))})
	}
	lines := warnings(findings, "a notice")
	require.LessOrEqual(t, utf8.RuneCountInString(strings.Join(lines, "")), 4096)
	require.Equal(t, []string{"and 27 more findings, which `kubectl subgate explain` lists", "a notice"}, lines[len(lines)-2:])
	for _, line := range lines {
		_, err := utilnet.NewWarningHeader(299, "", line)
		require.NoError(t, err)
		require.LessOrEqual(t, utf8.RuneCountInString(line), 256)
	}
}

func TestAnswerTime(t *testing.T) {
	for timeout, want := range map[string]time.Duration{
		"30s": 8750 * time.Millisecond, "6s": 4750 * time.Millisecond, "1s": 500 * time.Millisecond, "": 8750 * time.Millisecond, "-1s": 8750 * time.Millisecond,
	} {
		require.Equal(t, want, answerTime(httptest.NewRequest(http.MethodPost, "/?timeout="+timeout, nil)), timeout)
	}
}

func TestWhatAnUpdateBrings(t *testing.T) {
	finding := func(code checks.Code, culprit string) checks.Finding {
		return checks.Finding{Code: code, Class: checks.Broken, Culprit: culprit}
	}
	groups, image := finding(checks.OperatorGroupAmbiguous, "two"), finding(checks.ImageNotFound, "a")
	typo, otherTypo, source := finding(checks.ChannelNotFound, "x"), finding(checks.ChannelNotFound, "y"), finding(checks.CatalogNotVisible, "c")
	for name, test := range map[string]struct {
		is     facts.Target
		before []checks.Finding
		now    checks.Finding
		old    bool
	}{
		"the same fault":                   {facts.Target{Channel: "new"}, []checks.Finding{groups}, groups, true},
		"the same fault in other words":    {facts.Target{Channel: "new"}, []checks.Finding{{Code: groups.Code, Culprit: "two", Summary: "reworded"}}, groups, true},
		"a fault that the repair uncovers": {facts.Target{Channel: "new"}, []checks.Finding{typo}, image, true},
		"a typo behind a wrong source":     {facts.Target{Source: "new"}, []checks.Finding{source}, typo, true},
		"one typo for another":             {facts.Target{Channel: "new"}, []checks.Finding{typo}, otherTypo, false},
		"a repair that adds a typo":        {facts.Target{Source: "new", Channel: "new"}, []checks.Finding{source}, typo, false},
		"a healthy one broken":             {facts.Target{Channel: "new"}, nil, image, false},
	} {
		known := &facts.Snapshot{Install: facts.Install{Subject: facts.Subject{Kind: facts.SubscriptionSubject}}}
		change := verdict.Change{Before: test.before, After: []checks.Finding{test.now}, FactsBefore: known}
		require.Equal(t, !test.old, broughtByUpdate(test.now, facts.Target{}, test.is, change), name)
	}
}

func TestAPlanThatCannotBeHeldAgainstItsProofsIsLeftToTheFailurePolicy(t *testing.T) {
	const plan = `{"request":{"uid":"1","kind":{"group":"operators.coreos.com","kind":"InstallPlan"},"operation":"CREATE","namespace":"team","object":{"spec":{"approved":true}}}}`
	unreadMode := emptyCluster{namespaceErr: errors.New("timeout")}
	for cause, spoil := range map[string]func(*Gate){
		"stored holds": func(*Gate) {},
		"mode":         func(g *Gate) { g.Cached, g.Live = unreadMode, unreadMode },
	} {
		gate, recorder := strictGate(t, func() []checks.Finding { return nil }), httptest.NewRecorder()
		spoil(gate)
		gate.Validating().ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(plan)))
		require.Equal(t, http.StatusServiceUnavailable, recorder.Code)
		require.Contains(t, recorder.Body.String(), cause)
	}
}

func FuzzReview(f *testing.F) {
	for _, seed := range []string{create(subscription), create(`{"metadata":{"annotations":{"subgate.io/verdict":"x"}}}`), create("[]"), `{"request":{"uid":7}}`, "\xff"} {
		f.Add(seed)
	}
	gate := strictGate(f, func() []checks.Finding { return nil })
	f.Fuzz(func(t *testing.T, body string) {
		for _, handler := range []http.Handler{gate.Mutating(), gate.Validating()} {
			response := post(t, handler, body)
			require.True(t, response.Allowed)
			for _, warning := range response.Warnings {
				require.NotContains(t, warning, "failed inside the gate")
				_, err := utilnet.NewWarningHeader(299, "", warning)
				require.NoError(t, err)
			}
		}
	})
}
