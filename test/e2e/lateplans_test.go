package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// maxLatePlans is how many stories of a run a busy machine may spoil.
const maxLatePlans = 3

// skipIfAdmittedLate ends a story whose broken plan went through because the gate ran out of time, which rightly denies nothing.
// verb is that of the write. A stored hold goes to another webhook, for which lateness is no excuse.
func (c *cluster) skipIfAdmittedLate(t *testing.T, namespace, verb string) {
	t.Helper()
	events, err := os.ReadFile(filepath.Join(c.state, "log", "audit.json"))
	require.NoError(t, err)
	var last map[string]string
	for line := range strings.Lines(string(events)) {
		var event struct {
			Verb           string
			User           struct{ Username string }
			ObjectRef      struct{ Subresource string }
			ResponseStatus struct{ Code int }
			Annotations    map[string]string
		}
		// The last line may be half written.
		if !strings.Contains(line, "/namespaces/"+namespace+"/installplans") || json.Unmarshal([]byte(line), &event) != nil {
			continue
		}
		byGate := strings.HasPrefix(event.User.Username, "system:serviceaccount:"+gateNamespace+":")
		if event.Verb == verb && event.ObjectRef.Subresource == "" && !byGate && event.ResponseStatus.Code < http.StatusMultipleChoices {
			last = event.Annotations
		}
	}
	late := last["plans.subgate.io/late"] != "" || last["objects.subgate.io/late"] != ""
	for key := range last {
		late = late || strings.HasPrefix(key, "failed-open.")
	}
	if late {
		require.LessOrEqual(t, c.latePlans.Add(1), int64(maxLatePlans), "the gate is late for too many plans")
		t.Skip("the gate ran out of time, so the plan went through:", last)
	}
}
