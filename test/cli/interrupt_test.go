package cli

import (
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func isAlive(p *process.Process) bool {
	states, err := p.Status()
	return err == nil && !slices.Contains(states, process.Zombie)
}

func TestASignalLeavesNoChildRunning(t *testing.T) {
	t.Parallel()
	for name, signal := range map[string]syscall.Signal{"Ctrl-C": syscall.SIGINT, "SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		t.Run(name, func(t *testing.T) {
			u := withRepository(t)
			if signal == syscall.SIGKILL {
				if runtime.GOOS != "linux" {
					t.Skip("only Linux ends a child with its parent")
				}
				// The command gets no chance to remove its files.
				u.env = append(u.env, "TMPDIR="+t.TempDir())
			}
			u.chart("r/chart", endless)
			var stderr strings.Builder
			cmd := u.command(u.binary, append([]string{"check"}, u.offline("--repo", "r", "--render-timeout", "1h")...)...)
			cmd.Stderr = &stderr
			require.NoError(t, cmd.Start())

			var children []*process.Process
			const patience, tick = 5 * time.Minute, 50 * time.Millisecond
			require.Eventually(t, func() bool {
				parent := &process.Process{Pid: int32(cmd.Process.Pid)}
				children, _ = parent.Children()
				return !isAlive(parent) || slices.ContainsFunc(children, func(p *process.Process) bool {
					// By then it is deep in the template.
					times, err := p.Times()
					return err == nil && times.User > 0.5
				})
			}, patience, tick)
			require.NotEmpty(t, children)
			require.NoError(t, cmd.Process.Signal(signal))
			require.Error(t, cmd.Wait())

			if signal != syscall.SIGKILL {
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
