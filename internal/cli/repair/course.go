package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

// leave plans the way out of a failed upgrade: forward if a sound release skips it, and otherwise back.
func (p *planner) leave(ctx context.Context, failed, worked string) error {
	plan, err := p.planOf(ctx, worked)
	if err != nil {
		return err
	}
	if p.csv(worked) == nil && plan == nil {
		return refuse("there is no version to go back to, since this namespace has neither %s nor its InstallPlan; %s gives the cause", worked, facts.Command("explain", p.sub.Namespace, p.sub.Name))
	}
	old, err := p.fromCatalog(ctx, worked)
	if err != nil {
		return err
	}
	csv := cmp.Or(p.csv(worked), old.CSV)
	if csv == nil {
		return refuse("%s is gone, and its manifests could not be read from the catalog", worked)
	}
	c := course{Worked: release{worked, csv.Spec.Version.String()}}
	c.Failed, err = p.releaseOf(failed)
	if err != nil {
		return err
	}
	if err := p.lookAhead(ctx, &c); err != nil {
		return err
	}
	if err := p.refuseConversion(ctx, p.csv(failed)); err != nil {
		return err
	}
	if c.Ahead.Name == "" {
		if err := cmp.Or(p.refuseNewCRDs(ctx, csv, old.CRDs), p.refuseMissingImages(ctx, csv, p.csv(failed))); err != nil {
			return err
		}
	}
	return p.rollBack(ctx, c)
}

func (p *planner) releaseOf(name string) (release, error) {
	if csv := p.csv(name); csv != nil {
		return release{name, csv.Spec.Version.String()}, nil
	}
	version, err := versionInName(name)
	if err != nil {
		return release{}, refuse("%s is gone, and its name does not say which version it was", name)
	}
	return release{name, version.String()}, nil
}

// versionInName reads the version of a CSV that no longer exists, which by custom is named PACKAGE.vVERSION.
func versionInName(csv string) (semver.Version, error) {
	_, version, _ := strings.Cut(csv, ".")
	return semver.ParseTolerant(version)
}

// otherCSVs returns the namespace's CSVs but for the package's and the pin.
func (p *planner) otherCSVs() []operators.ClusterServiceVersion {
	return slices.DeleteFunc(slices.Clone(p.facts.CSVs.Value), func(csv operators.ClusterServiceVersion) bool {
		return csv.Name == p.pinName() || facts.PackageOf(&csv) == p.sub.Spec.Package
	})
}

// fromCatalog returns a release's manifests, which are empty if they cannot be read.
func (p *planner) fromCatalog(ctx context.Context, name string) (*facts.Content, error) {
	sub := p.sub.DeepCopy()
	sub.Spec.StartingCSV, sub.Spec.Channel, sub.Status = name, "", operators.SubscriptionStatus{}
	report, err := p.judge.Suppose(ctx, sub, p.otherCSVs())
	if err != nil || report.Bundle != name {
		return &facts.Content{}, err
	}
	b := &report.Facts.Bundles[0]
	return cmp.Or(b.Content.Value, &facts.Content{CSV: b.Listed}), nil
}

// lookAhead asks where OLM would go from the version that worked. That is the course's target if it is past the failed release and sound.
func (p *planner) lookAhead(ctx context.Context, c *course) error {
	if p.csv(c.Worked.Name) == nil {
		return nil
	}
	sub, worked := p.sub.DeepCopy(), *p.csv(c.Worked.Name)
	sub.Status = operators.SubscriptionStatus{InstalledCSV: worked.Name, CurrentCSV: worked.Name}
	worked.Status = operators.ClusterServiceVersionStatus{Phase: operators.CSVPhaseSucceeded}
	report, err := p.judge.Suppose(ctx, sub, append(p.otherCSVs(), worked))
	if err != nil || report.Bundle == "" || report.Bundle == worked.Name {
		return err
	}
	next := release{report.Bundle, report.Facts.Path.Version}
	version, err := semver.Parse(next.Version)
	failed, failedErr := semver.Parse(c.Failed.Version)
	if err != nil || failedErr != nil || version.LTE(failed) {
		return nil
	}
	if at := slices.IndexFunc(report.Findings, func(f checks.Finding) bool { return f.Class.AtLeast(checks.Unverified) }); at >= 0 {
		p.Afterwards = fmt.Sprintf("%s skips the failed release, but is kept out too: %s. ", next.Name, report.Findings[at].Summary)
	} else {
		c.Ahead = next
	}
	return nil
}
