package olmv0

import (
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
)

// catalogHistory remembers what no object records: when each catalog was last READY, and the hosts that it names.
type catalogHistory struct {
	mu      sync.Mutex
	records map[types.NamespacedName]*catalogRecord
}

type catalogRecord struct {
	uid                      types.UID
	ready                    bool
	lastReady, notReadySince time.Time
	hosts                    []string
}

func newCatalogHistory() *catalogHistory {
	return &catalogHistory{records: map[types.NamespacedName]*catalogRecord{}}
}

func (h *catalogHistory) record(source *operators.CatalogSource) *catalogRecord {
	key := client.ObjectKeyFromObject(source)
	if r := h.records[key]; r != nil && r.uid == source.UID {
		return r
	}
	h.records[key] = &catalogRecord{uid: source.UID}
	return h.records[key]
}

// observe takes every version of a catalog, in order. created is set for the event of its creation.
func (h *catalogHistory) observe(source *operators.CatalogSource, created bool, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.record(source)
	ready := facts.CatalogReady(source)
	if ready || r.ready {
		r.lastReady = now
	}
	switch {
	case ready:
		r.notReadySince = time.Time{}
	// A watch that had to list again also reports additions, of objects with a past.
	case created && source.Status.GRPCConnectionState == nil:
		r.notReadySince = source.CreationTimestamp.Time
	case r.notReadySince.IsZero():
		r.notReadySince = now
	}
	r.ready = ready
}

func (h *catalogHistory) forget(key types.NamespacedName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.records, key)
}

func (h *catalogHistory) recall(c *facts.Catalog) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if r := h.records[c.Key()]; r != nil && r.uid == c.Source.UID {
		c.LastReady, c.NotReadySince = r.lastReady, r.notReadySince
	}
}

// noteHosts records the hosts that a catalog's spec and bundle images name.
func (h *catalogHistory) noteHosts(source *operators.CatalogSource, bundleHosts []string) {
	hosts := slices.Clone(bundleHosts)
	if host, _, qualified := strings.Cut(source.Spec.Image, "/"); qualified {
		hosts = append(hosts, host)
	}
	if _, _, err := net.SplitHostPort(source.Spec.Address); err == nil {
		hosts = append(hosts, source.Spec.Address)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.record(source).hosts = hosts
}

func (h *catalogHistory) hostsIn(namespace string) (hosts []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key, r := range h.records {
		if key.Namespace == namespace {
			hosts = append(hosts, r.hosts...)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
