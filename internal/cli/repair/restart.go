package repair

import (
	"context"
	"fmt"
	"slices"

	"github.com/blang/semver/v4"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/install"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

// These repairs have OLM take up something that it has left.

// failedUnpacks returns the bundles that the gate blames a failed Job for, and no longer their image.
func (p *planner) failedUnpacks() []facts.Bundle {
	return slices.DeleteFunc(slices.Concat(p.facts.Bundles, p.facts.NeighbourBundles), func(b facts.Bundle) bool {
		return b.Unpack.Value.Failure == "" || !slices.ContainsFunc(p.findings, func(f checks.Finding) bool { return f.Culprit == b.Unpack.Value.Name })
	})
}

func (p *planner) restartUnpacks(ctx context.Context) error {
	p.Summary = "unpack the bundle again"
	for _, b := range p.failedUnpacks() {
		key := client.ObjectKey{Namespace: b.Catalog.Namespace, Name: b.Unpack.Value.Name}
		job, content := &batchv1.Job{}, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: facts.UnpackName(b.Image)}}
		if err := p.api.Get(ctx, key, job); err != nil {
			return err
		}
		p.changes(job)
		p.add(func(ctx context.Context) error {
			// The Job goes last, since it is by the Job that a second run would know what to do.
			if err := client.IgnoreNotFound(p.api.Delete(ctx, content, client.PropagationPolicy(metav1.DeletePropagationBackground))); err != nil {
				return err
			}
			return client.IgnoreNotFound(p.api.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground)))
		}, "Delete the failed Job %s and its ConfigMap, which hold nothing but OLM's copy of %s.", key, b.Name)
	}
	p.changes(p.sub)
	p.add(func(ctx context.Context) error {
		return editStatus(ctx, p.api, p.key(p.sub.Name), &operators.Subscription{}, func(sub *operators.Subscription) bool {
			sub.Status.LastUpdated = metav1.Now()
			return true
		})
	}, "Touch the status of Subscription %s, which wakes OLM.", p.sub.Name)
	p.awaitRunning(p.nextBundle())
	return nil
}

// nextBundle is the CSV that OLM is about to install, if it will then stay there.
func (p *planner) nextBundle() string {
	if len(p.facts.Bundles) == 0 || p.facts.Bundles[0].Reason != facts.Subscribed || len(p.facts.Path.Hops) > 0 {
		return ""
	}
	return p.facts.Bundles[0].Name
}

func (p *planner) restartPlan() {
	plan := p.facts.InstallPlan.Value
	p.Summary = "restart the failed InstallPlan " + plan.Name
	p.changes(plan)
	p.add(func(ctx context.Context) error {
		if err := editStatus(ctx, p.api, p.key(plan.Name), &operators.InstallPlan{}, restart); err != nil {
			return err
		}
		return p.awaitPlan(ctx, plan.Name)
	}, "Set the phase of InstallPlan %s back to Installing, so that OLM goes on with the step that failed.", plan.Name)
	p.awaitRunning(p.nextBundle())
}

// Scaled to zero, a Deployment is available, so that OLM looks at its hash. With none, OLM writes it anew, replicas included.
const rewriteDeployment = `{"metadata":{"labels":{"` + install.DeploymentSpecHashLabelKey + `":null}},"spec":{"replicas":0}}`

// stopPods waits until the pods have gone. If OLM restored the replicas before that, they would stay.
func (p *planner) stopPods(ctx context.Context, d *appsv1.Deployment) error {
	if err := p.api.Patch(ctx, d, client.RawPatch(types.MergePatchType, []byte(rewriteDeployment))); err != nil {
		return err
	}
	stopped := d.Generation
	return until(ctx, func(ctx context.Context) (string, error) {
		var now appsv1.Deployment
		err := p.api.Get(ctx, client.ObjectKeyFromObject(d), &now)
		if err != nil || now.Generation > stopped || (now.Status.ObservedGeneration == stopped && now.Status.Replicas == 0) {
			return "", err
		}
		return "Deployment " + d.Name + " still has pods", nil
	})
}

// applyConfig has OLM write the Deployments again. It compares one with spec.config only while that is available.
func (p *planner) applyConfig(ctx context.Context, csv *operators.ClusterServiceVersion) error {
	p.Summary = "have OLM apply spec.config to " + csv.Name
	deployments, err := cluster.OperatorDeployments(ctx, p.api, p.sub.Namespace)
	// OLM keeps only the last conditions of a CSV, so a full list may have lost the one that says that it worked.
	neverWorked := !facts.HasSucceeded(csv) && p.csv(csv.Spec.Replaces) == nil && len(csv.Status.Conditions) < operators.ConditionsLengthLimit
	for i := range deployments {
		d := &deployments[i]
		if r := cluster.RolloutOf(d); r.Bundle != csv.Name || r.Settled {
			continue
		}
		p.changes(d)
		// The first pods of an install can keep the next ones out, as with anti-affinity.
		if neverWorked {
			p.add(func(ctx context.Context) error { return p.stopPods(ctx, d.DeepCopy()) }, "Stop the pods of Deployment %s, which has never been available, so that OLM writes it anew.", d.Name)
		}
	}
	p.changes(csv)
	p.add(p.setPhase(csv.Name, operators.CSVPhasePending, operators.CSVPhaseInstalling, operators.CSVPhaseFailed),
		"Set the phase of %s back to Pending, so that OLM updates its Deployments. A pod that works stays until its successor is ready.", csv.Name)
	p.awaitRunning("")
	return err
}

func (p *planner) adopt(csv *operators.ClusterServiceVersion) {
	p.Summary = fmt.Sprintf("adopt %s, with no restart", csv.Name)
	p.pointAt(csv.Name, nil)
	p.awaitRunning("")
}

// reinstall brings back the very version that was deleted. Left to resolve anew, OLM would go to startingCSV or to the head.
func (p *planner) reinstall(ctx context.Context) error {
	name := p.sub.Status.InstalledCSV
	p.Summary = "install " + name + " again"
	plan, err := p.planOf(ctx, name)
	switch {
	case err != nil:
		return err
	case plan != nil:
		p.applyAgain(plan, name)
	case len(p.facts.Bundles) == 0 || !p.causeIsGone():
		return refuse("OLM no longer has the InstallPlan of %s, and a new install may not finish; %s", name, facts.Command("explain", p.sub.Namespace, p.sub.Name)+" says why")
	case mayBeOlder(next(p.facts), name):
		return refuse("OLM no longer has the InstallPlan of %s, and would install %s, which may be older; set spec.startingCSV to %[1]s first", name, next(p.facts).Name)
	default:
		p.Summary = fmt.Sprintf("install %s, since OLM no longer has the InstallPlan of %s", p.facts.Bundles[0].Name, name)
		p.add(p.editSubscription(func(status *operators.SubscriptionStatus) {
			*status = operators.SubscriptionStatus{InstallPlanGeneration: status.InstallPlanGeneration}
		}), "Clear the status of Subscription %s, so that OLM installs it as a new one.", p.sub.Name)
	}
	p.awaitRunning("")
	return nil
}

func mayBeOlder(r release, than string) bool {
	version, err := semver.Parse(r.Version)
	other, otherErr := versionInName(than)
	return r.Name != than && (err != nil || otherErr != nil || version.LT(other))
}

// waitsForOneThatIsDown reports whether a CSV cannot begin because the one before it does not run. OLM replaces only a CSV that has succeeded.
func (p *planner) waitsForOneThatIsDown(csv *operators.ClusterServiceVersion) bool {
	before := p.csv(csv.Spec.Replaces)
	return before != nil && csv.Status.Phase == operators.CSVPhasePending && slices.Contains(notRunning, before.Status.Phase)
}

var notRunning = []operators.ClusterServiceVersionPhase{operators.CSVPhasePending, operators.CSVPhaseInstallReady, operators.CSVPhaseInstalling, operators.CSVPhaseFailed}

func (p *planner) giveWay(csv *operators.ClusterServiceVersion) error {
	if f, found := p.first(func(f checks.Finding) bool { return f.Bundle == csv.Name && f.Class.AtLeast(checks.Waiting) }); found {
		return refuse("%s is down, and its successor would not install: %s", csv.Spec.Replaces, f)
	}
	p.Summary = fmt.Sprintf("roll forward from %s, which is down, to %s", csv.Spec.Replaces, csv.Name)
	p.changes(p.csv(csv.Spec.Replaces))
	p.add(p.setPhase(csv.Spec.Replaces, operators.CSVPhaseReplacing, notRunning...), "Set the phase of %s to Replacing, so that OLM installs %s over it.", csv.Spec.Replaces, csv.Name)
	p.awaitRunning("")
	return nil
}
