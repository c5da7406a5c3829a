package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing/fstest"
	"time"

	"github.com/subgate/subgate/test/testbed"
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

// charts times check --repo over charts of one Subscription each, beside a loop that only renders them.
func charts(ctx context.Context) ([]figure, error) {
	const count = 100
	catalog, packages, err := realFolder()
	if err != nil {
		return nil, err
	}
	helm, err := testbed.Tool("helm")
	if err != nil {
		return nil, err
	}
	p, err := newPlugin()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(p.dir)
	dir, files := filepath.Join(p.dir, "repo"), fstest.MapFS{}
	for i := range count {
		files[fmt.Sprintf("%d/Chart.yaml", i)] = &fstest.MapFile{Data: []byte("{apiVersion: v2, name: operator, version: 1.0.0}")}
		files[fmt.Sprintf("%d/values.yaml", i)] = &fstest.MapFile{Data: fmt.Appendf(nil, "{package: %s, team: team-%d}", packages[i%len(packages)], i)}
		files[fmt.Sprintf("%d/templates/sub.yaml", i)] = &fstest.MapFile{Data: []byte(`apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: {{ .Values.package }}, namespace: {{ .Values.team | quote }} }
spec: {name: {{ .Values.package }}, source: community, sourceNamespace: olm}`)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		return nil, err
	}
	_, loop, err := measure(exec.CommandContext(ctx, "sh", "-ec", `for chart in "$1"/*; do "$0" template "$chart"; done`, helm, dir))
	if err != nil {
		return nil, err
	}
	all, err := p.check(ctx, catalog, count, "--repo", dir)
	return []figure{{
		fmt.Sprintf("check --repo, %d charts", count), millis(all.wall), millis(loop.wall) + " for helm template", fmt.Sprintf("%.2fx", float64(all.wall)/float64(loop.wall)), "under 1x", all.wall < loop.wall,
	}}, err
}
