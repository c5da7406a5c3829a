// Package subjects lists the kinds of object that the gate judges. The webhooks, the follow-up controller and the command line all judge through it.
package subjects

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olmv0"
	"github.com/subgate/subgate/internal/olmv1"
)

// Kind is one row of the table.
type Kind struct {
	Group string
	Name  facts.SubjectKind
	// EnforcedAs is the entry of spec.alsoEnforce without which the kind is never denied, if it needs one.
	EnforcedAs v1alpha1.EnforcedKind
	// Installs says that the kind asks for an operator. Its objects get a verdict as they are written, and keep one for life.
	Installs bool

	installer facts.Installer
	goType    reflect.Type
	// scope returns the namespace that gives an object's mode, and the package that it asks for.
	scope   func(client.Object) (namespace, pkg string)
	planner func(*Engine, client.Object) engine.Planner
}

// Kinds is the table.
var Kinds = []*Kind{
	ofV0(Kind{Name: facts.SubscriptionSubject, Installs: true}, (*olmv0.Installer).Subscription, func(sub *operators.Subscription) string { return facts.TargetOf(sub).Package }),
	ofV0[operators.InstallPlan](Kind{Name: facts.InstallPlanSubject, EnforcedAs: v1alpha1.InstallPlans}, (*olmv0.Installer).InstallPlan, nil),
	ofV0[operators.CatalogSource](Kind{Name: facts.CatalogSourceSubject, EnforcedAs: v1alpha1.CatalogSources}, (*olmv0.Installer).CatalogSource, nil),
	ofV0[operatorsv1.OperatorGroup](Kind{Name: facts.OperatorGroupSubject, EnforcedAs: v1alpha1.OperatorGroups}, (*olmv0.Installer).OperatorGroup, nil),
	ofV1(Kind{Name: facts.ClusterExtensionSubject, Installs: true}, (*olmv1.Installer).Extension, func(e *extensions.ClusterExtension) (string, string) {
		return e.Spec.Namespace, e.Spec.Source.Catalog.PackageName
	}),
	ofV1(Kind{Name: facts.ClusterCatalogSubject}, (*olmv1.Installer).Catalog, func(*extensions.ClusterCatalog) (_, _ string) { return "", "" }),
}

// ofV0 completes the row of one of OLM v0's kinds, each of which acts on its own namespace.
func ofV0[T any](k Kind, planner func(*olmv0.Installer, *T) engine.Planner, pkg func(*T) string) *Kind {
	k.Group, k.installer, k.goType = operators.GroupName, facts.OLMv0, reflect.TypeFor[T]()
	k.planner = func(e *Engine, object client.Object) engine.Planner { return planner(e.V0, any(object).(*T)) }
	k.scope = func(object client.Object) (string, string) {
		if pkg == nil {
			return object.GetNamespace(), ""
		}
		return object.GetNamespace(), pkg(any(object).(*T))
	}
	return &k
}

// ofV1 completes the row of one of OLM v1's kinds, which have no namespace of their own.
func ofV1[T any](k Kind, planner func(*olmv1.Installer, *T) engine.Planner, scope func(*T) (namespace, pkg string)) *Kind {
	k.Group, k.installer, k.goType = extensions.Group, facts.OLMv1, reflect.TypeFor[T]()
	k.planner = func(e *Engine, object client.Object) engine.Planner { return planner(e.V1, any(object).(*T)) }
	k.scope = func(object client.Object) (string, string) { return scope(any(object).(*T)) }
	return &k
}

// Order is what an object of a kind that Installs asks for, and has got.
type Order struct {
	// Target says which operator, and Config how it is to run. Only a change to one of them is judged.
	Target facts.Target
	Config any
	// Installed names the bundle that the status gives, if any.
	Installed string
}

// OrderOf takes a Subscription or a ClusterExtension.
func OrderOf(object client.Object) Order {
	if e, is := object.(*extensions.ClusterExtension); is {
		return Order{facts.ExtensionTarget(e), olmv1.ConfigOf(e), e.Installed().Name}
	}
	sub := object.(*operators.Subscription)
	return Order{facts.TargetOf(sub), cmp.Or(sub.Spec, &operators.SubscriptionSpec{}).Config, sub.Status.InstalledCSV}
}

// Named returns the row of a kind, or nil for one that is not judged.
func Named(kind schema.GroupKind) *Kind {
	if at := slices.IndexFunc(Kinds, func(k *Kind) bool { return k.Group == kind.Group && string(k.Name) == kind.Kind }); at >= 0 {
		return Kinds[at]
	}
	return nil
}

// KindOf returns the row of an object, which must be of a kind that is judged.
func KindOf(object client.Object) *Kind {
	return Kinds[slices.IndexFunc(Kinds, func(k *Kind) bool { return k.goType == reflect.TypeOf(object).Elem() })]
}

// New returns an empty object of the kind.
func (k *Kind) New() client.Object { return reflect.New(k.goType).Interface().(client.Object) }

// Of describes an object as a subject.
func Of(object client.Object) facts.Subject {
	k := KindOf(object)
	namespace, pkg := k.scope(object)
	return facts.Subject{Kind: k.Name, Installer: k.installer, Namespace: namespace, Name: object.GetName(), Package: pkg}
}

// Engine is the engine with every installer.
type Engine struct {
	*engine.Engine
	V0 *olmv0.Installer
	V1 *olmv1.Installer
}

// NewEngine returns one that the caller must close.
func NewEngine(shared engine.Options, v0 olmv0.Options) *Engine {
	return new(Engine).Fork(shared, v0, olmv1.Options{})
}

// Fork returns an Engine that sees a cluster of its own, and shares with this one what is costly and the same for all:
// catalogs, solutions and registries' answers. The caller must close it before this one.
func (e *Engine) Fork(shared engine.Options, v0 olmv0.Options, v1 olmv1.Options) *Engine {
	fork := engine.New(shared, e.Engine)
	return &Engine{fork, olmv0.New(fork, v0, e.V0), olmv1.New(fork, v1, e.V1)}
}

// Judge judges an object of any kind in the table.
func (e *Engine) Judge(ctx context.Context, object client.Object, request engine.Request) engine.Report {
	return e.Engine.Judge(ctx, Of(object), KindOf(object).planner(e, object), request)
}

// Close ends the work that goes on in the background.
func (e *Engine) Close() {
	e.Engine.Close()
	e.V0.Close()
}
