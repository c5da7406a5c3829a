package localcatalog

import (
	"archive/zip"
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/operator-framework/operator-registry/alpha/model"
	"github.com/operator-framework/operator-registry/alpha/property"
	"github.com/operator-framework/operator-registry/pkg/api"
	"google.golang.org/protobuf/encoding/protodelim"
)

// A converted catalog is a ZIP file, for its index and checksums. It has two kinds of entry.
const (
	// listingPrefix and a package's name hold the replies to GetPackage and ListBundles, one after another.
	listingPrefix = "listing "
	// bundlePrefix, a package's name and a bundle's hold the bundle's document.
	bundlePrefix = "bundle "
)

func bundleEntry(pkg, name string) string { return bundlePrefix + pkg + " " + name }

// store serves a converted catalog. Only the packages are in memory.
type store struct {
	api.UnimplementedRegistryServer
	archive  *zip.ReadCloser
	entries  map[string]*zip.File
	packages map[string]*api.Package
}

// openStore reads the whole file once, so that damage shows now and not as a fault of the catalog.
func openStore(path string) (*store, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	s := &store{archive: archive, entries: map[string]*zip.File{}, packages: map[string]*api.Package{}}
	for _, entry := range archive.File {
		s.entries[entry.Name] = entry
		err := s.read(entry.Name, func(content *bufio.Reader) error {
			if name, isListing := strings.CutPrefix(entry.Name, listingPrefix); isListing {
				s.packages[name] = &api.Package{}
				if err := unlimited.UnmarshalFrom(content, s.packages[name]); err != nil {
					return err
				}
			}
			_, err := content.WriteTo(io.Discard)
			return err
		})
		if err != nil {
			return nil, errors.Join(err, archive.Close())
		}
	}
	if archive.Comment != indexSum(slices.Collect(maps.Keys(s.entries))) {
		return nil, errors.Join(zip.ErrChecksum, archive.Close())
	}
	return s, nil
}

// indexSum covers the entries' names, which ZIP's own checksums leave out.
func indexSum(names []string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(names)), "\n"))))
}

var unlimited = protodelim.UnmarshalOptions{MaxSize: -1}

func (s *store) read(name string, use func(*bufio.Reader) error) error {
	entry := s.entries[name]
	if entry == nil {
		return fs.ErrNotExist
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return use(bufio.NewReader(content))
}

func (s *store) ListPackages(_ *api.ListPackageRequest, stream api.Registry_ListPackagesServer) error {
	for name := range s.packages {
		if err := stream.Send(&api.PackageName{Name: name}); err != nil {
			return err
		}
	}
	return nil
}

func (s *store) GetPackage(_ context.Context, request *api.GetPackageRequest) (*api.Package, error) {
	if pkg := s.packages[request.Name]; pkg != nil {
		return pkg, nil
	}
	return nil, fs.ErrNotExist
}

func (s *store) ListBundles(_ *api.ListBundlesRequest, stream api.Registry_ListBundlesServer) error {
	for name := range s.packages {
		err := s.read(listingPrefix+name, func(content *bufio.Reader) error {
			err := unlimited.UnmarshalFrom(content, &api.Package{})
			for err == nil {
				bundle := &api.Bundle{}
				err = unlimited.UnmarshalFrom(content, bundle)
				if err == nil {
					err = stream.Send(bundle)
				}
			}
			return err
		})
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// GetBundle leaves out what only the listing and the package know: the edges, the icon and the deprecation.
func (s *store) GetBundle(_ context.Context, request *api.GetBundleRequest) (reply *api.Bundle, err error) {
	err = s.read(bundleEntry(request.PkgName, request.CsvName), func(content *bufio.Reader) error {
		config, err := declcfg.LoadReader(content)
		if err != nil || len(config.Bundles) != 1 {
			return cmp.Or(err, fs.ErrNotExist)
		}
		b := config.Bundles[0]
		bundle := model.Bundle{
			Package: &model.Package{Name: b.Package}, Channel: &model.Channel{Name: request.ChannelName},
			Name: b.Name, Image: b.Image, Properties: b.Properties, CsvJSON: b.CsvJSON, Objects: b.Objects,
		}
		for _, related := range b.RelatedImages {
			bundle.RelatedImages = append(bundle.RelatedImages, model.RelatedImage(related))
		}
		properties, err := property.Parse(b.Properties)
		if err != nil || len(properties.Packages) != 1 {
			return cmp.Or(err, fs.ErrInvalid)
		}
		bundle.Version, err = semver.Parse(properties.Packages[0].Version)
		if err == nil {
			reply, err = api.ConvertModelBundleToAPIBundle(bundle)
		}
		return err
	})
	return reply, err
}
