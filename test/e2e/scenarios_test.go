package e2e

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/semver"

	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/test/scenario"
)

const (
	// inFlight bounds the scenarios that are starting pods at once. With many more, two cores cannot answer in time.
	inFlight = 16
	// lastWord is how long an outcome must hold. The early signs of a stall could be passing ones.
	lastWord = 15 * time.Second
)

// TestScenarios compares what the gate predicts with what OLM and the kubelet then do.
func TestScenarios(t *testing.T) {
	playAll(t, func(all scenario.Set) scenario.Set { return all.For(scenario.OnNode) })
}

// TestRecovery takes operators down, and brings them back by the fixes that the gate prints.
func TestRecovery(t *testing.T) {
	if os.Getenv("RECOVERY") == "" {
		t.Skip("run make recovery")
	}
	restarts := connect(t).mostRestarts(t, globalNamespace)
	playAll(t, scenario.Set.Slow)
	assert.Equal(t, restarts, connect(t).mostRestarts(t, globalNamespace), "OLM has crashed")
}

func playAll(t *testing.T, pick func(scenario.Set) scenario.Set) {
	c := connect(t)
	if !olmOnly {
		c.deployGate(t)
		c.enforceEveryKind(t)
		defer c.assertGateNeverCrashed(t)
	}
	all, err := scenario.Load(c.env)
	require.NoError(t, err)
	all = pick(all)
	c.startShared(t, all.Shared(c.env))

	results := table{counts: map[scenario.Agreement]int{}}
	defer results.print()
	var together scenario.Set
	for _, s := range all {
		if s.Alone {
			playSideBySide(t, scenario.Set{s}, &results, c.play)
		} else {
			together = append(together, s)
		}
	}
	slices.SortStableFunc(together, func(a, b *scenario.Scenario) int { return cmp.Compare(turn(a), turn(b)) })
	awaitFreeCores(t)
	playSideBySide(t, together, &results, c.play)

	if !olmOnly {
		t.Run("the dashboard", c.assertDashboardShowsData)
	}

	configured := len(slices.DeleteFunc(slices.Clone(all), func(s *scenario.Scenario) bool { return s.Subscription.Object().Spec.Config == nil }))
	t.Logf("%d of %d installs with spec.config stuck because OLM left it out, and took the gate's command", c.configRaces.Load(), configured)
	// Beyond this, the suite would be testing the repair and not OLM. An older OLM can lose the race every time.
	if semver.Compare(c.env.OLM, "v0.46.0") >= 0 {
		assert.LessOrEqual(t, int(c.configRaces.Load()), configured/2)
	}
	// A busy machine explains a few. More would mean that the gate is slow, and that dry runs hide it.
	t.Logf("%d late answers were replaced by those of a dry run", c.swaps.Load())
	assert.LessOrEqual(t, int(c.swaps.Load()), len(all)/10)
}

// awaitFreeCores waits for the work that shares the machine with the earlier, quieter tests.
func awaitFreeCores(t *testing.T) {
	t.Helper()
	if lock := os.Getenv("AFTER_LOCK"); lock != "" {
		start := time.Now()
		mustRun(t, "flock", lock, "true")
		t.Logf("waited %s for %s", time.Since(start).Round(time.Second), lock)
	}
}

// turn orders the scenarios for a short run. Those with the most steps go first. Those whose pods cannot start go last,
// because OLM syncs such a CSV in a loop that takes all the CPU it can get.
func turn(s *scenario.Scenario) int {
	// The quota controller stops while it waits for new CRDs, some of which can never be listed.
	if hasQuota(s) {
		return math.MinInt
	}
	podFault := slices.ContainsFunc(s.Gate.Findings, func(f scenario.Finding) bool {
		return strings.HasPrefix(string(f), "Image") || strings.HasPrefix(string(f), "Pod") ||
			slices.Contains([]checks.Code{checks.RegistryUnreachable, checks.NoMatchingNode, checks.LimitRangeViolated}, f.Code())
	})
	turn := -len(s.Before) - len(s.Catalogs()) - len(s.Then)
	if slices.ContainsFunc(s.Then, func(act scenario.Act) bool { return act.Quiet != nil }) {
		turn -= 100
	}
	if podFault && len(s.OLM.Stalls) > 0 {
		turn += 100
	}
	return turn
}

func playSideBySide(t *testing.T, set scenario.Set, results *table, play func(*testing.T, *scenario.Scenario, *table, func())) {
	var running sync.WaitGroup
	slots := make(chan struct{}, inFlight)
	for _, s := range set {
		slots <- struct{}{}
		release := sync.OnceFunc(func() { <-slots })
		running.Go(func() {
			defer release()
			t.Run(s.Name, func(t *testing.T) { play(t, s, results, release) })
		})
	}
	running.Wait()
}

// play takes a scenario to its outcome, and calls settled once it gets there.
func (c *cluster) play(t *testing.T, s *scenario.Scenario, results *table, settled func()) {
	result := row{name: s.Name, gate: "-", olm: "-"}
	defer func() { results.add(t, result) }()

	c.setUp(t, s)
	sub, answer := c.judge(t, s)
	if !olmOnly {
		result.gate = describeAnswer(answer)
		// Only an answer that could not be rehearsed can still be a late one.
		if !s.Gate.OrPass || !late(t, s, answer) {
			assert.NoError(t, s.Gate.Check(answer), s.About)
		}
	}

	c.recoverFromConfigRace(t, s, sub)
	seen, err := c.awaitOutcome(t.Context(), sub, s.OLM)
	// What follows tests that outcome longer than waiting would.
	if err == nil && len(s.Then) == 0 {
		settled()
		time.Sleep(lastWord)
		seen, err = c.awaitOutcome(t.Context(), sub, s.OLM)
	}
	assert.NoError(t, err, s.About)
	require.NotNil(t, seen)

	stalled := false
	switch {
	case seen.installed():
		result.olm = "installs " + seen.sub.Status.InstalledCSV
	case len(s.OLM.Stalls) > 0 && err == nil:
		result.olm, stalled = "stalls: "+strings.Join(s.OLM.Stalls, "; "), true
	case seen.unapproved(seen.sub.Status.CurrentCSV) != nil:
		result.olm = "awaits approval"
	default:
		result.olm, stalled = "stalls unexpectedly", true
	}
	if !olmOnly {
		assert.NoError(t, scenario.Disagreement(answer.Findings, stalled))
		result.agreement = scenario.Compare(answer, stalled)
		if !s.Gate.OrPass {
			assert.Equal(t, s.Agreement(), result.agreement)
		}
	}
	c.playActs(t, s, sub, &result, settled)
}

// playActs plays what follows the outcome, until an act fails.
func (c *cluster) playActs(t *testing.T, s *scenario.Scenario, sub *operators.Subscription, result *row, settled func()) {
	first := c.servingContainers(t, sub)
	if s.Serves {
		defer c.watchServing(t, sub)()
	}
	for i := 0; i < len(s.Then) && !olmOnly && !t.Failed(); i++ {
		if s.Then[i].Quiet != nil {
			settled()
		}
		c.act(t, s, sub, i)
		if s.Then[i].SamePod {
			assert.Subset(t, c.servingContainers(t, sub), first, "the first pod has been replaced or restarted")
		}
		result.gate, result.olm = "as the story expects", fmt.Sprintf("%d acts", i+1)
	}
}

func describeAnswer(answer scenario.Answer) string {
	text := "pass"
	if len(answer.Findings) > 0 {
		text = strings.Trim(fmt.Sprint(answer.Findings), "[]")
	}
	if answer.Denied {
		text += " (denied)"
	}
	return text
}

type row struct {
	name, gate, olm string
	// agreement is empty if the gate was not asked.
	agreement scenario.Agreement
}

type table struct {
	mu     sync.Mutex
	lines  []string
	failed int
	counts map[scenario.Agreement]int
}

func (r *table) add(t *testing.T, result row) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[result.agreement]++
	verdict := "ok"
	if t.Failed() {
		verdict = "FAIL"
		r.failed++
	} else if t.Skipped() {
		verdict = "cut short"
	}
	r.lines = append(r.lines, strings.Join([]string{result.name, verdict, result.gate, result.olm}, "\t"))
}

func (r *table) print() {
	slices.Sort(r.lines)
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintf(w, "\nSCENARIO\tRESULT\tTHE GATE SAYS\tOLM\n%s\n", strings.Join(r.lines, "\n"))
	_ = w.Flush()
	fmt.Printf("\n%d scenarios, %d failed\n", len(r.lines), r.failed)
	for _, agreement := range scenario.Agreements {
		if !olmOnly {
			fmt.Printf("%5d  %s\n", r.counts[agreement], agreement)
		}
	}
	fmt.Println()
}
