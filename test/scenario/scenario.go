// Package scenario holds the set-ups on which the gate is tested, as data: what the catalogs hold, what is on the cluster,
// the Subscription to judge, what the gate must say and what OLM does. The real-cluster suite, the integration tests and
// the CLI's tests all run them.
//
// A scenario is a YAML document in a file under data/. Unless it says otherwise, it has a namespace named like itself,
// one OperatorGroup that targets that namespace, a healthy package of the same name in the shared global catalog, and a
// Subscription to that package's stable channel, which the gate passes and OLM installs. So this one is complete:
//
//	name: channel-missing
//	about: The channel has a typo.
//	subscription: {channel: stabel}
//	gate: {findings: [ChannelNotFound=Broken], mentions: [stabel]}
//	olm: {stalls: [no operators found in channel stabel]}
//
// In the text, $name is the scenario's name, $global the global catalog namespace, and $public, $private and $mirrored
// are the registries' hosts. Scenarios run side by side, so whatever has no namespace needs $name in its own name.
package scenario

import (
	"fmt"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"golang.org/x/mod/semver"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/test/fixture"
)

// Scenario is one set-up and its expected results. Load fills in every default.
type Scenario struct {
	Name  string `json:"name"`
	About string `json:"about"`
	// Only limits where the scenario can run.
	Only Place `json:"only,omitempty"`
	// Slow marks a scenario that waits for pods to crash or for a repair. Only make recovery runs it.
	Slow bool `json:"slow,omitempty"`
	// Serves says that from the install to the end, some pod of the operator must be ready at all times.
	Serves bool `json:"serves,omitempty"`
	// Alone marks a scenario that disturbs the whole cluster, or that others would disturb: it runs by itself and is torn down afterwards.
	Alone bool `json:"alone,omitempty"`

	// Bundles is short for a first package that is named like the scenario and has these bundles.
	Bundles []fixture.Bundle `json:"bundles,omitempty"`
	// Packages are served by the shared catalog. One with no name is named like the scenario.
	Packages []fixture.Package `json:"packages,omitempty"`
	// Catalog, if set, serves Packages instead of the shared catalog.
	Catalog       *Catalog   `json:"catalog,omitempty"`
	OtherCatalogs []*Catalog `json:"otherCatalogs,omitempty"`

	// Labels and Annotations go on the scenario's own namespace.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// Namespaces are made beside the scenario's own. Each one has the label scenario=$name.
	Namespaces []string `json:"namespaces,omitempty"`
	// Groups replaces the default OperatorGroup. An empty list means none.
	Groups  []Group                      `json:"groups,omitempty"`
	Secrets []Secret                     `json:"secrets,omitempty"`
	Objects []*unstructured.Unstructured `json:"objects,omitempty"`
	// Before runs in order, once the catalogs are up.
	Before []Step `json:"before,omitempty"`

	// V1 makes a ClusterExtension the judged apply, in place of the Subscription.
	V1 *V1 `json:"v1,omitempty"`
	// Subscription is the judged apply: a create, or an update if Before left one of that name.
	Subscription Subscription `json:"subscription,omitzero"`
	Gate         Expectation  `json:"gate,omitzero"`
	OLM          Outcome      `json:"olm,omitzero"`
	// Then goes on from OLM's outcome, on a real OLM only.
	Then []Act `json:"then,omitempty"`

	// Older says how the scenario differs on older OLMs. The first entry that applies is used.
	Older []Variant `json:"older,omitempty"`

	env Env
}

// Variant replaces those parts of a scenario that it gives, on an OLM older than Than.
type Variant struct {
	Than string `json:"than"`
	// Because says what that OLM does differently.
	Because string       `json:"because"`
	Before  []Step       `json:"before,omitempty"`
	Gate    *Expectation `json:"gate,omitempty"`
	OLM     *Outcome     `json:"olm,omitempty"`
	Then    []Act        `json:"then,omitempty"`
}

func (s *Scenario) applyVariant() error {
	for _, v := range s.Older {
		if !semver.IsValid(v.Than) || v.Because == "" {
			return fmt.Errorf("the variant for OLMs older than %q needs a version and a reason", v.Than)
		}
		if s.env.OLM != "" && semver.Compare(s.env.OLM, v.Than) < 0 {
			s.Gate, s.OLM = ptr.Deref(v.Gate, s.Gate), ptr.Deref(v.OLM, s.OLM)
			if v.Before != nil {
				s.Before = v.Before
			}
			if v.Then != nil {
				s.Then = v.Then
			}
			break
		}
	}
	return nil
}

// Place is where a scenario can run.
type Place string

const (
	// OnNode scenarios need a real kubelet and OLM.
	OnNode Place = "node"
	// InIntegration scenarios need something that the one-node cluster cannot be, such as OpenShift.
	InIntegration Place = "integration"
)

// Catalog is a CatalogSource with its content.
type Catalog struct {
	// Name defaults to "own" for a scenario's Catalog and to "other" for the rest.
	Name      string            `json:"name,omitempty"`
	Namespace string            `json:"namespace,omitempty"`
	Form      fixture.Form      `json:"form,omitempty"`
	Packages  []fixture.Package `json:"packages,omitempty"`
	Priority  int               `json:"priority,omitempty"`
	Secrets   []string          `json:"secrets,omitempty"`
	// Restricted asks for a pod within that Pod Security level, which older OLMs do not make unasked.
	Restricted bool `json:"restricted,omitempty"`
	// ServedFrom makes it an address catalog, whose server runs in that namespace.
	ServedFrom string       `json:"servedFrom,omitempty"`
	State      CatalogState `json:"state,omitempty"`
}

// CatalogState is the state that a catalog is in when the Subscription is applied. The empty one is READY.
type CatalogState string

const (
	// JustCreated is a healthy catalog that is applied right before the Subscription.
	JustCreated CatalogState = "just-created"
	// ImageMissing is a catalog whose pod cannot pull its image.
	ImageMissing CatalogState = "image-missing"
	// PodRefused is a catalog in legacy mode, whose pod a restricted namespace refuses.
	PodRefused CatalogState = "pod-refused"
	// SpecInvalid is a catalog with an unknown sourceType.
	SpecInvalid CatalogState = "spec-invalid"
)

// Group is an OperatorGroup. With no targets and no selector, it targets its own namespace.
type Group struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	// AllNamespaces leaves the targets empty.
	AllNamespaces                 bool `json:"allNamespaces,omitempty"`
	operatorsv1.OperatorGroupSpec `json:",inline"`
}

// Secret is a pull secret for the private registry.
type Secret struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	// Password defaults to the right one.
	Password string `json:"password,omitempty"`
}

// Subscription describes a Subscription. Its source defaults to the first catalog that has its package.
type Subscription struct {
	// Name defaults to Package.
	Name            string                        `json:"name,omitempty"`
	Namespace       string                        `json:"namespace,omitempty"`
	Annotations     map[string]string             `json:"annotations,omitempty"`
	Package         string                        `json:"package,omitempty"`
	Channel         *string                       `json:"channel,omitempty"`
	Source          *string                       `json:"source,omitempty"`
	SourceNamespace *string                       `json:"sourceNamespace,omitempty"`
	StartingCSV     string                        `json:"startingCSV,omitempty"`
	Approval        operators.Approval            `json:"approval,omitempty"`
	Config          *operators.SubscriptionConfig `json:"config,omitempty"`
}

// Step is one action before the judged apply. Exactly one of Install, Subscribe, Create, Patch, Delete, Push, Unpush and Pause is set.
type Step struct {
	// Install creates a Subscription, approves its first plan and waits for CSVs to succeed.
	Install *Subscription `json:"install,omitempty"`
	// CSVs are what Install installs, its own first. The default is its starting CSV, or else its channel's head.
	CSVs []string `json:"csvs,omitempty"`
	// Stuck ends Install as soon as its CSV is Installing, for one that will never succeed.
	Stuck bool `json:"stuck,omitempty"`
	// Subscribe creates a Subscription. It waits only if Stalls is set, which takes a real OLM.
	Stalls    []string                   `json:"stalls,omitempty"`
	Subscribe *Subscription              `json:"subscribe,omitempty"`
	Create    *unstructured.Unstructured `json:"create,omitempty"`
	// Patch is a merge patch of the object that it names. The step lasts until that object's status shows Until.
	Patch  *unstructured.Unstructured `json:"patch,omitempty"`
	Until  string                     `json:"until,omitempty"`
	Delete *Reference                 `json:"delete,omitempty"`
	// Push uploads the images of the scenario's package as if it had these bundles, and leaves its catalog alone.
	Push []fixture.Bundle `json:"push,omitempty"`
	// Unpush deletes an image from the public registry.
	Unpush string           `json:"unpush,omitempty"`
	Pause  *metav1.Duration `json:"pause,omitempty"`
}

// Reference names one of OLM's objects in the scenario's namespace.
type Reference struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Outcome is what OLM does once the Subscription is let through. Exactly one field is set.
type Outcome struct {
	// Installs lists the CSVs that succeed, the Subscription's own first. The default is its starting CSV, or else its channel's head.
	Installs []string `json:"installs,omitempty"`
	// AwaitsApproval is the CSV whose plan waits for a person.
	AwaitsApproval string `json:"awaitsApproval,omitempty"`
	// Stalls is the evidence: text that must all show in OLM's statuses, in its log or on the pods.
	Stalls []string `json:"stalls,omitempty"`
}
