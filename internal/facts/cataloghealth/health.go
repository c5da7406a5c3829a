// Package cataloghealth decides what state a catalog is in. OLM's connection state alone is a weak signal,
// so it is weighed with the catalog's age, its pod and a real query. The package does no I/O.
package cataloghealth

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// State is a catalog's condition.
type State uint8

const (
	// Unchecked means READY, but the query gave no result in time.
	Unchecked State = iota
	// Serving means that OLM and the gate can both use it.
	Serving
	// RollingOut means that it answers, but with content that is about to be replaced.
	RollingOut
	// Starting means that it does not serve OLM now, and may yet.
	Starting
	// Unhealthy means that it will not serve until someone acts.
	Unhealthy
	// Unreachable means READY for OLM, though the gate's query failed.
	Unreachable
)

// Health is a catalog's state and the evidence for it.
type Health struct {
	State State
	// Reason completes "catalog X ...".
	Reason string
	// Detail is the pod's or the query's own message.
	Detail string
	// Fix is set where the evidence points to one.
	Fix string
	// Imminent is set when a short wait may see the catalog serve.
	Imminent bool
}

// Usable reports whether the catalog's index can be given to the resolver.
func (h Health) Usable() bool { return h.State == Serving || h.State == RollingOut }

// OLM resolves from its snapshot of a catalog for this long, whatever has become of the server.
const snapshotLifetime = 30 * time.Minute

// Assess judges one catalog of a snapshot.
func Assess(c *facts.Catalog, s *facts.Snapshot) Health {
	answered := c.Packages.State == facts.Present
	// OLM reconnects from IDLE at once, so a server that answers is as good as READY.
	ready := c.Ready() || (answered && connectionState(c.Source) == "IDLE")
	young := s.Now.Sub(specTime(c)) < s.GracePeriod

	switch {
	case c.Standalone && c.Image.ProvenAbsent(&s.ImagePolicy):
		return Health{State: Unhealthy, Reason: "will never be READY: " + imageProblem(c), Fix: imageFix}
	case ready && answered && !c.Standalone && servesOldContent(c, young):
		return Health{State: RollingOut, Reason: "is rolling out new content", Imminent: true}
	case ready && answered:
		return Health{State: Serving}
	case ready && (c.Standalone || !onlyUnreadyPods(c)):
		if c.Packages.State == facts.Absent {
			return Health{State: Unreachable, Reason: "cannot be queried from here", Detail: c.Packages.Why}
		}
		return Health{State: Unchecked}
	}

	// OLM keeps its connection to a catalog whose spec was spoilt later. `operator-sdk run bundle` completes the spec in a second write.
	fault := specFault(c.Source)
	if beingBuilt := young && c.Source.Spec.Publisher == "operator-sdk"; fault != "" && connectionState(c.Source) != "READY" && !beingBuilt {
		return Health{State: Unhealthy, Reason: "has an invalid spec: " + fault}
	}
	return assessNotServing(c, s, young)
}

// Foresee judges a spec that OLM has yet to act on. It is Serving if nothing speaks against that.
func Foresee(change *facts.CatalogChange, policy *v1alpha1.Images) Health {
	c := &change.Catalog
	switch fault := specFault(c.Source); {
	case fault != "" && c.Source.Spec.Publisher == "operator-sdk":
	case fault != "" && change.Connected:
		return Health{State: Starting, Reason: "has an invalid spec, and will serve only until OLM's connection ends: " + fault, Fix: "correct it"}
	case fault != "":
		return Health{State: Unhealthy, Reason: "has an invalid spec: " + fault, Fix: "correct it"}
	case c.Image.ProvenAbsent(policy):
		return Health{State: Unhealthy, Reason: "will never be READY: " + imageProblem(c), Fix: imageFix}
	case c.ConfigMap.State == facts.Absent:
		return Health{State: Starting, Reason: fmt.Sprintf("will not be READY until its ConfigMap %q exists", c.Source.Spec.ConfigMap), Fix: "create it"}
	case c.Image.Reference != "" && c.Image.Status != facts.ImagePullable:
		return Health{State: Unreachable, Reason: "has an image that could not be verified: " + cmp.Or(c.Image.Doubt, c.Image.Reason), Fix: "watch it turn READY"}
	case c.Packages.Unreadable() || c.ConfigMap.Unreadable():
		return Health{State: Unreachable, Reason: "could not be verified: " + cmp.Or(c.Packages.Why, c.ConfigMap.Why), Fix: "watch it turn READY"}
	}
	return Health{State: Serving}
}

const imageFix = "correct the CatalogSource's spec.image, or push or mirror that image"

func imageProblem(c *facts.Catalog) string {
	if c.Image.Status == facts.ImageInvalid {
		return fmt.Sprintf("its image %q is not a reference", c.Source.Spec.Image)
	}
	return fmt.Sprintf("its image %s is not in the registry", c.Source.Spec.Image)
}

func assessNotServing(c *facts.Catalog, s *facts.Snapshot, young bool) Health {
	trouble := podTrouble(c, young)
	why, fix := trouble.reason, ""
	switch {
	case c.ConfigMap.State == facts.Absent:
		why = fmt.Sprintf("its ConfigMap %q does not exist", c.Source.Spec.ConfigMap)
	case why == "" && podRefusal(c) != "":
		why, trouble.message, trouble.failing = "its pod is refused: "+text.Truncate(podRefusal(c), 60), c.Source.Status.Message, true
		fix = refusalFix(trouble.message)
	case why == "" && connectionState(c.Source) == "":
		why = "OLM has not connected to it"
	case why == "" && connectionState(c.Source) == "READY":
		why = "OLM's READY is out of date"
	case why == "":
		why = "OLM's connection is " + connectionState(c.Source)
	}
	health := Health{State: Starting, Detail: trouble.message, Fix: fix, Imminent: young && !trouble.failing}

	// A failed pull or a crash proves nothing by itself: the kubelet tries again.
	proven := trouble.failing && trouble.cannotPull && c.Image.ProvenAbsent(&s.ImagePolicy)
	if proven {
		why, health.Fix = why+", as "+imageProblem(c), imageFix
	}
	graceStart := s.Now.Add(-s.GracePeriod)
	// OLM's reconnection backs off for up to two minutes, so a server that has just come up deserves a grace period of its own.
	serverUp := podReadyAfter(c, graceStart) || c.Packages.State == facts.Present
	// OLM puts no deadline on a pull, and a large catalog can take long.
	onItsWay := trouble.pulling || (trouble.cannotPull && c.Image.Status == facts.ImagePullable)
	wontRecover := proven || (!young && !onItsWay && !beganAfter(c, graceStart) && !mayBeRestarting(c))
	switch {
	case serverUp || !wontRecover:
		health.Reason = "is not READY yet: " + why
	case s.Now.Sub(notServingSince(c, s.Now)) >= snapshotLifetime:
		health.State, health.Reason = Unhealthy, "has not been READY for over 30 minutes: "+why
	case neverServed(c):
		health.State, health.Reason = Unhealthy, "has never been READY: "+why
	default:
		health.Reason = "is not READY, though OLM may still hold a snapshot of it: " + why
	}
	return health
}

// Clientless reports whether OLM has no server to connect to, and will have none until someone acts.
func Clientless(c *facts.Catalog) bool {
	return !c.Standalone && connectionState(c.Source) == "" && (specFault(c.Source) != "" || c.ConfigMap.State == facts.Absent || podRefusal(c) != "")
}

// Skipped reports whether this OLM resolves as if the catalog were not there, and whether that is known.
func Skipped(c *facts.Catalog, s *facts.Snapshot) (skipped, known bool) {
	if !Clientless(c) || c.Key() == s.Source() {
		return false, true
	}
	waits, known := s.Release.Value.Does(facts.WaitsForClientlessCatalogs)
	return known && !waits, known
}

// podRefusal returns the API server's reason for refusing the catalog's pod, which OLM leaves in the status. It is empty once there is a pod.
func podRefusal(c *facts.Catalog) string {
	if c.Source.Status.Reason != operators.CatalogSourceRegistryServerError || len(c.Pods.Value) > 0 {
		return ""
	}
	_, reason, _ := strings.Cut(c.Source.Status.Message, "is forbidden: ")
	return reason
}

// refusalFix answers the API server's reason for refusing a catalog's pod.
func refusalFix(refusal string) string {
	switch {
	case strings.Contains(refusal, "violates PodSecurity"):
		return "set its spec.grpcPodConfig.securityContextConfig to restricted"
	case strings.Contains(refusal, "is being terminated"):
		return "none, since it goes with its namespace, which is being deleted"
	case strings.Contains(refusal, "quota"):
		return "make room for its pod"
	}
	return "remove the cause of that refusal"
}

func connectionState(source *operators.CatalogSource) string {
	if state := source.Status.GRPCConnectionState; state != nil {
		return state.LastObservedState
	}
	return ""
}

// specFault applies OLM's rules to the spec itself, because status.reason can outlive the fault.
func specFault(source *operators.CatalogSource) string {
	switch spec := source.Spec; {
	case UsesConfigMap(source) && spec.ConfigMap == "":
		return "spec.configMap is empty"
	case UsesConfigMap(source):
		return ""
	case spec.SourceType != operators.SourceTypeGrpc:
		return fmt.Sprintf("sourceType %q is not grpc, configmap or internal", spec.SourceType)
	case spec.Image == "" && spec.Address == "":
		return "spec.image and spec.address are both empty"
	}
	return ""
}

// UsesConfigMap reports whether the catalog's content comes from a ConfigMap.
func UsesConfigMap(source *operators.CatalogSource) bool {
	return source.Spec.SourceType == operators.SourceTypeConfigmap || source.Spec.SourceType == operators.SourceTypeInternal
}

// HasPod reports whether OLM connects to a pod that it runs for this catalog.
func HasPod(source *operators.CatalogSource) bool {
	return source.Spec.Address == "" && (source.Spec.Image != "" || UsesConfigMap(source))
}
