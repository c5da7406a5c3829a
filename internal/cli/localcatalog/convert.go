package localcatalog

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"

	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/operator-framework/operator-registry/alpha/model"
	"github.com/operator-framework/operator-registry/alpha/property"
	"github.com/operator-framework/operator-registry/pkg/api"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/encoding/protodelim"
	k8syaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/subgate/subgate/internal/cli/confine"
)

// conversion turns a catalog's files into what a store reads.
//
// Nine tenths of a catalog are the CSVs and manifests in its bundles' properties, which opm decodes again at every step.
// Here each is checked once and written out, and opm's code sees the rest.
type conversion struct {
	mu        sync.Mutex
	archive   *zip.Writer
	written   []string
	byPackage map[string][]*declcfg.Meta
}

func convert(ctx context.Context, dir, target string) error {
	file, err := os.Create(target)
	if err != nil {
		return err
	}
	defer file.Close()
	c := &conversion{archive: zip.NewWriter(file), byPackage: map[string][]*declcfg.Meta{}}
	root := textFS{confine.Around(dir).FS(dir)}
	paths, err := catalogFiles(root)
	if err != nil {
		return err
	}
	err = inParallel(ctx, paths, func(_ int, path string) error {
		if err := c.readFile(ctx, root, path); err != nil {
			return fmt.Errorf("%s: %w (list other files in .indexignore)", path, err)
		}
		return nil
	})
	if err == nil {
		err = inParallel(ctx, slices.Sorted(maps.Keys(c.byPackage)), func(_ int, name string) error { return c.writeListing(name) })
	}
	switch {
	case err != nil:
		return fmt.Errorf("not a valid file-based catalog: %w", err)
	case len(c.byPackage) == 0:
		return errors.New("it holds no packages")
	}
	return errors.Join(c.archive.SetComment(indexSum(c.written)), c.archive.Close())
}

// inParallel returns the error of the first item that has one, however the work was shared out.
func inParallel(ctx context.Context, items []string, do func(i int, item string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	failures := make([]error, len(items))
	for i, item := range items {
		if err := ctx.Err(); err != nil {
			failures[i] = err
			break
		}
		group.Go(func() error {
			failures[i] = do(i, item)
			return failures[i]
		})
	}
	_ = group.Wait() // failures has it
	return cmp.Or(failures...)
}

func (c *conversion) readFile(ctx context.Context, root fs.FS, path string) error {
	file, err := root.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	const sniffBytes = 4096 // as in opm
	for decoder := k8syaml.NewYAMLOrJSONDecoder(file, sniffBytes); ctx.Err() == nil; {
		var document json.RawMessage
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := c.add(document); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *conversion) add(document []byte) error {
	light, err := withoutManifests(document)
	if err != nil {
		return err
	}
	meta := &declcfg.Meta{}
	if len(light) > 0 {
		if err := meta.UnmarshalJSON(light); err != nil {
			return err
		}
	}
	pkg := meta.Package
	switch meta.Schema {
	case "":
		return errors.New("it has a document with no schema")
	case declcfg.SchemaPackage:
		pkg = meta.Name
	case declcfg.SchemaBundle:
		if err := c.write(bundleEntry(pkg, meta.Name), document); err != nil {
			return err
		}
	case declcfg.SchemaChannel, declcfg.SchemaDeprecation:
	default:
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byPackage[pkg] = append(c.byPackage[pkg], meta)
	return nil
}

// withoutManifests checks and drops the properties that no listing has. Whatever is unusual is left whole, for opm to judge.
func withoutManifests(document []byte) ([]byte, error) {
	var fields map[string]json.RawMessage
	var all, manifests []property.Property
	if json.Unmarshal(document, &fields) != nil || string(fields["schema"]) != `"`+declcfg.SchemaBundle+`"` ||
		len(fields["image"]) <= len("null") || json.Unmarshal(fields["properties"], &all) != nil {
		return document, nil
	}
	rest := slices.DeleteFunc(all, func(p property.Property) bool {
		large := p.Type == property.TypeCSVMetadata || p.Type == property.TypeBundleObject
		if large {
			manifests = append(manifests, p)
		}
		return large
	})
	parsed, err := property.Parse(manifests)
	if err != nil || len(parsed.CSVMetadatas) > 1 || slices.ContainsFunc(parsed.BundleObjects, isMalformed) {
		return document, nil
	}
	fields["properties"], err = json.Marshal(rest)
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

func isMalformed(object property.BundleObject) bool {
	_, err := k8syaml.ToJSON(object.Data)
	return err != nil
}

func (c *conversion) writeListing(name string) error {
	config, err := declcfg.LoadSlice(c.byPackage[name])
	var listing bytes.Buffer
	var packages model.Model
	if err == nil {
		packages, err = declcfg.ConvertToModel(*config)
	}
	if err == nil {
		err = list(packages[name], &listing)
	}
	if err != nil {
		return fmt.Errorf("package %q: %w", name, err)
	}
	return c.write(listingPrefix+name, listing.Bytes())
}

func list(pkg *model.Package, out io.Writer) error {
	reply := &api.Package{Name: pkg.Name, DefaultChannelName: pkg.DefaultChannel.Name, Deprecation: notice(pkg.Deprecation)}
	var bundles []*api.Bundle
	for _, name := range slices.Sorted(maps.Keys(pkg.Channels)) {
		channel := pkg.Channels[name]
		head, err := channel.Head()
		if err != nil {
			return err
		}
		reply.Channels = append(reply.Channels, &api.Channel{Name: name, CsvName: head.Name, Deprecation: notice(channel.Deprecation)})
		for _, b := range channel.Bundles {
			bundle, err := api.ConvertModelBundleToAPIBundle(*b)
			if err != nil {
				return err
			}
			bundle.CsvJson, bundle.Object = "", nil
			bundles = append(bundles, bundle)
		}
	}
	_, err := protodelim.MarshalTo(out, reply)
	for i := 0; err == nil && i < len(bundles); i++ {
		_, err = protodelim.MarshalTo(out, bundles[i])
	}
	return err
}

func notice(d *model.Deprecation) *api.Deprecation {
	if d == nil {
		return nil
	}
	return &api.Deprecation{Message: d.Message}
}

func (c *conversion) write(name string, content []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, err := c.archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
	if err == nil {
		c.written = append(c.written, name)
		_, err = entry.Write(content)
	}
	return err
}
