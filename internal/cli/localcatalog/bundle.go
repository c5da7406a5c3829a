package localcatalog

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/operator-framework/operator-registry/alpha/declcfg"
	opmimage "github.com/operator-framework/operator-registry/pkg/image"
	"github.com/operator-framework/operator-registry/pkg/registry"
	"github.com/sirupsen/logrus"

	"github.com/subgate/subgate/internal/cli/confine"
)

// FromBundleFolder serves a catalog of one bundle, in one channel. ref is the bundle's image, if it has one.
func FromBundleFolder(ctx context.Context, dir, ref string) (*Server, error) {
	// opm opens these files by itself, and follows their links.
	root := confine.Around(dir)
	for _, part := range []string{"manifests", "metadata"} {
		err := fs.WalkDir(root.FS(dir), part, func(name string, _ fs.DirEntry, err error) error {
			if err == nil {
				_, err = root.Stat(filepath.Join(dir, name))
			}
			if confine.Refused(err) {
				return err
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return serve(ctx, nil, func(scratch string) (string, error) { return scratch, writeCatalog(dir, ref, scratch) })
}

// FromBundleImage is FromBundleFolder for a bundle that has been built.
func FromBundleImage(ctx context.Context, image v1.Image, ref string) (*Server, error) {
	return serve(ctx, nil, func(scratch string) (string, error) {
		dir := scratch + "-bundle"
		for _, part := range []string{"manifests", "metadata"} {
			files := mutate.Extract(image)
			err := unpack(tar.NewReader(files), part, filepath.Join(dir, part))
			err = errors.Join(err, files.Close())
			if err != nil {
				return "", fmt.Errorf("not a bundle image: %w", err)
			}
		}
		return scratch, writeCatalog(dir, ref, scratch)
	})
}

// writeCatalog reads the bundle as opm render does, whose parser logs each step.
func writeCatalog(dir, ref, target string) error {
	logrus.SetOutput(io.Discard)
	input, err := registry.NewImageInput(opmimage.SimpleReference(ref), dir)
	if err != nil {
		return fmt.Errorf("not a bundle, with manifests and metadata folders: %w", err)
	}
	bundle := input.Bundle
	_, properties, err := registry.ObjectsAndPropertiesFromBundle(bundle)
	if err != nil {
		return fmt.Errorf("opm would refuse this bundle: %w", err)
	}
	const channel = "bundle"
	var catalog bytes.Buffer
	err = declcfg.WriteJSON(declcfg.DeclarativeConfig{
		Packages: []declcfg.Package{{Schema: declcfg.SchemaPackage, Name: bundle.Package, DefaultChannel: channel}},
		Channels: []declcfg.Channel{{Schema: declcfg.SchemaChannel, Package: bundle.Package, Name: channel, Entries: []declcfg.ChannelEntry{{Name: bundle.Name}}}},
		Bundles:  []declcfg.Bundle{{Schema: declcfg.SchemaBundle, Package: bundle.Package, Name: bundle.Name, Image: ref, Properties: properties}},
	}, &catalog)
	if err != nil {
		return err
	}
	return writeFile(target, "catalog.json", &catalog)
}
