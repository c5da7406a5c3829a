package admission

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// Past 4096 runes in all, the API server cuts each warning to 256 and drops the last ones.
const (
	maxWarningLength = 256
	maxWarnings      = 15
)

func warnings(findings []checks.Finding, notices ...string) []string {
	var lines []string
	room := maxWarnings - len(notices)
	for i, f := range findings {
		if i == room-1 && len(findings) > room {
			lines = append(lines, fmt.Sprintf("and %d more findings, which `kubectl subgate explain` lists", len(findings)-i))
			break
		}
		lines = append(lines, f.String())
	}
	lines = append(lines, notices...)
	for i, line := range lines {
		lines[i] = text.Truncate(text.Line(line), maxWarningLength)
	}
	return lines
}

// Flux with force deletes the live object when an error holds either phrase, and a catalog can put any text in a finding.
var defuse = strings.NewReplacer("is immutable", "is-immutable", "immutable field", "immutable-field")

func denial(findings []checks.Finding) string {
	const shown, lineLength = 5, 1000
	var lines []string
	for _, f := range findings[:min(len(findings), shown)] {
		lines = append(lines, text.Truncate(f.String(), lineLength))
	}
	if len(findings) > shown {
		lines = append(lines, fmt.Sprintf("and %d more", len(findings)-shown))
	}
	return strings.Join(lines, " | ")
}

// classified lists findings as Code=Class, for logs and audit records.
func classified(findings []checks.Finding) string {
	var pairs []string
	for _, f := range findings {
		pairs = append(pairs, string(f.Code)+"="+string(f.Class))
	}
	slices.Sort(pairs)
	return strings.Join(slices.Compact(pairs), ",")
}

// forbidden is every denial's status. Flux and `kubectl --force` delete the live object on a 409 or a 422.
func forbidden(message string) *metav1.Status {
	// Twice, because the phrases can overlap.
	message = defuse.Replace(defuse.Replace(message))
	return &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message}
}
