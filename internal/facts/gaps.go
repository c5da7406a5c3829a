package facts

import (
	"path"
	"slices"

	"github.com/subgate/subgate/internal/codes"
)

// Topic says which facts a gap is in. Its value is stored in baselines, so it never changes.
type Topic string

// The topics.
const (
	TopicCatalogs     Topic = "catalogs"
	TopicGroups       Topic = "groups"
	TopicOperators    Topic = "operators"
	TopicPlan         Topic = "plan"
	TopicInstallPlans Topic = "installplans"
	TopicHolds        Topic = "holds"
	TopicOtherGroups  Topic = "other-groups"
	TopicRelease      Topic = "release"
	TopicKubeVersion  Topic = "kube-version"
	TopicAPIs         Topic = "apis"
	TopicCRDs         Topic = "crds"
	TopicResources    Topic = "resources"
	TopicNodes        Topic = "nodes"
	TopicPodRules     Topic = "pod-rules"
	TopicRights       Topic = "rights"
	TopicObjects      Topic = "objects"
	TopicManifests    Topic = "manifests"
	TopicCondition    Topic = "condition"
	TopicUnpack       Topic = "unpack"
	TopicRollouts     Topic = "rollouts"
	TopicControllers  Topic = "controllers"
	TopicValidity     Topic = "validity"
	TopicSCCs         Topic = "sccs"
)

// NamedGap is an unknown fact of a snapshot.
type NamedGap struct {
	Topic Topic
	// Bundle and Object narrow the topic down, where the fact is about only one of them.
	Bundle, Object string
	// What completes "could not check ...".
	What string
	Gap
	// Fix is set where one is known whatever the cause.
	Fix string
}

// ID tells two gaps apart, whatever their wording.
func (g NamedGap) ID() string { return path.Join(string(g.Topic), g.Object) }

// gapList collects the gaps about one bundle, or about none.
type gapList struct {
	bundle string
	gaps   []NamedGap
}

// note adds a fact to the list if it is needed and unknown.
func note[T any](list *gapList, fact Fact[T], topic Topic, object, what string) {
	if fact.State == Unknown && fact.Kind != GapNotNeeded {
		list.gaps = append(list.gaps, NamedGap{Topic: topic, Bundle: list.bundle, Object: object, What: what, Gap: fact.Gap})
	}
}

// Gaps lists every fact that was needed and is unknown. A test fails for a fact of a Snapshot that is left out here.
// Images, catalogs' content and custom resources are the exceptions, since their own checks report them.
func (s *Snapshot) Gaps() []NamedGap {
	list := &gapList{}
	switch s.Subject.Installer {
	case OLMv0:
		s.noteV0(list)
	case OLMv1:
		s.noteV1(list)
	}
	list.bundle = ""
	note(list, s.Steps, TopicPlan, "", "which bundle OLM picks")
	for _, name := range s.Unmatched {
		list.gaps = append(list.gaps, NamedGap{Topic: TopicPlan, Bundle: name, What: "bundle " + name, Gap: Failed("no catalog that the gate can read has it")})
	}
	bundles := s.Bundles
	if len(bundles) > 0 {
		note(list, s.KubeVersion, TopicKubeVersion, "", "the Kubernetes version")
		note(list, s.APIs, TopicAPIs, "", "served APIs")
		note(list, s.ExistingCRDs, TopicCRDs, "", "existing CRDs")
	} else if s.Reconfigured != nil {
		bundles = []Bundle{*s.Reconfigured}
	}
	if len(bundles) > 0 {
		note(list, s.Nodes, TopicNodes, "", "nodes")
		note(list, s.NodeUse, TopicNodes, "", "whether the nodes are full")
		list.notePodRules(&s.PodRules, "")
	}
	for i := range bundles {
		b := &bundles[i]
		list.bundle = b.Name
		for _, lookup := range b.Lookups {
			note(list, lookup.Found, TopicObjects, lookup.String(), lookup.String())
		}
		note(list, b.RefusedBySCCs, TopicSCCs, "", "SecurityContextConstraints")
		note(list, b.Content, TopicManifests, "", "the manifests of "+b.Describe())
	}
	for _, b := range slices.Concat(s.Bundles, s.NeighbourBundles) {
		list.bundle = b.Name
		note(list, b.Objections, TopicValidity, "", "the CRDs and the CSV of "+b.Name)
	}
	return list.gaps
}

func (s *Snapshot) noteV0(list *gapList) {
	if s.Subject.Kind == CatalogSourceSubject {
		note(list, s.CatalogChange.Subscribers, TopicOperators, "", "who subscribes to it")
		return
	}
	s.noteNamespace(list)
	if len(s.Bundles) > 0 || (s.Subject.Kind == OperatorGroupSubject && len(s.RunningBundles) > 0) {
		note(list, s.OtherGroups, TopicOtherGroups, "", "overlapping OperatorGroups")
	}
	if len(s.Bundles) == 0 {
		return
	}
	note(list, s.DownControllers, TopicControllers, "", "whether OLM runs")
	note(list, s.Release, TopicRelease, "", "OLM's version")
	note(list, s.Copies, TopicOtherGroups, "", "copied CSVs")
	note(list, s.GroupRights, TopicRights, "", "the rights of the group's service account")
	for i := range s.Bundles {
		list.bundle = s.Bundles[i].Name
		list.notePodRules(&s.Bundles[i].UnpackRules, " in the catalog's namespace")
		note(list, s.Bundles[i].NotUpgradeable, TopicCondition, "", "the OperatorCondition")
	}
	for _, b := range slices.Concat(s.Bundles, s.NeighbourBundles) {
		list.bundle = b.Name
		note(list, b.Unpack, TopicUnpack, "", "the unpack Job of "+b.Name)
	}
	for i := range s.NeighbourBundles {
		// What keeps the gate from a neighbour's image has a finding of its own.
		if b := &s.NeighbourBundles[i]; b.Content.Unreadable() {
			list.bundle = b.Name
			note(list, b.Content, TopicManifests, "", "the manifests of the neighbour "+b.Name)
		}
	}
}

func (s *Snapshot) noteNamespace(list *gapList) {
	note(list, s.GlobalNamespace, TopicCatalogs, "", "global catalogs")
	if s.GlobalNamespace.Unreadable() {
		list.gaps[0].Why, list.gaps[0].Fix = "their namespace is not known, as "+list.gaps[0].Why, "set --catalog-namespace"
	}
	note(list, s.Catalogs, TopicCatalogs, "", "catalogs")
	note(list, s.Groups, TopicGroups, "", "OperatorGroups")
	note(list, s.GroupAccount, TopicRights, "", "the group's service account")
	note(list, s.Targets, TopicGroups, "", "the group's targets")
	note(list, s.OtherSubscriptions, TopicOperators, "", "other Subscriptions")
	note(list, s.CSVs, TopicOperators, "", "installed operators")
	if s.Subject.Kind == SubscriptionSubject {
		note(list, s.Listing, TopicPlan, "", "its PackageManifest")
		note(list, s.Orphans, TopicInstallPlans, "", "InstallPlans")
		note(list, s.DownAPIServices, TopicAPIs, "", "aggregated APIs")
		note(list, s.InstallPlan, TopicInstallPlans, "", "its InstallPlan")
		note(list, s.Rollouts, TopicRollouts, "", "whether its pods run")
	}
	note(list, s.Holds, TopicHolds, "", "held upgrades")
}

func (list *gapList) notePodRules(rules *PodRules, where string) {
	note(list, rules.Labels, TopicPodRules, "", "Pod Security"+where)
	note(list, rules.LimitRanges, TopicPodRules, "", "LimitRanges"+where)
	note(list, rules.Quotas, TopicPodRules, "", "ResourceQuotas"+where)
	note(list, rules.Placement, TopicPodRules, "", "the default node selector"+where)
}

// CatalogUnread is the gap that a catalog leaves whose content the gate does not have.
func CatalogUnread() Gap {
	return BlockedBy("a catalog could not be read", append(codes.With(codes.AboutCatalogState), "CheckIncomplete")...)
}

// After returns the gap of a fact that could not be looked for, because another is unknown.
func After(other Gap) Gap {
	if other.Unreadable() {
		return BlockedBy(other.Why, "CheckIncomplete")
	}
	return other
}
