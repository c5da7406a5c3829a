package facts

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
)

// FindCSV returns the CSV of that name, or nil.
func FindCSV(csvs []operators.ClusterServiceVersion, name string) *operators.ClusterServiceVersion {
	for i := range csvs {
		if csvs[i].Name == name {
			return &csvs[i]
		}
	}
	return nil
}

// PackageOf returns the package that OLM installed a CSV from. For one that was applied by hand, it is the name up to the first dot.
func PackageOf(csv *operators.ClusterServiceVersion) string {
	var annotation struct {
		Properties []struct {
			Type  string
			Value json.RawMessage
		}
	}
	// An annotation that does not parse names no package.
	_ = json.Unmarshal([]byte(csv.Annotations[PropertiesAnnotation]), &annotation)
	for _, p := range annotation.Properties {
		var value struct{ PackageName string }
		if p.Type == "olm.package" && json.Unmarshal(p.Value, &value) == nil {
			return value.PackageName
		}
	}
	name, _, _ := strings.Cut(csv.Name, ".")
	return name
}

// PropertiesAnnotation holds what OLM's resolver knows of an installed CSV.
const PropertiesAnnotation = "operatorframework.io/properties"

// HasSucceeded reports whether the CSV works now or has done so before.
func HasSucceeded(csv *operators.ClusterServiceVersion) bool {
	return csv.Status.Phase == operators.CSVPhaseSucceeded ||
		slices.ContainsFunc(csv.Status.Conditions, func(c operators.ClusterServiceVersionCondition) bool { return c.Phase == operators.CSVPhaseSucceeded })
}

// PastFirstInstall reports whether the Subscription has installed an operator. That includes one that is being upgraded or is down, or whose CSV is not among csvs.
func PastFirstInstall(sub *operators.Subscription, csvs []operators.ClusterServiceVersion) bool {
	if sub.Status.InstalledCSV == "" {
		return false
	}
	csv := FindCSV(csvs, sub.Status.InstalledCSV)
	return csv == nil || HasSucceeded(csv) || FindCSV(csvs, csv.Spec.Replaces) != nil
}

// LastFailure returns the condition with which the CSV last failed, unless it has succeeded since. OLM takes a failed CSV through its phases again and again.
func LastFailure(csv *operators.ClusterServiceVersion) *operators.ClusterServiceVersionCondition {
	status := &csv.Status
	now := operators.ClusterServiceVersionCondition{Phase: status.Phase, Reason: status.Reason, Message: status.Message}
	for _, c := range slices.Backward(append(slices.Clip(status.Conditions), now)) {
		switch c.Phase {
		case operators.CSVPhaseSucceeded, operators.CSVPhaseReplacing:
			return nil
		case operators.CSVPhaseFailed:
			// OLM says this of every restart of a pod.
			if c.Reason != operators.CSVReasonComponentUnhealthy {
				return &c
			}
		}
	}
	return nil
}

// Replacement returns the CSV that is taking over from the named one, or nil.
func Replacement(csvs []operators.ClusterServiceVersion, name string) *operators.ClusterServiceVersion {
	for i := range csvs {
		if name != "" && csvs[i].Spec.Replaces == name && csvs[i].Name != name {
			return &csvs[i]
		}
	}
	return nil
}

// StalledUpgrade returns a CSV that has been replacing another for longer than OLM gives an install, or has failed to.
func StalledUpgrade(csvs []operators.ClusterServiceVersion, now time.Time) *operators.ClusterServiceVersion {
	const installTimeout = 5 * time.Minute
	for i := range csvs {
		if next := Replacement(csvs, csvs[i].Name); next != nil && next.Status.Phase != operators.CSVPhaseSucceeded &&
			(LastFailure(next) != nil || (!next.CreationTimestamp.IsZero() && now.Sub(next.CreationTimestamp.Time) > installTimeout)) {
			return next
		}
	}
	return nil
}

// LongPending reports whether a CSV has been waiting for its requirements for longer than a plan takes to meet them.
func LongPending(csv *operators.ClusterServiceVersion, now time.Time) bool {
	since := csv.Status.LastTransitionTime
	return csv.Status.Phase == operators.CSVPhasePending && since != nil && now.Sub(since.Time) > Lasting
}

// Lasting is how long a trouble of an operator that is starting must last before it counts.
const Lasting = 30 * time.Second

// MaxOpenShiftProperty names the last OpenShift that a bundle supports.
const MaxOpenShiftProperty = "olm.maxOpenShiftVersion"
