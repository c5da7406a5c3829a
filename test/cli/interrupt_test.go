package cli

import (
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/test/testbed"
)

func family(p *process.Process) (all []*process.Process) {
	children, _ := p.Children()
	for _, child := range children {
		all = append(append(all, child), family(child)...)
	}
	return all
}

func isAlive(p *process.Process) bool {
	states, err := p.Status()
	return err == nil && !slices.Contains(states, process.Zombie)
}

func TestASignalLeavesNoChildRunning(t *testing.T) {
	t.Parallel()
	helm, err := testbed.Tool("helm")
	require.NoError(t, err)
	for name, c := range map[string]struct {
		signal  syscall.Signal
		wrapped bool
	}{"Ctrl-C": {syscall.SIGINT, false}, "SIGTERM with helm behind a script": {syscall.SIGTERM, true}, "SIGKILL": {syscall.SIGKILL, false}} {
		t.Run(name, func(t *testing.T) {
			u := withRepository(t)
			if c.signal == syscall.SIGKILL {
				if runtime.GOOS != "linux" {
					t.Skip("only Linux ends a child with its parent")
				}
				// The command gets no chance to remove its files.
				u.env = append(u.env, "TMPDIR="+t.TempDir())
			}
			if c.wrapped {
				u.script("helm", helm+` "$@"; exit $?`)
			}
			// This one is read first, and starts the worker.
			u.write("r/first/kustomization.yaml", "configMapGenerator: [{name: a}]")
			u.chart("r/chart", endless)
			var stderr strings.Builder
			cmd := u.command(u.binary, append([]string{"check"}, u.offline("--repo", "r", "--render-timeout", "1h")...)...)
			cmd.Stderr = &stderr
			require.NoError(t, cmd.Start())

			var children []*process.Process
			const patience, tick = 5 * time.Minute, 50 * time.Millisecond
			require.Eventually(t, func() bool {
				parent := &process.Process{Pid: int32(cmd.Process.Pid)}
				children = family(parent)
				return !isAlive(parent) || slices.ContainsFunc(children, func(p *process.Process) bool {
					program, _ := p.Exe()
					wanted, _ := os.Stat(helm)
					running, _ := os.Stat(program)
					return running != nil && os.SameFile(wanted, running)
				})
			}, patience, tick)
			require.GreaterOrEqual(t, len(children), 2)
			require.NoError(t, cmd.Process.Signal(c.signal))
			require.Error(t, cmd.Wait())

			if c.signal != syscall.SIGKILL {
				assert.Equal(t, 2, cmd.ProcessState.ExitCode())
				assert.Equal(t, "error: interrupted\n", stderr.String())
			}
			if !assert.Eventually(t, func() bool { return !slices.ContainsFunc(children, isAlive) }, time.Minute, tick) {
				for _, child := range children {
					_ = child.Kill()
				}
			}
		})
	}
}
