package repair

import (
	"context"
	"encoding/json"
	"fmt"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/projection"
	"github.com/operator-framework/operator-registry/alpha/property"
	"github.com/operator-framework/operator-registry/pkg/api"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/subgate/subgate/internal/facts"
)

// The pin is a CSV with no pods that requires one version of the package. OLM's resolver must satisfy every CSV in a namespace,
// so it takes no other version, with or without the gate. No GitOps tool manages the pin, and it goes with the Subscription.
// A range that also allowed later versions would not do: the resolver then stays or upgrades at random.

// courseAnnotation holds a pin's course, as JSON.
const courseAnnotation = "subgate.io/repair"

// course is the way out of a failed upgrade.
type course struct {
	Failed release `json:"failed"`
	// Worked is the release before it. Ahead, if set, is one that skips it, to roll forward to.
	Worked release `json:"worked"`
	Ahead  release `json:"ahead,omitzero"`
	// RolledBack says that the last step of a roll-back has been taken.
	RolledBack bool `json:"rolledBack,omitempty"`
}

type release struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

func (p *planner) pinName() string { return facts.RollbackName(p.sub.Name) }

// pinned returns the course of an earlier repair whose pin is still there, or nil.
func (p *planner) pinned() (c *course) {
	if pin := p.csv(p.pinName()); pin == nil || json.Unmarshal([]byte(pin.Annotations[courseAnnotation]), &c) != nil {
		return nil
	}
	return c
}

// standIn returns the CSV for whose successor the pin must stand in, or "". Where the OperatorGroup fails forward,
// OLM crashes on a CSV that is Replacing and has no successor.
func (p *planner) standIn(c course) string {
	group, worked := p.facts.Group(), p.csv(c.Worked.Name)
	if group == nil || group.UpgradeStrategy() != operatorsv1.UpgradeStrategyUnsafeFailForward || worked == nil ||
		(worked.Status.Phase != operators.CSVPhaseReplacing && p.csv(c.Failed.Name) == nil) {
		return ""
	}
	return worked.Name
}

// pin returns the step that allows only one release. replaces is empty, or comes from standIn.
func (p *planner) pin(only release, c course, replaces string) func(context.Context) error {
	return func(ctx context.Context) error {
		requirement, err := projection.PropertiesAnnotationFromPropertyList([]*api.Property{{
			Type: property.TypePackageRequired, Value: string(property.MustBuildPackageRequired(p.sub.Spec.Package, "="+only.Version).Value),
		}})
		if err != nil {
			return err
		}
		return retry.RetryOnConflict(againstOLM, func() error {
			pin := &operators.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Namespace: p.sub.Namespace, Name: p.pinName()}}
			_, err := controllerutil.CreateOrUpdate(ctx, p.api, pin, func() error {
				pin.Spec = pinSpec(p.sub.Spec.Package, only.Version)
				if replaces != "" {
					// It must never succeed, or OLM would delete the CSV that it replaces.
					pin.Spec.Replaces, pin.Spec.MinKubeVersion = replaces, "999.0.0"
				}
				metav1.SetMetaDataAnnotation(&pin.ObjectMeta, facts.PropertiesAnnotation, requirement)
				encoded, _ := json.Marshal(c) // only plain values
				pin.Annotations[courseAnnotation] = string(encoded)
				return controllerutil.SetOwnerReference(p.sub, pin, p.api.Scheme())
			})
			return err
		})
	}
}

func pinSpec(pkg, version string) operators.ClusterServiceVersionSpec {
	spec := operators.ClusterServiceVersionSpec{
		DisplayName: "Roll-back of " + pkg,
		Description: fmt.Sprintf("Made by kubectl subgate repair. It runs nothing, and allows only version %s of package %s. Delete it to allow all.", version, pkg),
		InstallStrategy: operators.NamedInstallStrategy{
			StrategyName: operators.InstallStrategyNameDeployment, StrategySpec: operators.StrategyDetailsDeployment{DeploymentSpecs: []operators.StrategyDeploymentSpec{}},
		},
	}
	for _, mode := range []operators.InstallModeType{
		operators.InstallModeTypeOwnNamespace, operators.InstallModeTypeSingleNamespace, operators.InstallModeTypeMultiNamespace, operators.InstallModeTypeAllNamespaces,
	} {
		spec.InstallModes = append(spec.InstallModes, operators.InstallMode{Type: mode, Supported: true})
	}
	return spec
}
