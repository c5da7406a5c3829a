// Package migration works out what an operator needs under OLM v1: its installer's RBAC, and the steps that take it over from OLM v0.
package migration

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	"github.com/operator-framework/operator-registry/alpha/property"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/pkg/checks"
)

// operator is one that OLM v0 has installed.
type operator struct {
	sub *operators.Subscription
	// csvs are all of its namespace's, and csv is its own, or nil.
	csvs []operators.ClusterServiceVersion
	csv  *operators.ClusterServiceVersion
}

// Judge says of each Subscription among the objects whether OLM v1 can take its operator over.
func Judge(ctx context.Context, r *runner.Runner, objects []client.Object) ([]runner.Judgement, error) {
	catalogs, err := cluster.ExtensionCatalogs(ctx, r.Cluster.Reader)
	if meta.IsNoMatchError(err) {
		return nil, errors.New("this cluster has no OLM v1")
	} else if err != nil {
		return nil, err
	}
	var moving []operator
	var planned []client.Object
	for _, object := range objects {
		sub, is := object.(*operators.Subscription)
		if !is || sub.Spec == nil {
			continue
		}
		csvs, err := cluster.CSVs(ctx, r.Cluster.Reader, sub.Namespace)
		if err != nil {
			return nil, err
		}
		o := operator{sub, csvs, facts.FindCSV(csvs, sub.Status.InstalledCSV)}
		moving, planned = append(moving, o), append(planned, o.extension(ctx, r.Cluster.Reader, catalogs))
	}
	judgements, err := r.Judge(ctx, planned)
	for i := 0; i < len(judgements) && err == nil; i++ {
		err = moving[i].conclude(ctx, r, &judgements[i])
	}
	return judgements, err
}

// extension pins the installed version, since a first install follows no upgrade edge. It selects the catalog that has the CatalogSource's image, if one has.
func (o operator) extension(ctx context.Context, reader client.Reader, catalogs []extensions.ClusterCatalog) *extensions.ClusterExtension {
	filter := extensions.Filter{PackageName: o.sub.Spec.Package}
	if o.csv != nil {
		filter.Version = o.csv.Spec.Version.String()
	}
	if o.sub.Spec.Channel != "" {
		filter.Channels = []string{o.sub.Spec.Channel}
	}
	var source operators.CatalogSource
	_ = reader.Get(ctx, facts.SourceOf(o.sub), &source) // without it, any catalog will do
	if at := slices.IndexFunc(catalogs, func(c extensions.ClusterCatalog) bool {
		return c.Available() && c.Spec.Source.Image.Ref == source.Spec.Image
	}); at >= 0 {
		filter.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{extensions.NameLabel: catalogs[at].Name}}
	}
	e := &extensions.ClusterExtension{
		TypeMeta: metav1.TypeMeta{APIVersion: extensions.GroupVersion.String(), Kind: extensions.ExtensionKind}, ObjectMeta: metav1.ObjectMeta{Name: o.sub.Name},
		Spec: extensions.ExtensionSpec{
			Namespace: o.sub.Namespace, ServiceAccount: extensions.Account{Name: o.sub.Name + "-installer"}, Source: extensions.Source{SourceType: "Catalog", Catalog: filter},
		},
	}
	if config := o.sub.Spec.Config; !equality.Semantic.DeepEqual(cmp.Or(config, &operators.SubscriptionConfig{}), &operators.SubscriptionConfig{}) {
		inline, _ := json.Marshal(extensions.Settings{DeploymentConfig: config}) // it came from JSON
		e.Spec.Config = &extensions.Config{ConfigType: "Inline", Inline: &runtime.RawExtension{Raw: inline}}
	}
	return e
}

// owns reports whether OLM v0 has installed an object for this operator, and for no other.
func (o operator) owns(owner facts.Owner) bool {
	// OLM shortens the name to fit a label.
	return len(owner.Operators) > 0 && !slices.ContainsFunc(owner.Operators, func(name string) bool {
		return name != o.sub.Status.InstalledCSV && name != strings.TrimRight(fmt.Sprintf("%.63s", o.sub.Spec.Package+"."+o.sub.Namespace), ".-_")
	})
}

// conclude turns the judgement of the planned extension into that of the move.
func (o operator) conclude(ctx context.Context, r *runner.Runner, j *runner.Judgement) error {
	s := j.Facts
	j.Kind, j.Installed, j.InstalledCSV, j.Enforce, j.Waiver, j.ToOLMv1 = "", cluster.Installed(o.sub, o.csvs), o.sub.Status.InstalledCSV, "", "", &report.Move{}
	if j.Verdict == report.Exempt {
		return nil
	}
	found := o.obstacles(ctx, r.Cluster.Reader, s)
	allOwn := !slices.ContainsFunc(s.Owners.Value, func(owner facts.Owner) bool { return !o.owns(owner) })
	for _, f := range j.Findings {
		// The steps see to these.
		if !aboutAccount(f) && (f.Code != checks.ObjectOwned || !allOwn || !s.Manager.Value.Lacks(facts.AppliesWithoutHelm)) {
			found = append(found, f.Finding)
		}
	}
	checks.Sort(found)
	j.Verdict, j.Findings, j.Failed = checks.Verdict(found), nil, false
	for _, f := range found {
		if f.Code == checks.ObjectOwned {
			f.Fix = "remove the other installs of it first"
		}
		j.Findings, j.Failed = append(j.Findings, report.Finding{Finding: f, Fails: r.Fails(f)}), j.Failed || r.Fails(f)
	}
	if (len(found) > 0 && found[0].Class != checks.Advisory) || len(s.Bundles) == 0 || s.Owners.State != facts.Present {
		return nil
	}
	script, err := o.script(*j)
	j.ToOLMv1 = &report.Move{Possible: true, Script: script}
	return err
}

// obstacles finds what the operator has of OLM v0, and would lose.
func (o operator) obstacles(ctx context.Context, reader client.Reader, s *facts.Snapshot) (found []checks.Finding) {
	add := func(code checks.Code, class checks.Class, summary, fix string) {
		found = append(found, checks.Finding{Code: code, Class: class, Summary: text.Line(summary), Fix: fix})
	}
	if !cluster.Installed(o.sub, o.csvs) || facts.Replacement(o.csvs, o.sub.Status.InstalledCSV) != nil {
		add(checks.InstallFailed, checks.Waiting, "its install or upgrade has not succeeded", "run: "+facts.Command("explain", o.sub.Namespace, o.sub.Name))
	}
	if s.Extension.Spec.Config != nil && !s.Manager.Value.Surely(facts.ConfiguresDeployments) {
		add(checks.ConfigNotApplied, checks.Broken, "it has a spec.config, for which "+s.Manager.Value.String()+" has no setting", "remove that first, if the operator can do without it")
	}
	if o.csv != nil && len(s.Bundles) > 0 && s.Bundles[0].Content.State == facts.Present && !sameOperator(o.csv, s.Bundles[0].CSV()) {
		add(checks.CatalogAmbiguous, checks.Unverified, fmt.Sprintf("ClusterCatalog %q has another build of this version", s.Bundles[0].Catalog.Name), "create a ClusterCatalog with the image of its CatalogSource")
	}
	if webhooks := cmp.Or(o.csv, &operators.ClusterServiceVersion{}).Spec.WebhookDefinitions; slices.ContainsFunc(webhooks, converts) {
		add(checks.BundleUnsupported, checks.Unverified, "OLM v0 turns its conversion webhook off as it lets go, so a write during the move could lose fields", "keep it under OLM v0")
	} else if len(webhooks) > 0 {
		add(checks.BundleUnsupported, checks.Advisory, "its admission webhooks are off during the move", "")
	}
	if dependent := o.dependent(); dependent != "" {
		add(checks.DependencyUnsatisfied, checks.Broken, dependent+" depends on it, so OLM v0 would install it again", "keep it under OLM v0 while that is")
	}
	if err := reader.Get(ctx, client.ObjectKeyFromObject(s.Extension), &extensions.ClusterExtension{}); !apierrors.IsNotFound(err) {
		add(checks.ObjectOwned, checks.Broken, fmt.Sprintf("the name of ClusterExtension %q is not free", s.Extension.Name), "")
	}
	if groups, _ := cluster.Groups(ctx, reader, o.sub.Namespace); len(groups) != 1 || !slices.Contains(groups[0].Status.Namespaces, metav1.NamespaceAll) {
		add(checks.InstallModeUnsupported, checks.Advisory, "it will watch all namespaces, and not only those of its OperatorGroup", "")
	}
	var condition operatorsv2.OperatorCondition
	if reader.Get(ctx, client.ObjectKey{Namespace: o.sub.Namespace, Name: o.sub.Status.InstalledCSV}, &condition) == nil && len(condition.Spec.Conditions) > 0 {
		add(checks.OperatorNotUpgradeable, checks.Unverified, "it writes an OperatorCondition, which OLM v1 does not have", "ask its authors whether it runs without one")
	}
	return found
}

func converts(webhook operators.WebhookDescription) bool { return len(webhook.ConversionCRDs) > 0 }

// sameOperator reports whether two CSVs have one name, and run the same images.
func sameOperator(a, b *operators.ClusterServiceVersion) bool {
	images := func(csv *operators.ClusterServiceVersion) (all []string) {
		for _, w := range workload.Build(csv, nil) {
			for _, container := range workload.Containers(w.Pod(), nil) {
				all = append(all, container.Image)
			}
		}
		return all
	}
	return b != nil && a.Name == b.Name && slices.Equal(images(a), images(b))
}

// dependent names a CSV of the namespace that needs this operator's package or one of its CRDs, or returns "".
func (o operator) dependent() string {
	for i := range o.csvs {
		other := &o.csvs[i]
		var annotation struct{ Properties []property.Property }
		// An annotation that does not parse requires nothing.
		_ = json.Unmarshal([]byte(other.Annotations[facts.PropertiesAnnotation]), &annotation)
		parsed, err := property.Parse(annotation.Properties)
		needsPackage := err == nil && slices.ContainsFunc(parsed.PackagesRequired, func(p property.PackageRequired) bool { return p.PackageName == o.sub.Spec.Package })
		needsCRD := o.csv != nil && slices.ContainsFunc(other.Spec.CustomResourceDefinitions.Required, func(crd operators.CRDDescription) bool { return o.csv.OwnsCRD(crd.Name) })
		if other != o.csv && (needsPackage || needsCRD) {
			return other.Name
		}
	}
	return ""
}
