package images

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/keyring"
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
func (s *Session) catalogCredentials(ctx context.Context, origin facts.Origin, since time.Time) credentials {
	return s.credentials(ctx, inNamespace(origin.Namespace, origin.Secrets), since)
}
