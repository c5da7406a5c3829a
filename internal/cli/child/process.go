// Package child renders untrusted input in other processes, and ends them at a limit of time or memory.
// Nothing less can stop a template or a kustomize build.
package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/subgate/subgate/internal/text"
)

const (
	maxMemory = 1 << 30
	// softMemory has a Go program collect its garbage before that counts against it.
	softMemory = "GOMEMLIMIT=768MiB"
	// The time limit is on the processor, so that a busy machine changes little. By the clock, a process gets this much more.
	patience = 30 * time.Second
)

// ErrStopped marks work that ended at a limit, or in a crash, and so says nothing of what its input holds.
var ErrStopped = errors.New("rendering was stopped")

// running is a process that was started.
type running struct {
	cmd    *exec.Cmd
	stdout io.Reader
	stderr firstBytes
	wait   func() error
}

func start(cmd *exec.Cmd) (p *running, err error) {
	p = &running{cmd: cmd, wait: sync.OnceValue(cmd.Wait)}
	cmd.Env, cmd.Stderr, cmd.WaitDelay = append(cmd.Env, softMemory), &p.stderr, time.Second
	endWithParent(cmd)
	p.stdout, err = cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return p, cmd.Start()
}

// Output runs a command, and returns at most maxOutput bytes of what it prints. The command has only the environment in cmd.Env.
func Output(ctx context.Context, cmd *exec.Cmd, limit time.Duration, maxOutput int) (output []byte, err error) {
	p, err := start(cmd)
	if err != nil {
		return nil, err
	}
	err = p.supervise(ctx, limit, func() (err error) {
		output, err = io.ReadAll(io.LimitReader(p.stdout, int64(maxOutput)+1))
		if len(output) > maxOutput {
			return overOutput(maxOutput)
		} else if err != nil {
			return err
		}
		return p.wait()
	})
	// An exit code of 1 is a program's own complaint. Anything else is a crash or a signal.
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, errors.New(text.Truncate(p.stderr.String(), 500))
	} else if ok {
		return nil, p.crashed()
	}
	return output, err
}

func overOutput(limit int) error {
	return fmt.Errorf("%w: over the limit of %d MiB of output", ErrStopped, limit>>20)
}

// crashed describes a process that has ended by itself.
func (p *running) crashed() error {
	reason := ""
	for line := range strings.Lines(p.stderr.String()) {
		// kustomize warns of deprecated fields in comments.
		if reason == "" && !strings.HasPrefix(line, "#") {
			reason = strings.TrimSpace(line)
		}
	}
	return fmt.Errorf("%w by a crash (%v): %s", ErrStopped, p.wait(), text.Truncate(reason, 200))
}

// supervise runs work, which talks to the process, under the limits. If it returns an error, the process has ended.
func (p *running) supervise(ctx context.Context, limit time.Duration, work func() error) (err error) {
	used := newMeter(p.cmd.Process.Pid)
	done := make(chan error, 1)
	go func() { done <- work() }()
	ticks := time.NewTicker(20 * time.Millisecond)
	defer ticks.Stop()
	for err == nil {
		select {
		case err := <-done:
			if err != nil {
				p.stop()
			}
			return err
		case <-ctx.Done():
			err = ctx.Err()
		case <-ticks.C:
			err = used.check(limit)
		}
	}
	p.stop()
	<-done
	return err
}

// stop kills the process, and those that it started: the helm on PATH may be a script that runs the real one.
func (p *running) stop() {
	var others []*process.Process
	// A process that has been waited for takes no signal, and its number may be another's by now.
	if err := p.cmd.Process.Signal(noSignal); !errors.Is(err, os.ErrProcessDone) {
		others = descendants(&process.Process{Pid: int32(p.cmd.Process.Pid)})
	}
	_ = p.cmd.Process.Kill()
	for _, other := range others {
		_ = other.Kill()
	}
	_ = p.wait()
}

const noSignal = syscall.Signal(0)

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ kept bytes.Buffer }

func (f *firstBytes) Write(data []byte) (int, error) {
	const limit = 64 << 10
	f.kept.Write(data[:min(len(data), limit-f.kept.Len())])
	return len(data), nil
}

func (f *firstBytes) String() string { return f.kept.String() }
