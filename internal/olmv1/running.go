package olmv1

import (
	"context"
	"fmt"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/olm/catalogd"
)

type deploymentRevision struct {
	types.NamespacedName
	resourceVersion string
}

// gatherRunning describes the installed operator by its Deployments, since OLM v1 stores no CSV, and learns how they run.
func (g *gathering) gatherRunning(ctx context.Context) {
	s := g.Snapshot
	installed := s.Extension.Installed()
	if installed.Name == "" {
		return
	}
	csv := &operators.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Name: installed.Name}}
	s.RunningBundles = []facts.Bundle{{Step: facts.Step{Pick: facts.Pick{Name: installed.Name, Reason: facts.Running}}, Content: facts.Known(&facts.Content{CSV: csv})}}
	// A pod that crashes can be available in between. The annotation proves nothing, but says where to look.
	suspect := g.Workstation || s.Extension.Annotations[v1alpha1.DownAnnotation] != ""
	deployments, err := g.deploymentsOf(ctx, s.Extension)
	var rollouts []facts.Rollout
	for _, d := range deployments {
		strategy := &csv.Spec.InstallStrategy.StrategySpec
		strategy.DeploymentSpecs = append(strategy.DeploymentSpecs, operators.StrategyDeploymentSpec{Name: d.Name, Spec: d.Spec})
		if cluster.RolloutOf(d).Settled && d.Status.AvailableReplicas > 0 {
			csv.Status.Phase = operators.CSVPhaseSucceeded
		}
		if s.Outages && err == nil {
			var r facts.Rollout
			r, err = g.Rollout(ctx, d, suspect)
			r.Bundle = installed.Name
			rollouts = append(rollouts, r)
		}
	}
	if s.Outages {
		s.Rollouts = engine.ToFact(g, "whether operators run", rollouts, err)
	}
}

// deploymentsOf reads each revision of a Deployment once. The watch has only their metadata.
func (g *gathering) deploymentsOf(ctx context.Context, e *extensions.ClusterExtension) (deployments []*appsv1.Deployment, err error) {
	current, err := cluster.InstalledFor(ctx, g.Reads, e.Name, cluster.DeploymentMetadata(), e.Spec.Namespace)
	live := g.Live
	for i := 0; i < len(current) && err == nil; i++ {
		key := deploymentRevision{client.ObjectKeyFromObject(&current[i]), current[i].ResourceVersion}
		var d *appsv1.Deployment
		d, err = g.deployments.Get(ctx, key, time.Time{}, func(ctx context.Context) memo.Answer[*appsv1.Deployment] {
			var d appsv1.Deployment
			if err := live.Get(ctx, key.NamespacedName, &d); err != nil {
				return memo.Answer[*appsv1.Deployment]{Err: err}
			}
			// OLM v1 copies all of a CSV's annotations to the pods.
			d.ManagedFields, d.Annotations, d.Spec.Template.Annotations = nil, nil, nil
			return memo.Answer[*appsv1.Deployment]{Value: &d, TTL: time.Hour, Bytes: 4 * d.Size()}
		})
		if err == nil {
			deployments = append(deployments, d)
		}
		err = client.IgnoreNotFound(err)
	}
	return deployments, err
}

// gatherInstalledBundle adds what the catalogs say of the installed version: how far OpenShift may be upgraded and, if asked for, its images.
func (g *gathering) gatherInstalledBundle(ctx context.Context) {
	s := g.Snapshot
	if len(s.RunningBundles) == 0 || (s.ClusterUpgrade == nil && !g.Request.AllImages) {
		return
	}
	running := &s.RunningBundles[0]
	choice, listed := catalogd.Find(g.selected, s.Subject.Package, running.Name)
	if !listed {
		running.Omissions = []string{fmt.Sprintf("could not check what %s supports: the catalogs no longer have it", running.Name)}
		return
	}
	running.MaxOpenShift = choice.MaxOpenShift()
	if g.Request.AllImages {
		s.InstalledBundle = &facts.Bundle{Step: g.stepOf(ctx, choice, false)}
		g.Inspect(ctx, s.InstalledBundle)
		s.InstalledBundle.Reason = facts.Running
	}
}
