package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing/fstest"
	"time"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/test/testbed"
)

// repository times check --repo over overlays of one base for each package of the real catalog.
func repository(ctx context.Context) ([]figure, error) {
	const overlays = 400
	data := os.Getenv("SUBGATE_REAL_DATA")
	packages, err := os.ReadDir(filepath.Join(data, "catalog"))
	if data == "" || err != nil {
		return nil, skipped("SUBGATE_REAL_DATA names no folder with a catalog")
	}
	plugin, err := testbed.Build("kubectl-subgate")
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "repo")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	files := fstest.MapFS{}
	for i := range overlays {
		pkg := packages[i%len(packages)].Name()
		files["base/"+pkg+"/kustomization.yaml"] = &fstest.MapFile{Data: []byte("resources: [sub.yaml]")}
		files["base/"+pkg+"/sub.yaml"] = &fstest.MapFile{Data: fmt.Appendf(nil,
			"apiVersion: operators.coreos.com/v1alpha1\nkind: Subscription\nmetadata: {name: %[1]s}\nspec: {name: %[1]s, source: patch-me, sourceNamespace: olm}", pkg)}
		files[fmt.Sprintf("overlays/%d/kustomization.yaml", i)] = &fstest.MapFile{Data: fmt.Appendf(nil,
			"resources: [../../base/%s]\nnamespace: team-%d\npatches: [{target: {kind: Subscription}, patch: '- {op: replace, path: /spec/source, value: community}'}]", pkg, i)}
	}
	if err := os.CopyFS(dir, files); err != nil {
		return nil, err
	}
	check := func(want int, args ...string) (time.Duration, error) {
		start := time.Now()
		// The catalog's images are on public registries, which no benchmark may ask.
		out, err := exec.CommandContext(ctx, plugin, append(args, "--catalog", "community="+filepath.Join(data, "catalog"), "--skip-images", "--fail-on=never", "-o", "json")...).Output()
		took := time.Since(start)
		var run report.Run
		if err = cmp.Or(err, json.Unmarshal(out, &run)); err == nil && len(run.Results) != want {
			err = fmt.Errorf("%d Subscriptions were judged, not %d", len(run.Results), want)
		}
		return took, err
	}
	one, err := check(1, "check", "-k", filepath.Join(dir, "overlays", "0"))
	if err != nil {
		return nil, err
	}
	all, err := check(overlays, "check", "--repo", dir)
	return []figure{{
		fmt.Sprintf("check --repo, %d overlays", overlays), millis(all), millis(one) + " for one with -k", fmt.Sprintf("%.1fx", float64(all)/float64(one)), "under 20 s", all < 20*time.Second,
	}}, err
}
