package images

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/workload"
)

// accountTTL is how old an account may be while its pod's images open. After a failure, objectTTL holds.
const accountTTL = time.Minute

// podCredentials are the pod's own secrets or, only if it lists none, its service account's.
func (v *view) podCredentials(ctx context.Context, pod *corev1.PodSpec, content *facts.Content) credentials {
	references, origin := pod.ImagePullSecrets, credentials{}
	if len(references) == 0 {
		references, origin = v.accountSecrets(ctx, workload.Account(pod), content)
	}
	var names []string
	for _, reference := range references {
		if content.Ships("Secret", reference.Name) {
			origin.unknown = fmt.Sprintf("secret %s comes with the bundle", reference.Name)
		} else {
			names = append(names, reference.Name)
		}
	}
	c := v.session.credentials(ctx, inNamespace(v.namespace, names), v.since)
	c.access.Account, c.access.Rewritten, c.unknown = origin.access.Account, origin.access.Rewritten, cmp.Or(c.unknown, origin.unknown)
	return c
}

// accountSecrets returns the secrets that the account will have once OLM has run the plan.
func (v *view) accountSecrets(ctx context.Context, name string, content *facts.Content) ([]corev1.LocalObjectReference, credentials) {
	origin := credentials{access: facts.Access{Account: name}}
	var planned []corev1.LocalObjectReference
	for i := range content.ServiceAccounts {
		if content.ServiceAccounts[i].Name == name {
			planned = content.ServiceAccounts[i].ImagePullSecrets
		}
	}
	// The plan's step replaces the account's pull secrets, so the usual install needs no call to the API server.
	written := content.WritesAccount(name) && !v.bundle.PatchesAccounts
	if (written && !v.confirming) || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return planned, origin
	}
	key := types.NamespacedName{Namespace: v.namespace, Name: name}
	account, err := v.account(ctx, key)
	switch {
	case isAbsent(err):
		return planned, origin
	case err != nil:
		origin.unknown = v.session.inspector.unreadable(err, "service account "+key.String())
		return planned, origin
	case v.bundle.PatchesAccounts:
		return slices.Concat(planned, account.ImagePullSecrets), origin
	case !written || ownedBy(account, content.CSV):
		return account.ImagePullSecrets, origin
	}
	origin.access.Rewritten = slices.ContainsFunc(account.ImagePullSecrets, func(r corev1.LocalObjectReference) bool {
		return !slices.Contains(planned, r) && !isGenerated(r.Name)
	})
	return planned, origin
}

func (v *view) account(ctx context.Context, key types.NamespacedName) (*corev1.ServiceAccount, error) {
	since, reader := v.since, v.session.env.Reader
	if v.confirming && since.IsZero() {
		since = time.Now().Add(-objectTTL)
	}
	return v.session.inspector.accounts.Get(ctx, key, since, func(ctx context.Context) memo.Answer[*corev1.ServiceAccount] {
		account := &corev1.ServiceAccount{}
		err := reader.Get(ctx, key, account)
		return memo.Answer[*corev1.ServiceAccount]{Value: account, Err: err, TTL: accountTTL, Bytes: 2 * account.Size()}
	})
}

// ownedBy shows that the step has run, so that the secrets now on the account will stay.
func ownedBy(account *corev1.ServiceAccount, csv *operators.ClusterServiceVersion) bool {
	return slices.ContainsFunc(account.OwnerReferences, func(o metav1.OwnerReference) bool {
		return o.Kind == operators.ClusterServiceVersionKind && o.Name == csv.Name
	})
}
