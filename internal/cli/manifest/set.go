// Package manifest reads the objects that bear on an OLM install out of files as people keep them.
package manifest

import (
	"fmt"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/text"
)

// Location is a place in a file. Line is 0 when it is not known.
type Location struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func (l Location) String() string {
	if l.Line == 0 {
		return l.File
	}
	return fmt.Sprintf("%s:%d", l.File, l.Line)
}

// Remark is a message about a place in a file.
type Remark struct {
	Location
	Message string
}

func (r Remark) String() string { return text.Line(r.Location.String() + ": " + r.Message) }

// Problems lists everything that kept a set from being read.
type Problems []Remark

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i, problem := range p {
		lines[i] = problem.String()
	}
	return strings.Join(lines, "\n")
}

// Intent says what applying the set does with an object.
type Intent uint8

const (
	// Apply creates or updates the object.
	Apply Intent = iota
	// ApplyIfAlone applies it unless its namespace has another of its kind, as an OperatorPolicy does with its group.
	ApplyIfAlone
	// CreateIfNone creates it only if its namespace has none of its kind, as an OperatorPolicy that gives no group does.
	CreateIfNone
	// Delete removes it, as an enforced mustnothave policy does.
	Delete
)

// Object is one manifest, typed, with a namespace if its kind has one, and without status or server-set metadata.
type Object struct {
	client.Object
	Location Location
	Intent   Intent
	// InPolicy marks an object of a policy. Merges says that its controller leaves alone the fields that it does not give.
	InPolicy, Merges bool
	// AnySource marks an OperatorPolicy's Subscription that leaves its controller to find the catalog.
	AnySource bool

	// Unknown lists the fields of a Subscription that only a cluster can fill in. They are empty, or hold a stand-in.
	Unknown []string
	// Target is set where the objects of several are in one set.
	Target string

	// Versions are the CSVs that an OperatorPolicy approves. None means all.
	Versions []string

	specLines map[string]int
	setAt     map[string]Location
}

// SetAt returns where a kustomization's patch sets a top-level field of the spec, or else the zero Location.
func (o Object) SetAt(name string) Location { return o.setAt[name] }

// Foreign is an object of another tool, as JSON.
type Foreign struct {
	Kind string
	Location
	JSON []byte
}

const fluxSources = "source.toolkit.fluxcd.io"

var foreignKinds = []schema.GroupKind{
	{Group: "argoproj.io", Kind: "Application"}, {Group: "argoproj.io", Kind: "ApplicationSet"},
	{Group: "kustomize.toolkit.fluxcd.io", Kind: "Kustomization"}, {Group: "helm.toolkit.fluxcd.io", Kind: "HelmRelease"},
	{Group: fluxSources, Kind: "GitRepository"}, {Group: fluxSources, Kind: "HelmRepository"}, {Group: fluxSources, Kind: "OCIRepository"}, {Group: fluxSources, Kind: "HelmChart"},
	{Group: "mirror.openshift.io", Kind: "ImageSetConfiguration"},
}

// Field returns where a top-level field of the spec is written, or else where the object starts.
func (o Object) Field(name string) Location {
	if line := o.specLines[name]; line > 0 {
		return Location{File: o.Location.File, Line: line}
	}
	return o.Location
}

// Unjudged is a Subscription or a ClusterExtension of which too little is known, and why.
type Unjudged struct {
	Remark
	// Kind is empty for a Subscription that a policy would make.
	Kind, Target string
}

// Set is what a run of manifests holds.
type Set struct {
	// Objects are in the order of reading. Where two have one name, the later wins.
	Objects []Object
	// Notes say what was left out or looks wrong.
	Notes []Remark
	// Unjudged are the Subscriptions that only a controller on the cluster can complete.
	Unjudged []Unjudged
	// Foreign are the objects that say what else is deployed or mirrored.
	Foreign []Foreign
	// ImageSetsElsewhere are the ImageSetConfigurations of the whole repository, which may be meant for other clusters.
	ImageSetsElsewhere []Foreign
	// Generators are the PolicyGenerators of the files that the user named. They have not been run.
	Generators []Foreign
	// Files are all that were read, and Rendered those that had a part in the result.
	Files, Rendered []string
	// Partial is set when a CatalogSource or OperatorGroup may be among what was left out.
	Partial bool
}

// Add puts copies of another set's objects after this one's, so that they win.
func (s *Set) Add(other *Set) {
	for _, object := range other.Objects {
		object.Object = object.DeepCopyObject().(client.Object)
		s.Objects = append(s.Objects, object)
	}
	s.Notes, s.Unjudged, s.Foreign = append(s.Notes, other.Notes...), append(s.Unjudged, other.Unjudged...), append(s.Foreign, other.Foreign...)
	s.Partial = s.Partial || other.Partial
}

// Subscriptions returns the Subscriptions that the set applies.
func (s *Set) Subscriptions() []Object {
	var found []Object
	for _, object := range s.Objects {
		if _, ok := object.Object.(*operators.Subscription); ok && object.Intent != Delete {
			found = append(found, object)
		}
	}
	return found
}

// Extensions returns the ClusterExtensions that the set applies.
func (s *Set) Extensions() []Object {
	return slices.DeleteFunc(slices.Clone(s.Objects), func(object Object) bool {
		_, is := object.Object.(*extensions.ClusterExtension)
		return !is || object.Intent == Delete
	})
}

// IsSurrounding reports whether a change to the object can break operators that are not in the set.
func IsSurrounding(object Object) bool {
	switch object.Object.(type) {
	case *operators.CatalogSource, *operatorsv1.OperatorGroup, *extensions.ClusterCatalog:
		return true
	}
	return false
}
