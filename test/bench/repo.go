package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing/fstest"
	"time"
)

// repository times check --repo over overlays of one base for each package of the real catalog.
func repository(ctx context.Context) ([]figure, error) {
	const overlays = 400
	catalog, packages, err := realFolder()
	if err != nil {
		return nil, err
	}
	p, err := newPlugin()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(p.dir)
	dir := filepath.Join(p.dir, "repo")
	files := fstest.MapFS{}
	for i := range overlays {
		pkg := packages[i%len(packages)]
		files["base/"+pkg+"/kustomization.yaml"] = &fstest.MapFile{Data: []byte("resources: [sub.yaml]")}
		files["base/"+pkg+"/sub.yaml"] = &fstest.MapFile{Data: fmt.Appendf(nil,
			"apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\nmetadata: {name: %[1]s}\nspec: {name: %[1]s, source: patch-me, sourceNamespace: olm}", pkg)}
		files[fmt.Sprintf("overlays/%d/kustomization.yaml", i)] = &fstest.MapFile{Data: fmt.Appendf(nil,
			"resources: [../../base/%s]\nnamespace: team-%d\npatches: [{target: {kind: Subscription}, patch: '- {op: replace, path: /spec/source, value: community}'}]", pkg, i)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		return nil, err
	}
	one, err := p.check(ctx, catalog, 1, "--root", dir, "-k", filepath.Join(dir, "overlays", "0"))
	err = cmp.Or(err, os.RemoveAll(p.cache()))
	if err != nil {
		return nil, err
	}
	all, err := p.check(ctx, catalog, overlays, "--repo", dir)
	return []figure{{
		fmt.Sprintf("check --repo, %d overlays", overlays), millis(all.wall), millis(one.wall) + " for one", fmt.Sprintf("%.1fx", float64(all.wall)/float64(one.wall)), "under 20 s", all.wall < 20*time.Second,
	}}, err
}
