package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/remote"
)

// Sync is an Application or a Kustomization on a cluster, and the commit that it is about to apply.
type Sync struct {
	// Commit is the repository and the revision.
	Commit remote.Source
	// Prunes selects the live objects that the sync deletes if the commit lacks them. It may be empty.
	Prunes string

	reader client.Reader
	object manifest.Foreign
}

const fluxSources = "source.toolkit.fluxcd.io/v1"

var apiVersions = map[string]string{
	"Application": "argoproj.io/v1alpha1", "Kustomization": "kustomize.toolkit.fluxcd.io/v1", "ConfigMap": "v1",
	"GitRepository": fluxSources, "HelmRepository": fluxSources, "OCIRepository": fluxSources, "HelmChart": fluxSources,
}

func (s *Sync) get(ctx context.Context, ref fluxReference, into any) error {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersions[ref.Kind], ref.Kind))
	if err := s.reader.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object); err != nil {
		return err
	}
	raw, err := object.MarshalJSON()
	return cmp.Or(err, json.Unmarshal(raw, into))
}

// GetSync reads the object that KIND/NAMESPACE/NAME names.
func GetSync(ctx context.Context, reader client.Reader, name string) (*Sync, error) {
	parts := strings.Split(name, "/")
	kind := map[string]string{"application": "Application", "kustomization": "Kustomization"}[strings.ToLower(parts[0])]
	if kind == "" || len(parts) != 3 {
		return nil, errors.New("write application/NAMESPACE/NAME or kustomization/NAMESPACE/NAME")
	}
	s := &Sync{reader: reader}
	var raw json.RawMessage
	if err := s.get(ctx, fluxReference{kind, parts[2], parts[1]}, &raw); err != nil {
		return nil, err
	}
	s.object = manifest.Foreign{Kind: kind, Location: manifest.Location{File: name}, JSON: raw}
	if kind == "Application" {
		return s, s.readApplication()
	}
	return s, s.readKustomization(ctx)
}

func (s *Sync) readApplication() error {
	var app application
	var running struct {
		Status struct {
			OperationState struct {
				Phase      string
				SyncResult struct {
					Revision  string
					Revisions []string
				}
			}
		}
	}
	if err := errors.Join(json.Unmarshal(s.object.JSON, &app), json.Unmarshal(s.object.JSON, &running)); err != nil {
		return err
	}
	sources, operation := app.sources(), &running.Status.OperationState
	at := slices.IndexFunc(sources, func(source *argoSource) bool { return source.Chart == "" })
	if at < 0 {
		return nil
	}
	s.Commit = remote.Source{URL: remote.OverHTTPS(sources[at].RepoURL), Version: sources[at].TargetRevision}
	// The branch may have moved on since the sync began.
	if revisions := append(operation.SyncResult.Revisions, operation.SyncResult.Revision); operation.Phase == "Running" && at < len(revisions) {
		s.Commit.Version = cmp.Or(revisions[at], s.Commit.Version)
	}
	return nil
}

func (s *Sync) readKustomization(ctx context.Context) error {
	var k fluxKustomization
	var source fluxSource
	if err := json.Unmarshal(s.object.JSON, &k); err != nil {
		return err
	}
	ref := k.Spec.SourceRef
	ref.Namespace = cmp.Or(ref.Namespace, k.Metadata.Namespace)
	if ref.Kind != "GitRepository" {
		return fmt.Errorf("its source is a %s, and only a GitRepository is read", ref.Kind)
	} else if err := s.get(ctx, ref, &source); err != nil {
		return err
	}
	_, commit, fetched := strings.Cut(source.Status.Artifact.Revision, "sha1:")
	if !fetched {
		return fmt.Errorf("GitRepository %s has no commit yet", ref.Name)
	}
	s.Commit = remote.Source{URL: remote.OverHTTPS(source.Spec.URL), Version: commit}
	if k.Spec.Prune {
		s.Prunes = fmt.Sprintf("kustomize.toolkit.fluxcd.io/name=%s,kustomize.toolkit.fluxcd.io/namespace=%s", k.Metadata.Name, k.Metadata.Namespace)
	}
	return nil
}

// Find renders the commit as the sync will, with the HelmReleases that it holds.
func (s *Sync) Find(ctx context.Context, options Options) (Found, error) {
	if s.Commit.URL == "" {
		return Found{}, errors.New("it has no Git source")
	}
	dir, err := options.Renderer.Fetcher.Fetch(ctx, s.Commit)
	if err != nil {
		return Found{}, err
	}
	// From here on it is the repository, and its files are named from its top.
	delete(options.Renderer.Fetcher.Downloads, s.Commit)
	before, err := os.Getwd()
	if err := cmp.Or(err, os.Chdir(dir)); err != nil {
		return Found{}, err
	}
	defer func() { _ = os.Chdir(before) }()
	options.Renderer.Worker.Close() // The next one starts in this folder.
	options.Dir, options.Root = ".", "."
	f, err := newFinder(options)
	if err != nil {
		return Found{}, err
	}
	f.sync, f.Remotes = s, []string{repositoryName(s.Commit.URL)}
	if err := f.follow(ctx, s.object, &Target{Cluster: s.object.File, Set: &manifest.Set{}}); err != nil {
		return Found{}, err
	}
	f.followAll(ctx)
	return f.found(f.targets), ctx.Err()
}
