package followup

import (
	"testing"
	"testing/synctest"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

func keyOf(namespace, name string) subject {
	return subjectOf(&operators.Subscription{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
}

func recordOf(findings ...checks.Finding) *record {
	return &record{verdict: verdict.Of(findings, "app.v1"), findings: findings, confirmed: findings}
}

func TestOneSubjectPollsForAllWithItsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		known := newTracker()
		defer known.reset()
		var woken []subject
		known.wake = func(key subject) { woken = append(woken, key) }
		polls := func(key subject, findings ...checks.Finding) bool {
			time.Sleep(time.Second)
			known.put(key, recordOf(findings...))
			return known.nextLook(key) <= 5*time.Minute
		}
		missing := checks.Finding{Code: checks.ImageNotFound, Class: checks.Broken, Culprit: "registry.test/app:v1"}
		other := checks.Finding{Code: checks.ImageNotFound, Class: checks.Broken, Culprit: "registry.test/other:v1"}
		older, newer := keyOf("a", "app"), keyOf("b", "app")

		assert.True(t, polls(older, missing))
		assert.True(t, polls(newer, missing), "the newest looks soonest")
		assert.False(t, polls(older, missing))
		assert.True(t, polls(keyOf("c", "app"), other), "another image is another cause")
		assert.True(t, polls(keyOf("d", "app"), missing, checks.Finding{Code: checks.ImageUnauthorized}))
		assert.True(t, polls(newer, missing), "one that waits for more than the image stands in for nobody")
		assert.Empty(t, woken)

		polls(newer)
		assert.Equal(t, []subject{older}, woken, "the image has arrived")
		assert.True(t, polls(older, missing))
		assert.True(t, polls(newer, missing))
		known.forget(newer)
		assert.Equal(t, []subject{older, older}, woken, "the poller has been deleted")
	})
}
