// Package probe has a node pull an image, and takes the kubelet's answer. The image's code never runs.
package probe

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

const (
	// pullLimit is how long a node may take. A large image that takes longer stays unverified.
	pullLimit = 2 * time.Minute
	// An answer is remembered this long. One that is no success is renewed after retryAfter.
	remembered, retryAfter = 10 * time.Minute, time.Minute
	// maxRunning keeps two replicas within the quota of the probes' namespace.
	maxRunning = 10
	// Each namespace may start tenantBurst probes at once, and then one for each tenantInterval.
	tenantBurst, tenantInterval = 6, 20 * time.Second
)

type answer = facts.Fact[facts.ImageStatus]

func noAnswer(why string) answer { return answer{Gap: facts.Failed(why)} }

// Prober shares, remembers and limits probes. It is safe for concurrent use.
type Prober struct {
	pods pods
	work *memo.Group

	mu      sync.Mutex
	running map[string]*run
	last    *simplelru.LRU[string, *run]
	tenants *simplelru.LRU[string, *rate.Limiter]
}

type run struct {
	done     chan struct{}
	answer   answer
	finished time.Time
}

// New returns a Prober whose pods live in that namespace. reader must not be cached.
func New(reader client.Reader, writer client.Writer, namespace string, log logr.Logger) *Prober {
	p := &Prober{pods: pods{reader, writer, namespace, log}, work: memo.NewGroup(log), running: map[string]*run{}}
	// The only error is for a size below one.
	p.last, _ = simplelru.NewLRU[string, *run](4096, nil)
	p.tenants, _ = simplelru.NewLRU[string, *rate.Limiter](4096, nil)
	return p
}

// Ask returns a node's answer, or why there is none when ctx ends. The probe then goes on for the next caller.
func (p *Prober) Ask(ctx context.Context, probe *facts.ImageProbe, terms facts.ProbeTerms) facts.Fact[facts.ImageStatus] {
	pending, known := p.find(probe, terms)
	if pending == nil {
		return known
	}
	select {
	case <-pending.done:
		return pending.answer
	case <-ctx.Done():
		return answer{Gap: facts.Gap{Kind: facts.GapTimedOut, Why: "a node has yet to answer"}}
	}
}

// find returns a run to wait for, or else all that there is to say.
func (p *Prober) find(probe *facts.ImageProbe, terms facts.ProbeTerms) (*run, answer) {
	name := podName(probe)
	p.mu.Lock()
	defer p.mu.Unlock()
	last, ok := p.last.Get(name)
	ok = ok && time.Since(last.finished) < remembered
	failed := ok && last.answer.State == facts.Present && last.answer.Value != facts.ImagePullable
	if failed && last.finished.Before(terms.Since) {
		ok = false
	}
	if ok && (last.answer.Value == facts.ImagePullable || time.Since(last.finished) < retryAfter) {
		return nil, last.answer
	}
	refusal := ""
	if p.running[name] == nil {
		refusal = p.start(name, probe, terms)
	}
	switch {
	case ok:
		// The old answer stands while it is renewed, so that an annotation does not flap.
		return nil, last.answer
	case refusal != "":
		return nil, noAnswer(refusal)
	}
	return p.running[name], answer{}
}

// start says why it did not, if it did not. The caller holds p.mu.
func (p *Prober) start(name string, probe *facts.ImageProbe, terms facts.ProbeTerms) (refusal string) {
	limiter, seen := p.tenants.Get(terms.Namespace)
	if !seen {
		limiter = rate.NewLimiter(rate.Every(tenantInterval), tenantBurst)
		p.tenants.Add(terms.Namespace, limiter)
	}
	switch {
	case !terms.MayStart:
		return "a node is asked only for a real apply"
	case len(p.running) >= maxRunning || !limiter.Allow():
		return "too many nodes have been asked just now"
	}
	r := &run{done: make(chan struct{})}
	p.running[name] = r
	finish := sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		r.finished = time.Now()
		p.last.Add(name, r)
		delete(p.running, name)
		close(r.done)
	})
	r.answer = noAnswer("the gate failed to ask a node")
	// The group may call finish at once, which must wait for the caller's lock.
	go p.work.Go(pullLimit, func(ctx context.Context) {
		p.pods.pull(ctx, name, probe, func(a answer) { r.answer = a; finish() })
	}, func(error) { finish() })
	return ""
}

// Start removes the pods that a replica has left behind, until ctx ends, and then this replica's own.
func (p *Prober) Start(ctx context.Context) error {
	defer p.work.Close()
	wait.UntilWithContext(ctx, p.pods.sweep, pullLimit)
	return nil
}

// NeedLeaderElection is false: every replica probes.
func (*Prober) NeedLeaderElection() bool { return false }
