package checks

import (
	"fmt"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/install"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// faults collects what is wrong with a bundle, each with its field first.
type faults []string

func (f *faults) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

// validBundle finds what OLM or the API server refuses on any cluster.
func validBundle(s *facts.Install, b *facts.Bundle) []Finding {
	content, known := b.Content.Get()
	if !known || content.CSV == nil {
		return nil
	}
	var found faults
	found.inCSV(content.CSV)
	found.inWebhooks(content.CSV)
	found.inOwnedCRDs(s, b)
	found.inManifests(content)
	found.inCRDNames(content)
	doubtful := found.addObjections(s, b)
	return slices.Concat(found.report(b, Broken, "is invalid"), doubtful.report(b, Advisory, "may be invalid here"))
}

func (f *faults) report(b *facts.Bundle, class Class, verdict string) []Finding {
	found := *f
	if len(found) == 0 {
		return nil
	}
	return []Finding{{
		Code: BundleInvalid, Class: class, Fix: "pick another bundle, and tell its authors",
		Summary: fmt.Sprintf("%s %s: %s", b.Describe(), verdict, text.List(found, 1)), Detail: strings.Join(found[:min(len(found), 10)], "; ") + ".",
	}}
}

func (f *faults) inCSV(csv *operators.ClusterServiceVersion) {
	strategy := &csv.Spec.InstallStrategy.StrategySpec
	if name := csv.Spec.InstallStrategy.StrategyName; name != operators.InstallStrategyNameDeployment {
		f.add("spec.install.strategy is %q, and OLM knows only %q", name, operators.InstallStrategyNameDeployment)
	}
	if len(validation.IsDNS1123Subdomain(csv.Name)) > 0 {
		f.add("metadata.name of its CSV is not a lower-case DNS name")
	} else if len(csv.Name) > validation.DNS1123LabelMaxLength && len(strategy.DeploymentSpecs) > 0 {
		f.add("metadata.name of its CSV has over %d characters, too many for the label that OLM puts it in", validation.DNS1123LabelMaxLength)
	}
	f.inPermissions("spec.install.spec.permissions", strategy.Permissions, true)
	f.inPermissions("spec.install.spec.clusterPermissions", strategy.ClusterPermissions, false)
	for i, api := range csv.Spec.APIServiceDefinitions.Owned {
		f.inServer(csv, fmt.Sprintf("spec.apiservicedefinitions.owned[%d]", i), api.DeploymentName)
	}
}

func (f *faults) inPermissions(path string, permissions []operators.StrategyDeploymentPermissions, namespaced bool) {
	for i, p := range permissions {
		if len(validation.IsDNS1123Subdomain(p.ServiceAccountName)) > 0 {
			f.add("%s[%d].serviceAccountName %q is not a lower-case DNS name", path, i, p.ServiceAccountName)
		}
		if fault := ruleFault(p.Rules, namespaced); fault != "" {
			f.add("%s[%d].%s", path, i, fault)
		}
	}
}

// inServer checks the deployment that serves a webhook or an API.
func (f *faults) inServer(csv *operators.ClusterServiceVersion, path, deployment string) {
	if !slices.ContainsFunc(csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs, func(d operators.StrategyDeploymentSpec) bool { return d.Name == deployment }) {
		f.add("%s.deploymentName %q is not one of its deployments", path, deployment)
	} else if service := install.ServiceName(deployment); len(validation.IsDNS1123Label(service)) > 0 {
		f.add("%s.deploymentName gives its Service the name %q, which is not a DNS label", path, service)
	}
}

func (f *faults) inWebhooks(csv *operators.ClusterServiceVersion) {
	names := sets.New[string]()
	for i := range csv.Spec.WebhookDefinitions {
		webhook, path := &csv.Spec.WebhookDefinitions[i], fmt.Sprintf("spec.webhookdefinitions[%d]", i)
		if names.Has(webhook.GenerateName) {
			f.add("%s.generateName repeats %q", path, webhook.GenerateName)
		}
		names.Insert(webhook.GenerateName)
		if err := install.ValidWebhookRules(webhook.Rules); err != nil {
			f.add("%s.rules: %v", path, err)
		}
		f.inServer(csv, path, webhook.DeploymentName)
		if !slices.Contains(webhook.AdmissionReviewVersions, "v1") && !slices.Contains(webhook.AdmissionReviewVersions, "v1beta1") {
			f.add("%s.admissionReviewVersions has neither v1 nor v1beta1", path)
		}
		if webhook.Type == operators.ConversionWebhook {
			f.inConversion(csv, path, webhook)
			continue
		}
		if len(validation.IsFullyQualifiedName(nil, webhook.GenerateName)) > 0 {
			f.add("%s.generateName %q is not a domain name of three parts or more", path, webhook.GenerateName)
		} else if len(webhook.GenerateName) > validation.LabelValueMaxLength {
			f.add("%s.generateName has over %d characters, too many for the label that OLM puts it in", path, validation.LabelValueMaxLength)
		}
		if effects := ptr.Deref(webhook.SideEffects, ""); effects != admissionregistrationv1.SideEffectClassNone && effects != admissionregistrationv1.SideEffectClassNoneOnDryRun {
			f.add("%s.sideEffects is neither None nor NoneOnDryRun", path)
		}
	}
}

func (f *faults) inConversion(csv *operators.ClusterServiceVersion, path string, webhook *operators.WebhookDescription) {
	if slices.ContainsFunc(csv.Spec.InstallModes, func(m operators.InstallMode) bool {
		return m.Supported != (m.Type == operators.InstallModeTypeAllNamespaces)
	}) {
		f.add("spec.installModes must support AllNamespaces alone, since it has a conversion webhook")
	}
	if len(webhook.ConversionCRDs) == 0 {
		f.add("%s.conversionCRDs is empty", path)
	}
	for _, name := range webhook.ConversionCRDs {
		if !csv.OwnsCRD(name) {
			f.add("%s.conversionCRDs names %s, which it does not own", path, name)
		}
	}
}

// inOwnedCRDs goes by the last entry for each CRD, which is the only one that OLM waits for.
func (f *faults) inOwnedCRDs(s *facts.Install, b *facts.Bundle) {
	content := b.Content.Value
	for _, described := range content.CSV.GetAllCRDDescriptions() {
		shipped := slices.ContainsFunc(content.CRDs, func(crd apiextensionsv1.CustomResourceDefinition) bool { return crd.Name == described.Name })
		served := slices.ContainsFunc(content.CRDs, func(crd apiextensionsv1.CustomResourceDefinition) bool {
			return crd.Name == described.Name && apihelpers.HasServedCRDVersion(&crd, described.Version)
		})
		if shipped && !served && !planProvides(s, b, facts.OwnedCRD(described)) {
			f.add("spec.customresourcedefinitions names version %s of %s last, which its CRD does not serve", described.Version, described.Name)
		}
	}
}
