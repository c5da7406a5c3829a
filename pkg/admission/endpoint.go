package admission

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/status"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// endpoint speaks the admission protocol. controller-runtime's own handler answers a malformed review with a denial.
type endpoint struct {
	name     string
	handlers map[schema.GroupKind]handler
	survey   func(context.Context) []status.Item
	log      logr.Logger
}

type handler func(context.Context, *admissionv1.AdmissionRequest) outcome

// outcome is a response, and what to record about it.
type outcome struct {
	response admissionv1.AdmissionResponse
	mode     v1alpha1.Mode
	decision decision
	findings []checks.Finding
	bundle   string
	// failure, if set, is sent as an HTTP error in place of the response.
	failure string
}

type decision string

const (
	skipped  decision = "skip"
	allowed  decision = "allow"
	warned   decision = "warn"
	bypassed decision = "bypass"
	denied   decision = "deny"
)

func skip(mode v1alpha1.Mode) outcome {
	return outcome{response: admissionv1.AdmissionResponse{Allowed: true}, mode: mode, decision: skipped}
}

// unanswered leaves a request to the webhook's failure policy, which refuses a plan with a held upgrade and lets all else through.
func unanswered(why string) outcome { return outcome{decision: skipped, failure: why} }

// giveUp lets through a request that the gate could not judge, and says so.
func giveUp(f checks.Finding) outcome {
	findings := []checks.Finding{f}
	return outcome{response: admissionv1.AdmissionResponse{Allowed: true, Warnings: warnings(findings)}, decision: warned, findings: findings}
}

func unreadable(err error) outcome {
	return giveUp(checks.Finding{Code: checks.CheckIncomplete, Class: checks.Unverified, Summary: text.Line("the admission review was not checked: " + err.Error())})
}

// The API server stores objects of up to 3 MiB, and an update's review holds two.
const maxReviewSize = 8 << 20

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	ctx, cancel := context.WithTimeout(r.Context(), answerTime(r))
	defer cancel()

	request, err := readRequest(http.MaxBytesReader(w, r.Body, maxReviewSize))
	var o outcome
	switch {
	case err != nil:
		o = unreadable(err)
	case request.SubResource != "":
		o = skip("")
	default:
		o = e.handle(ctx, request)
	}
	o.response.UID = request.UID
	e.record(request, &o, time.Since(start))
	if o.failure != "" {
		http.Error(w, o.failure, http.StatusServiceUnavailable)
		return
	}

	w.Header().Set("Content-Type", "application/json")
	answer := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}, Response: &o.response,
	}
	if err := json.NewEncoder(w).Encode(&answer); err != nil {
		e.log.Error(err, "cannot send the answer", "webhook", e.name)
	}
}

// answerTime is the API server's timeout less a margin: it rounds the parameter up to a whole second, and the answer has to travel.
func answerTime(r *http.Request) time.Duration {
	// OpenShift fails a request whose admission takes 13 seconds, whatever timeout someone has given the webhook.
	const longest, margin = 10 * time.Second, 1250 * time.Millisecond
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 || timeout > longest {
		timeout = longest
	}
	return max(timeout-margin, timeout/2)
}

// readRequest returns a request even with an error, so that the answer can carry its UID where there is one.
func readRequest(body io.Reader) (*admissionv1.AdmissionRequest, error) {
	var parsed admissionv1.AdmissionReview
	raw, err := io.ReadAll(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = fmt.Errorf("it is over the review size limit of %d MiB", maxReviewSize>>20)
	}
	if err == nil {
		err = utiljson.Unmarshal(raw, &parsed)
	}
	if parsed.Request != nil {
		return parsed.Request, err
	}
	if err == nil {
		err = errors.New("it holds no request")
	}
	return &admissionv1.AdmissionRequest{}, err
}

func (e *endpoint) handle(ctx context.Context, request *admissionv1.AdmissionRequest) (o outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			e.log.Error(fmt.Errorf("%v", cause), "panic in a webhook", "stack", string(debug.Stack()))
			o = giveUp(checks.InternalError(cause))
		}
	}()
	if asksForStatus(request) {
		return e.answerStatus(ctx, request)
	}
	// A webhook configuration may be wider than ours.
	if answer := e.handlers[kindOf(request)]; answer != nil {
		return answer(ctx, request)
	}
	return skip("")
}
