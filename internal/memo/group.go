// Package memo shares slow look-ups between callers and remembers their answers for a while.
package memo

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

// Errors of the group itself, as opposed to those of the work.
var (
	ErrClosed   = errors.New("the gate is shutting down")
	ErrPanicked = errors.New("the gate had an internal error")
)

// Group runs work that outlives the request that asked for it.
type Group struct {
	log    logr.Logger
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex // orders running.Add before Close's Wait
	running sync.WaitGroup
}

// NewGroup returns a group that logs panics to log.
func NewGroup(log logr.Logger) *Group {
	ctx, cancel := context.WithCancel(context.Background())
	return &Group{log: log, ctx: ctx, cancel: cancel}
}

// Go runs work in the background for at most limit. It then calls done, exactly once, with ErrClosed, ErrPanicked or nil.
func (g *Group) Go(limit time.Duration, work func(context.Context), done func(error)) {
	g.mu.Lock()
	if g.ctx.Err() != nil {
		g.mu.Unlock()
		done(ErrClosed)
		return
	}
	defer g.mu.Unlock()
	g.running.Go(func() {
		ctx, cancel := context.WithTimeout(g.ctx, limit)
		defer cancel()
		done(g.Protect(func() { work(ctx) }))
	})
}

// Protect runs work and turns a panic into ErrPanicked.
func (g *Group) Protect(work func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			g.log.Error(fmt.Errorf("%v", cause), "panic in a look-up", "stack", string(debug.Stack()))
			err = ErrPanicked
		}
	}()
	work()
	return nil
}

// Close cancels the work and waits for it to end.
func (g *Group) Close() {
	g.mu.Lock()
	g.cancel()
	g.mu.Unlock()
	g.running.Wait()
}
