package report

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/pkg/checks"
)

func sample() *Run {
	result := func(name string, line int, verdict string, findings ...Finding) Result {
		return Result{
			Namespace: "team", Name: name, Package: name, Location: manifest.Location{File: "my app/all.yaml", Line: line},
			Verdict: verdict, Findings: findings, Failed: verdict == "broken", Enforce: "allow", Skipped: []string{"served APIs"},
		}
	}
	run := &Run{FailOn: "broken", Notes: []string{"a note"}, Results: []Result{
		result("etcd", 1, "broken", Finding{Line: 7, Fails: true, Finding: checks.Finding{
			Code: checks.ChannelNotFound, Class: checks.Broken, Summary: `no channel "stabel"`, Detail: "It has stable.", Fix: `did you mean "stable"?`,
		}}),
		result("vault", 11, "unverified", Finding{Finding: checks.Finding{Code: checks.RegistryUnreachable, Class: checks.Unverified, Summary: "timed out"}}),
		result("loki", 21, checks.Pass),
	}}
	run.Results[2].Bundle = "loki.v1"
	return run
}

func printed(colour bool, write func(*Printer)) string {
	var out strings.Builder
	write(NewPrinter(&out, colour))
	return out.String()
}

func written(t *testing.T, write func(io.Writer) error) []byte {
	var out strings.Builder
	require.NoError(t, write(&out))
	return []byte(out.String())
}

func TestText(t *testing.T) {
	assert.Equal(t, `my app/all.yaml:1: team/etcd: broken
  ChannelNotFound [Broken]: no channel "stabel"
    at:  my app/all.yaml:7
    fix: did you mean "stable"?
    It has stable.

my app/all.yaml:11: team/vault: unverified
  RegistryUnreachable [Unverified]: timed out

my app/all.yaml:21: team/loki: pass (loki.v1)

Not checked:
  - served APIs

Notes:
  - a note

3 Subscriptions: 1 broken, 1 unverified, 1 pass. 1 failed (--fail-on broken).
`, printed(false, func(p *Printer) { p.Check(sample()) }))
}

func TestColourChangesNothingElse(t *testing.T) {
	audit := func(p *Printer) { p.Audit(sample()) }
	coloured := printed(true, audit)
	assert.Contains(t, coloured, "\x1b[1;31mbroken\x1b[0m")
	assert.Equal(t, printed(false, audit), regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(coloured, ""))
	assert.Contains(t, printed(false, audit), "team        vault   vault     no          unverified   allow     RegistryUnreachable\n")
}

func TestOnlyAVerifiedRunSaysPassed(t *testing.T) {
	for want, result := range map[string]Result{
		"Passed.":                               {Verdict: checks.Pass},
		"Passed the checks that could be made.": {Verdict: checks.Pass, Skipped: []string{"images"}},
		"None failed (--fail-on broken).":       {Verdict: Exempt},
		"None failed (--fail-on broken), but 1 could not be verified.": {
			Verdict: "waiting", Findings: []Finding{{Finding: checks.Finding{Class: checks.Waiting}}, {Finding: checks.Finding{Class: checks.Unverified}}},
		},
	} {
		out := printed(false, func(p *Printer) { p.Check(&Run{FailOn: "broken", Results: []Result{result}}) })
		assert.True(t, strings.HasSuffix(out, ". "+want+"\n"), out)
	}
}

func TestSkippedChecksTellTargetsApart(t *testing.T) {
	results := []Result{{Namespace: "team", Name: "etcd", Target: "dev", Skipped: []string{"images"}}, {Namespace: "team", Name: "etcd", Target: "prod"}}
	assert.Equal(t, []string{"images (team/etcd in dev)"}, skippedChecks(results))
}

func TestJSON(t *testing.T) {
	run := sample()
	run.Results = run.Results[2:]
	assert.JSONEq(t, `{
		"summary": {"total": 1, "failed": 0, "verdicts": {"pass": 1}}, "failOn": "broken", "notes": ["a note"],
		"subscriptions": [{
			"namespace": "team", "name": "loki", "file": "my app/all.yaml", "line": 21, "package": "loki", "bundle": "loki.v1", "installed": false,
			"verdict": "pass", "failed": false, "findings": [], "skipped": ["served APIs"], "enforce": "allow"
		}]
	}`, string(written(t, run.WriteJSON)))
	assert.Contains(t, string(written(t, (&Run{}).WriteJSON)), `"subscriptions": []`)
}

func TestJUnit(t *testing.T) {
	var suites junitSuites
	require.NoError(t, xml.Unmarshal(written(t, sample().WriteJUnit), &suites))
	assert.Equal(t, junitTotals{Name: "subgate", Tests: 3, Failures: 1}, suites.junitTotals)
	assert.Equal(t, 1, suites.Suite.Skipped)
	broken, unverified, passed := suites.Suite.Cases[0], suites.Suite.Cases[1], suites.Suite.Cases[2]
	assert.Equal(t, "ChannelNotFound", broken.Failure.Type)
	assert.Contains(t, broken.Failure.Body, "all.yaml:7")
	assert.Equal(t, "RegistryUnreachable: timed out", unverified.Skipped.Message)
	assert.Nil(t, passed.Failure)
	assert.Nil(t, passed.Skipped)
	assert.Contains(t, passed.Output, "served APIs")
	assert.Contains(t, string(written(t, (&Run{}).WriteJUnit)), `<skipped message="no Subscription found">`)
}

func TestSARIF(t *testing.T) {
	var log sarifLog
	require.NoError(t, json.Unmarshal(written(t, sample().WriteSARIF), &log))
	run := log.Runs[0]
	require.Len(t, run.Results, 2)
	for i, want := range []struct {
		rule, level string
		line        int
	}{{"ChannelNotFound", "error", 7}, {"RegistryUnreachable", "warning", 11}} {
		result := run.Results[i]
		assert.Equal(t, want.rule, run.Tool.Driver.Rules[result.RuleIndex].ID)
		assert.Equal(t, want.level, result.Level)
		assert.Equal(t, "my%20app/all.yaml", result.Locations[0].Physical.Artifact.URI)
		assert.Equal(t, want.line, result.Locations[0].Physical.Region.StartLine)
	}
	assert.Equal(t, "not checked: served APIs", run.Invocations[0].Notifications[0].Message.Text)
}

func TestFileURI(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	assert.Equal(t, "app/a.yaml", fileURI(dir+"/app/a.yaml"))
	assert.Equal(t, "file:///elsewhere/a%231.yaml", fileURI("/elsewhere/a#1.yaml"))
	assert.Equal(t, "./c:d.yaml", fileURI("c:d.yaml"))
}

func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"\x1b[2J\x1b]0;title\a", "\u009b31m\x7f\u202e", "\r\n::error::x", "]]></failure>&<\"", "\x00\xff\ufffe", "%s%!d"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		s = "x" + s
		finding := Finding{Fails: true, Finding: checks.Finding{Code: checks.Deprecated, Class: checks.Broken, Summary: s, Detail: s, Fix: s}}
		result := Result{
			Namespace: s, Name: s, Package: s, Bundle: s, Waiver: s, Location: manifest.Location{File: s, Line: 1},
			Skipped: []string{s}, Findings: []Finding{finding}, Verdict: "broken",
		}
		run := &Run{Results: []Result{result}, Notes: []string{s}}
		image := Image{Reference: s, Bundle: s, Subscription: s}
		junit, sarif, plain := written(t, run.WriteJUnit), written(t, run.WriteSARIF), written(t, run.WriteJSON)
		require.NoError(t, xml.Unmarshal(junit, &junitSuites{}))
		require.True(t, json.Valid(sarif) && json.Valid(plain))

		forPeople := printed(false, func(p *Printer) {
			p.Check(run)
			p.Audit(run)
			p.Images(&Images{Images: []Image{image}, Incomplete: []string{s}})
			p.References([]Image{image})
			p.Explanation(&Explanation{Cause: s, Fix: s, Subscription: result, OLM: []State{{Kind: "Pod", Name: s, Status: s, Messages: []string{s}}}})
		})
		all := forPeople + string(junit) + string(sarif) + string(plain)
		require.False(t, strings.ContainsFunc(all, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", all)
		require.NotContains(t, all, "\n::")
	})
}
