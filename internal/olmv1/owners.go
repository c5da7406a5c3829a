package olmv1

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/pkg/checks"
)

// The marks by which Helm knows the objects of a release. OLM v1 names a release like its extension.
const (
	ManagedByLabel             = "app.kubernetes.io/managed-by"
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

const (
	// maxObjects bounds the requests that one bundle can cause, and readers how many are open at once.
	maxObjects, readers = 512, 8
	objectTTL           = 5 * time.Second
)

// wantedObject keeps extensions' answers apart. An object that was absent for one has likely been made by it since.
type wantedObject struct {
	facts.Rendered
	extension string
}

// gatherOwners looks for each object that OLM v1 would make. Helm stops at any that exists and is not this release's.
func (g *gathering) gatherOwners(ctx context.Context, manifests []workload.Manifest) {
	s := g.Snapshot
	if len(manifests) > maxObjects {
		s.Owners.Gap = facts.Failed(fmt.Sprintf("it has more than the limit of %d", maxObjects))
		return
	}
	found, errs := make([]*facts.Owner, len(manifests)), make([]error, len(manifests))
	g.Each(readers, func(first int) {
		for i := first; i < len(manifests); i += readers {
			found[i], errs[i] = g.ownerOf(ctx, manifests[i].Rendered)
		}
	})
	var owners []facts.Owner
	for _, owner := range found {
		if owner != nil {
			owners = append(owners, *owner)
		}
	}
	s.Owners = engine.ToFact(g, "objects that another installer owns", owners, cmp.Or(errs...))
	// What was found counts, even if another object could not be read.
	s.Owners.Value = owners
}

// ownerOf returns nil for an object that does not exist, or is the extension's own.
func (g *gathering) ownerOf(ctx context.Context, rendered facts.Rendered) (*facts.Owner, error) {
	s, live := g.Snapshot, g.Live
	// A kind that is not served or not installed, and a name that is not valid, have findings of their own.
	unserved := s.APIs.State == facts.Present && !slices.Contains(s.APIs.Value.Versions[rendered.GroupKind()], rendered.Version)
	if unserved || rendered.Name == "" || len(content.IsPathSegmentName(rendered.Name)) > 0 || !checks.MadeByV1(rendered.Kind) {
		return nil, nil
	}
	object, err := g.objects.Get(ctx, wantedObject{rendered, s.Subject.Name}, g.Reads.Since, func(ctx context.Context) memo.Answer[*metav1.PartialObjectMetadata] {
		object := &metav1.PartialObjectMetadata{}
		object.SetGroupVersionKind(rendered.GroupVersionKind)
		err := live.Get(ctx, client.ObjectKey{Namespace: rendered.Namespace, Name: rendered.Name}, object)
		object.ManagedFields = nil
		maps.DeleteFunc(object.Annotations, func(key, _ string) bool { return key != ReleaseNameAnnotation && key != ReleaseNamespaceAnnotation })
		return memo.Answer[*metav1.PartialObjectMetadata]{Value: object, Err: err, TTL: objectTTL, Bytes: 2 * object.Size()}
	})
	switch {
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("no right to get %s", rendered)
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	release := types.NamespacedName{Namespace: object.Annotations[ReleaseNamespaceAnnotation], Name: object.Annotations[ReleaseNameAnnotation]}
	marked := object.Labels[ManagedByLabel] == "Helm" && release == types.NamespacedName{Namespace: s.Subject.Namespace, Name: s.Subject.Name}
	// Helm does not look again at what the release has already.
	if marked || (object.Labels[extensions.OwnerLabel] == s.Subject.Name && len(s.RunningBundles) > 0) {
		return nil, nil
	}
	return g.describeOwner(ctx, rendered, object, release), nil
}

func (g *gathering) describeOwner(ctx context.Context, rendered facts.Rendered, object *metav1.PartialObjectMetadata, release types.NamespacedName) *facts.Owner {
	owner := &facts.Owner{Rendered: rendered, Leaving: object.DeletionTimestamp != nil}
	for _, reference := range object.OwnerReferences {
		switch reference.Kind {
		case extensions.ExtensionKind:
			var e extensions.ClusterExtension
			err := g.Reads.Get(ctx, client.ObjectKey{Name: reference.Name}, &e)
			owner.Extension, owner.Leaving = reference.Name, owner.Leaving || apierrors.IsNotFound(err) || (err == nil && (e.DeletionTimestamp != nil || e.UID != reference.UID))
			return owner
		case operators.ClusterServiceVersionKind:
			owner.Operators = append(owner.Operators, reference.Name)
		}
	}
	for key, value := range object.Labels {
		if operator, found := strings.CutPrefix(key, operators.GroupName+"/"); found {
			owner.Operators = append(owner.Operators, operator)
		} else if key == cluster.OwnerLabel {
			owner.Operators = append(owner.Operators, value)
		}
	}
	owner.Operators = sets.List(sets.New(owner.Operators...))
	if len(owner.Operators) == 0 && release.Name != "" {
		owner.Release = release.String()
	}
	return owner
}

// gatherCRDChanges compares each CRD that the extension has, or has been given, with the bundle's.
func (g *gathering) gatherCRDChanges(ctx context.Context, content *facts.Content) {
	s := g.Snapshot
	var changes []facts.CRDChange
	var err error
	for i := 0; i < len(content.CRDs) && err == nil && s.Extension.ChecksCRDs(); i++ {
		crd := &content.CRDs[i]
		// What the API server itself refuses has a finding of its own.
		if existing := s.ExistingCRDs.Value[crd.Name]; existing.Revision != "" && !existing.Deleting && !existing.Obstructs(crd) {
			var found []facts.CRDChange
			found, err = g.safety.Unsafe(ctx, content, crd, existing)
			changes = append(changes, found...)
		}
	}
	s.CRDChanges = engine.ToFact(g, "changes to CRDs", changes, err)
}
