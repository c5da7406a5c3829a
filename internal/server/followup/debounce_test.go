package followup

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

func TestWhichTroublesAreWaitedOut(t *testing.T) {
	pass := verdict.Of(nil, "app.v1")
	starting := checks.Finding{Code: checks.CatalogStarting, Class: checks.Waiting}
	registry := checks.Finding{Code: checks.RegistryUnreachable, Class: checks.Unverified}
	for name, c := range map[string]struct {
		trouble  passingTrouble
		findings []checks.Finding
		waits    bool
	}{
		"a catalog restarts":                   {passingTrouble{stored: pass}, []checks.Finding{starting}, true},
		"before there is any verdict":          {passingTrouble{}, []checks.Finding{starting}, false},
		"the verdict says so already":          {passingTrouble{stored: verdict.Of([]checks.Finding{starting}, "")}, []checks.Finding{starting}, false},
		"a registry is away during an install": {passingTrouble{stored: pass}, []checks.Finding{registry}, false},
		"and once the operator runs":           {passingTrouble{installed: true}, []checks.Finding{registry}, true},
		"a firm fault comes with it":           {passingTrouble{installed: true}, []checks.Finding{starting, {Code: checks.OperatorGroupMissing, Class: checks.Waiting}}, false},
		"the catalog is proven broken":         {passingTrouble{installed: true}, []checks.Finding{{Code: checks.CatalogUnhealthy, Class: checks.Broken}}, false},
	} {
		assert.Equal(t, c.waits, c.trouble.isAllThatIsNew(c.findings), name)
	}
}

func TestATroubleThatLastsIsConfirmedAndWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		known, key, trouble := newTracker(), keyOf("team", "app"), passingTrouble{installed: true}
		starting := checks.Finding{Code: checks.CatalogStarting, Class: checks.Waiting}
		for range 3 {
			assert.Equal(t, patience, known.debounce(key, true), "a judgement without it starts the wait anew")
			time.Sleep(patience - time.Second)
			assert.True(t, known.get(key).settles(trouble)(starting))
			known.put(key, recordOf())
		}
		time.Sleep(known.debounce(key, true))
		assert.False(t, known.get(key).settles(trouble)(starting))
		assert.Zero(t, known.debounce(key, true))
	})
}
