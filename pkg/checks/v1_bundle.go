package checks

import (
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// refusedUnless returns a finding about something that OLM v1 refuses, unless it has one of the features. It returns none if it has.
func refusedUnless(s *facts.Snapshot, f Finding, features ...facts.Feature) []Finding {
	manager := s.Manager.Value
	switch {
	case slices.ContainsFunc(features, manager.Surely):
		return nil
	case manager.Lacks(features...):
		f.Class, f.Summary = Broken, fmt.Sprintf("%s, which %s refuses", f.Summary, manager)
	default:
		f.Class, f.Summary, f.Fix = Unverified, f.Summary+", which some releases of OLM v1 refuse", "watch the extension's Progressing condition"
		if manager.Minors == nil {
			f.Fix = "set spec.olm.v1Version in the GatePolicy, or " + f.Fix
		}
	}
	return []Finding{f}
}

// unsupportedBundle finds what OLM v0 installs and OLM v1 does not.
func unsupportedBundle(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	report := func(culprit, what string, features ...facts.Feature) {
		f := Finding{Code: BundleUnsupported, Culprit: culprit, Summary: b.Describe() + " " + what, Fix: "install it with a Subscription, or pick another version"}
		findings = append(findings, refusedUnless(s, f, features...)...)
	}
	if len(b.Requires) > 0 {
		report("dependencies", "has a dependency on "+text.List(b.Requires, 2), facts.InstallsDependencies)
	}
	content, known := b.Content.Get()
	if !known || content.CSV == nil {
		return findings
	}
	if len(content.CSV.Spec.APIServiceDefinitions.Owned) > 0 {
		report("apiservices", "owns an APIService", facts.InstallsAPIServices)
	}
	webhooks := content.CSV.Spec.WebhookDefinitions
	if len(webhooks) > 0 {
		report("webhooks", "has webhooks", facts.CertManagerWebhooks, facts.ServiceCAWebhooks)
	}
	if len(findings) == 0 && !s.Manager.Value.Lacks(facts.LimitsWebhookRules) && slices.ContainsFunc(webhooks, interceptsOLM) {
		findings = append(findings, Finding{
			Code: BundleUnsupported, Class: Unverified, Culprit: "webhook rules", Fix: "watch the extension's Progressing condition",
			Summary: b.Describe() + " has a webhook on every group, on OLM's or on webhook configurations, which OLM v1 refuses from v1.6",
		})
	}
	return append(findings, unsupportedKinds(s, b)...)
}

func interceptsOLM(webhook operators.WebhookDescription) bool {
	return slices.ContainsFunc(webhook.Rules, func(r admissionregistrationv1.RuleWithOperations) bool {
		return slices.Contains(r.APIGroups, "*") || slices.Contains(r.APIGroups, extensions.Group) || slices.Contains(r.APIGroups, admissionregistrationv1.GroupName)
	})
}

// MadeByV1 reports whether some release of OLM v1 makes objects of the kind.
func MadeByV1(kind string) bool {
	return shippable(kind) || slices.Contains([]string{"Deployment", "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"}, kind)
}

func shippable(kind string) bool {
	_, late := facts.LateKindsOfV1[kind]
	return late || (kind != operators.SubscriptionKind && (slices.Contains(typedKinds, kind) || slices.Contains(versionedKinds, kind)))
}

func unsupportedKinds(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	reported := sets.New[string]()
	for _, object := range b.Content.Value.Objects {
		feature, late := facts.LateKindsOfV1[object.Kind]
		if !late {
			feature = facts.InstallsOtherKinds
		}
		if name := fmt.Sprintf("%s %q", object.Kind, object.Name); (late || !shippable(object.Kind)) && !reported.Has(object.Kind) && len(reported) < 5 {
			reported.Insert(object.Kind)
			f := Finding{Code: KindUnsupported, Culprit: name, Summary: fmt.Sprintf("%s holds %s", b.Describe(), name), Fix: "pick another version"}
			findings = append(findings, refusedUnless(s, f, feature)...)
		}
	}
	return findings
}

// watchScope compares a bundle's install modes with the namespaces that OLM v1 will have it watch.
func watchScope(s *facts.Snapshot, b *facts.Bundle) []Finding {
	content, known := b.Content.Get()
	if !known || content.CSV == nil {
		return nil
	}
	manager, watched, mode := s.Manager.Value, s.WatchedNamespace(), operators.InstallModeTypeSingleNamespace
	switch watched {
	case "":
		mode = operators.InstallModeTypeAllNamespaces
	case s.Subject.Namespace:
		mode = operators.InstallModeTypeOwnNamespace
	}
	supports := func(mode operators.InstallModeType) bool {
		return slices.Contains(content.CSV.Spec.InstallModes, operators.InstallMode{Type: mode, Supported: true})
	}
	f := Finding{
		Code: InstallModeUnsupported, Class: Unverified, Culprit: watched, Fix: "set spec.config.inline.watchNamespace, if this OLM v1 has that",
		Summary: fmt.Sprintf("it is to watch %s, but %s supports %s", describeTargets(s.Subject.Namespace, []string{watched}), b.Describe(), supportedModes(content.CSV)),
	}
	switch narrows := manager.Surely(facts.WatchesOneNamespace); {
	case supports(mode) && (watched == "" || narrows || supports(operators.InstallModeTypeAllNamespaces)):
		return nil
	case supports(mode):
		f.Summary, f.Fix = b.Describe()+" cannot watch all namespaces, which only some releases of OLM v1 allow", "watch the extension's Progressing condition"
	case manager.Lacks(facts.WatchesOneNamespace):
		f.Class, f.Fix = Broken, "install it with a Subscription, since "+manager.String()+" has every operator watch all namespaces"
	case watched != "" && supports(operators.InstallModeTypeSingleNamespace) && !manager.Surely(facts.TellsOwnNamespaceApart):
		f.Fix = "watch the extension's Progressing condition, since releases before v1.5 accept that"
	case narrows && manager.Surely(facts.ReadsWatchAnnotation):
		f.Class, f.Fix = Broken, "name a namespace that it supports in the annotation "+extensions.WatchAnnotation
	}
	return []Finding{f}
}

// renderableBundle finds what OLM v1 or the API server refuses on any cluster. The CSV itself is never stored, so most of v0's rules for it do not hold.
func renderableBundle(s *facts.Snapshot, b *facts.Bundle) []Finding {
	content, known := b.Content.Get()
	if !known || content.CSV == nil {
		return nil
	}
	var found faults
	csv, names := content.CSV, sets.New[string]()
	once := func(what string) {
		if names.Has(what) {
			found.add("it has %s twice", what)
		}
		names.Insert(what)
	}
	for _, d := range csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		once("the deployment " + d.Name)
	}
	for i := range content.CRDs {
		once("the CRD " + content.CRDs[i].Name)
	}
	for _, owned := range csv.Spec.CustomResourceDefinitions.Owned {
		if !content.Ships("CustomResourceDefinition", owned.Name) {
			found.add("its CSV owns the CRD %s, which is not among its manifests", owned.Name)
		}
	}
	for i, webhook := range csv.Spec.WebhookDefinitions {
		once(fmt.Sprintf("the %s %s", webhook.Type, webhook.GenerateName))
		if !names.Has("the deployment " + webhook.DeploymentName) {
			found.add("spec.webhookdefinitions[%d].deploymentName %q is not one of its deployments", i, webhook.DeploymentName)
		}
	}
	var unsure []Finding
	if !s.Manager.Value.Surely(facts.ValidatesBundles) {
		unsure, found = found.report(b, Unverified, "is invalid for most releases of OLM v1"), nil
	}
	for _, m := range workload.Manifests(s, content) {
		if fault := ruleFault(m.Rules, m.Kind == "Role"); fault != "" && m.Role.Name == "" && !content.Ships(m.Kind, m.Name) {
			found.add("in the permissions of its CSV, %s", fault)
		}
	}
	found.inManifests(content)
	doubtful := found.addObjections(&s.Install, b)
	return slices.Concat(found.report(b, Broken, "is invalid"), unsure, doubtful.report(b, Advisory, "may be invalid here"))
}

// releaseSize finds a bundle that OLM v1 may fail to keep a record of. The mend of that has been backported to some builds.
func releaseSize(s *facts.Snapshot, b *facts.Bundle) []Finding {
	content, known := b.Content.Get()
	if !known || b.Begun || content.PackedBytes < facts.ReleaseLimit || s.Manager.Value.Surely(facts.SplitsLargeReleases) {
		return nil
	}
	return []Finding{{
		Code: BundleTooLarge, Class: Unverified, Fix: "watch the extension's Progressing condition",
		Summary: fmt.Sprintf("%s may be too large for the one Secret in which OLM v1 records it", b.Describe()),
	}}
}

// certificateAPI finds that the cluster lacks cert-manager, which OLM v1 asks for a webhook's certificate.
func certificateAPI(s *facts.Snapshot, b *facts.Bundle) []Finding {
	content, known := b.Content.Get()
	if !known || content.CSV == nil || len(content.CSV.Spec.WebhookDefinitions) == 0 || s.APIs.State != facts.Present {
		return nil
	}
	f := Finding{Code: APINotServed, Class: Waiting, Culprit: "certificates"}
	switch manager := s.Manager.Value; {
	case manager.Surely(facts.CertManagerWebhooks) && !s.Serves(workload.CertManager.Group, "Certificate") && !s.OnOpenShift():
		f.Summary, f.Fix = "OLM v1 gets the certificate for the webhooks of "+b.Describe()+" from cert-manager, which this cluster lacks", "install that first"
	case manager.Lacks(facts.CertManagerWebhooks) && manager.Surely(facts.ServiceCAWebhooks) && !s.OnOpenShift():
		f.Summary, f.Fix = "OLM v1 gets the certificate for the webhooks of "+b.Describe()+" from OpenShift's service CA, which this cluster lacks", "have it use cert-manager"
	default:
		return nil
	}
	return []Finding{f}
}
