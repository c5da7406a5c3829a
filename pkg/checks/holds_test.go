package checks

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/facts"
)

func TestAStoredFaultLastsOnlyWhileItsOwnFactIsUnknown(t *testing.T) {
	const bundleImage, operator, sidecar, crd = "registry.test/bundle:v1", "registry.test/operator:v1", "registry.test/sidecar:v1", "clusters.etcd.test"
	heldFor := func(code Code, culprit string, others ...string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Holds.Value = []facts.Hold{{
				Subscription: "etcd", Target: facts.TargetOf(s.Subscription), Bundle: "etcd.v1",
				Faults: []facts.Fault{{Code: string(code), Culprit: culprit, OtherImages: others, Summary: "stored"}},
			}}
		}
	}
	image := func(reference string, role facts.Role, status facts.ImageStatus) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Bundles[0].Images = append(s.Bundles[0].Images, facts.Image{Reference: reference, Role: role, Status: status})
		}
	}
	unreadManifests := func(s *facts.Snapshot) { s.Bundles[0].Content = facts.Fact[*facts.Content]{Gap: facts.TimedOut()} }
	unlisted := func(name string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Bundles[0].Resources = []facts.Resources{{SchemaKey: facts.SchemaKey{CRD: name}, Invalid: facts.Fact[facts.InvalidResources]{Gap: facts.TimedOut()}}}
		}
	}
	unresolved := func(s *facts.Snapshot) { s.Bundles, s.Steps = nil, facts.Fact[[]facts.Step]{Gap: facts.TimedOut()} }
	missingOperator := heldFor(ImageNotFound, operator)
	for name, test := range map[string]struct {
		state  func(*facts.Snapshot)
		stands bool
	}{
		"the image's registry is down": {changes(missingOperator, image(operator, facts.OperatorImage, facts.ImageUnreachable)), true},
		"the image has arrived":        {changes(missingOperator, image(operator, facts.OperatorImage, facts.ImagePullable)), false},
		"a node has yet to answer": {changes(missingOperator, image(operator, facts.OperatorImage, facts.ImageMissing), func(s *facts.Snapshot) {
			s.Bundles[0].Images[0].Doubt = "a node has yet to answer"
		}), true},
		"the manifests that name it are unread": {changes(missingOperator, unreadManifests), true},
		"the catalog is unread":                 {changes(missingOperator, unresolved), true},
		"that, and the channel has changed":     {changes(missingOperator, unresolved, func(s *facts.Snapshot) { s.Subscription.Spec.Channel = "fast" }), false},
		"the bundle image has arrived, and the operator's needs a login": {
			changes(heldFor(ImageNotFound, bundleImage), image(bundleImage, facts.BundleImage, facts.ImagePullable), image(operator, facts.OperatorImage, facts.ImageUnauthorized)), false,
		},
		"OLM has unpacked the bundle image": {changes(heldFor(ImageNotFound, bundleImage), image(bundleImage, facts.BundleImage, facts.ImageUnauthorized), func(s *facts.Snapshot) {
			s.Bundles[0].Images[0].Unpacked = true
		}), false},
		"one of two images has arrived": {
			changes(heldFor(ImageNotFound, operator, sidecar), image(operator, facts.OperatorImage, facts.ImagePullable), image(sidecar, facts.OperatorImage, facts.ImageUnreachable)), true,
		},
		"the CRD is migrated, and an operand is out of reach": {changes(heldFor(CRDVersionDropped, crd), image(sidecar, facts.OperandImage, facts.ImageUnreachable)), false},
		"the CRD cannot be read":                              {changes(heldFor(CRDVersionDropped, crd), func(s *facts.Snapshot) { s.ExistingCRDs.State = facts.Unknown }), true},
		"the resources cannot be listed":                      {changes(heldFor(CustomResourceInvalid, crd), unlisted(crd)), true},
		"only those of another CRD cannot":                    {changes(heldFor(CustomResourceInvalid, crd), unlisted("others.etcd.test")), false},
		"nothing shows minKubeVersion":                        {changes(heldFor(KubeVersionUnsupported, ""), unreadManifests), true},
		"the catalog shows that the cluster is new enough": {changes(heldFor(KubeVersionUnsupported, ""), unreadManifests, func(s *facts.Snapshot) {
			s.Bundles[0].Listed = &operators.ClusterServiceVersion{Spec: operators.ClusterServiceVersionSpec{MinKubeVersion: "1.30.0"}}
		}), false},
	} {
		s := healthySnapshot()
		test.state(s)
		assert.Equal(t, test.stands, slices.ContainsFunc(Run(s), func(f Finding) bool { return f.Summary == "stored" && f.Class == Broken }), name)
	}
}

func TestEveryCodeSaysWhatItRestsOn(t *testing.T) {
	// These rest on the subject, on the plan's bundle, or on nothing.
	listed := []Code{ApprovalMistyped, Deprecated, LaterUpgradeBroken, ClusterUpgradeBlocked, CheckIncomplete}
	listed = append(listed, slices.Concat(slices.Collect(maps.Values(restingOn))...)...)
	for _, row := range codes.Table {
		assert.True(t, row.Is(codes.AboutImage) || slices.Contains(listed, Code(row.Code)), row.Code)
	}
}

func TestAFixThatDeletesSaysWhatGoes(t *testing.T) {
	deletes, consequence := regexp.MustCompile(`(?i)\b(delete|remove it|drop)\b`), regexp.MustCompile(`go(es)? with|what goes|hold only|no resources`)
	for _, row := range codes.Table {
		if deletes.MatchString(row.Fix) {
			assert.Regexp(t, consequence, row.Fix, row.Code)
		}
	}
}

func TestOnlyAnOperatorGroupHidesCatalogsFromItsNeighbours(t *testing.T) {
	for kind, want := range map[facts.SubjectKind]string{facts.OperatorGroupSubject: "broken", facts.InstallPlanSubject: Pass} {
		s := healthySnapshot()
		s.Groups.Value[0].Annotations = map[string]string{"olm.operatorframework.io/exclude-global-namespace-resolution": "true"}
		s.Subject.Kind, s.OtherSubscriptions.Value, s.Subscription = kind, []operators.Subscription{*s.Subscription}, nil
		require.Equal(t, want, Verdict(Run(s)), kind)
	}
}

func TestAFailedPlanTellsNothingOfAResource(t *testing.T) {
	s, plan := healthySnapshot(), &operators.InstallPlan{}
	plan.Spec.ClusterServiceVersionNames, plan.Status.Phase, s.Subscription.Status.CurrentCSV = []string{"etcd.v1"}, operators.InstallPlanPhaseFailed, "etcd.v1"
	plan.Status.Message = `error validating existing CRs against new CRD's schema for "clusters.etcd.test": error validating etcd.test/v1, Kind=Cluster "payroll/main": size: Invalid value: "confidential"`
	s.InstallPlan = facts.Known(plan)
	assert.Regexp(t, `has failed: error validating existing CRs against new CRD's schema for "clusters.etcd.test"$`, Run(s)[0].Summary)
}
