package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

func TestAgeOf(t *testing.T) {
	broken := func(code checks.Code, bundle, culprit string) checks.Finding {
		return checks.Finding{Code: code, Class: checks.Broken, Bundle: bundle, Culprit: culprit}
	}
	dropped, image := broken(checks.PackageNotFound, "", "olm/main/app"), broken(checks.ImageNotFound, "app.v2", "registry.test/app:v2")
	secret, groups := broken(checks.PodReferenceMissing, "app.v2", `app/Secret "token"`), broken(checks.OperatorGroupAmbiguous, "", "a,b")
	doubted := image
	doubted.Class = checks.Unverified
	incomplete := []checks.Finding{{Code: checks.CheckIncomplete, Class: checks.Unverified}}

	unreadSecret := func(name string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Bundles[0].Lookups = []facts.Lookup{{ObjectName: facts.ObjectName{Kind: "Secret", Name: name}, Found: facts.Fact[facts.Existing]{Gap: facts.Failed("forbidden")}}}
		}
	}
	unreadCatalog := func(s *facts.Snapshot) {
		s.Bundles, s.Steps = nil, facts.Fact[[]facts.Step]{Gap: facts.CatalogUnread()}
	}
	for name, test := range map[string]struct {
		fault  checks.Finding
		before []checks.Finding
		gap    func(*facts.Snapshot)
		want   Age
	}{
		"all was known and fine":                {dropped, nil, nil, New},
		"it was there":                          {dropped, []checks.Finding{dropped}, nil, Old},
		"it shows once another is repaired":     {image, []checks.Finding{dropped}, nil, Old},
		"it was only suspected":                 {image, []checks.Finding{doubted}, nil, CannotTell},
		"an unread Secret hides no package":     {dropped, incomplete, unreadSecret("token"), New},
		"it hides its own absence":              {secret, incomplete, unreadSecret("token"), CannotTell},
		"and not that of another":               {secret, incomplete, unreadSecret("other"), New},
		"an unread catalog hides a package":     {dropped, incomplete, unreadCatalog, CannotTell},
		"and what is wrong with its bundle":     {image, incomplete, unreadCatalog, CannotTell},
		"but no OperatorGroup":                  {groups, incomplete, unreadCatalog, New},
		"a judgement that failed hides any one": {groups, incomplete, func(s *facts.Snapshot) { *s = facts.Snapshot{} }, CannotTell},
	} {
		s := &facts.Snapshot{}
		s.Subject = facts.Subject{Kind: facts.InstallPlanSubject, Installer: facts.OLMv0}
		s.Bundles = []facts.Bundle{{Step: facts.Step{Pick: facts.Pick{Name: "app.v2"}}, Content: facts.Known(&facts.Content{})}}
		s.Steps.State, s.Groups.State, s.Targets.State, s.CSVs.State, s.OtherSubscriptions.State = facts.Present, facts.Present, facts.Present, facts.Present, facts.Present
		if test.gap != nil {
			test.gap(s)
		}
		assert.Equal(t, test.want, Change{Before: test.before, FactsBefore: s, After: []checks.Finding{test.fault}}.AgeOf(test.fault), name)
	}
}
