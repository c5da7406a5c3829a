package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// assertDashboardShowsData has Prometheus's own evaluator run each panel's queries over what the replicas export now.
func (c *cluster) assertDashboardShowsData(t *testing.T) {
	type series struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	var input []series
	for _, pod := range c.awaitReplicas(t, 2) {
		response, err := http.Get("http://" + net.JoinHostPort(pod.Status.PodIP, "8080") + "/metrics")
		require.NoError(t, err)
		exported, err := io.ReadAll(response.Body)
		require.NoError(t, errors.Join(err, response.Body.Close()))
		for _, match := range regexp.MustCompile(`(?m)^(subgate_\w+)(?:\{(.*)\})? (\S+)$`).FindAllStringSubmatch(string(exported), -1) {
			input = append(input, series{fmt.Sprintf("%s{pod=%q,%s}", match[1], pod.Name, match[2]), "0 " + match[3]})
		}
	}

	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	encoded, err := os.ReadFile(filepath.Join(repositoryRoot, "config/components/monitoring/dashboard.json"))
	require.NoError(t, errors.Join(err, json.Unmarshal(encoded, &dashboard)))
	type query struct {
		Expr string `json:"expr"`
		At   string `json:"eval_time"`
	}
	var queries []query
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			// With no samples listed, the result must be empty. The comparison drops what is not a number.
			queries = append(queries, query{"absent((" + strings.NewReplacer("$__rate_interval", "5m", "$__range", "5m").Replace(target.Expr) + ") >= 0)", "1m"})
		}
	}
	require.NotEmpty(t, queries)
	encodedInput, inputErr := json.Marshal(input)
	encodedQueries, err := json.Marshal(queries)
	path := filepath.Join(t.TempDir(), "dashboard.yaml")
	test := fmt.Appendf(nil, "tests:\n- interval: 1m\n  input_series: %s\n  promql_expr_test: %s\n", encodedInput, encodedQueries)
	require.NoError(t, errors.Join(inputErr, err, os.WriteFile(path, test, 0o600)))
	mustRun(t, "promtool", "test", "rules", path)
}
