// Package verdict maps findings to the annotations that the gate writes, and compares the findings of two judgements.
package verdict

import (
	"maps"
	"slices"
	"strings"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// Annotations holds the gate's own annotations and no others.
type Annotations map[string]string

var keys = []string{v1alpha1.VerdictAnnotation, v1alpha1.FindingsAnnotation, v1alpha1.MessageAnnotation, v1alpha1.BundleAnnotation, v1alpha1.HeldAnnotation, v1alpha1.DownAnnotation}

const maxMessageLength = 512

// Of returns the annotations for findings, which come worst first.
func Of(findings []checks.Finding, bundle string) Annotations {
	a := Annotations{v1alpha1.VerdictAnnotation: checks.Verdict(findings)}
	if bundle != "" {
		a[v1alpha1.BundleAnnotation] = text.Truncate(text.Line(bundle), maxMessageLength)
	}
	if len(findings) > 0 {
		var codes []string
		for _, f := range findings {
			codes = append(codes, string(f.Code))
			if f.Code == checks.OperatorDown || f.Code == checks.CSVDeleted {
				a[v1alpha1.DownAnnotation] = "true"
			}
		}
		slices.Sort(codes)
		a[v1alpha1.FindingsAnnotation] = strings.Join(slices.Compact(codes), ",")
		a[v1alpha1.MessageAnnotation] = text.Truncate(findings[0].Summary, maxMessageLength)
	}
	return a
}

// In picks the gate's annotations out of an object's.
func In(annotations map[string]string) Annotations {
	a := Annotations{}
	for _, key := range keys {
		if value, set := annotations[key]; set {
			a[key] = value
		}
	}
	return a
}

// Over returns a copy of an object's annotations in which the gate's are exactly a.
func (a Annotations) Over(annotations map[string]string) map[string]string {
	merged := make(map[string]string, len(annotations)+len(a))
	for key, value := range annotations {
		if !slices.Contains(keys, key) {
			merged[key] = value
		}
	}
	maps.Copy(merged, a)
	return merged
}

// SameVerdict ignores the message, whose wording follows a pod's state from moment to moment.
func (a Annotations) SameVerdict(other Annotations) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return key != v1alpha1.MessageAnnotation && a[key] != other[key] })
}
