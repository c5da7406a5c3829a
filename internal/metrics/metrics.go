// Package metrics declares the gate's Prometheus series. Every label takes its values from a fixed set.
package metrics

import "github.com/prometheus/client_golang/prometheus"

// The series that the webhook exports.
var (
	Decisions = counter("decisions_total", "Admission answers.", "webhook", "mode", "decision")
	Findings  = counter("findings_total", "Findings reported by the validating webhook.", "code", "class")

	ObjectDecisions = counter("object_decisions_total", "Admission answers about other kinds than Subscription.", "kind", "decision")

	RefusedCallers = counter("refused_callers_total", "Requests to the webhooks that got an HTTP error, as not known to be an API server's.", "reason")

	RegistryErrors = counter("registry_errors_total", "Registry requests that gave no answer about an image.", "cause")
	CatalogErrors  = counter("catalog_errors_total", "Catalog queries that failed.", "cause")
	cacheLookups   = counter("cache_lookups_total", "Look-ups in the gate's caches.", "cache", "result")

	Duration = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Namespace: namespace, Name: "admission_duration_seconds", Help: "Time to answer a review.",
		Buckets: []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 7, 10, 15},
	}, []string{"webhook"})

	Stalled = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Namespace: namespace, Name: "stalled_subscriptions", Help: "Subscriptions whose verdict is broken or waiting. Only the leader reports it.",
	}, []string{"verdict"})

	BrokenUpgrades = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Namespace: namespace, Name: "broken_upgrades", Help: "Installed operators whose next upgrade is proven broken. Only the leader reports it.",
	}, []string{"held"})

	// OperatorsDown has no labels. It is a vector so that a replica can withdraw it.
	OperatorsDown = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Namespace: namespace, Name: "operators_down", Help: "Subscriptions whose operator does not run. Only the leader reports it.",
	}, nil)

	PolicyValid = prometheus.NewGauge(prometheus.GaugeOpts{
		Namespace: namespace, Name: "policy_valid", Help: "0 while the GatePolicy has an unusable entry, which is left out.",
	})
)

const namespace = "subgate"

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)
}

// CacheLookup counts one hit or miss.
func CacheLookup(cache string, hit bool) {
	result := "miss"
	if hit {
		result = "hit"
	}
	cacheLookups.WithLabelValues(cache, result).Inc()
}

// Register adds every series to r.
func Register(r prometheus.Registerer) {
	r.MustRegister(Decisions, ObjectDecisions, Findings, RefusedCallers, RegistryErrors, CatalogErrors, cacheLookups, Duration, Stalled, BrokenUpgrades, OperatorsDown, PolicyValid)
	// From zero, so that the first error of a cause shows as an increase.
	for _, reason := range []string{"pod", "relayed", "lookup_failed"} {
		RefusedCallers.WithLabelValues(reason)
	}
	for _, cause := range []string{"connection", "dns", "tls", "timeout", "rate_limited", "protocol", "limit", "refused"} {
		RegistryErrors.WithLabelValues(cause)
	}
	for _, cause := range []string{"connect", "unavailable", "timeout", "rpc", "invalid", "limit", "internal"} {
		CatalogErrors.WithLabelValues(cause)
	}
}
