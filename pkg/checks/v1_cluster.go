package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/rights"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// managerDown finds that OLM v1 itself does not run, so that it will act on nothing.
func managerDown(s *facts.Snapshot) []Finding {
	f := Finding{Code: OLMUnavailable, Class: Waiting, Fix: "ask the cluster's administrator to bring it back"}
	switch {
	case s.Manager.State == facts.Absent:
		f.Summary = "OLM v1 does not run: " + s.Manager.Why
	case s.Manager.Value.Down != "":
		f.Summary = "OLM v1's own pod " + s.Manager.Value.Down + " is not ready"
	default:
		return nil
	}
	return []Finding{f}
}

// inlineConfig finds a setting that OLM v1 may not have. The releases that refuse one have not been run.
func inlineConfig(s *facts.Snapshot) []Finding {
	settings, err := s.Extension.Settings()
	switch manager := s.Manager.Value; {
	case err != nil:
	case s.Manager.State != facts.Present:
		return nil
	case settings.DeploymentConfig != nil && manager.Lacks(facts.ConfiguresDeployments):
		err = fmt.Errorf("%s has no deploymentConfig", manager)
	case settings.WatchNamespace != "" && manager.Lacks(facts.WatchesOneNamespace):
		err = fmt.Errorf("%s has no watchNamespace", manager)
	default:
		return nil
	}
	return []Finding{notChecked("config", "spec.config", facts.Failed(err.Error()))}
}

// installerAccount finds that an extension's namespace or account does not exist. OLM v1 blames the account for both.
func installerAccount(s *facts.Snapshot) (findings []Finding) {
	spec := &s.Extension.Spec
	if s.InstallNamespace.State == facts.Absent {
		return append(findings, Finding{
			Code: NamespaceMissing, Class: Broken, restsOn: nothingToCome, Summary: fmt.Sprintf("namespace %q does not exist, and OLM v1 does not create it", spec.Namespace), Fix: "create it",
		})
	}
	if s.InstallerAccount.State == facts.Absent {
		findings = append(findings, Finding{
			Code: InstallerAccountMissing, Class: Broken, restsOn: nothingToCome, Fix: grantByCommand(s),
			Summary: fmt.Sprintf("it installs as service account %q, which does not exist in namespace %q", spec.ServiceAccount.Name, spec.Namespace),
		})
	}
	return findings
}

func grantByCommand(s *facts.Snapshot) string {
	return "run: " + s.Subject.Command("rights") + " | kubectl apply -f -"
}

// installerRights finds all that an extension's account may not do. OLM v1 names only the first, and goes on once it may.
func installerRights(s *facts.Snapshot, b *facts.Bundle) []Finding {
	held, known := s.InstallerRights.Get()
	if !known || b.Content.State != facts.Present {
		return nil
	}
	manifests := workload.Manifests(s, b.Content.Value)
	missing, need := rights.MissingForExtension(s, held, manifests, rights.ToManage), rights.ToInstall
	switch {
	case len(missing.All()) == 0:
		return nil
	case s.Manager.Value.Surely(facts.ChecksRightsFirst):
		need = rights.ToManage
	case b.Replaces != "":
		need = rights.ToUpgrade
	}
	account := s.Extension.Spec.ServiceAccount.Name
	f := Finding{
		Code: InstallerAccountForbidden, Class: Advisory, Fix: grantByCommand(s), Detail: "To grant all that is missing, " + grantRules(missing),
		Summary: fmt.Sprintf("service account %q cannot keep up %s: it may not %s", account, b.Describe(), firstRule(missing)),
	}
	if essential := rights.MissingForExtension(s, held, manifests, need); len(essential.All()) > 0 {
		f.Class, f.Summary = Waiting, fmt.Sprintf("service account %q cannot install %s: it may not %s", account, b.Describe(), firstRule(essential))
	}
	if len(f.Detail) > maxFieldLength {
		// A list that is cut off cannot be pasted.
		f.Detail = fmt.Sprintf("It lacks %d rules.", len(missing.All()))
	}
	return []Finding{f}
}

// firstRule is short enough to leave a warning room for its fix.
func firstRule(missing facts.Rights) string {
	first := missing.All()[0]
	return first.Verbs[0] + " " + slices.Concat(first.Resources, first.NonResourceURLs)[0] + ", for one"
}

// ownedObjects finds existing objects that are not the extension's, a finding for each owner. OLM v1 names one object, and no owner.
func ownedObjects(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	for owners := slices.Clone(s.Owners.Value); len(owners) > 0; {
		first := owners[0]
		whose, fix := describeOwner(s, &first)
		var objects []string
		owners = slices.DeleteFunc(owners, func(other facts.Owner) bool {
			same, _ := describeOwner(s, &other)
			if same == whose && other.Leaving == first.Leaving {
				objects = append(objects, other.String())
			}
			return same == whose && other.Leaving == first.Leaving
		})
		f := Finding{Code: ObjectOwned, Class: Broken, Culprit: first.String(), Fix: fix, Summary: fmt.Sprintf("%s would make %s, which %s", b.Describe(), text.List(objects, 1), whose)}
		if len(objects) > 1 {
			f.Detail = "The objects: " + text.List(objects, 20) + "."
		}
		if first.Leaving {
			f.Class, f.Fix = Waiting, "wait until its deletion has finished"
		}
		// Without the manager's arguments, it is not known that Helm applies the bundle.
		if !s.Manager.Value.Lacks(facts.AppliesWithoutHelm) {
			f.Class = Unverified
		}
		findings = append(findings, f)
	}
	return findings
}

func describeOwner(s *facts.Snapshot, o *facts.Owner) (whose, fix string) {
	switch {
	case o.Extension != "":
		return fmt.Sprintf("ClusterExtension %q owns", o.Extension), "use that one, since deleting it deletes its CRDs and their resources"
	case len(o.Operators) > 0:
		return "OLM v0 has installed for " + o.Operators[0], "to move that operator, run: kubectl subgate upgrades -A --to-olm-v1"
	case o.Release != "":
		return "the Helm release " + o.Release + " owns", "remove it from that release first; deleting a CRD deletes its resources"
	}
	return "exists with no owner", fmt.Sprintf("to hand it over, label it app.kubernetes.io/managed-by=Helm and annotate it meta.helm.sh/release-name=%s meta.helm.sh/release-namespace=%s",
		s.Subject.Name, s.Subject.Namespace)
}

// unsafeCRDs finds a change to an existing CRD that Kubernetes or OLM v1 refuses. OLM v1 goes by the schemas alone, and reads no resource.
func unsafeCRDs(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	for i := 0; b.Content.State == facts.Present && i < len(b.Content.Value.CRDs); i++ {
		crd := &b.Content.Value.CRDs[i]
		existing := s.ExistingCRDs.Value[crd.Name]
		changes := slices.DeleteFunc(slices.Clone(s.CRDChanges.Value), func(c facts.CRDChange) bool { return c.CRD != crd.Name })
		f := Finding{Code: CRDUpgradeUnsafe, Class: Broken, Culprit: crd.Name, Fix: "pick another version"}
		switch fixed := existing.FixedField(crd); {
		case fixed != "" && !existing.Deleting:
			f.Summary = fmt.Sprintf("%s changes the %s of CRD %s, which Kubernetes refuses", b.Describe(), fixed, crd.Name)
		case len(changes) > 0:
			f.Summary = fmt.Sprintf("%s changes CRD %s in a way that OLM v1 takes for unsafe: %s", b.Describe(), crd.Name, changes[0].Text)
			f.Fix = "if the resources fit, set spec.install.preflight.crdUpgradeSafety.enforcement to None"
			for _, change := range changes[1:] {
				f.Detail += " Also: " + change.Text + "."
			}
			if manager := s.Manager.Value; !manager.Surely(facts.ComparesCRDsAsTheGate) && (!changes[0].Always || !manager.Lacks(facts.InstallsOtherKinds)) {
				f.Class, f.Detail = Unverified, "Other releases than v1.5 may let that pass."+f.Detail
			}
		default:
			continue
		}
		findings = append(findings, f)
	}
	return findings
}

// extensionCRDs finds a CRD that an extension owns. OLM v0 takes no notice, and starts a second operator for it.
func extensionCRDs(s *facts.Install, b *facts.Bundle) []Finding {
	for i := 0; b.Content.State == facts.Present && i < len(b.Content.Value.CRDs); i++ {
		name := b.Content.Value.CRDs[i].Name
		if existing := s.ExistingCRDs.Value[name]; existing.Extension != "" && !existing.Deleting {
			return []Finding{{
				Code: APIConflict, Class: Advisory, Culprit: name, Fix: "use that operator, and do without this Subscription",
				Summary: fmt.Sprintf("ClusterExtension %q owns CRD %s, so %s would be a second operator for it", existing.Extension, name, b.Describe()),
			}}
		}
	}
	return nil
}

// failedExtension passes on OLM v1's own word about an extension that does not get on, when no check has found the cause.
func failedExtension(s *facts.Snapshot, found []Finding) []Finding {
	if s.Extension == nil || !s.Outages || slices.ContainsFunc(found, func(f Finding) bool { return f.Class.AtLeast(Waiting) }) {
		return nil
	}
	failure := extensions.Failure(s.Extension.Status.Conditions, s.Extension.Generation)
	if failure == nil {
		return nil
	}
	return []Finding{{Code: InstallFailed, Class: Waiting, Summary: "OLM v1 keeps trying: " + text.Truncate(failure.Message, 400), Fix: command("explain", &s.Install)}}
}
