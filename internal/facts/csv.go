package facts

import (
	"slices"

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

// HasSucceeded reports whether the CSV works now or has done so before.
func HasSucceeded(csv *operators.ClusterServiceVersion) bool {
	return csv.Status.Phase == operators.CSVPhaseSucceeded ||
		slices.ContainsFunc(csv.Status.Conditions, func(c operators.ClusterServiceVersionCondition) bool { return c.Phase == operators.CSVPhaseSucceeded })
}

// PastFirstInstall also holds for an operator that is being upgraded or is down just now, and for one whose CSV is not among csvs.
func PastFirstInstall(sub *operators.Subscription, csvs []operators.ClusterServiceVersion) bool {
	if sub.Status.InstalledCSV == "" {
		return false
	}
	csv := FindCSV(csvs, sub.Status.InstalledCSV)
	return csv == nil || HasSucceeded(csv) || FindCSV(csvs, csv.Spec.Replaces) != nil
}
