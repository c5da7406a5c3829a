package integration

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	quotav1 "github.com/openshift/api/quota/v1"
	securityv1 "github.com/openshift/api/security/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// openShiftAPIs stands in for openshift-apiserver, behind the real API server's aggregator and RBAC.
type openShiftAPIs struct {
	admits func(*securityv1.PodSecurityPolicySubjectReview) bool
	quotas func(namespace string) []quotav1.AppliedClusterResourceQuota
}

// manifests starts the server, and returns the objects that register it.
func (o openShiftAPIs) manifests(t *testing.T) []string {
	routes := http.NewServeMux()
	serve := func(pattern string, answer func(*http.Request) any) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(answer(r))
		})
	}
	server := httptest.NewTLSServer(routes)
	t.Cleanup(server.Close)
	manifests := []string{"{apiVersion: v1, kind: Service, metadata: {name: api, namespace: openshift-config}, spec: {type: ExternalName, externalName: 127.0.0.1}}"}
	for group, resource := range map[string]metav1.APIResource{
		securityv1.GroupName: {Name: "podsecuritypolicysubjectreviews", Kind: "PodSecurityPolicySubjectReview", Namespaced: true, Verbs: []string{"create"}},
		quotav1.GroupName:    {Name: "appliedclusterresourcequotas", Kind: "AppliedClusterResourceQuota", Namespaced: true, Verbs: []string{"list"}},
	} {
		serve("GET /apis/"+group+"/v1", func(*http.Request) any {
			return metav1.APIResourceList{GroupVersion: group + "/v1", APIResources: []metav1.APIResource{resource}}
		})
		manifests = append(manifests, fmt.Sprintf(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.%s}, spec: {group: %[1]s, version: v1,
  groupPriorityMinimum: 9900, versionPriority: 15, insecureSkipTLSVerify: true, service: {name: api, namespace: openshift-config, port: %d}}}`, group, server.Listener.Addr().(*net.TCPAddr).Port))
	}
	serve("POST /apis/security.openshift.io/v1/namespaces/{namespace}/podsecuritypolicysubjectreviews", func(r *http.Request) any {
		var review securityv1.PodSecurityPolicySubjectReview
		if json.NewDecoder(r.Body).Decode(&review) == nil && o.admits(&review) {
			review.Status.AllowedBy = &corev1.ObjectReference{Name: "restricted-v2"}
		}
		return review
	})
	serve("GET /apis/quota.openshift.io/v1/namespaces/{namespace}/appliedclusterresourcequotas", func(r *http.Request) any {
		return quotav1.AppliedClusterResourceQuotaList{
			TypeMeta: metav1.TypeMeta{APIVersion: quotav1.GroupVersion.String(), Kind: "AppliedClusterResourceQuotaList"}, Items: o.quotas(r.PathValue("namespace")),
		}
	})
	return manifests
}
