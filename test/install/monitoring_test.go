package install_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/metrics"
)

var seriesName = regexp.MustCompile(`\bsubgate_[a-z_]+`)

// seriesNames is a Registerer that learns the names even of vectors that have no series yet.
type seriesNames struct {
	prometheus.Registerer
	names []string
}

func (s *seriesNames) MustRegister(collectors ...prometheus.Collector) {
	descriptions := make(chan *prometheus.Desc)
	go func() {
		defer close(descriptions)
		for _, collector := range collectors {
			collector.Describe(descriptions)
		}
	}()
	for description := range descriptions {
		s.names = append(s.names, seriesName.FindString(description.String()))
	}
}

func TestAlertsAndDocsNameRealSeries(t *testing.T) {
	var exported seriesNames
	metrics.Register(&exported)
	require.NotEmpty(t, exported.names)
	alerts := readFile(t, root, "config/components/monitoring/alerts.yaml")
	dashboard := readFile(t, root, "config/components/monitoring/dashboard.json")
	docs := readFile(t, root, "docs/metrics.md")

	for _, name := range seriesName.FindAllString(alerts+dashboard+docs, -1) {
		assert.Contains(t, exported.names, strings.TrimSuffix(strings.TrimSuffix(name, "_bucket"), "_count"))
	}
	for _, name := range exported.names {
		assert.Contains(t, docs, "`"+name+"`")
		assert.Contains(t, dashboard, name)
	}
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(alerts, -1) {
		assert.Contains(t, docs, "`"+alert[1]+"`")
	}
}
