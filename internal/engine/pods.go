package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	quotav1 "github.com/openshift/api/quota/v1"
	securityv1 "github.com/openshift/api/security/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// SkippedNodes is what goes unchecked without a cluster's nodes.
const SkippedNodes = "nodes: image platforms and scheduling"

// gatherPods learns what decides whether the pods of the install's bundles are admitted, scheduled and started.
func (g *Gathering) gatherPods(ctx context.Context, install *facts.Install) {
	s := g.Snapshot
	nodes, err := g.images.Nodes.List(ctx, g.Cached, time.Time{})
	unplaced := func(w facts.Workload) bool {
		pod := workload.Place(w.Pod(), &s.PodRules.Placement.Value)
		return workload.Placed(pod) && len(workload.MatchingNodes(nodes, pod)) == 0
	}
	// There can be thousands of nodes, so they are read live only to confirm that none matches.
	if g.Reads.Confirming() && slices.ContainsFunc(install.Bundles, func(b facts.Bundle) bool { return slices.ContainsFunc(b.Workloads, unplaced) }) {
		nodes, err = g.images.Nodes.List(ctx, g.Reads.Reader, g.Reads.Since)
	}
	s.Nodes = ToFact(g, SkippedNodes, nodes, err)
	install.Nodes = s.Nodes
	for i := range install.Bundles {
		g.gatherPodObjects(ctx, install, &install.Bundles[i])
		g.gatherSCCs(ctx, &install.Bundles[i])
	}
	g.gatherNodeUse(ctx, install)
}

// MaxFullNodes is how many nodes are searched for room.
const MaxFullNodes = 16

// gatherNodeUse looks at one node after another, until each Deployment has room.
func (g *Gathering) gatherNodeUse(ctx context.Context, install *facts.Install) {
	use := map[string]corev1.ResourceList{}
	var err error
	for i := range install.Bundles {
		b := &install.Bundles[i]
		for j := range b.Workloads {
			demand := workload.DemandOf(install, b, &b.Workloads[j])
			for at := 0; demand != nil && err == nil && at < min(len(demand.Nodes), MaxFullNodes) && (at == 0 || demand.Unmet(use) != ""); at++ {
				name := demand.Nodes[at].Name
				use[name], err = g.images.Nodes.Use(ctx, g.Live, name)
			}
		}
	}
	g.Snapshot.NodeUse = ToFact(g, SkippedNodes, use, err)
}

// gatherSCCs has OpenShift review each pod whose account gets no SCC from the bundle.
func (g *Gathering) gatherSCCs(ctx context.Context, b *facts.Bundle) {
	s := g.Snapshot
	b.RefusedBySCCs.Gap = facts.NotNeeded()
	if !s.Serves(securityv1.GroupName, "PodSecurityPolicySubjectReview") || workload.SkipsSCCs(s.Subject.Namespace, s.PodRules.Labels.Value) {
		return
	}
	var namespace corev1.Namespace
	err := client.IgnoreNotFound(g.Reads.Get(ctx, client.ObjectKey{Name: s.Subject.Namespace}, &namespace))
	var refused []string
	for i := 0; i < len(b.Workloads) && err == nil; i++ {
		w, admitted := &b.Workloads[i], true
		switch {
		case !workload.RunsPods(b, w), workload.GrantsSCC(b.Content.Value, w.Pod()), len(workload.Validate(w)) > 0:
		case namespace.Annotations[securityv1.UIDRangeAnnotation] != "":
			admitted, err = g.openShift.SCCAdmits(ctx, namespace.Name, w.Template, g.Reads.Since)
		case len(workload.BeyondRestricted(&w.Template)) > 0:
			// Without that range a review refuses every pod.
			err = errors.New("OpenShift has not given the namespace its user ids yet")
		}
		if !admitted {
			refused = append(refused, w.Name)
		}
	}
	b.RefusedBySCCs = ToFact(g, "SecurityContextConstraints", refused, err)
}

// GatherReconfigured learns what the pod checks need about an installed operator with a config that its pods do not run with yet.
func (g *Gathering) GatherReconfigured(ctx context.Context, b facts.Bundle) {
	g.gatherAPIs(ctx)
	g.Snapshot.PodRules = g.PodRules(ctx, g.Snapshot.Subject.Namespace)
	install := g.Snapshot.Only(b)
	g.gatherPods(ctx, install)
	gathered := &install.Bundles[0]
	// With pods of two templates, or refused ones, the rollout of the new config is under way.
	gathered.Begun = slices.ContainsFunc(gathered.Lookups, func(l facts.Lookup) bool { return l.Found.Value.OldPods || l.Found.Value.Refused })
	g.Snapshot.Reconfigured = gathered
}

// PodRules reads what a namespace admits pods by.
func (g *Gathering) PodRules(ctx context.Context, namespace string) (rules facts.PodRules) {
	const what = "the cluster's Pod Security levels, quotas and limit ranges"
	var object corev1.Namespace
	err := g.Reads.Get(ctx, client.ObjectKey{Name: namespace}, &object)
	rules.Labels = LookUp(g, what, object.Labels, err)
	var scheduler configv1.Scheduler
	openShift := g.Snapshot.OnOpenShift()
	if client.IgnoreNotFound(err) == nil && openShift {
		err = g.Reads.Get(ctx, client.ObjectKey{Name: "cluster"}, &scheduler)
	}
	if apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		err = nil
	}
	rules.Placement = ToFact(g, what, workload.PlacementOf(object.Annotations, openShift, scheduler.Spec.DefaultNodeSelector), err)
	var ranges corev1.LimitRangeList
	err = g.Reads.List(ctx, &ranges, client.InNamespace(namespace))
	rules.LimitRanges = ToFact(g, what, cluster.Sorted(ranges.Items), err)
	var quotas corev1.ResourceQuotaList
	err = g.Reads.List(ctx, &quotas, client.InNamespace(namespace))
	var spanning []corev1.ResourceQuota
	if err == nil && g.Snapshot.Serves(quotav1.GroupName, "AppliedClusterResourceQuota") {
		spanning, err = g.openShift.ClusterQuotas(ctx, namespace, g.Reads.Since)
	}
	rules.Quotas = ToFact(g, what, slices.Concat(cluster.Sorted(quotas.Items), spanning), err)
	return rules
}
