package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/subgate/subgate/test/fixture"
)

// largeBundles has the gate read four bundles at once, each with four CRDs of 7 MiB, in a cgroup that would kill it past the target.
func largeBundles(ctx context.Context) ([]figure, error) {
	const bundles, limitMiB = 4, 384
	cgroup, err := newCgroup(limitMiB << 20)
	if err != nil {
		return nil, skipped("it needs a memory cgroup: " + err.Error())
	}
	defer os.Remove(cgroup)

	schema := &apiextensionsv1.JSONSchemaProps{Type: "object", Properties: map[string]apiextensionsv1.JSONSchemaProps{}}
	for i := range 29_000 {
		schema.Properties[fmt.Sprint("field", i)] = apiextensionsv1.JSONSchemaProps{Type: "string", Description: strings.Repeat("x", 180)}
	}
	packages := apps(bundles, fixture.Bundle{Schema: schema})
	for i, pkg := range packages {
		for _, kind := range []string{"One", "Two", "Three", "Four"} {
			packages[i].Bundles[0].Provides = append(packages[i].Bundles[0].Provides, fixture.API(kind+"."+pkg.Name+".test"))
		}
	}
	return onBed(ctx, bundles, append(packages, withImages(probePackage, 3)), func(b *bed) ([]figure, error) {
		options, err := gateOptions()
		if err != nil {
			return nil, err
		}
		gate, err := b.NewGate(ctx, options)
		if err == nil {
			err = gate.Start()
		}
		if err != nil {
			return nil, err
		}
		err = os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), fmt.Append(nil, gate.PID()), 0)
		err = errors.Join(err, gate.WaitReady(ctx), gate.Register(ctx), b.awaitVerdict(ctx, probePackage, pass))
		if err != nil {
			return nil, err
		}
		idle, idleErr := readFootprint(gate.PID())
		err = inParallel(bundles, bundles, func(i int) error { return b.awaitVerdict(ctx, packages[i].Name, pass) })
		busy, busyErr := readFootprint(gate.PID())
		return []figure{
			{"Four bundles of 28 MiB at once, peak memory", mebibytes(busy.peakMiB), mebibytes(idle.peakMiB), "", "384 MiB", gate.Running() && busy.peakMiB < limitMiB},
		}, errors.Join(idleErr, err, busyErr)
	})
}

// newCgroup makes one below this process's own, in the memory hierarchy of either version.
func newCgroup(limit int) (dir string, err error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	root, limitFile, match := "/sys/fs/cgroup/memory", "memory.limit_in_bytes", regexp.MustCompile(`:memory:(.*)`).FindSubmatch(own)
	if match == nil {
		root, limitFile, match = "/sys/fs/cgroup", "memory.max", regexp.MustCompile(`0::(.*)`).FindSubmatch(own)
	}
	if match == nil {
		return "", errors.New("this process is in none")
	}
	dir, err = os.MkdirTemp(filepath.Join(root, string(match[1])), "subgate-bench-")
	if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, limitFile), fmt.Append(nil, limit), 0); err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	return dir, nil
}
