package migration

import (
	"errors"
	"fmt"
	"strings"

	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/olmv1"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// script returns the steps of a move. None deletes a CRD or a pod, and they can be run again if they are cut short.
func (o operator) script(j runner.Judgement) (string, error) {
	s := j.Facts
	e := s.Extension.DeepCopy()
	// OLM v1 takes no notice of a default channel.
	if filter := &e.Spec.Source.Catalog; len(filter.Channels) == 0 && s.Bundles[0].DefaultChannel == s.Bundles[0].Channel {
		filter.Channels = []string{s.Bundles[0].Channel}
	}
	var steps strings.Builder
	step := func(format string, args ...any) { fmt.Fprintf(&steps, format+"\n", args...) }
	// A line of YAML that kubectl reads is indented, or has a colon or a dash, so none ends the document early.
	apply := func(manifests string) { step("kubectl apply -f - <<'END'\n%sEND", manifests) }
	step("(set -e")
	switch installer, err := Installer(j); {
	case errors.Is(err, errNoAccount):
		e.Spec.ServiceAccount.Name = ""
	case err != nil:
		return "", err
	default:
		step("# The account that OLM v1 installs as.")
		apply(installer)
	}
	namespace := text.Quote(o.sub.Namespace)
	step("# OLM v0 lets go. The pods, the CRDs and the custom resources stay.")
	step("kubectl -n %s delete --ignore-not-found subscriptions.operators.coreos.com %s", namespace, text.Quote(o.sub.Name))
	step("kubectl -n %s delete --ignore-not-found clusterserviceversion %s --cascade=orphan", namespace, text.Quote(o.csv.Name))
	for _, deployment := range o.csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		if secret := workload.CertificateSecret(o.csv, deployment.Name); secret != "" {
			step("# The new certificate has the same name, and OpenShift overwrites none.")
			step("kubectl -n %s delete --ignore-not-found secret %s", namespace, text.Quote(secret))
		}
	}
	if len(s.Owners.Value) > 0 {
		step("# OLM v1 takes over only what is marked as its Helm release's.")
	}
	for _, owner := range s.Owners.Value {
		object := fmt.Sprintf("-n %s %s", namespace, text.Quote(strings.ToLower(owner.GroupKind().String())+"/"+owner.Name))
		// OLM v0 removes some of the cluster's objects with the CSV.
		step("if kubectl get --ignore-not-found -o name %s | grep -q .; then", object)
		step("  kubectl label --overwrite %s %s=Helm", object, olmv1.ManagedByLabel)
		step("  kubectl annotate --overwrite %s %s %s", object, text.Quote(olmv1.ReleaseNameAnnotation+"="+e.Name), text.Quote(olmv1.ReleaseNamespaceAnnotation+"="+e.Spec.Namespace))
		step("fi")
	}
	manifest, err := asYAML(e)
	step("# The version is pinned. Once it runs, remove that line for automatic upgrades.")
	apply(manifest)
	step(")")
	return steps.String(), err
}
