package followup

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

func TestWhenAStoredFaultStands(t *testing.T) {
	const upgrade, image = "app.v2", "registry.test/app:v2"
	fault := checks.Finding{Code: checks.ImageNotFound, Class: checks.Broken, Bundle: upgrade, Culprit: image}
	broken, last := verdict.Of([]checks.Finding{fault}, upgrade), &record{installed: true, findings: []checks.Finding{fault}}
	unresolved := func(code checks.Code) engine.Report {
		return engine.Report{Facts: &facts.Snapshot{}, Findings: []checks.Finding{{Code: code, Class: checks.Waiting}}}
	}
	next := func(bundle string, images ...facts.Image) engine.Report {
		s := &facts.Snapshot{Install: facts.Install{Bundles: []facts.Bundle{{Step: facts.Step{Pick: facts.Pick{Name: bundle}}, Images: images}}}}
		s.Steps.State, s.CSVs.State, s.OtherSubscriptions.State, s.Subject.Kind = facts.Present, facts.Present, facts.Present, facts.InstallPlanSubject
		return engine.Report{Facts: s, Findings: []checks.Finding{{Code: checks.RegistryUnreachable, Class: checks.Unverified}}}
	}
	silent, arrived := facts.Image{Reference: image, Status: facts.ImageUnreachable}, facts.Image{Reference: image, Status: facts.ImagePullable}
	for name, c := range map[string]struct {
		stored verdict.Annotations
		last   *record
		report engine.Report
		stands bool
	}{
		"the catalog is down":                {broken, last, unresolved(checks.CatalogStarting), true},
		"the registry is down":               {broken, last, next(upgrade, silent), true},
		"only another image is unknown":      {broken, last, next(upgrade, arrived, facts.Image{Reference: "other"}), false},
		"the catalog has been deleted":       {broken, last, unresolved(checks.CatalogNotFound), false},
		"another bundle is next":             {broken, last, next("app.v3", silent), false},
		"the bundle has installed after all": {broken, &record{findings: last.findings}, unresolved(checks.CatalogStarting), false},
		"only the annotation says so":        {broken, &record{installed: true}, unresolved(checks.CatalogStarting), false},
		"a pass has nothing to keep":         {verdict.Of(nil, upgrade), last, unresolved(checks.CatalogStarting), false},
	} {
		assert.Equal(t, c.stands, keepsBrokenVerdict(c.stored, c.last, c.report), name)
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
		assert.Equal(t, c.want, (&record{installed: true, confirmed: []checks.Finding{c.finding}}).pollInterval(), c.finding)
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
			key := keyOf("team", fmt.Sprint(i))
			known.watch(key)
			assert.True(t, known.put(key, &record{verdict: verdict.Of(nil, "app.v1"), pending: i < 6}))
			if i%2 == 0 {
				known.forget(key)
			}
		})
	}
	workers.Wait()
	assert.Len(t, known.in(everywhere, func(r *record) bool { return r.pending }), 3)
}
