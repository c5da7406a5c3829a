package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/operator-framework/operator-registry/alpha/declcfg"
)

// The real catalog's first package has a dependency that no other meets.
const tenPackages = 10

// check sets the CPU time of the command line against that of opm validate, on the real catalog as a folder.
func check(ctx context.Context) ([]figure, error) {
	catalog, packages, err := realFolder()
	if err != nil {
		return nil, err
	}
	p, err := newPlugin()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(p.dir)
	subscribe := func(catalog string, runs int, cached bool, packages ...string) cost {
		var manifests []byte
		for _, pkg := range packages {
			manifests = fmt.Appendf(manifests, "---\n{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: %[1]s}, spec: {name: %[1]s, source: community, sourceNamespace: olm}}\n", pkg)
		}
		file := filepath.Join(p.dir, "subscriptions.yaml")
		c, failure := medianCost(runs, func() (cost, error) {
			if !cached {
				_ = os.RemoveAll(p.cache()) // it is this process's own
			}
			if err := os.WriteFile(file, manifests, 0o600); err != nil {
				return cost{}, err
			}
			return p.check(ctx, catalog, len(packages), "-f", file)
		})
		err = errors.Join(err, failure)
		return c
	}

	const copies = 12
	large := filepath.Join(p.dir, "large")
	opm, err := opmValidate(ctx, catalog)
	err = cmp.Or(err, writeCopies(ctx, catalog, large, copies))
	if err != nil {
		return nil, err
	}
	first, again := subscribe(catalog, trials, false, packages[0]), subscribe(catalog, trials, true, packages[0])
	scaled := subscribe(large, 3, false, copyPrefix(0)+packages[0])
	figures := []figure{
		within("check of one Subscription, CPU", first.cpu, opm.cpu, 1),
		within("The same again, CPU", again.cpu, opm.cpu, 0.2),
		within("The same on 12 copies of the catalog, CPU", scaled.cpu, first.cpu, copies),
		{"The same on 12 copies, peak memory", mebibytes(scaled.peakMiB), mebibytes(first.peakMiB), "", "256 MiB", scaled.peakMiB <= 256},
		within("check of ten in one namespace, CPU", subscribe(catalog, 3, false, packages[:tenPackages]...).cpu, opm.cpu, 2),
		within(fmt.Sprintf("check of all %d in one namespace, CPU", len(packages)), subscribe(catalog, 3, false, packages...).cpu, opm.cpu, 4),
	}
	return figures, err
}

// writeCopies gives each copy its own package, bundle and API group names.
func writeCopies(ctx context.Context, from, to string, copies int) error {
	const marker = "each-copy-"
	packages, err := fs.Glob(os.DirFS(from), "*")
	for _, pkg := range packages {
		config, err := declcfg.LoadFS(ctx, os.DirFS(filepath.Join(from, pkg)))
		if err != nil {
			return err
		}
		addPrefix(config, marker)
		var text bytes.Buffer
		err = cmp.Or(declcfg.WriteYAML(*config, &text), os.MkdirAll(to, 0o700))
		for i := 0; err == nil && i < copies; i++ {
			err = os.WriteFile(filepath.Join(to, copyPrefix(i)+pkg+".yaml"), bytes.ReplaceAll(text.Bytes(), []byte(marker), []byte(copyPrefix(i))), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func addPrefix(config *declcfg.DeclarativeConfig, prefix string) {
	rename := func(names ...*string) {
		for _, name := range names {
			if *name != "" {
				*name = prefix + *name
			}
		}
	}
	config.Deprecations = nil
	for i := range config.Packages {
		rename(&config.Packages[i].Name)
	}
	for i := range config.Channels {
		rename(&config.Channels[i].Package)
		for j := range config.Channels[i].Entries {
			entry := &config.Channels[i].Entries[j]
			rename(&entry.Name, &entry.Replaces)
			for k := range entry.Skips {
				rename(&entry.Skips[k])
			}
		}
	}
	for i := range config.Bundles {
		b := &config.Bundles[i]
		rename(&b.Package, &b.Name)
		for j := range b.Properties {
			b.Properties[j].Value = namesInJSON.ReplaceAll(b.Properties[j].Value, []byte("${0}"+prefix))
		}
	}
}
