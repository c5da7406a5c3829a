// Package child renders untrusted input in other processes, and ends them at a limit of time or memory.
// Nothing less can stop a template or a kustomize build.
package child

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"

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

func (p *running) stop() {
	_ = p.cmd.Process.Kill()
	_ = p.wait()
}

// firstBytes keeps the start of what is written to it.
type firstBytes struct{ kept bytes.Buffer }

func (f *firstBytes) Write(data []byte) (int, error) {
	const limit = 64 << 10
	f.kept.Write(data[:min(len(data), limit-f.kept.Len())])
	return len(data), nil
}

func (f *firstBytes) String() string { return f.kept.String() }
