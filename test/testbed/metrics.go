package testbed

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Probe asks one of the gate's health endpoints, such as "/readyz".
func (g *Gate) Probe(ctx context.Context, path string) error {
	_, err := g.get(ctx, g.healthURL+path)
	return err
}

// Metric sums the series of a counter or a gauge that have all the labels, each given as "name=value".
func (g *Gate) Metric(ctx context.Context, name string, labels ...string) (sum float64, err error) {
	values, err := g.Values(ctx, name, labels...)
	for _, value := range values {
		sum += value
	}
	return sum, err
}

// Values returns what Metric sums, which tells a series at zero from one that is absent.
func (g *Gate) Values(ctx context.Context, name string, labels ...string) (values []float64, err error) {
	series, err := g.series(ctx, name)
	for _, metric := range series {
		matched := 0
		for _, label := range metric.GetLabel() {
			if slices.Contains(labels, label.GetName()+"="+label.GetValue()) {
				matched++
			}
		}
		if matched == len(labels) {
			values = append(values, metric.GetCounter().GetValue()+metric.GetGauge().GetValue())
		}
	}
	return values, err
}

func (g *Gate) series(ctx context.Context, name string) ([]*dto.Metric, error) {
	families, err := g.Families(ctx)
	return families[name].GetMetric(), err
}

// Families returns all that the gate exports, by name.
func (g *Gate) Families(ctx context.Context) (map[string]*dto.MetricFamily, error) {
	page, err := g.get(ctx, g.metricsURL+"/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(page))
}

func (g *Gate) get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := g.HTTP.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}
