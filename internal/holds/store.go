package holds

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
)

// Store keeps each namespace's holds in a ConfigMap of the gate's own namespace, where no tenant can forge one.
type Store struct {
	Live      client.Reader
	Writer    client.Writer
	Namespace string

	publishing sync.Mutex
}

const namePrefix, dataKey = "holds.", "holds.json"

func (s *Store) read(ctx context.Context, namespace string) (*corev1.ConfigMap, []facts.Hold, error) {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: namePrefix + namespace}}
	if err := s.Live.Get(ctx, client.ObjectKeyFromObject(stored), stored); err != nil {
		return stored, nil, client.IgnoreNotFound(err)
	}
	return stored, holdsIn(stored), nil
}

func holdsIn(stored *corev1.ConfigMap) (holds []facts.Hold) {
	// What does not parse proves nothing, and the next hold overwrites it.
	if json.Unmarshal([]byte(stored.Data[dataKey]), &holds) != nil {
		return nil
	}
	return slices.DeleteFunc(holds, func(hold facts.Hold) bool { return len(hold.Faults) == 0 })
}

// Load returns a namespace's holds.
func (s *Store) Load(ctx context.Context, namespace string) ([]facts.Hold, error) {
	_, holds, err := s.read(ctx, namespace)
	return holds, err
}

// Replace makes holds the only ones of a Subscription, and leaves those of the others.
func (s *Store) Replace(ctx context.Context, subscription client.ObjectKey, holds []facts.Hold) error {
	if err := s.write(ctx, subscription.Namespace, subscription.Name, holds); err != nil {
		return err
	}
	return s.Publish(ctx)
}

func (s *Store) write(ctx context.Context, namespace, subscription string, holds []facts.Hold) error {
	raced := func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
	}
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		stored, before, err := s.read(ctx, namespace)
		if err != nil {
			return err
		}
		after := append(slices.DeleteFunc(slices.Clone(before), func(hold facts.Hold) bool { return hold.Subscription == subscription }), holds...)
		slices.SortFunc(after, func(a, b facts.Hold) int { return cmp.Compare(a.Subscription, b.Subscription) })
		if equality.Semantic.DeepEqual(before, after) {
			return nil
		}
		if len(after) == 0 {
			return s.Writer.Delete(ctx, stored, client.Preconditions{ResourceVersion: &stored.ResourceVersion})
		}
		encoded, err := json.Marshal(after)
		if err != nil {
			return err
		}
		stored.Data = map[string]string{dataKey: string(encoded)}
		if stored.ResourceVersion != "" {
			return s.Writer.Update(ctx, stored)
		}
		// It goes with the namespace that it is about.
		var owner corev1.Namespace
		if err := s.Live.Get(ctx, client.ObjectKey{Name: namespace}, &owner); err != nil {
			return client.IgnoreNotFound(err)
		}
		stored.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: owner.Name, UID: owner.UID}}
		return s.Writer.Create(ctx, stored)
	})
}
