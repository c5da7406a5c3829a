package integration

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/subgate/subgate/api/v1alpha1"
)

// post sends a body straight to a webhook. The review is nil if the answer was an HTTP error.
func (b *bed) post(t *testing.T, path, contentType, body string) (*admissionv1.AdmissionResponse, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, b.gate.URL+path, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", contentType)
	response, err := b.gate.HTTP.Do(request)
	require.NoError(t, err)
	defer func() { assert.NoError(t, response.Body.Close()) }()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	if response.StatusCode != http.StatusOK {
		return nil, string(text)
	}
	var review admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(text, &review))
	require.NotNil(t, review.Response, string(text))
	return review.Response, string(text)
}

// validateUpdate asks the gate directly, for an answer's audit annotations or with an old object that the API server would not send.
func (s *space) validateUpdate(old, changed *operators.Subscription) (*admissionv1.AdmissionResponse, string) {
	s.t.Helper()
	before, err := json.Marshal(old)
	require.NoError(s.t, err)
	after, err := json.Marshal(changed)
	require.NoError(s.t, err)
	return s.post(s.t, "/validate", "application/json", review(s.name, "UPDATE", fmt.Sprintf(`, "object": %s, "oldObject": %s`, after, before)))
}

func review(namespace, operation, objects string) string {
	return fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "the-uid", "namespace": %q, "name": "app", "operation": %q, "userInfo": {"username": "alice"},
		"kind": {"group": "operators.coreos.com", "version": "v1alpha1", "kind": "Subscription"},
		"resource": {"group": "operators.coreos.com", "version": "v1alpha1", "resource": "subscriptions"} %s}}`, namespace, operation, objects)
}

func subscriptionJSON(namespace, rest string) string {
	return fmt.Sprintf(`{"apiVersion": "operators.coreos.com/v1alpha1", "kind": "Subscription", "metadata": {"namespace": %q, "name": "app"} %s}`, namespace, rest)
}

// An HTTP error is left to the failure policy. A review that says "not allowed" is a denial, whatever its reason.
func TestMalformedReviewsAreNeverDenied(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	const spec = `, "spec": {"name": "good", "source": "common", "sourceNamespace": "olm"}`
	good := subscriptionJSON(s.name, spec)
	for name, body := range map[string]string{
		"empty":               "",
		"not JSON":            "\x00\xff{",
		"cut short":           review(s.name, "CREATE", `, "object": `+good)[:200],
		"not a review":        `{"apiVersion": "v1", "kind": "Pod"}`,
		"no request":          `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}`,
		"no object":           review(s.name, "CREATE", ""),
		"null object":         review(s.name, "CREATE", `, "object": null`),
		"object is a list":    review(s.name, "CREATE", `, "object": [1]`),
		"no spec":             review(s.name, "CREATE", `, "object": `+subscriptionJSON(s.name, "")),
		"spec is text":        review(s.name, "CREATE", `, "object": `+subscriptionJSON(s.name, `, "spec": "good"`)),
		"channel is a number": review(s.name, "CREATE", `, "object": `+subscriptionJSON(s.name, `, "spec": {"channel": 4.10}`)),
		"no old object":       review(s.name, "UPDATE", `, "object": `+good),
		"old one has no spec": review(s.name, "UPDATE", `, "object": `+good+`, "oldObject": `+subscriptionJSON(s.name, "")),
		"bad options":         review(s.name, "CREATE", `, "options": 7, "object": `+good),
		"delete":              review(s.name, "DELETE", `, "oldObject": `+good),
	} {
		for _, path := range []string{"/mutate", "/validate", "/validate?timeout=soon"} {
			response, text := s.post(t, path, "application/json", body)
			assert.NotEmpty(t, text, "%s to %s", name, path)
			assert.True(t, response == nil || response.Allowed, "%s to %s: %s", name, path, text)
		}
	}
	response, text := s.post(t, "/validate", "text/plain", review(s.name, "CREATE", `, "object": `+good))
	assert.True(t, response == nil || response.Allowed, text)

	requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")
	assert.NotContains(t, s.gate.Log(), "panic")
}

func TestASubscriptionWithNoSpecIsLeftToItsSchema(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	for rest, complaint := range map[string]string{
		"": "spec: Required value",
		`, "spec": {"name": "good", "source": "common", "sourceNamespace": "olm", "channel": 4.10}`: "spec.channel",
	} {
		output := s.Kubectl(s.ctx, subscriptionJSON(s.name, rest), "create", "-f", "-")
		require.Error(t, output.Err)
		assert.Contains(t, output.Stderr, complaint)
		assert.NotContains(t, output.Stderr, "webhook")
	}
}
