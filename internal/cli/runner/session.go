package runner

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"

	"github.com/subgate/subgate/internal/cli/localcatalog"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/olmv0"
	"github.com/subgate/subgate/internal/subjects"
)

// Session is what the Runners of one command share, so that each catalog is read once. It is safe for concurrent use.
type Session struct {
	// Cluster is nil when there is none.
	Cluster *Cluster
	// parent holds what the Runners' engines share.
	parent *subjects.Engine
	// lifetime ends with Close.
	lifetime context.Context
	end      context.CancelFunc

	mu               sync.Mutex
	servers          map[string]func() (*localcatalog.Server, error)
	discoveredGlobal func() string
}

// NewSession returns one that the caller must close, after its Runners.
func NewSession(ctx context.Context, c *Cluster) *Session {
	s := &Session{Cluster: c, servers: map[string]func() (*localcatalog.Server, error){}}
	s.lifetime, s.end = context.WithCancel(ctx)
	options := engine.Options{Log: logr.Discard(), Workstation: true}
	if c != nil {
		options.Discovery = c.Discovery
	}
	s.parent = subjects.NewEngine(options, olmv0.Options{})
	s.discoveredGlobal = sync.OnceValue(func() string {
		work := memo.NewGroup(logr.Discard())
		defer work.Close()
		discovered, _ := cluster.NewGlobalNamespace("", c.Reader, work).Get(ctx, time.Time{})
		return discovered
	})
	return s
}

// serve calls start only for the first who asks for that content.
func (s *Session) serve(content string, start func() (*localcatalog.Server, error)) (*localcatalog.Server, error) {
	s.mu.Lock()
	if s.servers[content] == nil {
		s.servers[content] = sync.OnceValues(start)
	}
	server := s.servers[content]
	s.mu.Unlock()
	return server()
}

// Close stops the catalogs' servers and removes their files.
func (s *Session) Close() {
	s.end()
	s.parent.Close()
	for _, started := range s.servers {
		if server, err := started(); err == nil {
			server.Close()
		}
	}
}
