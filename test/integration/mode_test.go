package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/testbed"
)

// outcome is the strongest thing that the gate does about a Subscription.
type outcome string

const (
	ignores   outcome = "ignores"
	annotates outcome = "annotates"
	warns     outcome = "warns"
	denies    outcome = "denies"
)

// requireOutcome makes dry runs of a Subscription to a common package until one is judged in full.
func (s *space) requireOutcome(pkg string, want outcome) {
	s.t.Helper()
	var got outcome
	eventually(s.t, func() (err error) {
		got, err = s.outcome(pkg)
		return err
	})
	require.Equal(s.t, want, got, "package %s", pkg)
}

// awaitOutcome is for a change that reaches the gate through a watch.
func (s *space) awaitOutcome(pkg string, want outcome) {
	s.t.Helper()
	eventually(s.t, func() error {
		got, err := s.outcome(pkg)
		if err == nil && got != want {
			err = fmt.Errorf("the gate %s, want: %s", got, want)
		}
		return err
	})
}

func (s *space) outcome(pkg string) (outcome, error) {
	sub := s.sub(pkg)
	response := s.actor.Create(s.ctx, sub, client.DryRunAll)
	switch {
	case denied(response):
		return denies, nil
	case response.Err != nil || strings.Contains(strings.Join(response.Findings(), ","), "CheckIncomplete"):
		return "", fmt.Errorf("no full answer: %s", response.Text())
	case len(response.Warnings) > 0:
		return warns, nil
	case len(sub.Annotations) > 0:
		return annotates, nil
	}
	return ignores, nil
}

func TestModes(t *testing.T) {
	t.Parallel()
	packages := []string{"good", "advisory", "unverified", "waiting", "broken"}
	for mode, outcomes := range map[v1alpha1.Mode][]outcome{
		"":                   {annotates, warns, warns, warns, warns},
		v1alpha1.ModeOff:     {ignores, ignores, ignores, ignores, ignores},
		v1alpha1.ModeAudit:   {annotates, annotates, annotates, annotates, annotates},
		v1alpha1.ModeWarn:    {annotates, warns, warns, warns, warns},
		v1alpha1.ModeEnforce: {annotates, warns, warns, warns, denies},
		v1alpha1.ModeStrict:  {annotates, warns, warns, denies, denies},
		"enforced":           {warns, warns, warns, warns, warns}, // not a mode: the gate says so, and the cluster's holds
	} {
		t.Run("label="+string(mode), func(t *testing.T) {
			s := shared(t).space(t, mode)
			for i, pkg := range packages {
				s.requireOutcome(pkg, outcomes[i])
			}
		})
	}
}

func TestNamespaceLabelTakesEffectLive(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeWarn)
	relabel := func(mode v1alpha1.Mode) {
		patch := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, v1alpha1.ModeLabel, mode)
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name}}
		require.NoError(t, s.Client.Patch(s.ctx, namespace, client.RawPatch(types.MergePatchType, patch)))
	}
	s.requireOutcome("broken", warns)
	relabel(v1alpha1.ModeEnforce)
	s.awaitOutcome("broken", denies)
	relabel(v1alpha1.ModeOff)
	s.awaitOutcome("broken", ignores)
}

func TestDenial(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	typo := onChannel(s.sub("good"), "stabel")
	s.expect(typo, "ChannelNotFound=Broken")
	response := s.actor.Create(s.ctx, typo)
	requireDenied(t, response, "ChannelNotFound")
	assert.Contains(t, response.Err.Error(), `did you mean "stable"?`)
	assert.Nil(t, s.stored("good"))
}

func TestBypass(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	s.expect(s.sub("broken"), brokenFinding)
	requireDenied(t, s.try(annotated(s.sub("broken"), v1alpha1.BypassAnnotation, "")), "ImageNotFound")

	const reason = "the mirror is filled tonight"
	response := s.create(annotated(s.sub("broken"), v1alpha1.BypassAnnotation, reason))
	requireWarned(t, response, "ImageNotFound")
	assert.Contains(t, fmt.Sprint(response.Audit), reason)
	assert.Positive(t, s.metric(t, "subgate_decisions_total", "decision=bypass"))
	assert.Equal(t, reason, s.awaitVerdict("broken", "broken", "ImageNotFound").Annotations[v1alpha1.BypassAnnotation])
}

func TestGateSkipsItsOwnNamespace(t *testing.T) {
	t.Parallel()
	shared(t).futureSpace(t, testbed.GateNamespace).requireOutcome("broken", ignores)
}
