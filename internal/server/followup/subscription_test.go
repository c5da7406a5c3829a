package followup

import (
	"fmt"
	"sync"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

func TestWhenAStoredFaultStands(t *testing.T) {
	const installed, upgrade = "app.v1", "app.v2"
	broken := func(bundle string) verdict.Annotations {
		return verdict.Of([]checks.Finding{{Class: checks.Broken}}, bundle)
	}
	report := func(bundle string, known bool, code checks.Code, class checks.Class) engine.Report {
		s := &facts.Snapshot{Subscription: &operators.Subscription{Status: operators.SubscriptionStatus{InstalledCSV: installed}}}
		if known {
			s.Steps = facts.Known[[]facts.Step](nil)
		}
		return engine.Report{Facts: s, Bundle: bundle, Findings: []checks.Finding{{Code: code, Class: class}}}
	}
	last := &record{installed: true, unknowns: report("", true, "", "").Facts.Unknowns()}
	for name, c := range map[string]struct {
		stored verdict.Annotations
		last   *record
		report engine.Report
		stands bool
	}{
		"the catalog is down":                   {broken(upgrade), last, report("", false, checks.CatalogStarting, checks.Waiting), true},
		"time ran out, whatever policy ignores": {broken(upgrade), last, report(upgrade, false, checks.CheckIncomplete, checks.Unverified), true},
		"only what was unknown before still is": {broken(upgrade), last, report(upgrade, true, checks.RegistryUnreachable, checks.Unverified), false},
		"the catalog has been deleted":          {broken(upgrade), last, report("", false, checks.CatalogNotFound, checks.Waiting), false},
		"another bundle is next":                {broken(upgrade), last, report("app.v3", false, checks.CheckIncomplete, checks.Unverified), false},
		"the bundle has installed after all":    {broken(installed), &record{}, report("", false, checks.CatalogStarting, checks.Waiting), false},
		"a pass has nothing to keep":            {verdict.Of(nil, installed), last, report("", false, checks.CatalogStarting, checks.Waiting), false},
	} {
		assert.Equal(t, c.stands, faultStands(c.stored, c.last, c.report), name)
	}
}

func TestWhatIsLookedAtAgainUnasked(t *testing.T) {
	for _, c := range []struct {
		finding checks.Finding
		want    time.Duration
	}{
		{checks.Finding{}, 0},
		{checks.Finding{Code: checks.ChannelNotFound, Class: checks.Broken}, 0},
		{checks.Finding{Code: checks.ImageNotFound, Class: checks.Broken}, pollFault},
		{checks.Finding{Code: checks.ImageNotFound, Class: checks.Advisory}, 5 * time.Minute},
	} {
		assert.Equal(t, c.want, (&record{installed: true, confirmed: []checks.Finding{c.finding}}).nextLook(), c.finding)
	}
}

func TestOnlyTheSameFaultIsRewordedInSilence(t *testing.T) {
	found := func(code checks.Code, culprit string) *record {
		return &record{findings: []checks.Finding{{Code: code, Culprit: culprit}}}
	}
	for code, want := range map[checks.Code]bool{checks.CatalogStarting: true, checks.NamespaceBlocked: false} {
		assert.Equal(t, want, found(code, "a").onlyRewords(found(code, "a")), code)
		assert.False(t, found(code, "b").onlyRewords(found(code, "a")), code)
	}
}

func TestTheTrackerIsSafeForManyWorkers(t *testing.T) {
	known := newTracker()
	defer known.reset()
	var workers sync.WaitGroup
	for i := range 8 {
		workers.Go(func() {
			key := subject{NamespacedName: types.NamespacedName{Namespace: "team", Name: fmt.Sprint(i)}}
			known.watch(key)
			assert.True(t, known.put(key, &record{verdict: verdict.Of(nil, "app.v1"), pending: i < 6}))
			if i%2 == 0 {
				known.forget(key)
			}
		})
	}
	workers.Wait()
	assert.Len(t, known.in("", func(r *record) bool { return r.pending }), 3)
}
