// Package caller keeps ordinary pods away from the webhooks.
//
// An API server shows a webhook no credential unless it is configured to, which managed clusters do not allow.
// So the caller is known by its address: one that is an ordinary pod's is refused, and any other is let in.
package caller

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/metrics"
)

// systemNamespaces hold the tunnel agents of managed clusters, and OpenShift's API servers.
var systemNamespaces = []string{"kube-system", "openshift-kube-apiserver", "openshift-apiserver", "openshift-oauth-apiserver"}

const (
	// remembered bounds the connections, and the addresses, that a Guard keeps track of.
	remembered = 2048
	// An answer serves new connections for answerTTL. That about a trusted pod ends sooner, since its address may pass to another pod.
	answerTTL, trustedPodTTL = 10 * time.Second, time.Second
	// A review waits for a look-up for firstWait, or for repeatWait if there is an earlier answer to fall back on.
	firstWait, repeatWait = 5 * time.Second, time.Second
)

// Options are what a Guard reads.
type Options struct {
	// Live reads pods and EndpointSlices, and Cached reads nodes.
	Live, Cached client.Reader
	// Namespaces are those whose pods may call, besides the system's.
	Namespaces []string
	Log        logr.Logger
}

// Guard decides who may call.
type Guard struct {
	directory directory
	work      *memo.Group
	answers   *memo.Cache[netip.Addr, identity]
	// last holds each address's latest identity, however old.
	last *lru.Cache
	// admitted holds the connections that need no further look-up. net/http gives each connection one *tls.ConnectionState, which is the key.
	admitted *lru.Cache
	log      logr.Logger
	logRate  *rate.Limiter
}

// NewGuard returns a guard, which works at once.
func NewGuard(options Options) *Guard {
	work := memo.NewGroup(options.Log)
	return &Guard{
		directory: directory{
			live: options.Live, cached: options.Cached, namespaces: slices.Concat(systemNamespaces, options.Namespaces), requests: rate.NewLimiter(10, 20),
		},
		work: work, answers: memo.NewCache[netip.Addr, identity]("caller", work, 1<<20), last: lru.New(remembered), admitted: lru.New(remembered),
		log: options.Log, logRate: rate.NewLimiter(1, 10),
	}
}

// Start waits for ctx to end, and then ends the look-ups.
func (g *Guard) Start(ctx context.Context) error {
	<-ctx.Done()
	g.work.Close()
	return nil
}

// Wrap passes on only the requests that may be an API server's. Any other gets a plain HTTP error and never a review,
// so that an API server that is refused by mistake applies the failure policy.
func (g *Guard) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A pod can have others call for it: the kubelet with a probe, which is a GET, or an ingress controller.
		if r.Method != http.MethodPost || r.Header.Get("X-Forwarded-For") != "" || r.Header.Get("Forwarded") != "" {
			g.logRefusal("refused a request that is forwarded or is no POST", "address", r.RemoteAddr)
			refuse(w, "relayed", http.StatusForbidden)
			return
		}
		if _, known := g.admitted.Get(r.TLS); known {
			next.ServeHTTP(w, r)
			return
		}
		start := time.Now()
		switch who, err := g.identify(r); {
		case err != nil:
			refuse(w, "lookup_failed", http.StatusServiceUnavailable)
		case who.kind == ordinaryPod || who.kind == unlistedPod:
			refuse(w, "pod", http.StatusForbidden)
		default:
			next.ServeHTTP(w, withLessTime(r, time.Since(start)))
		}
	})
}

func refuse(w http.ResponseWriter, reason string, status int) {
	metrics.RefusedCallers.WithLabelValues(reason).Inc()
	w.Header().Set("Connection", "close")
	http.Error(w, http.StatusText(status), status)
}

// identify says who is at the other end of a request's connection, and admits the connection for good if that is beyond doubt.
func (g *Guard) identify(r *http.Request) (identity, error) {
	peer, own, err := addresses(r)
	if err != nil {
		return identity{}, err
	}
	// Only the gate's own pod has its address, and whoever may forward a port into that pod.
	if peer == own {
		return identity{kind: notAPod}, nil
	}

	wait := firstWait
	if _, known := g.lastIdentity(peer); known {
		wait = repeatWait
	}
	ctx, cancel := context.WithTimeout(r.Context(), wait)
	defer cancel()
	who, err := g.answers.Get(ctx, peer, time.Time{}, func(ctx context.Context) memo.Answer[identity] { return g.lookUp(ctx, peer, own) })
	if err != nil {
		if last, known := g.lastIdentity(peer); known {
			return last, nil
		}
		return identity{}, err
	}
	if who.kind == notAPod || who.kind == trustedPod {
		g.admit(r.TLS)
	}
	return who, nil
}

func (g *Guard) admit(connection *tls.ConnectionState) {
	if connection != nil {
		g.admitted.Add(connection, nil)
	}
}

func (g *Guard) lastIdentity(peer netip.Addr) (identity, bool) {
	value, _ := g.last.Get(peer)
	last, known := value.(identity)
	return last, known
}

// lookUp asks the cluster who has an address, and logs a refusal. A pod's first process starts a second or two before the
// kubelet publishes its address, so an address that may be such a pod's is looked up again for a while.
func (g *Guard) lookUp(ctx context.Context, peer, own netip.Addr) memo.Answer[identity] {
	const pause, retries = time.Second, 3
	last, known := g.lastIdentity(peer)
	waitedBefore := known && (last.kind == notAPod || last.kind == probablyNotAPod)

	who, err := g.directory.find(ctx, peer, own)
	for range retries {
		unpublished := who.kind == unlistedPod || (who.kind == probablyNotAPod && !waitedBefore)
		if err != nil || !unpublished {
			break
		}
		// The address may have changed hands, so the old answer is nothing to fall back on.
		g.last.Remove(peer)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		who, err = g.directory.find(ctx, peer, own)
	}
	if err != nil {
		g.logRefusal("cannot look up a caller", "address", peer.String(), "error", err.Error())
		return memo.Answer[identity]{Err: err}
	}

	g.last.Add(peer, who)
	switch who.kind {
	case trustedPod:
		return memo.Answer[identity]{Value: who, TTL: trustedPodTTL}
	case ordinaryPod:
		g.logRefusal("refused a pod; if it carries the API server's requests, add its namespace to --caller-namespaces", "address", peer.String(), "pod", who.pod.String())
	case unlistedPod:
		g.logRefusal("refused an address of the pod network that no pod has published", "address", peer.String())
	}
	return memo.Answer[identity]{Value: who, TTL: answerTTL}
}

func (g *Guard) logRefusal(message string, fields ...any) {
	if g.logRate.Allow() {
		g.log.Info(message, fields...)
	}
}

// addresses returns both ends of a request's connection, in the form in which pods publish theirs.
func addresses(r *http.Request) (peer, own netip.Addr, err error) {
	remote, err := netip.ParseAddrPort(r.RemoteAddr)
	if local, isTCP := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); isTCP {
		own = local.AddrPort().Addr()
	}
	return remote.Addr().Unmap().WithZone(""), own.Unmap().WithZone(""), err
}

// withLessTime takes the time spent on a look-up off the timeout that the API server has stated, so that the answer is still in time.
func withLessTime(r *http.Request, spent time.Duration) *http.Request {
	const negligible = 50 * time.Millisecond
	if spent < negligible {
		return r
	}
	query := r.URL.Query()
	timeout, err := time.ParseDuration(query.Get("timeout"))
	if err != nil {
		return r
	}
	query.Set("timeout", max(timeout-spent, negligible).String())
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	return r
}
