package images

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/keyring"
	"github.com/subgate/subgate/internal/memo"
)

const maxSecrets = 32

// credentials are the secrets of one pod, or those of every node.
type credentials struct {
	ring keyring.Keyring
	// access lacks only what a pull finds out.
	access facts.Access
	// unknown says why there may be more of them than the ring holds.
	unknown string
	// internal is set when a secret for OpenShift's internal registry could not be read, which says nothing of other registries.
	internal bool
}

// isGenerated recognises the secret that OpenShift gives every service account.
func isGenerated(secret string) bool { return strings.Contains(secret, "-dockercfg-") }

type pullSecret struct {
	ring      keyring.Keyring
	malformed bool
}

func (s *Session) secret(ctx context.Context, key types.NamespacedName, since time.Time) (pullSecret, error) {
	reader := s.env.Reader
	return s.inspector.secrets.Get(ctx, key, since, func(ctx context.Context) memo.Answer[pullSecret] {
		var secret corev1.Secret
		if err := reader.Get(ctx, key, &secret); err != nil {
			return memo.Answer[pullSecret]{Err: err, TTL: objectTTL}
		}
		ring, err := keyring.Parse(&secret)
		return memo.Answer[pullSecret]{Value: pullSecret{ring, err != nil}, TTL: objectTTL, Bytes: 4 * secret.Size()}
	})
}

func (s *Session) credentials(ctx context.Context, keys []types.NamespacedName, since time.Time) (c credentials) {
	if len(keys) > maxSecrets {
		keys, c.unknown = keys[:maxSecrets], fmt.Sprintf("there are more pull secrets than the limit of %d", maxSecrets)
	}
	var rings []keyring.Keyring
	for _, key := range keys {
		secret, err := s.secret(ctx, key, since)
		switch {
		case secret.malformed:
			c.access.Malformed = key.String()
		case err == nil:
			rings = append(rings, secret.ring)
		case key == globalPullSecret && isAbsent(err):
		case apierrors.IsNotFound(err):
			c.access.Absent = append(c.access.Absent, key.String())
		case errors.Is(err, cluster.ErrOffline):
			c.unknown = fmt.Sprintf("secret %s is not among the manifests", key)
		case apierrors.IsForbidden(err) && isGenerated(key.Name):
			c.internal = true
		case apierrors.IsForbidden(err):
			c.access.Forbidden = append(c.access.Forbidden, key.String())
			c.unknown = fmt.Sprintf("the gate lacks permission to get secret %s", key)
		default:
			c.unknown = s.inspector.unreadable(err, "secret "+key.String())
		}
	}
	c.ring = keyring.Join(rings...)
	return c
}

// inNamespace drops what is not an object's name, so that no entry can reach into another namespace.
func inNamespace(namespace string, names []string) (keys []types.NamespacedName) {
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) == 0 {
			keys = append(keys, types.NamespacedName{Namespace: namespace, Name: name})
		}
	}
	return keys
}

// catalogCredentials are those of the catalog's pod and of the unpack Job.
func (s *Session) catalogCredentials(ctx context.Context, source *operators.CatalogSource, since time.Time) credentials {
	return s.credentials(ctx, inNamespace(source.Namespace, source.Spec.Secrets), since)
}

// podCredentials are the pod's own secrets or, only if it lists none, its service account's.
func (s *Session) podCredentials(ctx context.Context, namespace string, pod *corev1.PodSpec, content *facts.Content, since time.Time) credentials {
	references, origin := pod.ImagePullSecrets, credentials{}
	if len(references) == 0 {
		references, origin = s.accountSecrets(ctx, namespace, cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default"), content, since)
	}
	var names []string
	for _, reference := range references {
		if ships(content, "Secret", reference.Name) {
			origin.unknown = fmt.Sprintf("secret %s comes with the bundle", reference.Name)
		} else {
			names = append(names, reference.Name)
		}
	}
	c := s.credentials(ctx, inNamespace(namespace, names), since)
	c.access.Account, c.access.Rewritten, c.unknown = origin.access.Account, origin.access.Rewritten, cmp.Or(c.unknown, origin.unknown)
	return c
}

// accountSecrets returns the secrets that the account will have once OLM has run the plan.
func (s *Session) accountSecrets(ctx context.Context, namespace, name string, content *facts.Content, since time.Time) ([]corev1.LocalObjectReference, credentials) {
	origin := credentials{access: facts.Access{Account: name}}
	var planned []corev1.LocalObjectReference
	for i := range content.ServiceAccounts {
		if content.ServiceAccounts[i].Name == name {
			planned = content.ServiceAccounts[i].ImagePullSecrets
		}
	}
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return planned, origin
	}
	key, reader := types.NamespacedName{Namespace: namespace, Name: name}, s.env.Reader
	account, err := s.inspector.accounts.Get(ctx, key, since, func(ctx context.Context) memo.Answer[*corev1.ServiceAccount] {
		account := &corev1.ServiceAccount{}
		err := reader.Get(ctx, key, account)
		return memo.Answer[*corev1.ServiceAccount]{Value: account, Err: err, TTL: objectTTL, Bytes: 2 * account.Size()}
	})
	switch {
	case isAbsent(err):
		return planned, origin
	case err != nil:
		origin.unknown = s.inspector.unreadable(err, "service account "+key.String())
		return planned, origin
	case !willRewrite(content, account):
		return account.ImagePullSecrets, origin
	}
	origin.access.Rewritten = slices.ContainsFunc(account.ImagePullSecrets, func(r corev1.LocalObjectReference) bool {
		return !slices.Contains(planned, r) && !isGenerated(r.Name)
	})
	return planned, origin
}

// willRewrite reports whether the plan has a step for the account that has not run yet. That step replaces its pull secrets.
func willRewrite(content *facts.Content, account *corev1.ServiceAccount) bool {
	strategy := &content.CSV.Spec.InstallStrategy.StrategySpec
	granted := slices.ContainsFunc(slices.Concat(strategy.Permissions, strategy.ClusterPermissions),
		func(p operators.StrategyDeploymentPermissions) bool { return p.ServiceAccountName == account.Name })
	done := slices.ContainsFunc(account.OwnerReferences, func(o metav1.OwnerReference) bool {
		return o.Kind == operators.ClusterServiceVersionKind && o.Name == content.CSV.Name
	})
	return !done && (granted && account.Name != "default" || ships(content, "ServiceAccount", account.Name))
}

func ships(content *facts.Content, kind, name string) bool {
	return slices.ContainsFunc(content.Objects, func(o facts.Object) bool { return o.Kind == kind && o.Name == name })
}
