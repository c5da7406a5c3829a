package localcatalog

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

const (
	configsLabel  = "operators.operatorframework.io.index.configs.v1"
	databaseLabel = "operators.operatorframework.io.index.database.v1"

	maxCatalogSize  = 4 << 30
	maxCatalogFiles = 200_000
)

var errNoFiles = errors.New("the image has no files")

// FromImage serves the catalog in an image. An empty dir means the folder that the image itself names.
func FromImage(ctx context.Context, image v1.Image, dir string) (*Server, error) {
	if dir == "" {
		config, err := image.ConfigFile()
		if err != nil {
			return nil, fmt.Errorf("reading the image's configuration: %w", err)
		}
		dir, err = configsFolder(config.Config)
		if err != nil {
			return nil, err
		}
	}
	identify := func() (string, error) {
		digest, err := image.Digest()
		return "image " + digest.String() + dir, err
	}
	return serve(ctx, identify, func(scratch string) (string, error) {
		files := mutate.Extract(image)
		defer files.Close()
		if err := unpack(tar.NewReader(files), dir, scratch); errors.Is(err, errNoFiles) {
			return "", fmt.Errorf("%w, so it is no file-based catalog", err)
		} else if err != nil {
			return "", err
		}
		return scratch, nil
	})
}

func configsFolder(config v1.Config) (string, error) {
	// The command is what the pod really serves; the label is only for tools.
	command := slices.Concat(config.Entrypoint, config.Cmd)
	if i := slices.Index(command, "serve"); i == 1 && len(command) > 2 && !strings.HasPrefix(command[2], "-") {
		if path.IsAbs(command[2]) {
			return command[2], nil
		}
		return path.Join(config.WorkingDir, command[2]), nil
	}
	if config.Labels[configsLabel] == "" && config.Labels[databaseLabel] != "" {
		return "", errors.New("it is an SQLite catalog, which only its own pod can serve; convert it with opm migrate and pass the folder to --catalog")
	}
	return cmp.Or(config.Labels[configsLabel], "/configs"), nil
}

// unpack writes the files under dir to target. Links are resolved within the catalog, never on this machine.
func unpack(archive *tar.Reader, dir, target string) error {
	prefix := strings.TrimSuffix(path.Join("/", dir), "/") + "/"
	links := map[string]string{}
	var size, files int64
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("reading the image's layers: %w", err)
		}
		name, inside := strings.CutPrefix(path.Join("/", header.Name), prefix)
		if !inside || header.Typeflag == tar.TypeDir {
			continue
		}
		size, files = size+header.Size, files+1
		if size > maxCatalogSize || size < 0 || files > maxCatalogFiles {
			return fmt.Errorf("over the catalog size limit of %d GiB and %d files", maxCatalogSize>>30, maxCatalogFiles)
		}
		switch {
		case header.Typeflag == tar.TypeReg:
			if err := writeFile(target, name, archive); err != nil {
				return err
			}
		case header.Typeflag == tar.TypeLink, header.Typeflag == tar.TypeSymlink && path.IsAbs(header.Linkname):
			links[name] = path.Join("/", header.Linkname)
		case header.Typeflag == tar.TypeSymlink:
			links[name] = path.Join(prefix, path.Dir(name), header.Linkname)
		}
	}
	if files == 0 {
		return fmt.Errorf("%w in %s", errNoFiles, prefix)
	}
	// A link that was left out would make its packages look absent.
	for name, destination := range links {
		source, inside := strings.CutPrefix(destination, prefix)
		if !inside || link(target, source, name) != nil {
			return fmt.Errorf("%s%s is a link to something other than one of the catalog's files", prefix, name)
		}
	}
	return nil
}

// local returns where name goes under root, with its folder made.
func local(root, name string) (string, error) {
	relative, err := filepath.Localize(name)
	if err != nil {
		return "", fmt.Errorf("file %q: %w", name, err)
	}
	full := filepath.Join(root, relative)
	return full, os.MkdirAll(filepath.Dir(full), 0o700)
}

func writeFile(root, name string, content io.Reader) error {
	full, err := local(root, name)
	if err != nil {
		return err
	}
	file, err := os.Create(full)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func link(root, source, name string) error {
	from, err := local(root, source)
	if err != nil {
		return err
	}
	to, err := local(root, name)
	if err != nil {
		return err
	}
	return os.Link(from, to)
}
