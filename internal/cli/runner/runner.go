// Package runner runs the engine for the command line: over a cluster, a set of manifests, catalogs of the user's, or a mix.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-logr/logr"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cli/imageset"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/overlay"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/internal/olmv0"
	"github.com/subgate/subgate/internal/olmv1"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/pkg/policy"
)

// Options says what to review against, and how.
type Options struct {
	// Set lies over the cluster. It is nil when the cluster is judged as it is.
	Set   *manifest.Set
	Prune labels.Selector
	// Catalogs replace the content of the CatalogSources that they name.
	Catalogs         []Catalog
	CatalogNamespace string
	PortForward      bool
	SkipImages       bool
	FailOn           Threshold
	// InPod turns the network guard on. NetworkAllow then adds to the network.allow of the cluster's GatePolicy.
	InPod        bool
	NetworkAllow []string
	// NoWaivers lets a finding fail even where admission would let it through: a bypassed install is stuck all the same.
	NoWaivers bool
	// Outages asks also whether the installed operators run.
	Outages bool
	// OnlyInstalled leaves out the set's Subscriptions that name no installed CSV.
	OnlyInstalled bool
	// Pinned takes a Manual Subscription with no status to have installed its startingCSV.
	Pinned bool
	// FindAffected adds the Subscriptions whose catalogs or OperatorGroups the set changes.
	FindAffected   bool
	ClusterUpgrade *facts.ClusterUpgrade
	// AllImages looks up those of installed versions and of later upgrades too.
	AllImages bool
	// Timeout bounds each catalog image and each Subscription.
	Timeout, CatalogWait time.Duration
	// Progress is told what is taking time.
	Progress func(step string)
}

// Runner judges Subscriptions. Close releases it.
type Runner struct {
	Options
	*Session
	// Notes say what was assumed.
	Notes []string

	// supposed, if set, stands in for the cluster's reader.
	supposed client.Reader
	view     *overlay.Overlay
	engine   *subjects.Engine
	policy   *policy.Policy
	mirrored []imageset.Configuration
	local    map[client.ObjectKey]*localCatalog
	given    map[client.ObjectKey]Catalog
	// givenV1 and localV1 are the same for ClusterCatalogs, by name.
	givenV1 map[string]Catalog
	localV1 map[string]*localCatalog
	// catalogImages are those of the given catalogs. A folder has that of the CatalogSource that it stands for, if any.
	catalogImages map[client.ObjectKey]string
	// namedImages are those that the replaced CatalogSources have.
	namedImages     map[client.ObjectKey]string
	global          string
	assumed         []string
	globalIsGuessed bool
}

// Open prepares a review. An error means that it cannot be run.
func (s *Session) Open(ctx context.Context, options Options) (*Runner, error) {
	r := &Runner{Options: options, Session: s, local: map[client.ObjectKey]*localCatalog{}}
	if err := r.open(ctx); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Runner) open(ctx context.Context) (err error) {
	var objects []manifest.Object
	if r.Set != nil {
		objects = r.Set.Objects
		if r.Pinned && r.Cluster == nil {
			assumePinsInstalled(objects)
		}
		r.mirrored = imageset.In(r.Set)
	}
	var live client.Reader = offlineUnder(objects)
	options := engine.Options{Log: logr.Discard(), Workstation: true}
	if r.Cluster != nil {
		live, options.Discovery, options.Reviewer = cmp.Or(r.supposed, r.Cluster.Reader), r.Cluster.Discovery, r.Cluster.Reviewer
	}
	r.global = r.globalNamespace(objects)
	objects, err = r.withGivenCatalogs(ctx, live, r.withGivenClusterCatalogs(ctx, live, objects))
	if err != nil {
		return err
	}
	if r.Cluster == nil {
		objects = dropUnknownCatalogSubscriptions(objects)
	}
	// A Subscription that is partly a guess must not block its neighbours.
	objects = slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool { return len(object.Unknown) > 0 })
	r.view, err = overlay.New(ctx, live, cluster.NewScheme(), objects, r.Prune)
	if err != nil {
		return err
	}
	r.policy, err = r.readPolicy(ctx)
	if err != nil {
		return err
	}
	v0, v1 := olmv0.Options{CatalogNamespace: r.global, Reach: r.reach}, olmv1.Options{Reach: r.reachV1}
	if r.InPod {
		options.Pod, v0.Trust, v1.Trust = r.guardPod(ctx), r.trustInPod(ctx), r.trustV1InPod
	}
	options.Cached, options.Live = r.view, r.view
	r.engine = r.parent.Fork(options, v0, v1)
	return nil
}

// Close stops the engine.
func (r *Runner) Close() { r.engine.Close() }

// Subscriptions lists those of a namespace, or of all for "".
func (r *Runner) Subscriptions(ctx context.Context, namespace string) ([]operators.Subscription, error) {
	var list operators.SubscriptionList
	if err := r.view.List(ctx, &list, client.InNamespace(namespace)); !meta.IsNoMatchError(err) {
		return list.Items, err
	}
	return nil, nil
}

// Extensions lists the ClusterExtensions.
func (r *Runner) Extensions(ctx context.Context) ([]extensions.ClusterExtension, error) {
	return cluster.Extensions(ctx, r.view)
}

// readPolicy refuses an unusable policy that is about to be applied, as the webhook would.
func (r *Runner) readPolicy(ctx context.Context) (*policy.Policy, error) {
	var object v1alpha1.GatePolicy
	switch err := r.view.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &object); {
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return policy.Default(), nil
	case apierrors.IsForbidden(err):
		// The policy may list mirrors, so a 404 proves nothing.
		r.Notes = append(r.Notes, "the GatePolicy may not be read (get gatepolicies.subgate.io), so the defaults apply and a missing image is only Unverified")
		return policy.New(v1alpha1.GatePolicySpec{Images: v1alpha1.Images{NotFoundIsUnverified: true}})
	case err != nil:
		return nil, fmt.Errorf("reading the GatePolicy: %w", err)
	}
	compiled, problems := gatepolicy.Compile(object.Spec)
	if source, inSet := r.view.Manifest(&object); inSet && len(problems) > 0 {
		return nil, fmt.Errorf("%s: the GatePolicy is unusable: %w", source.Location, errors.Join(problems...))
	}
	for _, problem := range problems {
		r.Notes = append(r.Notes, "an unusable entry of the cluster's GatePolicy was left out: "+problem.Error())
	}
	return compiled, nil
}
