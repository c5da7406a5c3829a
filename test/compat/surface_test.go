package compat

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnnotationsAndLabelsStayDocumented(t *testing.T) {
	names := func(dir string) (found []string) {
		pages, err := filepath.Glob(filepath.Join(dir, "docs", "*.md"))
		require.NoError(t, err)
		for _, page := range pages {
			found = append(found, regexp.MustCompile(`\bsubgate\.io/[a-z][a-z-]*\b`).FindAllString(read(t, page), -1)...)
		}
		return slices.Compact(slices.Sorted(slices.Values(found)))
	}
	assertKept(t, names(release(t)), names(checkout))
}

// The tests of stored policies show that each code is still accepted.
func TestFindingCodesStayDocumented(t *testing.T) {
	for _, code := range releasedCodes(t) {
		assert.Contains(t, read(t, checkout, "docs/findings.md"), "| `"+code+"` |")
	}
}

func releasedCodes(t *testing.T) (codes []string) {
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllStringSubmatch(read(t, release(t), "docs/findings.md"), -1) {
		codes = append(codes, row[1])
	}
	require.NotEmpty(t, codes)
	return codes
}

var (
	flagStart   = regexp.MustCompile(`(?m)^ +(?:-\w, )?--?[\w-]+(?: \S+)?`)
	flagDefault = regexp.MustCompile(`\(default [^)]*\)`)
)

// flags lists each flag of a help page with its short form, type and default.
func flags(help string) (found []string) {
	starts := flagStart.FindAllStringIndex(help, -1)
	for i, at := range starts {
		end := len(help)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		found = append(found, strings.TrimSpace(help[at[0]:at[1]])+" "+flagDefault.FindString(help[at[1]:end]))
	}
	return found
}

func TestFlags(t *testing.T) {
	lines := []string{"webhook", "kubectl-subgate"}
	for _, command := range []string{"check", "explain", "audit", "images", "upgrades", "status"} {
		lines = append(lines, "kubectl-subgate "+command)
	}
	for _, line := range lines {
		t.Run(line, func(t *testing.T) {
			words := strings.Fields(line + " --help")
			released, current := binaries(t, words[0])
			assertKept(t, flags(run(t, "", released, words[1:]...)), flags(run(t, "", current, words[1:]...)))
		})
	}
}

func TestChartValues(t *testing.T) {
	source, helm := release(t), tool(t, "helm")
	// CHANGELOG.md tells of each default that has changed since.
	changed := strings.NewReplacer("customResources: false", "customResources: true")
	assertKept(t, leaves(t, changed.Replace(read(t, source, "charts/subgate/values.yaml"))), leaves(t, read(t, checkout, "charts/subgate/values.yaml")))

	// Whatever setting a value put into the manifests, it still puts there. Only the alerts and the dashboard may change.
	for _, values := range []string{
		"imagePullPolicy=Always,imagePullSecrets[0].name=pull,replicas=3,priorityClassName=high,podAnnotations.a=b,nodeSelector.disk=ssd",
		"openshift=true", "catalogNamespace=catalogs", "certificates=cert-manager", "customResources=true", "nodeProbe=true", "failClosed=true,pullSecrets=true",
		"monitoring.enabled=true,monitoring.labels.team=a,resources.limits.memory=1Gi",
		"extraArgs[0]=--follow-up=false,extraEnv[0].name=A,extraEnv[0].value=b,tolerations[0].key=infra",
	} {
		render := func(dir, values string) (found []string) {
			for document := range strings.SplitSeq(run(t, dir, helm, "template", "subgate", "charts/subgate", "--set", "image=registry.test/subgate,"+values), "\n---") {
				found = append(found, leaves(t, document)...)
			}
			return found
		}
		plain := render(source, "networkPolicy=true")
		added := slices.DeleteFunc(render(source, values), func(leaf string) bool {
			return slices.Contains(plain, leaf) || strings.Contains(leaf, "/groups/rules/") || strings.HasPrefix(leaf, "/data/subgate.json")
		})
		assertKept(t, added, render(checkout, values))
	}
}
