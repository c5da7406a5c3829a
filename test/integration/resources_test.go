package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// widgets is an operator with a CRD of its own.
type widgets struct {
	*upgrading
	group, crd string
	first      fixture.Bundle
}

func newWidgets(t *testing.T) *widgets {
	w := &widgets{group: uniqueName(t) + ".test"}
	w.crd, w.first = "widgets."+w.group, fixture.Bundle{Provides: []fixture.API{fixture.API("Widget." + w.group)}}
	w.upgrading = shared(t).upgrading(t, v1alpha1.ModeWarn, w.first)
	return w
}

func (w *widgets) add(namespace, name string, size any) {
	widget := &unstructured.Unstructured{Object: map[string]any{"apiVersion": w.group + "/v1", "kind": "Widget", "size": size}}
	widget.SetNamespace(namespace)
	widget.SetName(name)
	eventually(w.t, func() error { return w.Client.Create(w.ctx, widget) })
}

func (w *widgets) withholdTheRightToList() {
	require.NoError(w.t, w.Client.Delete(w.ctx, &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: w.crd}}))
	// The authorizer hears of that a moment later.
	eventually(w.t, func() error {
		return mentions(w.Kubectl(w.ctx, "", "get", w.crd, "-A", "--as", "system:serviceaccount:"+testbed.GateNamespace+":subgate").Stderr, "Forbidden")
	})
}

func (w *widgets) awaitMessage(verdict, findings string) string {
	w.t.Helper()
	return w.awaitVerdict("app", verdict, findings).Annotations[v1alpha1.MessageAnnotation]
}

func TestAStricterSchemaWithAndWithoutTheRightToList(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	elsewhere := w.bareSpace(t, "")
	// The one that fails comes after the first page.
	for i := range 100 {
		w.add(elsewhere.name, fmt.Sprintf("private-%03d", i), int64(1))
	}
	w.add(elsewhere.name, "private-100", "confidential")
	w.withholdTheRightToList()
	stricter := w.first
	stricter.Schema = &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{"size": {Type: "integer"}}}
	w.publish([]fixture.Bundle{w.first, stricter})
	assert.Contains(t, w.awaitMessage("unverified", "CustomResourceInvalid"), "size: its type is now integer")

	require.NoError(t, w.LetGateList(w.ctx, w.crd))
	assert.NotRegexp(t, "private-|confidential|"+elsewhere.name, w.awaitMessage("broken", "CustomResourceInvalid"))
}

func TestResourcesThatWereNotReadAreNeverAPass(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	w.withholdTheRightToList()
	// With the very same schema, a listing from the install could still be at hand.
	reworded := w.first
	reworded.Schema = &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true), Description: "A widget."}
	w.publish([]fixture.Bundle{w.first, reworded})
	assert.Contains(t, w.awaitMessage("unverified", "CheckIncomplete"), w.crd+": the right to list them is missing")

	out := w.Kubectl(w.ctx, "", "patch", "crd", w.crd, "--type", "merge", "-p",
		`{"spec": {"conversion": {"strategy": "Webhook", "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"service": {"namespace": "default", "name": "gone"}}}}}}`)
	require.NoError(t, out.Err, out.Stderr)
	assert.Contains(t, w.awaitMessage("unverified", "CustomResourceUnlistable"), "conversion webhook")
}

func TestOnlyACRDThatWasFoundEmptyMayBeDeleted(t *testing.T) {
	t.Parallel()
	w := newWidgets(t)
	s, rescoped := w.bed.space(t, v1alpha1.ModeWarn), w.first
	rescoped.CRD = []byte(`{"spec": {"scope": "Cluster"}}`)
	sub := s.serve(fixture.Package{Name: s.name, Bundles: []fixture.Bundle{rescoped}}).sub(s.name)
	offersDeletion := func(want bool) {
		t.Helper()
		eventually(t, func() error {
			if text := s.try(sub).Text(); !strings.Contains(text, "LeftoverConflict") || strings.Contains(text, "delete") != want {
				return fmt.Errorf("the answer is: %s", text)
			}
			return nil
		})
	}
	offersDeletion(true)
	w.withholdTheRightToList()
	offersDeletion(false)
	require.NoError(t, w.LetGateList(w.ctx, w.crd))
	offersDeletion(true)
	w.add(w.name, "precious", int64(1))
	offersDeletion(false)
}
