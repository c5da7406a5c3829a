// Package images judges the images of an install as a node would pull them: with its mirrors, credentials and platform.
package images

import (
	"context"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/netguard"
	"github.com/subgate/subgate/internal/images/registry"
	"github.com/subgate/subgate/internal/memo"
)

// Options configure an Inspector.
type Options struct {
	Log logr.Logger
	// Workstation is for the CLI: loopback and private addresses are the user's own business, and the user's
	// Docker login is tried after the cluster's credentials.
	Workstation bool
	// Pod, if set, guards the CLI's connections after all, since it runs inside a cluster.
	Pod *Pod
	// Probing has each failure say what a node should be asked.
	Probing bool
	// Live lists a namespace's Services and pods, none of which a cache need hold. The default is the Env's reader.
	Live client.Reader
	// Network replaces the system's resolver and dialer.
	Network netguard.Network
}

// Inspector holds the caches and connections that judgements share.
type Inspector struct {
	// Nodes is the one cache of the nodes, which the engine reads too.
	Nodes *cluster.Nodes

	options Options
	group   *memo.Group
	// Tenants' catalogs have a budget of their own, so that they cannot crowd out the global ones.
	global, tenants budget

	secrets     *memo.Cache[types.NamespacedName, pullSecret]
	accounts    *memo.Cache[types.NamespacedName, *corev1.ServiceAccount]
	authorities *memo.Cache[types.NamespacedName, *corev1.ConfigMap]
	platform    *memo.Cache[string, string]
	addresses   *memo.Cache[string, map[netip.Addr]bool]
	logins      *memo.Cache[string, authn.AuthConfig]

	settings atomic.Pointer[settings]

	mu          sync.Mutex
	owners      *simplelru.LRU[string, *owner]
	inspections *simplelru.LRU[inspectionKey, *inspection]
}

type budget struct {
	store    *registry.Store
	contents *memo.Cache[contentKey, *facts.Content]
	parsing  *semaphore.Weighted
}

func newBudget(group *memo.Group, contentBytes int) budget {
	return budget{
		store:    registry.NewStore(group),
		contents: memo.NewCache[contentKey, *facts.Content]("bundle", group, contentBytes),
		parsing:  semaphore.NewWeighted(2),
	}
}

// New returns an Inspector. Close it after use.
func New(options Options) *Inspector {
	group := memo.NewGroup(options.Log)
	in := &Inspector{
		options:     options,
		group:       group,
		global:      newBudget(group, 24<<20),
		tenants:     newBudget(group, 12<<20),
		secrets:     memo.NewCache[types.NamespacedName, pullSecret]("secret", group, 2<<20),
		accounts:    memo.NewCache[types.NamespacedName, *corev1.ServiceAccount]("account", group, 1<<20),
		authorities: memo.NewCache[types.NamespacedName, *corev1.ConfigMap]("authority", group, 4<<20),
		platform:    memo.NewCache[string, string]("release", group, 4<<10),
		Nodes:       cluster.NewNodes(group),
		addresses:   memo.NewCache[string, map[netip.Addr]bool]("address", group, 1<<20),
		logins:      memo.NewCache[string, authn.AuthConfig]("login", group, 1<<20),
	}
	const maxOwners, maxInspections = 128, 128
	// The only error is for a size below one.
	in.owners, _ = simplelru.NewLRU(maxOwners, func(_ string, o *owner) { o.client.CloseIdle() })
	in.inspections, _ = simplelru.NewLRU[inspectionKey, *inspection](maxInspections, nil)
	return in
}

// ShareAnswersOf has a new Inspector keep registries' answers with another, which must outlive it. Those are kept apart by credential and network.
func (in *Inspector) ShareAnswersOf(other *Inspector) {
	in.global, in.tenants = other.global, other.tenants
}

// Close ends the work in the background and drops the connections.
func (in *Inspector) Close() {
	in.group.Close()
	in.mu.Lock()
	defer in.mu.Unlock()
	in.owners.Purge()
}

// Env is the cluster as one judgement sees it.
type Env struct {
	// Reader is cached for watched kinds and live for the rest. Its results are never changed.
	Reader client.Reader
	// Policy is the same pointer until the policy changes.
	Policy *v1alpha1.GatePolicySpec
	// Since, if set, is how recent an answer must be if it could lead to a denial.
	Since time.Time
	// TrustedHosts are the hosts that global catalogs name.
	TrustedHosts []string
}

// Session is one judgement. It is safe for concurrent use.
type Session struct {
	inspector *Inspector
	env       Env
	settings  func() *settings
}

// Begin starts a judgement. It reads nothing until it is needed.
func (in *Inspector) Begin(ctx context.Context, env Env) *Session {
	return &Session{in, env, sync.OnceValue(func() *settings { return in.loadSettings(ctx, env) })}
}
