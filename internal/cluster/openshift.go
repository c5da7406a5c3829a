package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"time"

	quotav1 "github.com/openshift/api/quota/v1"
	securityv1 "github.com/openshift/api/security/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/workload"
)

// OpenShift asks the aggregated APIs behind OpenShift's admission of pods. They cannot be watched, so an answer only serves a burst of judgements.
type OpenShift struct {
	live     client.Reader
	reviewer client.Writer
	quotas   *memo.Cache[string, []corev1.ResourceQuota]
	reviews  *memo.Cache[[sha256.Size]byte, bool]
}

// NewOpenShift reads from live, and creates reviews, which store nothing, with reviewer.
func NewOpenShift(live client.Reader, reviewer client.Writer, work *memo.Group) *OpenShift {
	return &OpenShift{
		live: live, reviewer: reviewer,
		quotas: memo.NewCache[string, []corev1.ResourceQuota]("cluster-quota", work, 1<<20), reviews: memo.NewCache[[sha256.Size]byte, bool]("scc", work, 256<<10),
	}
}

// ClusterQuotas returns the ClusterResourceQuotas that select a namespace, as read no earlier than since.
func (o *OpenShift) ClusterQuotas(ctx context.Context, namespace string, since time.Time) ([]corev1.ResourceQuota, error) {
	return o.quotas.Get(ctx, namespace, since, func(ctx context.Context) memo.Answer[[]corev1.ResourceQuota] {
		var applied quotav1.AppliedClusterResourceQuotaList
		answer := memo.Answer[[]corev1.ResourceQuota]{Err: o.live.List(ctx, &applied, client.InNamespace(namespace)), TTL: objectTTL}
		for _, q := range Sorted(applied.Items) {
			answer.Value = append(answer.Value, corev1.ResourceQuota{
				TypeMeta: metav1.TypeMeta{Kind: facts.ClusterQuotaKind}, ObjectMeta: metav1.ObjectMeta{Name: q.Name}, Spec: q.Spec.Quota, Status: q.Status.Total,
			})
			answer.Bytes += 1 << 10
		}
		return answer
	})
}

// SCCAdmits reports whether some SecurityContextConstraints admits the pod, as asked no earlier than since. Its account need not exist.
func (o *OpenShift) SCCAdmits(ctx context.Context, namespace string, template corev1.PodTemplateSpec, since time.Time) (bool, error) {
	account := workload.Account(&template.Spec)
	template.Spec.ServiceAccountName = account
	review := securityv1.PodSecurityPolicySubjectReview{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: securityv1.PodSecurityPolicySubjectReviewSpec{
		Template: template, User: serviceaccount.MakeUsername(namespace, account),
		// The review does not add the group that has the default SCC.
		Groups: append(serviceaccount.MakeGroupNames(namespace), user.AllAuthenticated),
	}}
	encoded, err := json.Marshal(review)
	if err != nil {
		return false, err
	}
	return o.reviews.Get(ctx, sha256.Sum256(encoded), since, func(ctx context.Context) memo.Answer[bool] {
		answered := review.DeepCopy()
		err := o.reviewer.Create(ctx, answered)
		return memo.Answer[bool]{Value: answered.Status.AllowedBy != nil, Err: err, TTL: objectTTL}
	})
}
