// Package status is what kubectl subgate status and the gate say to each other.
//
// They talk through dry runs. That proves the way from the API server to the gate, needs no open port,
// and leaves it to RBAC who may ask: the report is the answer to a GatePolicy, which only an administrator may create.
package status

import (
	"encoding/json"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotation turns a dry run into a question. The gate takes no notice of it on a real write.
const Annotation = "subgate.io/status-request"

// Answered is the warning with which a webhook shows that it was called about a Subscription.
func Answered(webhook string) string { return "subgate: the " + webhook + " webhook answers" }

// The webhooks that are asked.
const (
	Mutating   = "mutate"
	Validating = "validate"
)

// State says how much an item matters.
type State string

const (
	// OK needs nothing.
	OK State = "ok"
	// Blind means that the gate works, but cannot check something.
	Blind State = "blind"
	// Warning means that the gate works, but may stop.
	Warning State = "warning"
	// Failing means that the gate is not gating.
	Failing State = "failing"
)

// Item is one line of the report.
type Item struct {
	Topic   string `json:"topic"`
	State   State  `json:"state"`
	Summary string `json:"summary"`
	Fix     string `json:"fix,omitempty"`
}

const reportCause = "SubgateStatus"

// AsRefusal packs a report. A refusal is the only answer of a validating webhook that has room for one.
func AsRefusal(items []Item) *metav1.Status {
	encoded, _ := json.Marshal(items) // only strings
	return &metav1.Status{
		Code: http.StatusForbidden, Message: "this is the gate's status, for kubectl subgate status",
		Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Type: reportCause, Message: string(encoded)}}},
	}
}

// FromRefusal unpacks a report, if err holds one.
func FromRefusal(err error) (items []Item, found bool) {
	cause, found := apierrors.StatusCause(err, reportCause)
	found = found && json.Unmarshal([]byte(cause.Message), &items) == nil
	return items, found
}
