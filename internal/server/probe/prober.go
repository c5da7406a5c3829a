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

// cannotRun is the answer where no node has been asked, and none will be.
func cannotRun(why string) answer { return answer{Gap: facts.Skipped(why)} }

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
	// namespace is the one that has asked for it.
	namespace string
	done      chan struct{}
	answer    answer
	finished  time.Time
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
	const unanswered = "a node has yet to answer"
	if terms.NoWait {
		return noAnswer(unanswered)
	}
	select {
	case <-pending.done:
		return pending.answer
	case <-ctx.Done():
		return answer{Gap: facts.Gap{Kind: facts.GapTimedOut, Why: unanswered}}
	}
}

// find returns a run to wait for, or else all that there is to say.
func (p *Prober) find(probe *facts.ImageProbe, terms facts.ProbeTerms) (*run, answer) {
	name := podName(probe)
	p.mu.Lock()
	defer p.mu.Unlock()
	last, known := p.last.Get(name)
	known = known && time.Since(last.finished) < remembered
	recent := known && time.Since(last.finished) < retryAfter
	tooOld := known && last.answer.State == facts.Present && last.answer.Value != facts.ImagePullable && last.finished.Before(terms.Since)
	switch {
	case known && last.answer.Value == facts.ImagePullable, recent && !tooOld:
		return nil, last.answer
	case p.running[name] != nil:
	case !terms.MayStart && (!known || tooOld):
		return nil, cannotRun("a node is asked only for a real apply")
	case terms.MayStart && p.hasRoom(terms.Namespace):
		p.start(name, terms.Namespace, probe)
	case !known || (tooOld && !recent):
		return nil, noAnswer("too many nodes have been asked just now")
	default:
		// Applying again and again uses up the probes, and must not get a missing image through.
		return nil, last.answer
	}
	if known && !tooOld {
		// The old answer stands while it is renewed, so that an annotation does not flap.
		return nil, last.answer
	}
	return p.running[name], answer{}
}

// hasRoom takes one probe from the namespace's allowance, if it can. The caller holds p.mu.
func (p *Prober) hasRoom(namespace string) bool {
	limiter, seen := p.tenants.Get(namespace)
	if !seen {
		limiter = rate.NewLimiter(rate.Every(tenantInterval), tenantBurst)
		p.tenants.Add(namespace, limiter)
	}
	// One namespace whose pulls hang must leave room for the others.
	own := 0
	for _, r := range p.running {
		if r.namespace == namespace {
			own++
		}
	}
	return len(p.running) < maxRunning && own < tenantBurst && limiter.Allow()
}

// start begins a probe in the background. The caller holds p.mu.
func (p *Prober) start(name, namespace string, probe *facts.ImageProbe) {
	r := &run{namespace: namespace, done: make(chan struct{})}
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
}

// Start removes the pods that a replica has left behind, until ctx ends, and then this replica's own.
func (p *Prober) Start(ctx context.Context) error {
	defer p.work.Close()
	wait.UntilWithContext(ctx, p.pods.sweep, pullLimit)
	return nil
}

// NeedLeaderElection is false: every replica probes.
func (*Prober) NeedLeaderElection() bool { return false }
