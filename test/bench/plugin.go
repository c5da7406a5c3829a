package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/test/testbed"
)

// cost is what one run of a program took.
type cost struct {
	wall, cpu time.Duration
	peakMiB   float64
}

func measure(cmd *exec.Cmd) (output []byte, c cost, err error) {
	var out bytes.Buffer
	// Neither side gets this process's settings, such as GOGC.
	cmd.Stdout, cmd.Stderr, cmd.Env = &out, os.Stderr, append([]string{}, cmd.Env...)
	start := time.Now()
	if err := cmd.Start(); err != nil {
		return nil, c, err
	}
	// The peak that the kernel reports at the end includes this process's own, from before the exec.
	for f, err := readFootprint(cmd.Process.Pid); err == nil; f, err = readFootprint(cmd.Process.Pid) {
		c.peakMiB = f.peakMiB
		time.Sleep(10 * time.Millisecond)
	}
	err = cmd.Wait()
	c.wall, c.cpu = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	return out.Bytes(), c, err
}

// plugin is kubectl-subgate with a folder of its own, which holds its cache.
type plugin struct{ binary, dir string }

func newPlugin() (p plugin, err error) {
	p.binary, err = testbed.Build("kubectl-subgate")
	if err == nil {
		p.dir, err = os.MkdirTemp("", "subgate-bench-")
	}
	return p, err
}

func (p plugin) cache() string { return filepath.Join(p.dir, "cache") }

// check fails unless that many Subscriptions were judged in full.
func (p plugin) check(ctx context.Context, catalog string, want int, args ...string) (cost, error) {
	// The catalog's images are on public registries, which no benchmark may ask.
	cmd := exec.CommandContext(ctx, p.binary, append([]string{"check", "--catalog", "community=" + catalog, "--skip-images", "--fail-on=never", "-o", "json"}, args...)...)
	cmd.Env = []string{"HOME=" + p.cache()}
	out, c, err := measure(cmd)
	var run report.Run
	err = cmp.Or(err, json.Unmarshal(out, &run))
	if err != nil {
		return c, err
	}
	judged := slices.DeleteFunc(run.Results, func(r report.Result) bool { return r.Verdict == "unverified" })
	if len(judged) != want {
		err = fmt.Errorf("%d Subscriptions were judged, not %d", len(judged), want)
	}
	return c, err
}

// medianCost is by CPU time.
func medianCost(runs int, run func() (cost, error)) (cost, error) {
	costs := make([]cost, runs)
	for i := range costs {
		var err error
		costs[i], err = run()
		if err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })
	return costs[runs/2], nil
}

func opmValidate(ctx context.Context, dir string) (cost, error) {
	return medianCost(trials, func() (cost, error) {
		_, c, err := measure(exec.CommandContext(ctx, filepath.Join(filepath.Dir(os.Args[0]), "opmvalidate"), dir))
		return c, err
	})
}
