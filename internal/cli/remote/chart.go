package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"github.com/google/go-containerregistry/pkg/name"
	registry "github.com/google/go-containerregistry/pkg/v1/remote"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"sigs.k8s.io/yaml"
)

const ociScheme, noIndex = "oci://", "reading its index: "

// chartRepository is one with an index.yaml, or a registry.
type chartRepository interface {
	versions(context.Context) ([]string, error)
	open(ctx context.Context, version string) (io.Reader, error)
}

// chart unpacks the newest version in the range. An exact version that is in the cache needs no network.
func (j *job) chart(ctx context.Context) (dir string, err error) {
	var from chartRepository = indexed{j}
	if strings.HasPrefix(j.Source.URL, ociScheme) {
		from = inRegistry{j}
	}
	version := j.Source.Version
	_, err = semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	if err != nil {
		version, err = newest(ctx, from, cmp.Or(version, "*"))
	}
	if err != nil {
		return "", err
	}
	return j.cached(version, func(into *os.Root) error {
		packed, err := from.open(ctx, version)
		if err != nil {
			return err
		}
		files, err := archive.LoadArchiveFiles(packed)
		for _, file := range files {
			if err == nil {
				err = cmp.Or(j.makeRoom(into, file.Name, int64(len(file.Data))), into.WriteFile(file.Name, file.Data, 0o600))
			}
		}
		return err
	})
}

func newest(ctx context.Context, from chartRepository, wanted string) (string, error) {
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return "", err
	}
	versions, err := from.versions(ctx)
	var best *semver.Version
	for _, written := range versions {
		if version, err := semver.NewVersion(written); err == nil && constraint.Check(version) && (best == nil || version.GreaterThan(best)) {
			best = version
		}
	}
	if best == nil {
		return "", cmp.Or(err, errNoVersion)
	}
	return best.Original(), nil
}

var errNoVersion = errors.New("the repository has no such chart or version")

type indexed struct{ *job }

type indexEntry struct {
	Version string
	URLs    []string
}

// indexes has each repository's entries by chart, for as long as the worker runs. It does one job at a time.
var indexes = map[string]func() (map[string][]indexEntry, error){}

func (r indexed) base() string { return strings.TrimSuffix(r.Source.URL, "/") + "/" }

func (r indexed) entries(ctx context.Context) ([]indexEntry, error) {
	if indexes[r.base()] == nil {
		indexes[r.base()] = sync.OnceValues(func() (map[string][]indexEntry, error) {
			var index struct{ Entries map[string][]indexEntry }
			body, err := r.get(ctx, r.base()+"index.yaml")
			if err == nil {
				err = yaml.Unmarshal(body, &index)
			}
			if err != nil {
				return nil, fmt.Errorf("%s%w", noIndex, err)
			}
			return index.Entries, nil
		})
	}
	charts, err := indexes[r.base()]()
	return charts[r.Source.Name], err
}

func (r indexed) versions(ctx context.Context) (versions []string, err error) {
	entries, err := r.entries(ctx)
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	return versions, err
}

func (r indexed) open(ctx context.Context, version string) (io.Reader, error) {
	entries, err := r.entries(ctx)
	for _, entry := range entries {
		if strings.TrimPrefix(entry.Version, "v") != strings.TrimPrefix(version, "v") || len(entry.URLs) == 0 {
			continue
		}
		address, err := url.Parse(r.base())
		if err == nil {
			address, err = address.Parse(entry.URLs[0])
		}
		if err != nil {
			return nil, err
		}
		body, err := r.get(ctx, address.String())
		return bytes.NewReader(body), err
	}
	return nil, cmp.Or(err, errNoVersion)
}

// inRegistry has a chart's versions as tags, with _ in place of +.
type inRegistry struct{ *job }

func (r inRegistry) repository(ctx context.Context) (name.Repository, []registry.Option, error) {
	path := strings.TrimSuffix(strings.TrimPrefix(r.Source.URL, ociScheme), "/") + "/" + r.Source.Name
	repository, err := name.NewRepository(strings.TrimSuffix(path, "/"))
	return repository, []registry.Option{registry.WithContext(ctx), registry.WithTransport(r.client.Transport)}, err
}

func (r inRegistry) versions(ctx context.Context) ([]string, error) {
	repository, options, err := r.repository(ctx)
	if err != nil {
		return nil, err
	}
	tags, err := registry.List(repository, options...)
	for i := range tags {
		tags[i] = strings.ReplaceAll(tags[i], "_", "+")
	}
	return tags, err
}

func (r inRegistry) open(ctx context.Context, version string) (io.Reader, error) {
	repository, options, err := r.repository(ctx)
	if err != nil {
		return nil, err
	}
	image, err := registry.Image(repository.Tag(strings.ReplaceAll(version, "+", "_")), options...)
	if err != nil {
		return nil, err
	}
	layers, err := image.Layers()
	for _, layer := range layers {
		if mediaType, _ := layer.MediaType(); strings.HasSuffix(string(mediaType), "tar+gzip") {
			return layer.Compressed()
		}
	}
	return nil, cmp.Or(err, fmt.Errorf("version %s is not a chart", version))
}
