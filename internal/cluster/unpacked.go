package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/bundle"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// UnpackedBundles reads the ConfigMaps into which OLM has unpacked bundle images. OLM installs from those.
type UnpackedBundles struct {
	cached, live client.Reader
	contents     *memo.Cache[unpackKey, unpacked]
	picks        *memo.Cache[unpackKey, facts.Pick]
	parsing      *semaphore.Weighted
}

// unpackKey names a ConfigMap. revision is that of the ConfigMap, or of the Job that filled it.
type unpackKey struct {
	types.NamespacedName
	revision string
}

type unpacked struct {
	content *facts.Content
	pick    facts.Pick
}

// NewUnpackedBundles reads Jobs from cached, and ConfigMaps from live.
func NewUnpackedBundles(cached, live client.Reader, work *memo.Group) *UnpackedBundles {
	return &UnpackedBundles{
		cached: cached, live: live, parsing: semaphore.NewWeighted(2),
		contents: memo.NewCache[unpackKey, unpacked]("unpacked", work, 8<<20), picks: memo.NewCache[unpackKey, facts.Pick]("unpacked-name", work, 256<<10),
	}
}

// Content returns the manifests that OLM has unpacked from an image, in a catalog's namespace.
func (u *UnpackedBundles) Content(ctx context.Context, namespace, image string) (*facts.Content, error) {
	found, err := u.read(ctx, namespace, image)
	return found.content, err
}

// MaxUnpacksSearched is how many of a namespace's newest unpack Jobs Find looks into.
const MaxUnpacksSearched = 32

// Find returns the bundle that holds a CSV of that name, among those that OLM has unpacked lately. Its catalog is the one that first offered the image.
func (u *UnpackedBundles) Find(ctx context.Context, namespace, csv string) (facts.Pick, bool) {
	var list batchv1.JobList
	// Jobs that cannot be listed show nothing. The watch may not have seen the end of the one that OLM has just acted on.
	_ = u.cached.List(ctx, &list, client.InNamespace(namespace))
	jobs := slices.DeleteFunc(list.Items, func(job batchv1.Job) bool { return unpackedImage(&job) == "" || JobFailed(&job) })
	slices.SortFunc(jobs, func(a, b batchv1.Job) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for i := range min(len(jobs), MaxUnpacksSearched) {
		job := &jobs[i]
		pick, _ := u.picks.Get(ctx, unpackKey{client.ObjectKeyFromObject(job), job.ResourceVersion}, time.Time{}, func(ctx context.Context) memo.Answer[facts.Pick] {
			found, err := u.read(ctx, namespace, unpackedImage(job))
			if err != nil {
				return memo.Answer[facts.Pick]{Err: err}
			}
			return memo.Answer[facts.Pick]{Value: found.pick, TTL: time.Hour}
		})
		if pick.Name == csv {
			return pick, true
		}
	}
	return facts.Pick{}, false
}

func (u *UnpackedBundles) read(ctx context.Context, namespace, image string) (unpacked, error) {
	key, current := types.NamespacedName{Namespace: namespace, Name: facts.UnpackName(image)}, metadataOf(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	if err := u.live.Get(ctx, key, current); err != nil {
		return unpacked{}, err
	}
	return u.contents.Get(ctx, unpackKey{key, current.ResourceVersion}, time.Time{}, func(ctx context.Context) memo.Answer[unpacked] {
		content, err := u.parse(ctx, key)
		if err == nil && content.CSV == nil {
			err = errors.New("OLM's copy holds no CSV")
		}
		if err != nil {
			return memo.Answer[unpacked]{Err: err, TTL: objectTTL}
		}
		pick := facts.Pick{Name: content.CSV.Name, Image: image, Package: current.Annotations["operators.operatorframework.io.bundle.package.v1"]}
		for _, owner := range current.OwnerReferences {
			pick.Catalog = types.NamespacedName{Namespace: namespace, Name: owner.Name}
		}
		return memo.Answer[unpacked]{Value: unpacked{content, pick}, TTL: time.Hour, Bytes: bundle.Bytes(content)}
	})
}

func (u *UnpackedBundles) parse(ctx context.Context, key types.NamespacedName) (*facts.Content, error) {
	if err := u.parsing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer u.parsing.Release(1)
	var configMap corev1.ConfigMap
	if err := u.live.Get(ctx, key, &configMap); err != nil {
		return nil, err
	}
	releaseFiles := func() {}
	defer func() { releaseFiles() }()
	files, err := bundle.Unpacked(&configMap, sync.OnceValue(func() error {
		release, err := memo.ReserveDownload(ctx, "unpacked")
		if err == nil {
			releaseFiles = release
		}
		return err
	}))
	if err != nil {
		return nil, err
	}
	release, err := memo.Reserve(ctx, bundle.ParseBytes(files))
	if err != nil {
		return nil, err
	}
	defer release()
	return bundle.Parse(files)
}
