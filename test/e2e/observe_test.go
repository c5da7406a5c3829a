package e2e

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

// observation is what OLM has done about one Subscription so far.
type observation struct {
	sub           operators.Subscription
	subscriptions operators.SubscriptionList
	plans         operators.InstallPlanList
	csvs          operators.ClusterServiceVersionList
	groups        operatorsv1.OperatorGroupList
	catalogs      operators.CatalogSourceList
	events        corev1.EventList
	// pods are those of the namespace, and those that unpack its bundles.
	pods corev1.PodList
	log  []string
}

func (c *cluster) observe(ctx context.Context, sub *operators.Subscription) (*observation, error) {
	o := &observation{log: c.olmLog.failedSyncs(sub.Namespace)}
	if err := c.watched.Get(ctx, client.ObjectKeyFromObject(sub), &o.sub); err != nil {
		return nil, err
	}
	if o.sub.UID != sub.UID || o.sub.Generation < sub.Generation {
		return nil, errors.New("the informer is behind")
	}
	for _, list := range []client.ObjectList{&o.subscriptions, &o.plans, &o.csvs, &o.groups, &o.catalogs, &o.events, &o.pods} {
		if err := c.watched.List(ctx, list, client.InNamespace(sub.Namespace)); err != nil {
			return nil, err
		}
	}
	// Copies of other namespaces' CSVs do not count, unless OLM takes one for this Subscription's own.
	o.csvs.Items = slices.DeleteFunc(o.csvs.Items, func(csv operators.ClusterServiceVersion) bool {
		return csv.IsCopied() && csv.Name != o.sub.Status.CurrentCSV
	})

	var global corev1.PodList
	if err := c.watched.List(ctx, &global, client.InNamespace(globalNamespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	for _, pod := range global.Items {
		if slices.ContainsFunc(pod.Spec.InitContainers, o.unpacks) {
			o.pods.Items = append(o.pods.Items, pod)
		}
	}
	return o, nil
}

// unpacks reports whether the container runs an image of a package that the namespace subscribes to.
func (o *observation) unpacks(container corev1.Container) bool {
	return slices.ContainsFunc(o.subscriptions.Items, func(sub operators.Subscription) bool {
		return strings.Contains(container.Image, "/"+sub.Spec.Package+"/")
	})
}

// installed reports whether the Subscription's CSV and all others here have succeeded, with nothing left for OLM to do.
func (o *observation) installed() bool {
	failure := o.sub.Status.GetCondition(operators.SubscriptionResolutionFailed)
	failing := failure.Status == corev1.ConditionTrue && !o.blamesDepartedCSV(failure.Message)
	return !failing && o.sub.Status.State == operators.SubscriptionStateAtLatest && o.succeeded(o.sub.Status.InstalledCSV) &&
		!slices.ContainsFunc(o.csvs.Items, func(csv operators.ClusterServiceVersion) bool { return !o.succeeded(csv.Name) })
}

var unreferencedCSV = regexp.MustCompile(`clusterserviceversion (\S+) exists and is not referenced`)

// blamesDepartedCSV recognises a failure from the middle of an upgrade, which OLM can leave standing for minutes after the old CSV has gone.
func (o *observation) blamesDepartedCSV(message string) bool {
	match := unreferencedCSV.FindStringSubmatch(message)
	return match != nil && !slices.ContainsFunc(o.csvs.Items, func(csv operators.ClusterServiceVersion) bool { return csv.Name == match[1] })
}

func (o *observation) succeeded(name string) bool {
	return slices.ContainsFunc(o.csvs.Items, func(csv operators.ClusterServiceVersion) bool {
		return csv.Name == name && csv.Status.Phase == operators.CSVPhaseSucceeded
	})
}

// unapproved returns the plan for that CSV that waits for approval, or nil.
func (o *observation) unapproved(csv string) *operators.InstallPlan {
	for _, plan := range o.plans.Items {
		if plan.Status.Phase == operators.InstallPlanPhaseRequiresApproval && slices.Contains(plan.Spec.ClusterServiceVersionNames, csv) {
			return &plan
		}
	}
	return nil
}

// shows returns nil if OLM has come to the outcome, and otherwise all that it has to say.
func (o *observation) shows(want scenario.Outcome) error {
	var fault string
	switch {
	case len(want.Installs) > 0:
		if o.installed() && o.hasInstalled(want.Installs) {
			return nil
		}
		fault = fmt.Sprintf("OLM has not installed %v", want.Installs)
	case want.AwaitsApproval != "":
		if o.unapproved(want.AwaitsApproval) != nil && o.sub.Status.CurrentCSV == want.AwaitsApproval {
			return nil
		}
		fault = "no plan for " + want.AwaitsApproval + " waits for approval"
	case o.installed():
		fault = "OLM has installed " + o.sub.Status.InstalledCSV
	default:
		missing := lacking(o.evidence(), want.Stalls)
		if len(missing) == 0 {
			return nil
		}
		fault = fmt.Sprintf("there is no sign of %q", missing)
	}
	return fmt.Errorf("%s; it shows:\n  %s", fault, strings.Join(o.evidence(), "\n  "))
}

func (o *observation) hasInstalled(csvs []string) bool {
	return o.sub.Status.InstalledCSV == csvs[0] && !slices.ContainsFunc(csvs, func(name string) bool { return !o.succeeded(name) })
}

// olderCatalogError is how older OLMs name a catalog that they cannot read.
var olderCatalogError = regexp.MustCompile(`failed to populate resolver cache from source (\S+)/(\S+):`)

// evidence lists everything that a person would look at to see why an install is stuck.
func (o *observation) evidence() []string {
	var lines []string
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, sub := range o.subscriptions.Items {
		add("Subscription %s: %s %s", sub.Name, sub.Status.State, sub.Status.InstalledCSV)
		for _, condition := range sub.Status.Conditions {
			if condition.Status == corev1.ConditionTrue {
				add("Subscription %s: %s %s %s", sub.Name, condition.Type, condition.Reason, olderCatalogError.ReplaceAllString(condition.Message, "error using catalogsource $2/$1:"))
			}
		}
	}
	for _, plan := range o.plans.Items {
		add("InstallPlan %v: %s %s", plan.Spec.ClusterServiceVersionNames, plan.Status.Phase, plan.Status.Message)
		for _, condition := range plan.Status.Conditions {
			add("InstallPlan: %s=%s %s %s", condition.Type, condition.Status, condition.Reason, condition.Message)
		}
		for _, step := range plan.Status.Plan {
			if step.Status == operators.StepStatusUnsupportedResource {
				add("InstallPlan step %s: %s", step.Resource.Kind, step.Status)
			}
		}
	}
	for _, csv := range o.csvs.Items {
		addCSVEvidence(&csv, add)
	}
	for _, group := range o.groups.Items {
		for _, condition := range group.Status.Conditions {
			add("OperatorGroup %s: %s %s", group.Name, condition.Reason, condition.Message)
		}
	}
	for _, source := range o.catalogs.Items {
		add("CatalogSource %s: %s", source.Name, source.Status.Message)
	}
	// A pod that is refused, or cannot mount a volume, leaves nothing else behind.
	for _, event := range o.events.Items {
		if event.Reason == "FailedCreate" || event.Reason == "FailedMount" {
			add("%s: %s %s", event.InvolvedObject.Kind, event.Reason, event.Message)
		}
	}
	for _, pod := range o.pods.Items {
		lines = append(lines, podEvidence(&pod)...)
	}
	if len(o.log) > 0 {
		add("log: %s", o.log[len(o.log)-1])
	}
	return lines
}

func addCSVEvidence(csv *operators.ClusterServiceVersion, add func(format string, args ...any)) {
	add("CSV %s: %s %s %s", csv.Name, csv.Status.Phase, csv.Status.Reason, csv.Status.Message)
	// OLM retries some failures at once, so that they seldom show as the phase.
	for _, condition := range csv.Status.Conditions {
		if condition.Phase == operators.CSVPhaseFailed && csv.Status.Phase != operators.CSVPhaseSucceeded {
			add("CSV %s was: %s %s", csv.Name, condition.Reason, condition.Message)
		}
	}
	for _, requirement := range csv.Status.RequirementStatus {
		if requirement.Status != operators.RequirementStatusReasonPresent {
			add("CSV %s needs %s: %s", csv.Name, requirement.Kind, requirement.Message)
		}
	}
}

func podEvidence(pod *corev1.Pod) []string {
	var lines []string
	for _, condition := range pod.Status.Conditions {
		if condition.Reason == corev1.PodReasonUnschedulable {
			lines = append(lines, fmt.Sprintf("pod: %s %s", condition.Reason, condition.Message))
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			lines = append(lines, fmt.Sprintf("container %s: %s %s", container.Name, waiting.Reason, waiting.Message))
		}
		for _, ended := range []*corev1.ContainerStateTerminated{container.State.Terminated, container.LastTerminationState.Terminated} {
			if ended != nil && ended.ExitCode != 0 {
				lines = append(lines, fmt.Sprintf("container %s failed: %s %s", container.Name, ended.Reason, ended.Message))
			}
		}
	}
	return lines
}

// awaitOutcome returns the last observation, if there was one, even when it is not the wanted one.
func (c *cluster) awaitOutcome(ctx context.Context, sub *operators.Subscription, want scenario.Outcome) (*observation, error) {
	var last *observation
	err := await(ctx, func() error {
		o, err := c.observe(ctx, sub)
		if err != nil {
			return err
		}
		last = o
		return o.shows(want)
	})
	return last, err
}

// FinishInstall implements scenario.OLM by waiting for the real one.
func (c *cluster) FinishInstall(ctx context.Context, sub *operators.Subscription, bundles []*fixture.Built) error {
	var csvs []string
	for _, b := range bundles {
		csvs = append(csvs, b.CSV.Name)
	}
	return await(ctx, func() error {
		o, err := c.observe(ctx, sub)
		if err != nil {
			return err
		}
		if o.hasInstalled(csvs) {
			return c.gateMayList(ctx, bundles)
		}
		if plan := o.unapproved(csvs[0]); plan != nil {
			plan.Spec.Approved = true
			err = c.Update(ctx, plan)
		}
		return errors.Join(err, fmt.Errorf("OLM has not installed %v; it shows: %s", csvs, o.evidence()))
	})
}

// gateMayList returns nil once OLM's roles for the bundles' APIs have reached the gate, which is a moment after the install.
func (c *cluster) gateMayList(ctx context.Context, bundles []*fixture.Built) error {
	for _, b := range bundles {
		for _, owned := range b.CSV.Spec.CustomResourceDefinitions.Owned {
			resource, group, _ := strings.Cut(owned.Name, ".")
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + gateNamespace + ":subgate",
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "list", Group: group, Resource: resource},
			}}
			if err := c.Create(ctx, review); err != nil || (!review.Status.Allowed && !olmOnly) {
				return errors.Join(err, errors.New("the gate may not list "+owned.Name))
			}
		}
	}
	return nil
}

// BeginInstall implements scenario.OLM by waiting for the real one.
func (c *cluster) BeginInstall(ctx context.Context, sub *operators.Subscription, bundle *fixture.Built) error {
	name := bundle.CSV.Name
	_, err := c.awaitOutcome(ctx, sub, scenario.Outcome{Stalls: []string{"AtLatestKnown " + name, "CSV " + name + ": Installing"}})
	return err
}

// AwaitStall implements scenario.OLM by waiting for the real one.
func (c *cluster) AwaitStall(ctx context.Context, sub *operators.Subscription, evidence []string) error {
	_, err := c.awaitOutcome(ctx, sub, scenario.Outcome{Stalls: evidence})
	return err
}
